"""Times every CPU kernel beside PyTorch, NumPy, MKL and memset. SEEDD_CASES=REGEX picks some."""

import ctypes
import os
import re
from functools import partial

import torch

import harness
from kernel_cases import CASES, SMALL, Case

MEMSET_SHARE = 0.7  # of memset's rate, which meets any goal
HEADLINE = "^(uniform|normal|trunc_normal|dropout) f32$|^randperm"


def measure(case: Case, with_others: bool) -> list[str]:
    clear = partial(ctypes.memset, case.out.data_ptr(), 0, case.out.nbytes)
    others = dict(case.others()) if with_others else {}
    calls = {"memset": clear, "seedd": case.ours, "PyTorch": case.pytorch, **others}
    times = harness.race(calls, 0.05, rounds=100 if case.out.numel() <= SMALL else harness.ROUNDS)
    ours = times["seedd"]
    at_memory_speed = times["memset"] / ours >= MEMSET_SHARE

    def judged(peer: str, goal: float) -> list[str]:
        ratio = times[peer] / ours
        verdict = "met" if ratio >= goal else "met by memset" if at_memory_speed else "MISSED"
        return [f"{ratio:.1f}x", f"{goal:g}x {verdict}" if with_others else ""]

    row = [f"{ours / case.out.numel() * 1e9:.3f}", f"{times['memset'] / ours:.0%}"]
    row += judged("PyTorch", case.goals[0])
    best = min(others, key=times.__getitem__, default="")
    return [*row, *judged(best, case.goals[1]), best] if best else [*row, "", "", ""]


def run(pattern: str, power: int, threads: int) -> None:
    os.environ["SEEDD_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    rows = [["kernel", "ns each", "of memset", "PyTorch", "goal", "other peer", "goal", "which"]]
    for name, make in CASES.items():
        if re.search(pattern, name):
            rows.append([name, *measure(make(2**power), with_others=threads == 1)])
    harness.print_table(f"2^{power} elements, {threads} thread(s)", rows)


def main() -> None:
    powers = [8] if harness.is_quick(__doc__) else [16, 24]
    pattern = os.environ.get("SEEDD_CASES", "")
    for power in powers:
        run(pattern, power, 1)
    run(pattern or HEADLINE, powers[-1], len(os.sched_getaffinity(0)))


if __name__ == "__main__":
    main()
