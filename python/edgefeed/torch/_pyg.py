"""Batches under the names that PyG's NeighborLoader and LinkNeighborLoader use."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._batch import Batch

Fields = dict[str, Any]


def to_pyg(batch: Batch, *, triplet: bool = False) -> dict[Any, Any]:
    """Returns copies of a batch's columns for ``Data(**fields)``, without filler. docs/daemon.md lists the fields.

    With several node types or edge sets they are for ``HeteroData(fields)``, by node type and by (source, set, target).
    ``triplet`` gives ``src_index``, ``dst_pos_index`` and ``dst_neg_index`` in the place of the labelled edges.
    """
    layout = batch.layout
    if not layout.node_types:
        raise ValueError("a batch of samples has no graph: see to_torchrec and to_tensors")
    typed = len(layout.node_types) > 1 or len(layout.edge_sets) > 1
    nodes = [_nodes(batch, node_type) for node_type in range(len(layout.node_types))]
    edges: dict[tuple[str, str, str], Fields] = defaultdict(dict)

    def edge_type(source: int, edge_set: int, target: int, prefix: str = "") -> tuple[str, str, str]:
        return layout.node_types[source], prefix + layout.edge_sets[edge_set], layout.node_types[target]

    if "seeds" in batch:
        nodes[batch.source_type] |= _seeds(batch, nodes[batch.source_type]["num_nodes"])
    elif triplet:
        _add_triplets(batch, nodes[batch.source_type], nodes[batch.target_type])
    else:
        edges[edge_type(batch.source_type, layout.positive_set, batch.target_type)] |= _labelled_edges(batch)

    routes = [int(name.rpartition("_")[2]) for name in batch.columns if name.startswith("edges_per_hop_")]
    if not typed:
        return nodes[0] | next(iter(edges.values()), {}) | (_hops(batch, routes) if routes else {})
    for route in routes:
        neighbor, edge_set, node = (int(batch[f"edge_{name}_{route}"]) for name in ("neighbor_type", "set", "node_type"))
        edges[edge_type(neighbor, edge_set, node, "rev_" if batch[f"edge_outward_{route}"] else "")] |= _hops(batch, [route])
    return {**dict(zip(layout.node_types, nodes, strict=True)), **edges}


def _tensor(values: NDArray[Any]) -> torch.Tensor:
    """Copies values, and widens integers to the type that PyG indexes with."""
    return torch.from_numpy(values.astype(np.int64 if values.dtype.kind in "iu" else values.dtype))


def _real(batch: Batch, mask: str) -> slice:
    """Filler comes last."""
    return slice(np.count_nonzero(batch[mask]) if mask in batch else None)


def _nodes(batch: Batch, node_type: int) -> Fields:
    real = _real(batch, f"node_mask_{node_type}")
    fields: Fields = {"n_id": _tensor(batch[f"nodes_{node_type}"][real])}
    fields["num_nodes"] = len(fields["n_id"])
    dense = enumerate(batch.layout.dense)
    if features := [batch[f"dense_{i}"].reshape(-1, d.width)[real] for i, d in dense if d.node_type == node_type]:
        fields["x"] = torch.from_numpy(np.concatenate(features, axis=1))
    if f"nodes_per_hop_{node_type}" in batch:
        fields["num_sampled_nodes"] = batch[f"nodes_per_hop_{node_type}"].tolist()
    if f"tree_{node_type}" in batch:
        fields["batch"] = _tensor(batch[f"tree_{node_type}"][real])
    return fields


def _seeds(batch: Batch, nodes: int) -> Fields:
    """PyG has no list of seeds: they are the first nodes. Ours are too, in another order."""
    real = _real(batch, "mask")
    _, firsts = np.unique(batch["seeds"][real], return_index=True)
    fields = {"batch_size": len(firsts), "input_id": _tensor(batch["rows"][firsts])}
    if "classes" in batch:
        fields["y"] = _tensor(np.r_[batch["classes"][firsts], np.full(nodes - len(firsts), -1)])
    if "time" in batch:
        fields["seed_time"] = _tensor(batch["time"][firsts])
    return fields


def _labelled_edges(batch: Batch) -> Fields:
    pairs = batch.pairs()
    fields = {"edge_label_index": _tensor(np.stack([pairs.src, pairs.dst])), "edge_label": torch.from_numpy(pairs.label)}
    for name, column in (("edge_label_type", "rel"), ("edge_label_time", "time")):
        if column in batch and "neg_src" not in batch:
            fields[name] = _tensor(batch[column][pairs.positive])
    return fields


def _add_triplets(batch: Batch, sources: Fields, targets: Fields) -> None:
    if "neg" not in batch or "neg_src" in batch or "shared" in batch or batch["missing"] > 0 or np.any(batch.columns.get("side")):
        raise ValueError("triplets need every positive to have its own replacements for its target, with none masked")
    real, count = _real(batch, "mask"), len(batch["src"])
    sources["src_index"], targets["dst_pos_index"] = _tensor(batch["src"][real]), _tensor(batch["dst"][real])
    targets["dst_neg_index"] = _tensor(batch["neg"].reshape(count, len(batch["neg"]) // max(count, 1))[real]).squeeze(1)
    if "time" in batch:
        sources["seed_time"] = targets["seed_time"] = _tensor(batch["time"][real])


def _hops(batch: Batch, routes: list[int]) -> Fields:
    """Joins some routes' edges hop by hop, as trim_to_layer expects. Messages go from neighbour to node."""
    counts = np.stack([batch[f"edges_per_hop_{route}"] for route in routes], axis=1)
    ends = counts.cumsum(axis=0)

    def joined(column: str) -> NDArray[Any]:
        parts = [(hop, at, batch[f"edge_{column}_{route}"]) for hop in range(len(counts)) for at, route in enumerate(routes)]
        return np.concatenate([values[ends[hop, at] - counts[hop, at] : ends[hop, at]] for hop, at, values in parts])

    fields = {"edge_index": _tensor(np.stack([joined("neighbor"), joined("node")])), "num_sampled_edges": counts.sum(1).tolist()}
    for name, column in (("edge_type", "rel"), ("e_id", "id"), ("edge_time", "time")):
        if f"edge_{column}_{routes[0]}" in batch:
            fields[name] = _tensor(joined(column))
    if len(routes) > 1:
        outward = [bool(batch[f"edge_outward_{route}"]) for route in routes]
        fields["edge_reversed"] = _tensor(np.tile(outward, len(counts)).repeat(counts.ravel()))
    return fields
