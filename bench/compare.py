#!/usr/bin/env python3
"""Runs edgefeed's benchmarks and the peers' one after the other, and prints the ratios.

    python3 bench/compare.py cpu  --edgefeed build/edgefeed [NAME ...]
    python3 bench/compare.py cuda --edgefeed build/edgefeed [NAME ...]

A NAME keeps the rows whose benchmark starts with it. The CPU peers are looked for in
the environments that cpu_peers.py describes; the GPU's need nvcc and PyTorch.
"""
import argparse
import json
import platform
import re
import subprocess
import sys
from pathlib import Path

from report import main as write_docs
from results import Measured, load, store, table
from targets import CPU_ROWS, GPU_ROWS, Row

HERE = Path(__file__).parent
ROWS = {"cpu": CPU_ROWS, "cuda": GPU_ROWS}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def peer_times(runner: str, suites: list[str], environments: Path) -> dict[str, float]:
    """Milliseconds by result name."""
    if runner == "torch":
        lines = output_of(sys.executable, HERE / "torch_peers.py", *suites)
    elif runner == "cub":
        output_of("make", "-C", HERE, "cuda_baselines")
        lines = output_of(HERE / "cuda_baselines", *suites)
    else:
        lines = output_of(environments / runner / "bin" / "python", HERE / "cpu_peers.py", *suites)
    results = [json.loads(line) for line in lines.splitlines() if line.startswith("{")]
    return {result["name"]: result["ms"] for result in results if "ms" in result}


def hardware(device: str, reported: str) -> str:
    if device == "cuda":
        return reported
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.processor()}, two threads"


def measure(rows: list[Row], device: str, edgefeed: Path, environments: Path) -> list[Measured]:
    """One round: ours, then each peer."""
    # The CPU peers are held to two threads.
    workers = ["--workers", "2"] if device == "cpu" else []
    names = [row.benchmark for row in rows] + [row.peer.result for row in rows if row.peer.runner == "edgefeed"]
    report = json.loads(output_of(edgefeed, "bench", "--json", "--device", device, *workers, *dict.fromkeys(names)))
    ours = {result["name"]: result for result in report["results"]}

    times = {name: result["ms"] for name, result in ours.items()}
    for runner in dict.fromkeys(row.peer.runner for row in rows if row.peer.runner != "edgefeed"):
        suites = dict.fromkeys(row.peer.suite for row in rows if row.peer.runner == runner)
        times |= peer_times(runner, list(suites), environments)

    measured = []
    for row in rows:
        result, peer = ours[row.benchmark], row.peer
        kind = "self" if peer.runner == "edgefeed" else "limit" if peer.suite == "memory" else "peer"
        measured.append(Measured(row.benchmark, hardware(device, report["device"]), round(result["ms"], 6),
                                 round(result["latency_ms"], 6), result["bytes"], peer.label,
                                 round(times[peer.result] * peer.scale, 6), row.target, kind))
    return measured


def middle_rounds(rounds: list[list[Measured]]) -> list[Measured]:
    """Each benchmark's rows, from the round in which its first ratio was the median."""
    middle = []
    for name in dict.fromkeys(row.benchmark for row in rounds[0]):
        own = [[row for row in rows if row.benchmark == name] for rows in rounds]
        middle += sorted(own, key=lambda rows: rows[0].ratio)[(len(own) - 1) // 2]
    return middle


def record(device: str, measured: list[Measured]) -> None:
    """Replaces the stored rows of the benchmarks that were run."""
    path, order = HERE / "results" / f"{device}.json", [row.benchmark for row in ROWS[device]]
    kept = [row for row in load(path) if row.benchmark in order and all(row.benchmark != new.benchmark for new in measured)]
    store(path, sorted(kept + measured, key=lambda row: order.index(row.benchmark)))
    write_docs()


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("device", choices=("cpu", "cuda"))
    cli.add_argument("names", nargs="*")
    cli.add_argument("--edgefeed", type=Path, required=True, help="the command to time")
    cli.add_argument("--peers", type=Path, default=HERE.parent / ".peers", help="the CPU peers' environments")
    cli.add_argument("--rounds", type=int, default=1, help="repeat, and keep each benchmark's median round")
    cli.add_argument("--record", action="store_true", help="store the results, and rewrite the docs' table and chart")
    args = cli.parse_intermixed_args()

    rows = [row for row in ROWS[args.device] if row.benchmark.startswith(tuple(args.names) or "")]
    if not rows:
        cli.error("no row has such a name")
    rounds = [measure(rows, args.device, args.edgefeed.resolve(), args.peers) for _ in range(args.rounds)]
    measured = middle_rounds(rounds)
    print(table(measured))
    if args.record:
        record(args.device, measured)


if __name__ == "__main__":
    main()
