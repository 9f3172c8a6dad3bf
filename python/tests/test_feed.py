import gc
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from helpers import REPOSITORY, Served, eventually, output_of, sample

import edgefeed
from edgefeed import Feed, FeedError

TEST_DATA = REPOSITORY / "loader/feed/testdata"
SMALL_FILES = " --ahead 2 --batches-per-file 3"


def steps(feed: Feed, position: int | None = None, most: int | None = None) -> list[int]:
    return [batch.step for batch in itertools.islice(feed.batches(position), most)]


@pytest.mark.parametrize("compression", ["", " --zstd"])
@pytest.mark.parametrize(
    ("data", "rank", "flags"),
    [
        ("ring", 0, "--batch 4 --negatives 3 --epochs 2"),
        ("ring", 0, "--batch 4 --global-negatives 5 --from-step 3"),
        ("shop", 1, "--batch 4 --fanout 3,2 --edge-ids --rank 1 --world 3"),
        ("triples", 0, "--batch 6 --degree-negatives 2 --in-batch --log-probs --negatives 1"),
        ("triples", 0, "--batch 6 --fanout 2 --hop-time temporal"),
        ("triples", 0, "--batch 6 --seed-classes kind --fanout 2 --fixed-shapes"),
        ("ring", 1, "--batch 50 --epochs 4 --rank 1 --world 2"),
        ("shop", 2, "--batch 3 --negatives 27 --mask --epochs 2 --rank 2 --world 3"),
    ],
)
def test_every_column_is_the_iterators(
    request: pytest.FixtureRequest, served: Served, data: str, rank: int, flags: str, compression: str
) -> None:
    source = request.getfixturevalue(data)
    daemon = served.start(source, flags + SMALL_FILES + compression)
    got = [
        {"epoch": b.epoch, "step": b.step, "next": b.next} | {name: values.tolist() for name, values in b.columns.items()}
        for b in Feed(served.folder, rank)
    ]
    want = pa.ipc.open_stream(output_of("sample", source, flags + " --format arrow")).read_all()
    # A feed has the ids once, and not in each batch.
    assert got == want.select([name for name in want.column_names if not name.startswith("labels_")]).to_pylist() != []
    assert daemon.wait() == 0


@pytest.mark.parametrize(("data", "types", "counts"), [("ring", (0, 0), (50, 50)), ("shop", (0, 1), (7, 30))])
def test_labels_give_the_inputs_ids(
    request: pytest.FixtureRequest, served: Served, data: str, types: tuple[int, int], counts: tuple[int, int]
) -> None:
    source = request.getfixturevalue(data)
    feed = served.archive(source, "--batch 8")
    sources, targets = (feed.labels(f"nodes_{t}") for t in types)
    for b, want in zip(feed, sample(source, "--batch 8"), strict=True):
        assert sources[b.sources[b["src"]]].tolist() == want["src"]
        assert targets[b.targets[b["dst"]]].tolist() == want["dst"]
    assert tuple(feed.count(f"nodes_{t}") for t in types) == counts
    with pytest.raises(FeedError, match="none for 'nodes_2'"):
        feed.labels("nodes_2")


def test_arrays_are_views_that_outlive_their_files(served: Served, ring: Path) -> None:
    served.start(ring, "--batch 4 --stay" + SMALL_FILES)
    feed, allocated = Feed(served.folder), pa.total_allocated_bytes()
    kept = list(feed)
    assert pa.total_allocated_bytes() == allocated
    assert not any(values.flags.owndata or values.flags.writeable for b in kept for values in b.columns.values())
    eventually(lambda: not served.files())
    assert [feed.labels()[b.sources[b["src"]]].tolist() for b in kept] == [b["src"] for b in sample(ring, "--batch 4")]


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
def test_a_loop_holds_on_to_no_files(served: Served, ring: Path) -> None:
    feed = served.archive(ring, "--batch 1 --batches-per-file 1")
    gc.collect()
    descriptors = len(os.listdir("/proc/self/fd"))
    for _ in feed:
        assert Path("/proc/self/maps").read_text().count(str(served.folder)) in (1, 2)
        assert len(os.listdir("/proc/self/fd")) == descriptors


