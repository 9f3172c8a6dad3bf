"""Batches as tensors, under their own names or TorchRec's."""

from typing import Any

import numpy as np
import torch

from .._batch import Batch


def to_tensors(batch: Batch, device: torch.device | str | None = None) -> dict[str, torch.Tensor]:
    """Copies a batch's columns to tensors of the same types."""
    return {name: torch.from_numpy(values.copy()).to(device) for name, values in batch.columns.items()}


def to_torchrec(batch: Batch, node_type: int | None = None) -> dict[str, Any]:
    """Returns a batch's bags as the arguments of TorchRec's ``KeyedJaggedTensor``, with a key for each table.

    A table has a bag for each of the batch's samples, or nodes of its type. If the tables are of several types, either choose
    one with ``node_type``, or get ``stride_per_key_per_rank`` in the place of ``stride``.
    """
    tables = batch.layout.tables
    chosen = [i for i, table in enumerate(tables) if node_type in (None, table.node_type)]
    if not chosen:
        raise ValueError("the batch has no tables" + ("" if node_type is None else f" of node type {node_type}"))
    offsets = [batch["bag_offsets"][batch["bag_starts"][i] : batch["bag_starts"][i + 1] + 1] for i in chosen]

    def gather(column: str) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([batch[column][own[0] : own[-1]] for own in offsets]))

    lengths = np.concatenate([np.diff(own) for own in offsets])
    fields: dict[str, Any] = {
        "keys": [tables[i].name for i in chosen],
        "values": gather("bag_indices"),
        "weights": gather("bag_weights") if "bag_weights" in batch else None,
        "lengths": torch.from_numpy(lengths),
        "offsets": torch.from_numpy(np.concatenate([[0], lengths.cumsum()])),
    }
    if len({tables[i].node_type for i in chosen}) == 1:
        return fields | {"stride": len(offsets[0]) - 1}
    return fields | {"stride_per_key_per_rank": [[len(own) - 1] for own in offsets]}
