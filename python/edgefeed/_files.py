"""Finding the files of batches, and reading them in order."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ._batch import Batch, batch_of
from ._daemon import Daemon, Mark, list_folder
from ._errors import FeedError
from ._layout import Layout

_FILE_NAME = re.compile(r"([0-9]{12,18})-([0-9]{12,18})\.arrow")


def _damaged(path: Path, cause: object) -> FeedError:
    return FeedError(f"{path} is damaged or is not this feed's ({cause}): move it away, and serve will write it again")


def map_arrow(path: Path, tag: str) -> pa.ipc.RecordBatchFileReader:
    """Maps a file that must have the tag. The mapping lasts as long as any array in it."""
    with pa.memory_map(str(path)) as file:
        content = file.read_buffer()
    try:
        reader = pa.ipc.open_file(content)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(path, error) from error
    if (reader.schema.metadata or {}).get(b"edgefeed") != tag.encode():
        raise _damaged(path, f"it lacks the tag {tag!r}")
    return reader


class _File(NamedTuple):
    start: int
    end: int
    name: str


@dataclass
class Pass:
    """One loop over a rank's files."""

    manifest: dict[str, Any]
    layout: Layout
    rank: int
    daemon: Daemon
    mark: Mark
    position: int
    end: int
    skip: int = 0
    """The batches to pass over before the next is yielded."""
    stride: int = 1
    """One batch in so many is yielded, where as many processes share the rank."""
    slowest: Callable[[int], int | None] | None = None
    """Turns this process's position into that of the slowest that shares the rank, or None while that is not known."""
    _listed: deque[_File] = field(default_factory=deque)

    def batches(self) -> Iterator[Batch]:
        self._acknowledge()
        while self.position < self.end:
            yield from self._read(*(self._map_next() or self._wait()))

    def _acknowledge(self) -> None:
        self.mark.move(lambda: self.slowest(self.position) if self.slowest else self.position)

    def _wait(self) -> tuple[_File, pa.ipc.RecordBatchFileReader]:
        looked = time.monotonic()

        def attempt() -> tuple[_File, pa.ipc.RecordBatchFileReader] | None:
            nonlocal looked
            now = time.monotonic()
            self.mark.unreported_wait += (now - looked) / self.stride
            looked = now
            if found := self._map_next():
                return found
            if self.mark.generation is None or self.mark.unreported_wait > 0.25 / self.stride:
                self._acknowledge()
            if self.mark.mute:
                raise self.mark.mute
            return None

        return self.daemon.wait(f"step {self.position}", attempt)

    def _map_next(self) -> tuple[_File, pa.ipc.RecordBatchFileReader] | None:
        if found := self._map_listed():
            return found
        matches = filter(None, map(_FILE_NAME.fullmatch, list_folder(self.daemon.folder)))
        self._listed = deque(sorted(_File(int(match[1]), int(match[2]), match[0]) for match in matches))
        return self._map_listed()

    def _map_listed(self) -> tuple[_File, pa.ipc.RecordBatchFileReader] | None:
        epoch_start = self.position - self.position % self.manifest["steps_per_epoch"]
        while self._listed and self._listed[0].start <= self.position:
            file = self._listed.popleft()
            # A file is of use only if one of its rounds starts at the position.
            if self.position < file.end and (self.position - max(file.start, epoch_start)) % self.manifest["world"] == 0:
                try:
                    return file, map_arrow(self.daemon.folder / file.name, f"{self.manifest['id']}/{self.rank}/{file.start}")
                except FileNotFoundError:
                    continue
        return None

    def _read(self, file: _File, reader: pa.ipc.RecordBatchFileReader) -> Iterator[Batch]:
        path, at = self.daemon.folder / file.name, file.start
        names = [column["name"] for column in self.manifest["schema"]]
        for i in range(reader.num_record_batches):
            try:
                batch = batch_of(reader.get_batch(i), names, self.layout)
            except (pa.ArrowException, OSError, ValueError) as error:
                raise _damaged(path, error) from error
            if not at < batch.next <= file.end or batch.step not in (-1, at + self.rank):
                raise _damaged(path, f"step {batch.step} is out of place")
            due, at = at == self.position, batch.next
            if not due:
                continue
            self.position = at
            if at == file.end:
                # Not after the yield: a trainer that counts its steps never comes back from the last.
                self._acknowledge()
            if self.skip:
                self.skip -= 1
            else:
                self.skip = self.stride - 1
                yield batch
            if at >= self.end:
                return
        if self.position != file.end:
            raise _damaged(path, f"it has no batch at step {self.position}")
