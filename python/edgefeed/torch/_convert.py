"""Batches as tensors, under their own names or those of other libraries."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._batch import Batch


def to_tensors(batch: Batch, device: torch.device | str | None = None) -> dict[str, torch.Tensor]:
    """Copies a batch's columns to tensors of the same types."""
    return {name: torch.from_numpy(values.copy()).to(device) for name, values in batch.columns.items()}


def _long(values: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.int64))


def to_pyg(batch: Batch, *, triplet: bool = False) -> dict[Any, Any]:
    """Returns a link batch under the names that PyG's ``LinkNeighborLoader`` uses.

    They are ``n_id``, ``edge_label_index`` (positives first, without masked negatives) and ``edge_label``; with ``triplet``,
    ``src_index``, ``dst_pos_index`` and ``dst_neg_index`` instead of the last two. Pass the result to ``Data.from_dict``, or
    for a bipartite graph to ``HeteroData``: its node types are ``source`` and ``target``, and its relation is ``to``.
    """
    src, dst = batch["src"], batch["dst"]
    neg = batch.columns.get("neg", dst[:0])
    per_positive = len(neg) // max(len(src), 1)
    sources = {"n_id": _long(batch.sources), "num_nodes": len(batch.sources)}
    bipartite = "nodes_1" in batch
    targets = {"n_id": _long(batch.targets), "num_nodes": len(batch.targets)} if bipartite else sources
    edges = {}
    if triplet:
        if "neg_src" in batch or batch["missing"] > 0:
            raise ValueError("triplets need every positive to have its own negatives, with none masked")
        sources["src_index"] = _long(src)
        targets |= {"dst_pos_index": _long(dst), "dst_neg_index": _long(neg).reshape(len(src), per_positive).squeeze(1)}
    else:
        neg_src = batch["neg_src"] if "neg_src" in batch else src.repeat(per_positive)
        pairs = np.stack([np.concatenate([src, neg_src]), np.concatenate([dst, neg])])
        if batch["missing"] > 0:
            pairs = pairs[:, pairs[1] >= 0]
        edges = {"edge_label_index": _long(pairs), "edge_label": (torch.arange(pairs.shape[1]) < len(src)).float()}
    if bipartite:
        return {"source": sources, "target": targets, ("source", "to", "target"): edges}
    return sources | edges


def to_torchrec(batch: Batch, node_type: int | None = None) -> dict[str, Any]:
    """Returns a batch's bags as the arguments of TorchRec's ``KeyedJaggedTensor``, with a key for each table.

    A table has a bag for each of the batch's nodes of its type. If the tables are of several types, either choose one with
    ``node_type``, or get ``stride_per_key_per_rank`` in the place of ``stride``.
    """
    chosen = [i for i, table in enumerate(batch.tables) if node_type in (None, table.node_type)]
    if not chosen:
        raise ValueError("the batch has no tables" + ("" if node_type is None else f" of node type {node_type}"))
    offsets = [batch["bag_offsets"][batch["bag_starts"][i] : batch["bag_starts"][i + 1] + 1] for i in chosen]

    def gather(column: str) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([batch[column][own[0] : own[-1]] for own in offsets]))

    lengths = np.concatenate([np.diff(own) for own in offsets])
    fields: dict[str, Any] = {
        "keys": [batch.tables[i].name for i in chosen],
        "values": gather("bag_indices"),
        "weights": gather("bag_weights") if "bag_weights" in batch else None,
        "lengths": torch.from_numpy(lengths),
        "offsets": torch.from_numpy(np.concatenate([[0], lengths.cumsum()])),
    }
    if len({batch.tables[i].node_type for i in chosen}) == 1:
        return fields | {"stride": len(offsets[0]) - 1}
    return fields | {"stride_per_key_per_rank": [[len(own) - 1] for own in offsets]}
