"""Runs the example as its launchers do. `go test ./python` builds the command that this needs."""

import contextlib
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
import torch
from train import LEARNING_RATE, Factorization

HERE = Path(__file__).parent
NODES = 50
# Five steps an epoch give rank 1 padding in every third round, and put the first checkpoint inside an epoch and a file.
FLAGS, STEPS = "--batch 10 --negatives 3 --epochs 120", 600

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds a job's processes in /proc")


@pytest.fixture(autouse=True, scope="module")
def _workplace(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("job"))
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        patch.setenv("PET_LOCAL_ADDR", "127.0.0.1")  # torchrun's --local-addr
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        for name in ("rank.sh", "train.py"):
            Path(name).symlink_to(HERE / name)
        Path("edges.csv").write_text("".join(f"{i},{(i + 1) % NODES}\n" for i in range(NODES)))
        yield


def family(ancestor: int) -> list[int]:
    """Returns a process and all its descendants, which torchrun puts in sessions of their own."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            children.setdefault(int(stat.read_text().rpartition(")")[2].split()[1]), []).append(int(stat.parent.name))
    found = [ancestor]
    for process in found:
        found += children.get(process, [])
    return found


@contextlib.contextmanager
def running(command: str, **variables: str) -> Iterator[subprocess.Popen[str]]:
    """Kills whatever is left of the command on the way out, as a power cut would."""
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True, env=os.environ | variables) as job:
        try:
            yield job
        finally:
            for process in family(job.pid) if job.poll() is None else []:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)


def finish(job: subprocess.Popen[str]) -> str:
    output, _ = job.communicate(timeout=300)
    assert job.returncode == 0
    return output


def weights(checkpoint: str) -> torch.Tensor:
    return torch.load(checkpoint)["model"]["vectors"]


def trained_by_a_plain_loop() -> torch.Tensor:
    """One process takes a step on the mean loss of each round's edges. It knows no feeds and no padding."""
    printed = subprocess.run(["edgefeed", "sample", "edges.csv", *FLAGS.split()], check=True, stdout=subprocess.PIPE).stdout
    torch.manual_seed(0)
    vectors = Factorization([NODES]).vectors
    optimizer = torch.optim.Adam([vectors], lr=LEARNING_RATE)
    for _, epoch in itertools.groupby(map(json.loads, printed.splitlines()), lambda batch: batch["epoch"]):
        while batches := list(itertools.islice(epoch, 2)):
            edges = []
            for batch in batches:
                for src, dst, negatives in zip(batch["src"], batch["dst"], batch["neg"], strict=True):
                    edges += [(src, dst, 1)] + [(src, negative, 0) for negative in negatives]
            sources, targets, labels = torch.tensor(edges).T
            optimizer.zero_grad()
            scores = (vectors[sources] * vectors[targets]).sum(1)
            torch.nn.functional.binary_cross_entropy_with_logits(scores, labels.float()).backward()
            optimizer.step()
    return vectors.detach()


@pytest.fixture(scope="module")
def left_alone() -> torch.Tensor:
    """The weights of a job that nothing disturbs, whose ranks are started as the pods of an Indexed Job are."""
    command = f"./rank.sh calm-feed calm.pt edges.csv {FLAGS}"
    with socket.socket() as reserved:
        # Bound but not listening, the port is kept from others and free for rank 0.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        pod = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(reserved.getsockname()[1])}
        with (
            running(command, JOB_COMPLETION_INDEX="0", **pod) as first,
            running(command, JOB_COMPLETION_INDEX="1", **pod) as second,
        ):
            assert f"saved at step {STEPS}" in finish(first)
            finish(second)
    return weights("calm.pt")


def test_padding_changes_no_gradient(left_alone: torch.Tensor) -> None:
    torch.testing.assert_close(left_alone, trained_by_a_plain_loop(), atol=1e-3, rtol=0)


def test_a_killed_torchrun_job_ends_with_the_same_weights(left_alone: torch.Tensor) -> None:
    [documented] = re.findall(r"^torchrun .*", (HERE / "../../docs/daemon.md").read_text(), re.MULTILINE)
    command = f"{documented} {FLAGS} --ahead 2 --batches-per-file 7"
    with running(command) as job:
        assert job.stdout and job.stdout.readline().startswith("saved at step")
    with running(command) as job:
        first, second = map(int, re.findall(r"resumes at step (\d+)", finish(job)))
    assert 0 < first == second < STEPS
    assert torch.equal(weights("model.pt"), left_alone)


def test_a_daemon_that_fails_ends_its_rank() -> None:
    with running("./rank.sh no-feed none.pt nowhere.csv") as job:
        job.communicate(timeout=20)
    assert job.returncode == 1
