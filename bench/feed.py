#!/usr/bin/env python3
"""Times a feed on tmpfs against the iterator, and a Python loop that reads one against DGL's loader.

    PYTHONPATH=python python3 bench/feed.py --edgefeed build/edgefeed

It needs NumPy and pyarrow, and DGL in the environment that cpu_peers.py describes. On a
machine with more than two cores, run it under `taskset -c 0,1`.
"""
import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import HERE, output_of, peer_times
from cpu_peers import NEGATIVES, NODES, POSITIVES, THREADS, rmat
from results import duration

import edgefeed

SIZE = f"{POSITIVES}x{NEGATIVES}"
ROUNDS, ROUND_BATCHES = 7, 1024


def python_loop_ms(command: Path, graph: Path, folder: Path) -> float:
    """The median time for each batch of a loop that reads every value, with the daemon beside it."""
    flags = f"--nodes {NODES} --batch {POSITIVES} --negatives {NEGATIVES} --workers {THREADS} --epochs 1000"
    with subprocess.Popen([command, "serve", graph, "-o", folder, *flags.split()]) as daemon:
        try:
            batches, times = iter(edgefeed.Feed(folder)), []
            for _ in range(1 + ROUNDS):
                start = time.perf_counter()
                for batch in itertools.islice(batches, ROUND_BATCHES):
                    for values in batch.columns.values():
                        values.max()
                times.append(time.perf_counter() - start)
        finally:
            daemon.terminate()
    # The first round has the loading, and uses up any lead that the daemon had.
    return statistics.median(times[1:]) * 1e3 / ROUND_BATCHES


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("--edgefeed", type=Path, required=True, help="the command to time")
    cli.add_argument("--peers", type=Path, default=HERE.parent / ".peers", help="the CPU peers' environments")
    args = cli.parse_args()
    command = args.edgefeed.resolve()

    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.environ["TMPDIR"] = folder
        graph = Path(folder) / "edges.npy"
        np.save(graph, np.stack(rmat()).astype(np.int32))
        python = python_loop_ms(command, graph, Path(folder) / "feed")
        flags = f"--json --nodes {NODES} --workers {THREADS} --duration 8s link/{SIZE} link/{SIZE}/keep feed/{SIZE}"
        report = json.loads(output_of(command, "bench", "--data", graph, *flags.split()))
        borrowed, kept, served = (result["ms"] for result in report["results"])
        dgl = peer_times("dgl", ["dgl_links"], args.peers)["dgl link loader, 0 hops"]

    print("| link batches | each | against | its time | ratio | target |")
    print("|---|--:|---|--:|--:|--:|")
    for name, ms, other, other_ms, target in (
        ("Daemon and Go reader", served, "The iterator, borrowing", borrowed, 0.7),
        ("Daemon and Go reader", served, "The iterator, keeping", kept, 0.7),
        ("Daemon and Python loop", python, "DGL", dgl, 2),
    ):
        verdict = f"{target:g}×" + (" (missed)" if other_ms / ms < target else "")
        print(f"| {name} | {duration(ms)} | {other} | {duration(other_ms)} | {other_ms / ms:.2f}× | {verdict} |")


if __name__ == "__main__":
    main()
