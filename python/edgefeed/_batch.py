from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ._layout import Layout

_HEAD = 1


class Pairs(NamedTuple):
    """Edges to score, as positions in a batch's ``sources`` and ``targets``."""

    src: NDArray[Any]
    dst: NDArray[Any]
    label: NDArray[np.float32]
    """1 for the positives, which come first, and 0 for the negatives."""
    positive: NDArray[Any]
    """The positive that each is, or was drawn for; -1 for a global negative."""


@dataclass(frozen=True, eq=False)
class Batch:
    """One step's training data. ``batch["src"]`` is short for ``batch.columns["src"]``.

    Edges are positions in the batch's lists of distinct nodes: positive ``i`` goes from ``sources[batch["src"][i]]`` to
    ``targets[batch["dst"][i]]``.
    """

    epoch: int
    step: int
    """Counts batches from 0 across epochs and ranks; -1 in a padding batch."""
    next: int
    """Where to resume once this batch has been trained on. It is the same on every rank."""
    columns: dict[str, NDArray[Any]]
    """Every other column. The arrays are read-only views of a mapped file, and stay valid for as long as they are kept."""
    layout: Layout

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def padding(self) -> bool:
        """Whether this is an empty batch that only keeps the rank in step with the others."""
        return self.step < 0

    @property
    def source_type(self) -> int:
        """The node type of ``src``, ``neg_src`` and ``seeds``."""
        return int(self["end_types"][0]) if "end_types" in self else 0

    @property
    def target_type(self) -> int:
        """The node type of ``dst``."""
        return int(self["end_types"][1]) if "end_types" in self else len(self.layout.node_types) - 1

    @property
    def sources(self) -> NDArray[Any]:
        """The batch's nodes of ``source_type``."""
        return self[f"nodes_{self.source_type}"]

    @property
    def targets(self) -> NDArray[Any]:
        """The batch's nodes of ``target_type``: the same as ``sources`` unless the graph is bipartite."""
        return self[f"nodes_{self.target_type}"]

    def pairs(self) -> Pairs:
        """Lists the positives, their own negatives and then those that they share, without gaps, hits or filler."""
        src, dst = self["src"], self["dst"]
        positives = np.arange(len(src))
        drawn_for, drawn = self._negatives()
        if "neg_src" in self:
            neg_src, neg_dst = self["neg_src"], drawn
        elif "side" in self:
            is_head = self["side"][drawn_for] == _HEAD
            neg_src, neg_dst = np.where(is_head, drawn, src[drawn_for]), np.where(is_head, dst[drawn_for], drawn)
        else:
            neg_src, neg_dst = src[drawn_for], drawn
        label = np.zeros(len(src) + len(drawn), np.float32)
        label[: len(src)] = 1
        pairs = Pairs(np.r_[src, neg_src], np.r_[dst, neg_dst], label, np.r_[positives, drawn_for])
        if self["missing"] == 0 and "mask" not in self:
            return pairs
        real = (pairs.src >= 0) & (pairs.dst >= 0)
        if "mask" in self:
            real &= self[f"node_mask_{self.source_type}"][pairs.src] & self[f"node_mask_{self.target_type}"][pairs.dst] == 1
        return Pairs(*(column[real] for column in pairs))

    def _negatives(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Returns the positive that each negative is for, and its node."""
        count, drawn = len(self["src"]), self.columns.get("neg", self["dst"][:0])
        if "neg_src" in self:
            return np.full(len(drawn), -1), drawn
        drawn_for = np.arange(count).repeat(len(drawn) // max(count, 1))
        if "shared" not in self or count == 0:
            return drawn_for, drawn
        hits = self["hits"].reshape(count, -1)
        sharing, places = np.nonzero(hits == 0)
        shared = self["shared"][sharing // self["chunk"] * hits.shape[1] + places]
        return np.r_[drawn_for, sharing], np.r_[drawn, shared]


def batch_of(record: pa.RecordBatch, names: list[str], layout: Layout) -> Batch:
    record.validate()
    columns = {
        name: column.values.to_numpy() if isinstance(column, pa.ListArray) else column.to_numpy().reshape(())
        for name, column in zip(names, record.columns, strict=True)
    }
    return Batch(int(columns.pop("epoch")), int(columns.pop("step")), int(columns.pop("next")), columns, layout)
