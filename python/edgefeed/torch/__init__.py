"""A feed as a PyTorch dataset, and batches under PyG's and TorchRec's field names."""

from ._dataset import FeedDataset
from ._pyg import to_pyg
from ._tensors import to_tensors, to_torchrec

__all__ = ["FeedDataset", "to_pyg", "to_tensors", "to_torchrec"]
