"""Measured rows, as compare.py stores them and report.py shows them."""
import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measured:
    benchmark: str
    hardware: str
    ms: float
    latency_ms: float
    nbytes: int
    peer: str
    peer_ms: float
    target: float | None
    # "peer" for another library, "limit" for the memory's own speed, or "self" for another of ours.
    kind: str

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ms


def load(path: Path) -> list[Measured]:
    return [Measured(**row) for row in json.loads(path.read_text())] if path.exists() else []


def store(path: Path, rows: list[Measured]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("[\n" + ",\n".join(json.dumps(asdict(row), ensure_ascii=False) for row in rows) + "\n]\n")


def duration(ms: float) -> str:
    return f"{ms * 1e3:.3g} µs" if ms < 0.9995 else f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms"


def verdict(row: Measured) -> str:
    """The ratio, then its target in brackets."""
    form = "{:.0%}" if row.kind == "limit" else "{:.3g}×"
    if row.target is None:
        return form.format(row.ratio)
    return f"{form.format(row.ratio)} ({'**short of** ' if row.ratio < row.target else ''}{form.format(row.target)})"


def table(rows: list[Measured]) -> str:
    """Markdown, with a line for each benchmark."""
    lines = [", ".join(dict.fromkeys(row.hardware for row in rows)), "",
             "| benchmark | edgefeed | alone | memory | against | its time | ratio (target) | share of memory speed (target) |",
             "|---|--:|--:|--:|---|--:|--:|--:|"]
    for name in dict.fromkeys(row.benchmark for row in rows):
        own = [row for row in rows if row.benchmark == name]
        peers, limits = [row for row in own if row.kind != "limit"], [row for row in own if row.kind == "limit"]
        cells = [f"`{name}`", duration(own[0].ms), duration(own[0].latency_ms), f"{own[0].nbytes / 2**20:,.0f} MiB",
                 "; ".join(row.peer for row in peers), "; ".join(duration(row.peer_ms) for row in peers),
                 "; ".join(map(verdict, peers)), "; ".join(map(verdict, limits))]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
