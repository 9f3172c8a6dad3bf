#!/usr/bin/env python3
"""Writes the stored results into docs/performance.md, and draws docs/speed.svg."""
import math
import re
from html import escape
from pathlib import Path

from results import Measured, load, table

HERE = Path(__file__).parent
DEVICES = {"cpu": "CPU", "cuda": "GPU"}
COLOURS = {"cpu": "#2b6cb0", "cuda": "#2f855a"}
# The chart has the first row of each of these, on each device.
CHARTED = {
    "link/8192x5": "Link batch, 8,192 × 5", "negatives/65536": "65,536 global negatives",
    "hops/1024": "Two hops from 1,024 nodes", "unique/": "Unique ids", "ingest/": "CSV to CSR", "sanitize/": "Sanitize",
    "pooled/": "Pooled sum", "sketch/": "Quantile sketch", "refit/": "Tree refit", "leafsums/": "Leaf sums",
}
BAR_START, DECADE, LINE = 200, 170, 22


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def chart(results: dict[str, list[Measured]]) -> str:
    """Bars on a log scale, which start where the peer is."""
    shapes, y = [], LINE
    for device, rows in results.items():
        shapes.append(text(8, y, f"{DEVICES[device]}: times as fast as the peer, on a log scale", 'font-weight="bold"'))
        for prefix, title in CHARTED.items():
            row = next((row for row in rows if row.kind == "peer" and row.benchmark.startswith(prefix)), None)
            if row is None:
                continue
            y += LINE
            width = max(1.0, DECADE * math.log10(row.ratio))
            shapes += [text(BAR_START - 8, y, title, 'text-anchor="end"'),
                       f'<rect x="{BAR_START}" y="{y - 12}" width="{width:.0f}" height="15" fill="{COLOURS[device]}"/>',
                       text(BAR_START + width + 6, y, f"{row.ratio:.3g}× {row.peer}")]
        y += 2 * LINE
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{y - LINE}" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])


def main() -> None:
    results = {device: rows for device in DEVICES if (rows := load(HERE / "results" / f"{device}.json"))}
    page = HERE.parent / "docs" / "performance.md"
    content = page.read_text()
    for device, rows in results.items():
        content = re.sub(rf"(?s)(<!-- {device} -->\n).*?(<!-- end -->)", rf"\g<1>{table(rows)}\n\g<2>", content)
    page.write_text(content)
    page.with_name("speed.svg").write_text(chart(results))


if __name__ == "__main__":
    main()
