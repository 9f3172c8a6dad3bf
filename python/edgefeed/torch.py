"""A feed as a PyTorch dataset, and batches under PyG's and TorchRec's field names."""

import copy
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import IterableDataset, get_worker_info

from ._batch import Batch
from ._daemon import Mark
from ._errors import FeedError
from ._feed import Feed

__all__ = ["FeedDataset", "to_pyg", "to_tensors", "to_torchrec"]

_MAX_WORKERS = 256
_UNKNOWN = -1


class FeedDataset(IterableDataset[Batch]):
    """One rank of a feed, for ``DataLoader(dataset, batch_size=None, num_workers=...)``.

    A loop runs from the loaded state, or else from the feed's start, to the feed's end. Workers take turns, so the batches
    come in the same order with any number of them. The arguments are those of ``Feed``, except that the rank defaults to
    that of ``torch.distributed`` once it is initialized. Making the dataset takes over from the rank's earlier readers.
    """

    def __init__(
        self, folder: str | os.PathLike[str], rank: int | None = None, *, timeout: float = 30, max_wait: float = 1800
    ) -> None:
        distributed = rank is None and torch.distributed.is_available() and torch.distributed.is_initialized()
        self.feed = Feed(folder, torch.distributed.get_rank() if distributed else rank, timeout=timeout, max_wait=max_wait)
        if distributed and (world := torch.distributed.get_world_size()) != self.feed.world:
            raise FeedError(f"the feed in {self.feed.folder} has a world size of {self.feed.world}, and this job one of {world}")
        # Workers have no say among themselves, so their generation is taken here.
        self._mark = Mark(self.feed._daemon.folder)
        self.feed._daemon.wait("the daemon to start", lambda: self._mark.move(lambda: None) or None)
        # These two are shared with the workers, which may outlive a load_state_dict.
        self._start = torch.tensor(self.feed.manifest["from"]).share_memory_()
        self._worker_positions = torch.full((_MAX_WORKERS,), _UNKNOWN).share_memory_()
        # This process's position and the batches to skip from there: as loaded in a worker, and as reached by a loop.
        self._loaded: tuple[int, int] | None = None
        self._reached: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        position, skip = self._reached = self._loaded or (int(self._start), worker.id if worker else 0)
        self._loaded = None
        reading = self.feed._pass(position, copy.copy(self._mark))
        if worker is None:
            self._worker_positions.fill_(_UNKNOWN)
        elif worker.num_workers > _MAX_WORKERS:
            raise ValueError(f"a feed can be shared by {_MAX_WORKERS} workers, not {worker.num_workers}")
        else:
            positions, own = self._worker_positions[: worker.num_workers], worker.id

            def slowest(position: int) -> int | None:
                positions[own] = position
                least = int(positions.min())
                return None if least == _UNKNOWN else least

            reading.skip, reading.stride, reading.slowest = skip, worker.num_workers, slowest

        def batches() -> Iterator[Batch]:
            for batch in reading.batches():
                self._reached = reading.position, reading.skip
                yield batch

        return batches()

    def state_dict(self, last: Batch | None = None) -> dict[str, Any]:
        """Returns the position after ``last``, the last batch that was trained on. It is the same on every rank.

        ``last`` may be left out if no workers are reading ahead, and by torchdata's ``StatefulDataLoader``, which asks each
        worker.
        """
        if last is not None:
            return {"token": self.feed.token(last.next)}
        worker = get_worker_info()
        if worker is None and (self._worker_positions != _UNKNOWN).any():
            raise FeedError("workers read ahead of the trainer, so state_dict needs the last batch that was trained on")
        position, skip = self._loaded or self._reached or (int(self._start), worker.id if worker else 0)
        return {"token": self.feed.token(position)} | ({"skip": skip} if worker else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Sets where loops start. It refuses the state of other data or settings, but not of another world size."""
        position = self.feed.resume(state["token"])
        if ("skip" in state) != (get_worker_info() is not None):
            raise FeedError("a state that a worker saved must be loaded by a worker, and only such a state")
        if "skip" in state:
            self._loaded = position, state["skip"]
            return
        self._start.fill_(position)
        self._worker_positions.fill_(_UNKNOWN)
        self._reached = None
        self._mark.move(lambda: position)


def to_tensors(batch: Batch, device: torch.device | str | None = None) -> dict[str, torch.Tensor]:
    """Copies a batch's columns to tensors of the same types."""
    return {name: torch.from_numpy(values.copy()).to(device) for name, values in batch.columns.items()}


def _long(values: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.int64))


