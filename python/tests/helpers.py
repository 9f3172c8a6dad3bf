import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edgefeed import Feed

REPOSITORY = Path(__file__).parents[2]


def output_of(command: str, source: Path, flags: str) -> bytes:
    return subprocess.run(["edgefeed", command, source, *flags.split()], check=True, stdout=subprocess.PIPE).stdout


def sample(source: Path, flags: str) -> list[dict[str, Any]]:
    """The iterator's batches, with the input's ids."""
    return [json.loads(line) for line in output_of("sample", source, flags).splitlines()]


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)


class Served:
    """A feed's folder, and the daemons that a test has started on it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.daemons: list[subprocess.Popen[bytes]] = []

    def start(self, source: Path, flags: str) -> subprocess.Popen[bytes]:
        self.daemons.append(subprocess.Popen(["edgefeed", "serve", source, "-o", self.folder, *flags.split()]))
        return self.daemons[-1]

    def archive(self, source: Path, flags: str, rank: int = 0) -> Feed:
        assert self.start(source, flags + " --ahead 0").wait() == 0
        return Feed(self.folder, rank)

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*/*.arrow"))
