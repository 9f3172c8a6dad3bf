"""What a reader tells the daemon, and what it learns of it. docs/daemon.md has the protocol."""

import errno
import json
import logging
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from ._errors import DaemonDead, DaemonFailed, DaemonSlow, DaemonStopped, FeedError, Superseded

T = TypeVar("T")

_log = logging.getLogger("edgefeed")
_MARK_NAME = re.compile(r"(0|[1-9][0-9]*)-(0|[1-9][0-9]*)-(0|[1-9][0-9]*)")


def list_folder(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


class Daemon:
    """The daemon of one rank's folder, as a reader sees it."""

    def __init__(self, folder: Path, timeout: float, max_wait: float) -> None:
        self.folder = folder
        self._timeout = timeout
        self._max_wait = max_wait
        # A new daemon may yet replace the end marker that is there already.
        self._old_end = self._end()

    def wait(self, what: str, attempt: Callable[[], T | None]) -> T:
        """Tries until there is a result, for as long as there is reason to hope."""
        since = heard = logged = time.monotonic()
        last_beat = self._heartbeat()
        while True:
            # A daemon writes its last file before its end marker, so they are read in reverse.
            end = self._end()
            if (result := attempt()) is not None:
                return result
            now, beat = time.monotonic(), self._heartbeat()
            if beat != last_beat:
                heard, last_beat = now, beat
            self._judge(f"{self.folder}: waiting for {what}", end, silence=now - heard, waited=now - since)
            if now - logged > 10:
                logged = now
                _log.warning("%s: waited %.0f s for %s; last heartbeat %.0f s ago", self.folder, now - since, what, now - heard)
            time.sleep(min(max((now - since) / 8, 0.0002), 0.05))

    def _judge(self, where: str, end: dict[str, str], silence: float, waited: float) -> None:
        state, silent = end.get("state"), silence > self._timeout
        if state == "failed" and (silent or end != self._old_end):
            raise DaemonFailed(f"{where}: the daemon failed: {end.get('reason')}")
        if silent and state == "finished":
            raise DaemonStopped(f"{where}: the daemon finished, and has left no file for that step; run serve again, with --stay")
        if silent and state == "stopped":
            raise DaemonStopped(f"{where}: the daemon has stopped on request; run serve again to carry on")
        if silent:
            raise DaemonDead(f"{where}: the daemon is dead or was never started: no heartbeat for {self._timeout:g} s")
        if waited > self._max_wait:
            raise DaemonSlow(f"{where}: the daemon is alive but too slow: nothing came for {self._max_wait:g} s")

    def _heartbeat(self) -> int | None:
        try:
            # NFS would answer a plain stat from its cache.
            with open(self.folder / "heartbeat", "rb", buffering=0) as file:
                return os.fstat(file.fileno()).st_mtime_ns
        except FileNotFoundError:
            return None

    def _end(self) -> dict[str, str]:
        path = self.folder / "end.json"
        try:
            return dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (TypeError, ValueError) as error:
            raise FeedError(f"{path} is damaged: {error}") from error


class _MarkName(NamedTuple):
    generation: int
    position: int
    waited_microseconds: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


class Mark:
    """One generation's hold on the empty file whose name tells the daemon where its reader is.

    Copies in several processes may share a generation, because a rename succeeds only if the name has not changed.
    """

    def __init__(self, rank_folder: Path) -> None:
        self._folder = rank_folder / "reader"
        self.generation: int | None = None
        self.mute: FeedError | None = None
        """Why the daemon cannot hear this reader, which may still read the files that are there."""
        self.unreported_wait = 0.0

    def move(self, position: Callable[[], int | None]) -> bool:
        """Renames the mark, taking it over the first time. Returns False if the daemon has yet to make one.

        The position is asked for after the old name is known, so that a process cannot undo a later move of another.
        None leaves it as it is.
        """
        while self.mute is None:
            matches = filter(None, map(_MARK_NAME.fullmatch, list_folder(self._folder)))
            old = max((_MarkName(*map(int, match.groups())) for match in matches), default=None)
            if old is None:
                return False
            generation = self.generation or old.generation + 1
            if old.generation > generation:
                self.mute = Superseded(f"{self._folder.parent}: another reader has taken over this rank")
                break
            to = position()
            waited = old.waited_microseconds + round(self.unreported_wait * 1e6)
            new = _MarkName(generation, old.position if to is None else to, waited)
            try:
                os.rename(self._folder / str(old), self._folder / str(new))
            except FileNotFoundError:
                continue
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                    raise
                self.mute = FeedError(f"the next file is not there, and this reader cannot ask for it: {error}")
                break
            self.generation, self.unreported_wait = generation, 0.0
            break
        return True
