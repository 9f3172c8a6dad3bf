import io
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest
import torch
from helpers import Served, eventually, sample
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

from edgefeed import Batch, FeedError, Superseded
from edgefeed.torch import FeedDataset

# Rank 1 of 2 gets six batches and padding in each epoch.
FLAGS = "--batch 4 --negatives 2 --epochs 3 --rank 1 --world 2"


@pytest.fixture
def want(served: Served, ring: Path) -> list[Any]:
    served.start(ring, FLAGS + " --stay --ahead 2 --batches-per-file 3")
    return [(b["epoch"], b["step"], sum(b["neg"], [])) for b in sample(ring, FLAGS)]


def seen(batches: Iterable[Batch]) -> list[Any]:
    return [(b.epoch, b.step, (10 * b.targets[b["neg"]]).tolist()) for b in batches]


def through_a_checkpoint(state: dict[str, Any]) -> Any:
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(("workers", "start_method"), [(0, None), (1, "fork"), (2, "fork"), (3, "fork"), (2, "spawn")])
def test_workers_neither_repeat_nor_skip(served: Served, want: list[Any], workers: int, start_method: str | None) -> None:
    dataset = FeedDataset(served.folder, 1)
    assert seen(DataLoader(dataset, batch_size=None, num_workers=workers, multiprocessing_context=start_method)) == want
    eventually(lambda: not served.files())


def test_workers_get_by_on_one_file_of_one_batch(served: Served, ring: Path) -> None:
    daemon = served.start(ring, "--batch 2 --ahead 1 --batches-per-file 1")
    loader = DataLoader(FeedDataset(served.folder, max_wait=20), batch_size=None, num_workers=3, prefetch_factor=1)
    assert [b.step for b in loader] == list(range(25))
    assert daemon.wait() == 0


def test_resuming_with_any_number_of_workers(served: Served, want: list[Any]) -> None:
    trained: list[Batch] = []
    state = None
    for workers, batches in [(2, 3), (2, 4), (0, 1), (3, 5), (2, None)]:
        dataset = FeedDataset(served.folder, 1)
        if state:
            dataset.load_state_dict(state)
        trained += itertools.islice(DataLoader(dataset, batch_size=None, num_workers=workers), batches)
        state = through_a_checkpoint(dataset.state_dict(trained[-1]) if workers else dataset.state_dict())
    assert seen(trained) == want


@pytest.mark.parametrize("workers", [0, 2])
def test_resuming_under_torchdata(served: Served, want: list[Any], workers: int) -> None:
    trained: list[Batch] = []
    state = None
    for batches in (1, 4, 2, 7, None):
        loader = StatefulDataLoader(FeedDataset(served.folder, 1), batch_size=None, num_workers=workers)
        if state:
            loader.load_state_dict(state)
        trained += itertools.islice(loader, batches)
        state = through_a_checkpoint(loader.state_dict())
        del loader
    assert seen(trained) == want


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (2, True)])
def test_a_loop_for_each_epoch(served: Served, want: list[Any], workers: int, persistent: bool) -> None:
    dataset = FeedDataset(served.folder, 1)
    loader = DataLoader(dataset, batch_size=None, num_workers=workers, persistent_workers=persistent)

    def epochs() -> list[list[Batch]]:
        batches = []
        for epoch in range(3):
            dataset.set_epoch(epoch)
            batches.append(list(loader))
        return batches

    whole = epochs()
    assert list(map(seen, whole)) == [want[:7], want[7:14], want[14:]]
    dataset.load_state_dict(dataset.state_dict(whole[1][2]))
    assert list(map(seen, epochs())) == [[], want[10:14], want[14:]]


def test_a_state_that_would_skip_batches_is_refused(served: Served, want: list[Any]) -> None:
    dataset = FeedDataset(served.folder, 1)
    next(iter(DataLoader(dataset, batch_size=None, num_workers=2)))
    with pytest.raises(FeedError, match="needs the last batch"):
        dataset.state_dict()


def test_a_workers_error_keeps_its_type(served: Served, want: list[Any]) -> None:
    older = FeedDataset(served.folder, 1)
    FeedDataset(served.folder, 1)
    with pytest.raises(Superseded):
        list(DataLoader(older, batch_size=None, num_workers=2))
