from pathlib import Path
from typing import Any

import pytest
import torch
from helpers import Served, sample

from edgefeed.torch import to_pyg, to_tensors, to_torchrec


def test_tensors_are_writable_copies(served: Served, shop: Path) -> None:
    batch = next(iter(served.archive(shop, "--batch 8")))
    tensors = to_tensors(batch)
    assert {name: tensor.tolist() for name, tensor in tensors.items()} == {n: v.tolist() for n, v in batch.columns.items()}
    tensors["src"].fill_(-1)
    assert batch["src"].min() == 0


def labelled_pairs(printed: dict[str, Any]) -> list[tuple[Any, Any, float]]:
    positives = [(src, dst, 1.0) for src, dst in zip(printed["src"], printed["dst"], strict=True)]
    if "neg_src" in printed:
        return positives + [(src, dst, 0.0) for src, dst in zip(printed["neg_src"], printed["neg_dst"], strict=True)]
    own = zip(printed["src"], printed["neg"], strict=True)
    return positives + [(src, dst, 0.0) for src, negatives in own for dst in negatives if dst is not None]


@pytest.mark.parametrize("flags", ["--negatives 0", "--negatives 3", "--global-negatives 5", "--negatives 60 --mask"])
@pytest.mark.parametrize("data", ["ring", "shop"])
def test_pyg_labelled_edges(request: pytest.FixtureRequest, served: Served, data: str, flags: str) -> None:
    source = request.getfixturevalue(data)
    feed = served.archive(source, "--batch 8 " + flags)
    for batch, printed in zip(feed, sample(source, "--batch 8 " + flags), strict=True):
        fields = sources = targets = edges = to_pyg(batch)
        if data == "shop":
            sources, targets, edges = fields["source"], fields["target"], fields["source", "to", "target"]
        src, dst = edges["edge_label_index"]
        src_ids = feed.labels()[sources["n_id"][src].numpy()]
        dst_ids = feed.labels("nodes_1" if data == "shop" else "nodes_0")[targets["n_id"][dst].numpy()]
        assert list(zip(src_ids, dst_ids, edges["edge_label"].tolist(), strict=True)) == labelled_pairs(printed)
        assert src.dtype == sources["n_id"].dtype == torch.long
        assert targets["num_nodes"] == len(targets["n_id"])


@pytest.mark.parametrize(("negatives", "shape"), [(1, (10,)), (3, (10, 3))])
def test_pyg_triplets(served: Served, ring: Path, negatives: int, shape: tuple[int, ...]) -> None:
    flags = f"--batch 10 --negatives {negatives}"
    for batch, printed in zip(served.archive(ring, flags), sample(ring, flags), strict=True):
        fields = to_pyg(batch, triplet=True)
        ids = 10 * fields["n_id"]
        assert fields["dst_neg_index"].shape == shape
        assert ids[fields["src_index"]].tolist() == printed["src"]
        assert ids[fields["dst_pos_index"]].tolist() == printed["dst"]
        assert ids[fields["dst_neg_index"]].reshape(10, -1).tolist() == printed["neg"]


@pytest.mark.parametrize("flags", ["--global-negatives 8", "--negatives 60 --mask"])
def test_pyg_triplets_need_whole_rows_of_negatives(served: Served, ring: Path, flags: str) -> None:
    with pytest.raises(ValueError, match="triplets need"):
        to_pyg(next(iter(served.archive(ring, "--batch 8 " + flags))), triplet=True)


@pytest.mark.parametrize(("node_type", "keys"), [(0, ["town"]), (1, ["tags", "brand"]), (None, ["town", "tags", "brand"])])
def test_torchrec_bags(served: Served, shop: Path, node_type: int | None, keys: list[str]) -> None:
    for batch, printed in zip(served.archive(shop, "--batch 8"), sample(shop, "--batch 8"), strict=True):
        want = [table["bags"] for table in printed["tables"] if table["name"] in keys]
        fields = to_torchrec(batch, node_type)
        assert fields["keys"] == keys
        assert [bag.tolist() for bag in fields["values"].split(fields["lengths"].tolist())] == sum(want, [])
        assert [bag.tolist() for bag in fields["values"].tensor_split(fields["offsets"])[1:-1]] == sum(want, [])
        if node_type is None:
            assert "stride" not in fields and fields["stride_per_key_per_rank"] == [[len(bags)] for bags in want]
        else:
            assert fields["stride"] == len(want[0])
    with pytest.raises(ValueError, match="no tables of node type 2"):
        to_torchrec(batch, 2)


def test_a_padding_batch_converts_to_empty_fields(served: Served, shop: Path) -> None:
    *_, padding = served.archive(shop, "--batch 30 --negatives 2 --rank 1 --world 2", rank=1)
    assert padding.padding
    assert to_pyg(padding)["source", "to", "target"]["edge_label_index"].shape == (2, 0)
    assert to_pyg(padding, triplet=True)["target"]["dst_neg_index"].numel() == 0
    fields = to_torchrec(padding, 1)
    assert (fields["stride"], fields["values"].tolist(), fields["offsets"].tolist()) == (0, [], [0])