def to_pyg(batch: Batch, *, triplet: bool = False) -> dict[Any, Any]:
    """Returns a link batch under the names that PyG's ``LinkNeighborLoader`` uses.

    They are ``n_id``, ``edge_label_index`` (positives first, without masked negatives) and ``edge_label``; with ``triplet``,
    ``src_index``, ``dst_pos_index`` and ``dst_neg_index`` instead of the last two. Pass the result to ``Data.from_dict``, or
    for a bipartite graph to ``HeteroData``: its node types are ``source`` and ``target``, and its relation is ``to``.
    """
    src, dst = batch["src"], batch["dst"]
    neg = batch.columns.get("neg", dst[:0])
    per_positive = len(neg) // max(len(src), 1)
    sources = {"n_id": _long(batch.sources), "num_nodes": len(batch.sources)}
    bipartite = "nodes_1" in batch
    targets = {"n_id": _long(batch.targets), "num_nodes": len(batch.targets)} if bipartite else sources
    edges = {}
    if triplet:
        if "neg_src" in batch or batch["missing"] > 0:
            raise ValueError("triplets need every positive to have its own negatives, with none masked")
        sources["src_index"] = _long(src)
        targets |= {"dst_pos_index": _long(dst), "dst_neg_index": _long(neg).reshape(len(src), per_positive)}
    else:
        neg_src = batch["neg_src"] if "neg_src" in batch else src.repeat(per_positive)
        pairs = np.stack([np.concatenate([src, neg_src]), np.concatenate([dst, neg])])
        if batch["missing"] > 0:
            pairs = pairs[:, pairs[1] >= 0]
        edges = {"edge_label_index": _long(pairs), "edge_label": (torch.arange(pairs.shape[1]) < len(src)).float()}
    if bipartite:
        return {"source": sources, "target": targets, ("source", "to", "target"): edges}
    return sources | edges


def to_torchrec(batch: Batch, node_type: int | None = None) -> dict[str, Any]:
    """Returns a batch's bags as the arguments of TorchRec's ``KeyedJaggedTensor``, with a key for each table.

    A table has a bag for each of the batch's nodes of its type. If the tables are of several types, either choose one with
    ``node_type``, or get ``stride_per_key_per_rank`` in the place of ``stride``.
    """
    chosen = [i for i, table in enumerate(batch.tables) if node_type in (None, table.node_type)]
    if not chosen:
        raise ValueError("the batch has no tables" + ("" if node_type is None else f" of node type {node_type}"))
    offsets = [batch["bag_offsets"][batch["bag_starts"][i] : batch["bag_starts"][i + 1] + 1] for i in chosen]

    def gather(column: str) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([batch[column][own[0] : own[-1]] for own in offsets]))

    lengths = np.concatenate([np.diff(own) for own in offsets])
    fields: dict[str, Any] = {
        "keys": [batch.tables[i].name for i in chosen],
        "values": gather("bag_indices"),
        "weights": gather("bag_weights") if "bag_weights" in batch else None,
        "lengths": torch.from_numpy(lengths),
        "offsets": torch.from_numpy(np.concatenate([[0], lengths.cumsum()])),
    }
    if len({batch.tables[i].node_type for i in chosen}) == 1:
        return fields | {"stride": len(offsets[0]) - 1}
    return fields | {"stride_per_key_per_rank": [[len(own) - 1] for own in offsets]}
