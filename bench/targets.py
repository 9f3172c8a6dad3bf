"""Which of edgefeed's benchmarks stands against which peer, and the ratio to reach."""
import math
from typing import NamedTuple


class Peer(NamedTuple):
    label: str
    # "edgefeed", "torch" for torch_peers.py, "cub" for cuda_baselines.cu, or an environment of cpu_peers.py.
    runner: str
    suite: str
    result: str
    # What the result's time is multiplied by, where it stands for a rate.
    scale: float = 1


class Row(NamedTuple):
    benchmark: str
    peer: Peer
    target: float | None


def our_own(benchmark: str) -> Peer:
    return Peer(f"our `{benchmark}`", "edgefeed", "", benchmark)


def dgl(result: str) -> Peer:
    return Peer("DGL", "dgl", "dgl", "dgl " + result)


def torch_link(positives: int, negatives: int) -> Peer:
    return Peer("PyTorch, tuned by hand", "torch", "links", f"torch link batch B={positives} K={negatives}")


def cub_negatives(count: int) -> Peer:
    return Peer("DGL's method on CUB", "cub", "negatives", f"negatives n={count}")


def torch_cpu(result: str) -> Peer:
    return Peer("PyTorch", "pyg", "tables", "torch " + result)


def torch_bags(result: str) -> Peer:
    return Peer("PyTorch", "torch", "lookups", "embedding_bag " + result)


def cub_sanitize(length: int) -> Peer:
    return Peer("FBGEMM's method", "cub", "sanitize", f"sanitize T=26 B=65536 L={length}")


def streaming_read(nbytes: int) -> Peer:
    return Peer("a streaming read of as many bytes", "pyg", "memory", "read 512 MiB", nbytes / 2**29)


def device_copy(nbytes: int) -> Peer:
    """nbytes counts what is read and what is written."""
    return Peer("a copy that moves as many bytes", "torch", "memory", "copy 1 GiB", nbytes / 2**31)


def bag_bytes(bags: int, length: int, width: int = 0) -> int:
    """Of int32 offsets and indices, and with a width of the float32 rows read and written."""
    return 4 * bags * (length + 1) * (width + 1)


def sum_rows(shape: tuple[int, ...], axes: tuple[int, ...], on_gpu: bool = False) -> list[Row]:
    name = f"reduce/{'x'.join(map(str, shape))}/{','.join(map(str, axes))}"
    nbytes = 4 * (math.prod(shape) + math.prod(size for axis, size in enumerate(shape) if axis not in axes))
    if on_gpu:
        return [Row(name, device_copy(nbytes), 0.9),
                Row(name, Peer("PyTorch", "torch", "reductions", f"sum {shape} over {axes}"), None)]
    return [Row(name, streaming_read(nbytes), 0.8),
            Row(name, Peer("PyTorch", "pyg", "tensors", f"torch sum {shape} axes={axes}"), None)]


def cub_leaves(leaves: int) -> Peer:
    return Peer("LightGBM's method", "cub", "leaves", f"leaf sums n={1 << 25} leaves={leaves}")


CPU_ROWS = [
    Row("link/8192x5", dgl("link loader, 0 hops"), 4),
    Row("link/8192x5/keep", dgl("link loader, 0 hops"), 4),
    Row("negatives/65536", dgl("global negatives n=65536 replace=False"), 10),
    Row("negatives/1048576", dgl("global negatives n=1048576 replace=False"), 10),
    Row("hops/1024", dgl("2-hop"), 3),
    Row("link/8192x5/hops", dgl("link loader, 2 hops"), 3),
    Row("link/8192x5/degree", our_own("link/8192x5"), 0.5),
    Row("link/8192x5/typed", our_own("link/8192x5"), 0.5),
    Row("ingest/csv", Peer("pyarrow and SciPy", "trees", "ingest", "CSV to CSR"), 2),
    Row("ingest/csv/labels", Peer("pyarrow and SciPy", "trees", "ingest", "CSV to CSR"), None),
    Row("unique/1000000", torch_cpu("unique inverse=True"), 2),
    Row("pooled/1x8192x32x128", torch_cpu("embedding_bag sum"), 1.25),
    Row("pooled/1x8192x32x128", streaming_read(bag_bytes(8192, 32, 128)), 0.85),
    Row("pooled/1x8192x32x128/max", torch_cpu("embedding_bag max"), None),
    Row("pooled/1x8192x32x128/max", Peer("our sum", "edgefeed", "", "pooled/1x8192x32x128"), 1),
    Row("sanitize/26x65536x1", streaming_read(bag_bytes(26 * 65536, 1)), 0.85),
    Row("sanitize/26x65536x20", streaming_read(bag_bytes(26 * 65536, 20)), 0.85),
    Row("sketch/2000000x32/bin", Peer("XGBoost", "trees", "sketch", "xgboost sketch + binning"), 8),
    Row("refit/1000000x100x63", Peer("LightGBM", "trees", "refit", "lightgbm Booster.refit"), 5),
    *sum_rows((1 << 25,), (0,)),
    *sum_rows((8192, 4096), (1,)),
    *sum_rows((8192, 4096), (0,)),
    *sum_rows((1 << 23, 4), (1,)),
    *sum_rows((1 << 23, 4), (0,)),
    *sum_rows((8192, 32, 128), (1,)),
    *sum_rows((64, 64, 64, 128), (0, 2)),
    *sum_rows((64, 64, 64, 128), (1, 3)),
]

