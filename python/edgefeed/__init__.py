"""Reads the training batches that ``edgefeed serve`` writes.

    for batch in edgefeed.Feed("feed"):
        sources = batch.sources[batch["src"]]

``edgefeed.torch`` has a PyTorch dataset, and conversions for PyG and TorchRec.
"""

from ._batch import Batch, Pairs
from ._errors import DaemonDead, DaemonFailed, DaemonSlow, DaemonStopped, FeedError, Superseded
from ._feed import Feed
from ._launcher import Place, launched
from ._layout import Dense, Layout, Table

__all__ = [
    "Batch",
    "DaemonDead",
    "DaemonFailed",
    "DaemonSlow",
    "DaemonStopped",
    "Dense",
    "Feed",
    "FeedError",
    "Layout",
    "Pairs",
    "Place",
    "Superseded",
    "Table",
    "launched",
]
