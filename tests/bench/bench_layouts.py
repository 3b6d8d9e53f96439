"""Times shards, rows, odd shapes and strides against a dense draw, and AVX2 against AVX-512."""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import harness
import seedd

gen = seedd.Generator(1)
KERNELS: dict[str, Callable[..., object]] = {
    "uniform": gen.uniform_,
    "normal": gen.normal_,
    "dropout": lambda x, **options: gen.dropout(x, 0.1, x, **options),
}


def against_dense(side: int) -> None:
    whole, eighth = torch.zeros(side, side), side // 8
    flat, count = whole.view(-1), side * side
    part, shard = flat[: count // 8], seedd.Shard((side, side), (0, 0))
    ids = np.random.default_rng(1).permutation(count // 64)
    layouts: dict[str, tuple[torch.Tensor, dict[str, Any], float]] = {
        "1/8 by rows": (part.view(eighth, side), {"shard": shard}, 6),
        f"1/8 by columns of {eighth}": (part.view(side, eighth), {"shard": shard}, 6),
        "rows of 64": (flat.view(-1, 64), {"rows": ids}, 0.5),
    }
    table = harness.Table(f"Parts of a {side} x {side} tensor, one thread")
    for kernel, draw in KERNELS.items():
        calls = {name: partial(draw, x, **options) for name, (x, options, _) in layouts.items()}
        times = harness.race({"whole": partial(draw, whole), **calls}, budget=0.1)
        for name, (_, _, goal) in layouts.items():
            table.compare(f"{kernel}, {name}", times[name], "whole", times["whole"], goal)
    table.print()


def awkward_layouts(side: int) -> dict[str, tuple[torch.Tensor, dict[str, Any]]]:
    """Tensors of about side^2 elements, each with its draw's options."""
    count = side * side
    lengths = np.random.default_rng(1).zipf(2, count // 8).clip(max=side)
    images = torch.empty(
        max(count // 64 // 28**2, 1), 64, 28, 28, memory_format=torch.channels_last
    )
    narrow = {"shard": seedd.Shard((count // 3, 24), (0, 5))}
    return {
        "odd length, unaligned": (torch.empty(count + 4)[1:], {}),
        "transposed": (torch.empty(side, side).t(), {}),
        "transposed, odd": (torch.empty(side - 3, side + 5).t(), {}),
        "channels-last": (images, {}),
        "every other element": (torch.empty(count)[::2], {}),
        "3 columns of 24": (torch.empty(count // 3, 3), narrow),
        "rows of 7": (torch.empty(count // 7, 7), {"rows": range(count // 7)}),
        "rows of 1": (torch.empty(count, 1), {"rows": range(count)}),
        "skewed ragged": (
            torch.empty(int(lengths.sum())),
            {"rows": range(len(lengths)), "lengths": lengths},
        ),
    }


def against_pytorch(side: int) -> None:
    table = harness.Table(f"Awkward layouts of about {side * side} elements, one thread")
    for name, (x, options) in awkward_layouts(side).items():
        for kernel in ("uniform_", "normal_"):
            calls = {
                "seedd": partial(getattr(gen, kernel), x, **options),
                "torch": getattr(x, kernel),
            }
            times = harness.race(calls, budget=0.05)
            table.compare(f"{kernel[:-1]}, {name}", times["seedd"], "PyTorch", times["torch"], 1)
    table.print()


def dense_times() -> dict[str, float]:
    x = torch.zeros(2**16)
    return harness.race({name: partial(draw, x) for name, draw in KERNELS.items()})


def against_avx512() -> None:
    # The instruction set is chosen once for each process.
    program = "import json, bench_layouts; print(json.dumps(bench_layouts.dense_times()))"
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    narrow, wide = (
        json.loads(
            harness.output_of(
                sys.executable, "-c", program, env={"SEEDD_ISA": isa, "PYTHONPATH": path}
            )
        )
        for isa in ("avx2", "avx512")
    )
    table = harness.Table("AVX2 alone, 2^16 elements")
    for kernel in KERNELS:
        table.compare(kernel, narrow[kernel], "AVX-512", wide[kernel], 0.4)
    table.print()


def main() -> None:
    side = 64 if harness.is_quick(__doc__) else 2048
    os.environ["SEEDD_THREADS"] = "1"
    torch.set_num_threads(1)
    against_dense(side)
    against_pytorch(side)
    if "avx512vl" in Path("/proc/cpuinfo").read_text():
        against_avx512()


if __name__ == "__main__":
    main()
