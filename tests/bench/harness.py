"""Timing and ratio tables for the benchmarks, which `./dev bench` runs."""

import argparse
import math
import os
import platform
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROUNDS = 7


def built(path: str) -> Path:
    """A file in the build folder, such as "daemon/seedd"."""
    return Path(os.environ["SEEDD_BUILD"]) / path


def is_quick(description: str | None) -> bool:
    """Parses the command line, whose only option is --quick."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    return bool(parser.parse_args().quick)


def output_of(*command: object, env: Mapping[str, str] | None = None) -> str:
    """Runs a program, with `env` added to the environment, and returns what it printed."""
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, env={**os.environ, **(env or {})})


def _seconds_per_call(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def race(
    calls: Mapping[str, Callable[[], object]], budget: float = 0.2, rounds: int = ROUNDS
) -> dict[str, float]:
    """The best seconds per call of each, spending about `budget` seconds on each.

    The contenders take turns, so that a busy moment of the machine hits them alike.
    """
    counts = {}
    for name, call in calls.items():
        call()  # pays for page faults and lazy set-up
        once = max(_seconds_per_call(call, 1), 1e-7)
        counts[name] = math.ceil(budget / rounds / once)
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            best[name] = min(best[name], _seconds_per_call(call, counts[name]))
    return best


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def _ratio(value: float) -> str:
    return f"{value:,.0f}x" if value >= 100 else f"{value:.2f}x"


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """Prints aligned columns under a title that names the processor. The first row is the head."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"\n{title} ({processor()})")
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip(), flush=True)


class Table:
    """Measurements beside their goals. A missed goal is shown, and is not a failure."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._rows = [["case", "seedd", "peer", "", "ratio", "goal", ""]]

    def compare(
        self, case: str, ours: float, peer: str, theirs: float, goal: float | None = None
    ) -> None:
        """Two times in seconds. The goal is how many times faster than the peer seedd should be."""
        ratio = theirs / ours
        verdict = ["", ""] if goal is None else [f">= {goal:g}x", self._verdict(ratio >= goal)]
        self._rows.append([case, duration(ours), peer, duration(theirs), _ratio(ratio), *verdict])

    def at_most(self, case: str, value: float, unit: str, limit: float | None = None) -> None:
        """A figure without a peer, such as a latency or a size."""
        verdict = ["", ""]
        if limit is not None:
            verdict = [f"<= {limit:g} {unit}", self._verdict(value <= limit)]
        self._rows.append([case, f"{value:.4g} {unit}", "", "", "", *verdict])

    def print(self) -> None:
        print_table(self._title, self._rows)

    @staticmethod
    def _verdict(met: bool) -> str:
        return "met" if met else "MISSED"
