from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    """One feature of a batch's bags. Every index is below ``rows``."""

    name: str
    rows: int
    node_type: int


@dataclass(frozen=True)
class Dense:
    """Features that have ``width`` values for each node of a type."""

    name: str
    width: int
    node_type: int


@dataclass(frozen=True)
class Layout:
    """The names and sizes behind a feed's columns, each in the order in which batches number them."""

    tables: tuple[Table, ...]
    dense: tuple[Dense, ...]
    node_types: tuple[str, ...]
    edge_sets: tuple[str, ...]
    positive_set: int


def layout_of(manifest: dict[str, Any]) -> Layout:
    types = sum(column["name"].removeprefix("nodes_").isdecimal() for column in manifest["schema"])
    unnamed = {1: ["node"], 2: ["source", "target"]}.get(types, [f"type_{number}" for number in range(types)])
    return Layout(
        tables=tuple(Table(table["name"], table["rows"], table["node_type"]) for table in manifest.get("tables", [])),
        dense=tuple(Dense(dense["name"], dense["width"], dense["node_type"]) for dense in manifest.get("dense", [])),
        node_types=tuple(manifest.get("node_types", unnamed)),
        edge_sets=tuple(name or f"edges_{number}" for number, name in enumerate(manifest.get("edge_sets", ["edges"]))),
        positive_set=manifest.get("positive_set", 0),
    )
