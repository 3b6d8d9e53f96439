"""Runs both scripts at 1, 2 and 4 ranks, and draws their losses: python plot.py FILE.svg"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SCRIPTS = {"plain PyTorch": "train_plain.py", "seedd": "train.py"}
# Widest first, so that curves which coincide all stay visible.
STROKES = {1: ("#9ecae1", 5), 2: ("#e6550d", 2.5), 4: ("#222", 1)}
WIDTH, MARGIN = 320, 50

Curves = dict[int, list[float]]


def losses(script: str, ranks: int) -> list[float]:
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command = [*torchrun, f"--nproc-per-node={ranks}", str(Path(__file__).with_name(script))]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [float(line.split()[1]) for line in lines if line.startswith("loss ")]


def text(x: float, y: float, words: object, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def panel(curves: Curves, left: int, top: int, height: int, ticks: list[float]) -> Iterator[str]:
    def y(value: float) -> float:
        return top + height * (ticks[-1] - value) / (ticks[-1] - ticks[0])

    for tick in ticks:
        yield f'<path d="M{left} {y(tick):.0f}h{WIDTH}" stroke="#ddd"/>'
        yield text(left - 5, y(tick) + 4, f"{tick:g}", "end")
    for ranks, values in curves.items():
        spacing = WIDTH / (len(values) - 1)
        points = " ".join(f"{left + n * spacing:.0f},{y(v):.1f}" for n, v in enumerate(values))
        colour, width = STROKES[ranks]
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def figure(runs: dict[str, Curves]) -> Iterator[str]:
    gaps = {
        title: {
            ranks: [loss - alone for loss, alone in zip(values, curves[1], strict=True)]
            for ranks, values in curves.items()
        }
        for title, curves in runs.items()
    }
    largest = {
        title: max(abs(gap) for values in curves.values() for gap in values)
        for title, curves in gaps.items()
    }
    reach = float(f"{1.5 * max(largest.values()):.1g}")
    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 380" font-family="sans-serif"'
    yield ' font-size="12" stroke-linejoin="round"><rect width="780" height="380" fill="#fff"/>'
    for column, (title, curves) in enumerate(runs.items()):
        left = MARGIN + column * (WIDTH + MARGIN + 15)
        summary = f"difference from 1 rank: at most {largest[title]:.1g}"
        print(f"{title}: {summary}")
        yield text(left, 20, f"{title}: loss")
        yield from panel(curves, left, 30, 170, [2, 3, 4, 5, 6])
        yield text(left, 228, summary)
        yield from panel(gaps[title], left, 238, 90, [-reach, 0, reach])
        yield text(left, 344, "step 1")
        yield text(left + WIDTH, 344, len(curves[1]), "end")
    for index, (ranks, (colour, width)) in enumerate(STROKES.items()):
        x = 260 + 95 * index
        yield f'<path d="M{x} 364h24" stroke="{colour}" stroke-width="{width}"/>'
        yield text(x + 30, 368, f"{ranks} rank{'s' * (ranks > 1)}")
    yield "</svg>\n"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = {title: {n: losses(script, n) for n in STROKES} for title, script in SCRIPTS.items()}
    Path(sys.argv[1]).write_text("\n".join(figure(results)))
