import copy
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from .._batch import Batch
from .._daemon import Mark
from .._errors import FeedError
from .._feed import Feed

_MAX_WORKERS = 256
_UNKNOWN = -1


class FeedDataset(IterableDataset[Batch]):
    """One rank of a feed, for ``DataLoader(dataset, batch_size=None, num_workers=...)``.

    A loop runs from the loaded state, or else from the feed's start, through all of the feed's epochs, unless ``set_epoch``
    chooses one. Workers take turns, so the batches come in the same order with any number of them.

    The arguments are those of ``Feed``, except that the rank defaults to that of ``torch.distributed`` once it is
    initialized. Making the dataset takes over from the rank's earlier readers.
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
        # These are shared with the workers, which may outlive a load_state_dict or a set_epoch.
        self._start = torch.tensor(self.feed.manifest["from"]).share_memory_()
        self._span = torch.tensor([0, self.feed.manifest["to"]]).share_memory_()
        self._worker_positions = torch.full((_MAX_WORKERS,), _UNKNOWN).share_memory_()
        # This process's position and the batches to skip from there: as loaded in a worker, and as reached by a loop.
        self._loaded: tuple[int, int] | None = None
        self._reached: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        position, skip = self._reached = self._loaded or self._beginning()
        self._loaded = None
        reading = self.feed._pass(position, int(self._span[1]), copy.copy(self._mark))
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

    def _beginning(self) -> tuple[int, int]:
        worker = get_worker_info()
        return max(int(self._start), int(self._span[0])), worker.id if worker else 0

    def set_epoch(self, epoch: int) -> None:
        """Limits later loops to one epoch, less what the loaded state has behind it. That may be all of the epoch."""
        self._span.copy_(torch.tensor(self.feed._epoch_span(epoch)))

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
        position, skip = self._loaded or self._reached or self._beginning()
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
