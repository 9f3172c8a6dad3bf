from pathlib import Path

import pytest
from helpers import Served, sample

from edgefeed.torch import to_tensors, to_torchrec


def test_tensors_are_writable_copies(served: Served, shop: Path) -> None:
    batch = next(iter(served.archive(shop, "--batch 8")))
    tensors = to_tensors(batch)
    assert {name: tensor.tolist() for name, tensor in tensors.items()} == {n: v.tolist() for n, v in batch.columns.items()}
    tensors["src"].fill_(-1)
    assert batch["src"].min() == 0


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
    fields = to_torchrec(padding, 1)
    assert (fields["stride"], fields["values"].tolist(), fields["offsets"].tolist()) == (0, [], [0])


def test_torchrec_bags_of_samples(tmp_path: Path, served: Served) -> None:
    clicks = tmp_path / "clicks.jsonl"
    clicks.write_text('{"user": 3, "tags": [1, 9]}\n{"user": 0, "tags": []}\n{"user": 2, "tags": [4]}\n')
    feed = served.archive(clicks, "--ids user=4,tags=5 --on-bad reserve --no-shuffle")
    [batch] = feed
    fields = to_torchrec(batch)
    assert (fields["keys"], fields["stride"]) == (["user", "tags"], 3)
    assert (fields["values"].tolist(), fields["lengths"].tolist()) == ([3, 0, 2, 1, 5, 4], [1, 1, 1, 2, 0, 1])
    assert [table.rows for table in feed.layout.tables] == [5, 6]
