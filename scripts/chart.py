"""Draws the first table of docs/performance.md as docs/performance.svg."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
# The table's columns of ratios at 2^24 elements.
SERIES = {"against PyTorch": (5, "#1f6fb4"), "against the fastest other peer": (6, "#e6914d")}
LEFT, TOP, PER_DECADE, BAR, GAP = 190, 50, 220, 12, 10


def read_rows() -> list[list[str]]:
    table = re.search(r"(^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE)
    assert table
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines()[2:]]


def place(ratio: float) -> float:
    return LEFT + PER_DECADE * math.log10(ratio)


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def shapes(rows: list[list[str]], bottom: int) -> Iterator[str]:
    yield text(10, 18, "Times faster, on one core, at 2^24 elements", 'font-weight="bold"')
    for tick in (1, 3, 10, 30, 100):
        yield f'<path d="M{place(tick):.0f} {TOP - 4}V{bottom}" stroke="#ddd"/>'
        yield text(place(tick), bottom + 14, f"{tick}x", 'text-anchor="middle"')
    for number, row in enumerate(rows):
        y = TOP + number * (2 * BAR + GAP)
        yield text(LEFT - 8, y + BAR + 4, row[0].replace("`", ""), 'text-anchor="end"')
    for level, (name, (column, colour)) in enumerate(SERIES.items()):
        yield text(LEFT + 130 * level, 38, name, f'fill="{colour}" font-weight="bold"')
        for number, row in enumerate(rows):
            if ratio := re.search(r"[\d.]+(?=x)", row[column]):
                y = TOP + number * (2 * BAR + GAP) + level * BAR
                end = place(float(ratio[0]))
                yield f'<path d="M{LEFT} {y}H{end:.0f}v{BAR - 1}H{LEFT}z" fill="{colour}"/>'
                yield text(max(end, LEFT) + 4, y + BAR - 2, f"{ratio[0]}x", 'font-size="10"')


def main() -> None:
    rows = read_rows()
    bottom = TOP + len(rows) * (2 * BAR + GAP)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{place(100) + 50:.0f}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *shapes(rows, bottom),
        "</svg>",
    ]
    (DOCS / "performance.svg").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
