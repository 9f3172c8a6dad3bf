"""Which of edgefeed's benchmarks stands against which peer, and the ratio to reach."""
from typing import NamedTuple


class Peer(NamedTuple):
    label: str
    # "torch" for torch_peers.py, "cub" for cuda_baselines.cu, or an environment of cpu_peers.py.
    runner: str
    suite: str
    result: str


class Row(NamedTuple):
    benchmark: str
    peer: Peer
    target: float | None


def dgl(result: str) -> Peer:
    return Peer("DGL", "dgl", "dgl", "dgl " + result)


def torch_link(positives: int, negatives: int) -> Peer:
    return Peer("PyTorch, tuned by hand", "torch", "links", f"torch link batch B={positives} K={negatives}")


def cub_negatives(count: int) -> Peer:
    return Peer("DGL's method on CUB", "cub", "negatives", f"negatives n={count}")


CPU_ROWS = [
    Row("link/8192x5", dgl("link loader, 0 hops"), 4),
    Row("link/8192x5/keep", dgl("link loader, 0 hops"), 4),
    Row("negatives/65536", dgl("global negatives n=65536 replace=False"), 10),
    Row("negatives/1048576", dgl("global negatives n=1048576 replace=False"), 10),
    Row("ingest/csv", Peer("pyarrow and SciPy", "trees", "ingest", "CSV to CSR"), 2),
    Row("ingest/csv/labels", Peer("pyarrow and SciPy", "trees", "ingest", "CSV to CSR"), None),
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
]
