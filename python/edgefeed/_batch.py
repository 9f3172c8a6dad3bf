from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Table:
    """One feature of a batch's bags."""

    name: str
    rows: int
    node_type: int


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
    tables: tuple[Table, ...]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def padding(self) -> bool:
        """Whether this is an empty batch that only keeps the rank in step with the others."""
        return self.step < 0

    @property
    def sources(self) -> NDArray[Any]:
        """The nodes that ``src`` and ``neg_src`` refer to."""
        return self["nodes_0"]

    @property
    def targets(self) -> NDArray[Any]:
        """The nodes that ``dst`` and ``neg`` refer to: the same as ``sources`` unless the graph is bipartite."""
        return self.columns.get("nodes_1", self.sources)


def batch_of(record: pa.RecordBatch, names: list[str], tables: tuple[Table, ...]) -> Batch:
    record.validate()
    columns = {
        name: column.values.to_numpy() if isinstance(column, pa.ListArray) else column.to_numpy().reshape(())
        for name, column in zip(names, record.columns, strict=True)
    }
    return Batch(int(columns.pop("epoch")), int(columns.pop("step")), int(columns.pop("next")), columns, tables)
