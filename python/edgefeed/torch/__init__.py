"""A feed as a PyTorch dataset, and batches under PyG's and TorchRec's field names."""

from ._convert import to_pyg, to_tensors, to_torchrec
from ._dataset import FeedDataset

__all__ = ["FeedDataset", "to_pyg", "to_tensors", "to_torchrec"]
