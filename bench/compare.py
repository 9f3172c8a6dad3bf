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
import subprocess
import sys
from pathlib import Path

from targets import CPU_ROWS, GPU_ROWS

HERE = Path(__file__).parent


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


def duration(ms: float) -> str:
    return f"{ms * 1e3:.3g} µs" if ms < 0.9995 else f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms"


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("device", choices=("cpu", "cuda"))
    cli.add_argument("names", nargs="*")
    cli.add_argument("--edgefeed", type=Path, required=True, help="the command to time")
    cli.add_argument("--peers", type=Path, default=HERE.parent / ".peers", help="the CPU peers' environments")
    args = cli.parse_intermixed_args()

    rows = [row for row in (CPU_ROWS if args.device == "cpu" else GPU_ROWS)
            if row.benchmark.startswith(tuple(args.names) or "")]
    if not rows:
        cli.error("no row has such a name")
    # The CPU peers are held to two threads.
    workers = ["--workers", "2"] if args.device == "cpu" else []
    names = [row.benchmark for row in rows] + [row.peer.result for row in rows if row.peer.runner == "edgefeed"]
    report = json.loads(output_of(args.edgefeed.resolve(), "bench", "--json", "--device", args.device, *workers,
                                  *dict.fromkeys(names)))
    ours = {result["name"]: result for result in report["results"]}

    print(report["device"], end="\n\n")
    print("| benchmark | edgefeed | one call alone | peer | peer's time | ratio | target |")
    print("|---|--:|--:|---|--:|--:|--:|", flush=True)
    for row in rows:
        result = ours[row.benchmark]
        if row.peer.runner == "edgefeed":
            peer_ms = ours[row.peer.result]["ms"]
        else:
            peer_ms = peer_times(row.peer.runner, row.peer.suite, args.peers)[row.peer.result] * row.peer.scale
        ratio = peer_ms / result["ms"]
        verdict = "" if row.target is None else f"{row.target:g}×" + (" (missed)" if ratio < row.target else "")
        print(f"| `{row.benchmark}` | {duration(result['ms'])} | {duration(result['latency_ms'])} | {row.peer.label} "
              f"| {duration(peer_ms)} | {ratio:.3g}× | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
