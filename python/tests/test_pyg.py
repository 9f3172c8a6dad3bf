"""Holds to_pyg to what `edgefeed sample` prints."""

from collections import Counter
from pathlib import Path
from typing import Any

import pytest
import torch
from helpers import Served, sample

from edgefeed import Feed
from edgefeed.torch import to_pyg


def ids(feed: Feed, fields: dict[Any, Any], node_type: int, positions: torch.Tensor) -> list[Any]:
    nodes = fields.get(feed.layout.node_types[node_type], fields)
    assert positions.dtype == nodes["n_id"].dtype == torch.long and nodes["num_nodes"] == len(nodes["n_id"])
    return list(feed.labels(f"nodes_{node_type}")[nodes["n_id"][positions].numpy()].tolist())


def labelled_edges(printed: dict[str, Any]) -> list[tuple[Any, Any, float, Any]]:
    """Returns the ends, the label and the relation of each."""
    count = len(printed["src"])
    positives = list(zip(printed["src"], printed["dst"], [1.0] * count, printed.get("rel", [None] * count), strict=True))
    own = [(src, dst, 0.0, None) for src, dst in zip(printed.get("neg_src", []), printed.get("neg_dst", []), strict=True)]
    shared = []
    for i, (src, dst, _, rel) in enumerate(positives):
        head = "side" in printed and printed["side"][i] == "head"
        for node in printed["neg"][i] if "neg" in printed else []:
            own.append((node, dst, 0.0, rel) if head else (src, node, 0.0, rel))
        for j, node in enumerate(printed["shared"][i // printed["chunk"]] if "shared" in printed else []):
            if not printed["hits"][i][j]:
                shared.append((node, dst, 0.0, rel) if head else (src, node, 0.0, rel))
    return [edge for edge in positives + own + shared if None not in edge[:2]]


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        ("ring", "--negatives 0"),
        ("ring", "--negatives 3 --fanout 2"),
        ("ring", "--global-negatives 5 --fixed-shapes"),
        ("ring", "--negatives 60 --mask"),
        ("shop", "--negatives 3 --fanout 2"),
        ("shop", "--negatives 3 --side head"),
        ("shop", "--in-batch --shared-negatives 2 --chunk 3"),
        ("triples", "--negatives 2"),
        ("triples", "--negatives 2 --in-batch --chunk 3 --fixed-shapes"),
    ],
)
def test_labelled_edges(request: pytest.FixtureRequest, served: Served, data: str, flags: str) -> None:
    source = request.getfixturevalue(data)
    feed = served.archive(source, "--batch 7 " + flags)
    for batch, printed in zip(feed, sample(source, "--batch 7 " + flags), strict=True):
        fields = to_pyg(batch)
        edges = fields["user", "orders", "item"] if data == "shop" else fields
        src, dst = edges["edge_label_index"]
        relations = [f"r{r}" for r in edges["edge_label_type"].tolist()] if data == "triples" else [None] * len(src)
        ends = ids(feed, fields, 0, src), ids(feed, fields, int(data == "shop"), dst)
        assert list(zip(*ends, edges["edge_label"].tolist(), relations, strict=True)) == labelled_edges(printed)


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


@pytest.mark.parametrize("flags", ["--global-negatives 8", "--negatives 60 --mask", "--side head", "--in-batch"])
def test_pyg_triplets_need_whole_rows_of_negatives(served: Served, ring: Path, flags: str) -> None:
    with pytest.raises(ValueError, match="triplets need"):
        to_pyg(next(iter(served.archive(ring, "--batch 8 " + flags))), triplet=True)


@pytest.mark.parametrize("flags", ["", "--direction both", "--fixed-shapes", "--direction both --hop-time temporal"])
def test_hops(served: Served, triples: Path, flags: str) -> None:
    flags += " --batch 3 --fanout 2,1 --edge-ids"
    feed = served.archive(triples, flags)
    for batch, printed in zip(feed, sample(triples, flags), strict=True):
        fields, hops = to_pyg(batch), printed["hops"]
        want = {name: hops[0][name] + hops[1][name] for name in hops[0]}
        neighbors, nodes = fields["edge_index"]
        assert (ids(feed, fields, 0, neighbors), ids(feed, fields, 0, nodes)) == (want["neighbor"], want["node"])
        assert [f"r{r}" for r in fields["edge_type"].tolist()] == want["rel"]
        assert fields["e_id"].tolist() == want["id"]
        assert fields["num_sampled_edges"] == [len(hop["node"]) for hop in hops]
        # Trimming the last hop must leave every node that the first needs.
        assert sum(fields["num_sampled_nodes"]) == fields["num_nodes"]
        assert (fields["edge_index"][:, : len(hops[0]["node"])] < sum(fields["num_sampled_nodes"][:2])).all()
        if "both" in flags:
            assert fields["edge_reversed"].tolist() == [printed["routes"][route]["outward"] for route in want["route"]]
        if "temporal" in flags:
            assert fields["edge_time"].tolist() == want["time"]
            assert fields["batch"][nodes].tolist() == want["tree"]
            assert fields["edge_label_time"].tolist() == 2 * printed["time"]


def test_typed_hops(served: Served, shop: Path) -> None:
    flags = "--batch 8 --fanout 2,2"
    feed = served.archive(shop, flags)
    # Each route's type, and its neighbours' and nodes' types.
    routes = [
        (("user", "orders", "item"), 0, 1),
        (("item", "rev_orders", "user"), 1, 0),
        (("maker", "makers", "item"), 2, 1),
        (("item", "rev_makers", "maker"), 1, 2),
    ]
    for batch, printed in zip(feed, sample(shop, flags), strict=True):
        fields = to_pyg(batch)
        got = Counter[Any]()
        for route, (edge_type, neighbor_type, node_type) in enumerate(routes):
            neighbors, nodes = fields[edge_type]["edge_index"]
            ends = zip(ids(feed, fields, neighbor_type, neighbors), ids(feed, fields, node_type, nodes), strict=True)
            got.update((route, *edge) for edge in ends)
        assert len(fields) == 7 and len({route for route, *_ in got}) == 4
        assert got == Counter(e for hop in printed["hops"] for e in zip(hop["route"], hop["neighbor"], hop["node"], strict=True))


@pytest.mark.parametrize("flags", ["", "--fanout 2", "--fanout 2 --fixed-shapes"])
def test_seeds_come_first(served: Served, triples: Path, flags: str) -> None:
    flags += " --batch 6 --seed-classes kind"
    for batch, printed in zip(served.archive(triples, flags), sample(triples, flags), strict=True):
        fields = to_pyg(batch)
        seeds = fields["n_id"][: fields["batch_size"]].tolist()
        assert seeds == fields["input_id"].tolist() == sorted(seed for seed in printed["seeds"] if seed is not None)
        assert fields["y"].tolist() == [seed % 4 for seed in seeds] + [-1] * (fields["num_nodes"] - len(seeds))


@pytest.mark.parametrize("flags", ["", "--seed-nodes", "--in-batch --fixed-shapes"])
def test_padding_has_empty_fields(served: Served, triples: Path, flags: str) -> None:
    [padding] = served.archive(triples, flags + " --batch 4 --fanout 2,2 --direction both --rank 10 --world 11", rank=10)
    fields = to_pyg(padding)
    assert padding.padding and fields["num_nodes"] == 0 and fields["edge_index"].shape == (2, 0)
    assert not any(field.numel() for field in fields.values() if isinstance(field, torch.Tensor))
