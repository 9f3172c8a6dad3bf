import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._batch import Batch
from ._daemon import Daemon, Mark
from ._errors import FeedError
from ._files import Pass, map_arrow
from ._launcher import launched
from ._layout import layout_of

_FEED_FORMAT = 1
_TOKEN_FORMAT = 1


class Feed:
    """One rank of the feed that ``edgefeed serve`` writes. Iterating over it is short for ``batches()``.

    Args:
        folder: serve's ``-o``. The constructor waits for the daemon to describe the feed there.
        rank: by default the launcher's, whose world size must then be the feed's.
        timeout: seconds to wait without a heartbeat. It leaves a supervisor time to start the daemon, or to restart it.
        max_wait: seconds to wait for one file from a daemon that is alive.
    """

    def __init__(
        self, folder: str | os.PathLike[str], rank: int | None = None, *, timeout: float = 30, max_wait: float = 1800
    ) -> None:
        place = launched() if rank is None else None
        self.folder = Path(folder).absolute()
        self.rank = place.rank if place else rank or 0
        self._daemon = Daemon(self.folder / f"rank-{self.rank}", timeout, max_wait)
        self.manifest: dict[str, Any] = self._daemon.wait("the manifest", self._read_manifest)
        self.world: int = self.manifest["world"]
        self.layout = layout_of(self.manifest)
        if place and place.world != self.world:
            raise FeedError(
                f"the feed in {self.folder} has a world size of {self.world}, and this job one of {place.world}: "
                "give the rank to read, or start the daemons and the trainers with one launcher"
            )
        if not 0 <= self.rank < self.world:
            raise FeedError(f"the feed in {self.folder} has no rank {self.rank}: its world size is {self.world}")

    def __iter__(self) -> Iterator[Batch]:
        return self.batches()

    def batches(self, position: int | None = None) -> Iterator[Batch]:
        """Yields the batches from a position, by default the feed's start, to its end.

        A rank has one reader at a time: each loop takes over from those before it, in any process.
        """
        if position is not None and position < 0:
            raise ValueError(f"cannot start at step {position}: steps count from 0")
        start = self.manifest["from"] if position is None else position
        return self._pass(start, self.manifest["to"], Mark(self._daemon.folder)).batches()

    def epoch(self, epoch: int) -> Iterator[Batch]:
        """Yields the feed's batches of one epoch."""
        start, end = self._epoch_span(epoch)
        return self._pass(max(start, self.manifest["from"]), end, Mark(self._daemon.folder)).batches()

    def token(self, position: int) -> str:
        """Returns the text to store with a checkpoint. The position is the ``next`` of the last batch trained on."""
        return json.dumps({"edgefeed_token": _TOKEN_FORMAT, "position": position, "settings": self.manifest["fingerprint"]})

    def resume(self, token: str) -> int:
        """Returns the position in a token. It refuses one made with other data or settings, and names what differs."""
        try:
            content = json.loads(token)
            if content["edgefeed_token"] > _TOKEN_FORMAT:
                raise FeedError(f"the resume token has format {content['edgefeed_token']}, which needs a later edgefeed")
            position, then, now = content["position"], dict(content["settings"]), self.manifest["fingerprint"]
            if not isinstance(position, int) or position < 0:
                raise ValueError(position)
        except (KeyError, TypeError, ValueError) as error:
            raise FeedError(f"this is not a resume token: {token!r:.60}") from error
        if then != now:
            differences = (
                f"{name} was {then.get(name, 'not set')} and is {now.get(name, 'not set')}"
                for name in sorted(then | now)
                if then.get(name) != now.get(name)
            )
            raise FeedError(f"the resume token is for other batches: {'; '.join(differences)}")
        return position

    def count(self, column: str = "nodes_0") -> int:
        """Returns how many things a column's numbers can refer to, such as the nodes that a model needs rows for."""
        return int(self._label_info(column)["count"])

    def labels(self, column: str = "nodes_0") -> NDArray[Any]:
        """Returns the input's ids for a column's numbers, as integers or strings: ``feed.labels()[batch.sources]``."""
        info = self._label_info(column)
        if info["form"] == "range":
            return np.arange(info["count"], dtype=np.int64) + info["first"]
        file = map_arrow(self.folder / f"labels-{column}.feather", self.manifest["id"])
        labels: NDArray[Any] = file.get_batch(0).column(0).to_numpy(zero_copy_only=False)
        return labels

    def _label_info(self, column: str) -> dict[str, Any]:
        by_name: dict[str, dict[str, Any]] = {info["name"]: info for info in self.manifest["labels"]}
        if column not in by_name:
            raise FeedError(f"the feed has labels for {list(by_name)}, and none for {column!r}")
        return by_name[column]

    def _epoch_span(self, epoch: int) -> tuple[int, int]:
        steps, end = self.manifest["steps_per_epoch"], self.manifest["to"]
        if not 0 <= epoch * steps < end:
            raise FeedError(f"the feed in {self.folder} has no epoch {epoch}: serve's --epochs ends it at {end / steps:g}")
        return epoch * steps, min((epoch + 1) * steps, end)

    def _pass(self, position: int, end: int, mark: Mark) -> Pass:
        return Pass(self.manifest, self.layout, self.rank, self._daemon, mark, position, end)

    def _read_manifest(self) -> dict[str, Any] | None:
        path = self.folder / "manifest.json"
        try:
            manifest: dict[str, Any] = json.loads(path.read_bytes())
            if manifest["edgefeed_feed"] > _FEED_FORMAT:
                raise FeedError(f"{path} has format {manifest['edgefeed_feed']}, and this package reads up to {_FEED_FORMAT}")
            if min(manifest["world"], manifest["steps_per_epoch"]) < 1 or min(manifest["from"], manifest["to"]) < 0:
                raise ValueError("its sizes are out of range")
            for info in manifest["labels"]:
                # That keeps their files inside the folder.
                if not re.fullmatch(r"\w+", info["name"]):
                    raise ValueError(f"labels cannot be named {info['name']!r}")
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError) as error:
            raise FeedError(f"{path} is not a feed's manifest: {error!r}") from error
        return manifest