def test_the_checkpoint_is_the_truth(served: Served, ring: Path) -> None:
    flags = "--batch 5 --epochs 2 --rank 1 --world 3"
    served.start(ring, flags + " --stay --ahead 2 --batches-per-file 2")
    feed = Feed(served.folder, 1)
    for position in (0, 0, 3, 4, 17, 10, 20, 9):
        want = [b["step"] for b in sample(ring, f"{flags} --from-step {position}")]
        assert steps(feed, feed.resume(feed.token(position)), 2) == want[:2]
        assert steps(feed, position) == want


def test_epochs_can_be_read_one_by_one(served: Served, ring: Path) -> None:
    served.start(ring, "--batch 10 --epochs 3 --from-step 2" + SMALL_FILES)
    feed = Feed(served.folder)
    assert [[b.step for b in feed.epoch(e)] for e in range(3)] == [[2, 3, 4], [5, 6, 7, 8, 9], [10, 11, 12, 13, 14]]
    with pytest.raises(FeedError, match="no epoch 3: serve's --epochs ends it at 3"):
        feed.epoch(3)


def test_killing_the_daemon_and_dropping_the_reader_at_random(served: Served, ring: Path) -> None:
    flags, chance = "--batch 2 --negatives 3 --epochs 12", random.Random(1)
    daemon = served.start(ring, flags + " --stay" + SMALL_FILES)
    feed, want = Feed(served.folder), sample(ring, flags)
    labels = feed.labels()
    trained: list[list[int]] = []
    while len(trained) < len(want):
        del trained[len(trained) // 10 * 10 :]
        for b in itertools.islice(feed.batches(len(trained)), chance.randrange(1, 40)):
            trained.append(labels[b.targets[b["neg"]]].reshape(-1, 3).tolist())
            if chance.random() < 0.05:
                daemon.kill()
                daemon.wait()
                daemon = served.start(ring, flags + " --stay" + SMALL_FILES)
    assert trained == [b["neg"] for b in want]
    assert len(served.daemons) > 10


def test_tokens_of_other_batches_are_refused(tmp_path: Path, served: Served, ring: Path) -> None:
    token = served.archive(ring, "--batch 10 --seed 1").token(3)
    assert Served(tmp_path / "wider").archive(ring, "--batch 10 --seed 1 --world 4").resume(token) == 3
    other = Served(tmp_path / "other").archive(ring, "--batch 10 --seed 2")
    for text, message in [
        (token, "seed was 1 and is 2"),
        ("3", "not a resume token"),
        (token.replace('"position": 3', '"position": -3'), "not a resume token"),
        (token.replace('"edgefeed_token": 1', '"edgefeed_token": 2'), "format 2"),
    ]:
        with pytest.raises(FeedError, match=message):
            other.resume(text)


def test_an_older_reader_is_superseded(served: Served, ring: Path) -> None:
    served.start(ring, "--batch 1" + SMALL_FILES)
    older, newer = iter(Feed(served.folder)), iter(Feed(served.folder))
    assert next(older).step == next(newer).step == 0
    with pytest.raises(edgefeed.Superseded):
        list(older)
    assert [b.step for b in newer] == list(range(1, 50))


def test_what_became_of_the_daemon(served: Served, ring: Path) -> None:
    def ahead() -> subprocess.Popen[bytes]:
        shutil.rmtree(served.folder, ignore_errors=True)
        daemon = served.start(ring, "--batch 1" + SMALL_FILES)
        eventually(lambda: len(served.files()) == 2)
        return daemon

    def expect(error: type[FeedError], message: str, batches: int, timeout: float = 0.05, max_wait: float = 60) -> None:
        reading = iter(Feed(served.folder, timeout=timeout, max_wait=max_wait))
        assert len(list(itertools.islice(reading, batches))) == batches
        with pytest.raises(error, match=message):
            next(reading)

    with pytest.raises(edgefeed.DaemonDead, match="never started"):
        Feed(served.folder, timeout=0.05)

    (daemon := ahead()).kill()
    daemon.wait()
    expect(edgefeed.DaemonDead, "no heartbeat", 6)
    expect(edgefeed.DaemonSlow, "nothing came", 6, timeout=60, max_wait=0.05)

    (daemon := ahead()).terminate()
    assert daemon.wait() == 0
    expect(edgefeed.DaemonStopped, "on request", 6)

    daemon = ahead()
    assert len(steps(Feed(served.folder))) == 50 and daemon.wait() == 0
    expect(edgefeed.DaemonStopped, "--stay", 0)

    daemon = ahead()
    (foreign := served.folder / "rank-0/000000000009-000000000012.arrow").write_text("mine")
    with pytest.raises(FeedError, match=foreign.name):
        steps(Feed(served.folder, timeout=60))
    assert daemon.wait() == 1
    foreign.unlink()
    with pytest.raises(edgefeed.DaemonFailed, match="in the way"):
        steps(Feed(served.folder, timeout=0.05), 9)


def test_a_damaged_file_is_named(served: Served, ring: Path) -> None:
    feed = served.archive(ring, "--batch 25 --batches-per-file 1")
    first, second = served.files()
    content = first.read_bytes()
    for wrong in (b"", content[:-1], content[: len(content) // 2], second.read_bytes()):
        first.write_bytes(wrong)
        with pytest.raises(FeedError, match=first.name):
            steps(feed)
    refused = 0
    for at in range(0, len(content), 3):
        first.write_bytes(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
        try:
            assert steps(feed) == [0, 1]
        except FeedError:
            refused += 1
    assert refused > 100


@pytest.fixture
def format1(tmp_path: Path) -> Path:
    return Path(shutil.copytree(TEST_DATA / "format1", tmp_path / "format1"))


def test_format_1_still_opens(format1: Path) -> None:
    feed = Feed(format1, 1)
    first, second, last = feed
    assert (first.step, first.next, first["src"].tolist(), second["neg"].tolist()) == (1, 2, [3, 10, 7], [11, 9, 5, 10, 6, 8])
    assert first["bag_weights"][0] == np.float32(0.090798736)
    assert last.padding and not second.padding
    assert feed.layout == edgefeed.Layout((edgefeed.Table("tags", 50, 0),), (), ("node",), ("edges",), 0)
    assert feed.labels()[:2].tolist() == [1, 2]
    assert feed.labels("words").tolist() == ["", "a\tb", "café"]
    assert feed.labels("numbers").tolist() == [-5, 1 << 60]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"edgefeed_feed": 1', '"edgefeed_feed": 2', "has format 2"),
        ('"edgefeed_feed": 1', '"name": "a web app"', "not a feed's manifest"),
        ('"world": 2', '"world": 0', "not a feed's manifest"),
        ('"world": 2', '"world" 2', "not a feed's manifest"),
        ('"world": 2', '"world": 1', "no rank 1"),
        ('"words"', '"../words"', "cannot be named"),
    ],
)
def test_bad_manifests_are_refused(format1: Path, old: str, new: str, message: str) -> None:
    manifest = format1 / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(FeedError, match=message):
        Feed(format1, 1)


def test_the_launcher_gives_the_rank(format1: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(FeedError, match="world size of 2, and this job one of 1"):
        Feed(format1)
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert steps(Feed(format1)) == [1, 3, -1]


def test_launchers_are_read_as_the_daemon_reads_them(monkeypatch: pytest.MonkeyPatch) -> None:
    for case in json.loads((TEST_DATA / "launchers.json").read_text()):
        monkeypatch.setattr(os, "environ", case["env"])
        if "error" in case:
            with pytest.raises(FeedError) as raised:
                edgefeed.launched()
            assert case["error"] in str(raised.value)
        else:
            assert astuple(edgefeed.launched()) == tuple(case["place"].values())


def test_the_package_does_not_import_torch() -> None:
    subprocess.run([sys.executable, "-c", "import sys, edgefeed; assert 'torch' not in sys.modules"], check=True)
