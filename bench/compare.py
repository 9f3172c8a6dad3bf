#!/usr/bin/env python3
"""Runs edgefeed's benchmarks and the peers' one after the other, and prints the ratios.

    python3 bench/compare.py cpu  --edgefeed build/edgefeed [NAME ...]
    python3 bench/compare.py cuda --edgefeed build/edgefeed [NAME ...]

A NAME keeps the rows whose benchmark starts with it. The CPU peers are looked for in
the environments that cpu_peers.py describes; the GPU's need nvcc and PyTorch.
"""
import argparse
import functools
import json
import platform
import re
import subprocess
import sys
from pathlib import Path

from report import main as write_docs
from results import Measured, load, store, table
from targets import CPU_ROWS, GPU_ROWS

HERE = Path(__file__).parent
ROWS = {"cpu": CPU_ROWS, "cuda": GPU_ROWS}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def peer_times(runner: str, suite: str, environments: Path) -> dict[str, float]:
    """Milliseconds by result name, of one suite."""
    if runner == "torch":
        lines = output_of(sys.executable, HERE / "torch_peers.py", suite)
    elif runner == "cub":
        output_of("make", "-C", HERE, "cuda_baselines")
        lines = output_of(HERE / "cuda_baselines", suite)
    else:
        lines = output_of(environments / runner / "bin" / "python", HERE / "cpu_peers.py", suite)
    results = [json.loads(line) for line in lines.splitlines() if line.startswith("{")]
    return {result["name"]: result["ms"] for result in results if "ms" in result}


def hardware(device: str, reported: str) -> str:
    if device == "cuda":
        return reported
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.processor()}, two threads"


def record(device: str, measured: list[Measured]) -> None:
    """Replaces the stored rows of the benchmarks that were run."""
    path, order = HERE / "results" / f"{device}.json", [row.benchmark for row in ROWS[device]]
    kept = [row for row in load(path) if row.benchmark in order and all(row.benchmark != new.benchmark for new in measured)]
    store(path, sorted(kept + measured, key=lambda row: order.index(row.benchmark)))
    # The pack for a GPU host has no docs.
    if (HERE.parent / "docs").exists():
        write_docs()


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("device", choices=("cpu", "cuda"))
    cli.add_argument("names", nargs="*")
    cli.add_argument("--edgefeed", type=Path, required=True, help="the command to time")
    cli.add_argument("--peers", type=Path, default=HERE.parent / ".peers", help="the CPU peers' environments")
    cli.add_argument("--record", action="store_true", help="store the results, and rewrite the docs' table and chart")
    args = cli.parse_intermixed_args()

    rows = [row for row in ROWS[args.device] if row.benchmark.startswith(tuple(args.names) or "")]
    if not rows:
        cli.error("no row has such a name")
    # The CPU peers are held to two threads.
    workers = ["--workers", "2"] if args.device == "cpu" else []
    names = [row.benchmark for row in rows] + [row.peer.result for row in rows if row.peer.runner == "edgefeed"]
    report = json.loads(output_of(args.edgefeed.resolve(), "bench", "--json", "--device", args.device, *workers,
                                  *dict.fromkeys(names)))
    ours = {result["name"]: result for result in report["results"]}

    measured = []
    for row in rows:
        result, peer = ours[row.benchmark], row.peer
        if peer.runner == "edgefeed":
            kind, peer_ms = "self", ours[peer.result]["ms"]
        else:
            kind = "limit" if peer.suite == "memory" else "peer"
            peer_ms = peer_times(peer.runner, peer.suite, args.peers)[peer.result] * peer.scale
        measured.append(Measured(row.benchmark, hardware(args.device, report["device"]), round(result["ms"], 6),
                                 round(result["latency_ms"], 6), result["bytes"], peer.label, round(peer_ms, 6),
                                 row.target, kind))
    print(table(measured))
    if args.record:
        record(args.device, measured)


if __name__ == "__main__":
    main()