GPU_ROWS = [
    Row("link/1024x5", torch_link(1024, 5), 15),
    Row("link/8192x5", torch_link(8192, 5), 15),
    Row("link/1024x5/host", torch_link(1024, 5), 5),
    Row("link/8192x5/host", torch_link(8192, 5), 5),
    Row("link/8192x5/keep", torch_link(8192, 5), None),
    Row("link/65536x16", torch_link(65536, 16), 4),
    Row("negatives/8192", cub_negatives(1 << 13), 5),
    Row("negatives/65536", cub_negatives(1 << 16), 5),
    Row("negatives/1048576", cub_negatives(1 << 20), 2),
    Row("negatives/16777216", cub_negatives(1 << 24), 2),
    Row("hops/1024", Peer("PyTorch, tuned by hand", "torch", "hops", "torch two hops seeds=1024"), 10),
    Row("hops/65536", Peer("PyTorch, tuned by hand", "torch", "hops", "torch two hops seeds=65536"), 3),
    Row("link/8192x5/degree", our_own("link/8192x5"), 0.5),
    Row("link/8192x5/typed", our_own("link/8192x5"), 0.5),
    Row("link/65536x16/degree", our_own("link/65536x16"), 0.5),
    Row("link/65536x16/typed", our_own("link/65536x16"), 0.5),
    Row("sanitize/26x65536x1", cub_sanitize(1), 20),
    Row("sanitize/26x65536x1/moving", cub_sanitize(1), None),
    Row("sanitize/26x65536x20", cub_sanitize(20), 4),
    Row("sanitize/26x65536x100", device_copy(bag_bytes(26 * 65536, 100)), 0.9),
    Row("pooled/1x65536x32x128", device_copy(bag_bytes(65536, 32, 128)), 0.88),
    Row("pooled/1x65536x32x128", torch_bags("D=128 bags=65536 L=32"), None),
    Row("pooled/1x65536x32x32", device_copy(bag_bytes(65536, 32, 32)), 0.8),
    Row("pooled/1x65536x32x32", torch_bags("D=32 bags=65536 L=32"), None),
    Row("pooled/1x1048576x1x128", torch_bags("D=128 bags=1048576 L=1"), 3),
    Row("pooled/1x2048x5x64", torch_bags("D=64 bags=2048 L=5"), 3),
    Row("pooled/1x2048x5x64/moving", torch_bags("D=64 bags=2048 L=5"), None),
    Row("pooled/26x8192x5x64", torch_bags("26 tables D=64 bags=8192 L=5"), 3),
    Row("leafsums/33554432x31", cub_leaves(31), 3),
    Row("leafsums/33554432x255", cub_leaves(255), 3),
    Row("leafsums/33554432x2048", cub_leaves(2048), 3),
    Row("sketch/4194304x32", Peer("XGBoost's sort alone, on CUB", "cub", "sketch", "sketch 4194304x32"), 3),
    *sum_rows((1 << 28,), (0,), on_gpu=True),
    *sum_rows((16384, 16384), (1,), on_gpu=True),
    *sum_rows((16384, 16384), (0,), on_gpu=True),
    *sum_rows((1 << 26, 4), (1,), on_gpu=True),
    *sum_rows((1 << 26, 4), (0,), on_gpu=True),
    *sum_rows((1024, 512, 512), (1,), on_gpu=True),
    *sum_rows((64, 64, 256, 256), (0, 2), on_gpu=True),
    *sum_rows((16,) * 7, (1, 3, 5), on_gpu=True),
]
