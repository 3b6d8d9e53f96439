"""Looks for slow corners on a GPU: every kernel, size and layout beside PyTorch, worst first."""

import sys
from collections.abc import Iterator
from functools import partial

import torch
from bench import Call, seconds

import seedd
from bench_layouts import awkward_layouts
from harness import Table, is_quick
from kernel_cases import CASES, gen

Race = tuple[str, Call, Call]  # case, seedd's call, PyTorch's


def kernels(n: int) -> Iterator[Race]:
    for name, make in CASES.items():
        if not name.startswith("torch-cpu"):
            case = make(n)
            yield name, case.ours, case.pytorch


def layouts(side: int) -> Iterator[Race]:
    layouts = awkward_layouts(side)
    wide = side * side // 768
    layouts["768 columns of 6,144"] = (
        torch.empty(wide, 768),
        {"shard": seedd.Shard((wide, 6144), (0, 768))},
    )
    layouts["rows of 768, ids on the GPU"] = (torch.empty(wide, 768), {"rows": torch.arange(wide)})
    layouts["rows of 768, ids on the host"] = (
        torch.empty(wide, 768),
        {"rows": torch.arange(wide, device="cpu")},
    )
    for name, (x, options) in layouts.items():
        yield f"normal, {name}", partial(gen.normal_, x, **options), x.normal_
        ours = partial(gen.dropout, x, 0.1, x, **options)
        yield f"dropout, {name}", ours, partial(torch.dropout, x, 0.1, True)


def report(title: str, races: Iterator[Race], repeats: int) -> None:
    results = [
        (case, seconds(ours, repeats), "PyTorch", seconds(theirs, repeats))
        for case, ours, theirs in races
    ]
    table = Table(f"{torch.cuda.get_device_name()}, {title}")
    for result in sorted(results, key=lambda result: result[3] / result[1]):
        table.compare(*result, 1)
    table.print()


def main() -> int:
    quick = is_quick(__doc__)
    if not torch.cuda.is_available():
        print("this PyTorch sees no GPU")
        return 77
    # Unlike a default device, this puts no Python hook in front of PyTorch's calls.
    torch.set_default_tensor_type("torch.cuda.FloatTensor")
    for n, repeats in [(61, 2)] if quick else [(1_001, 200), (1_000_003, 50), (2**27 + 1, 2)]:
        report(f"{n:,} elements", kernels(n), repeats)
    side = 64 if quick else 4096
    report(f"layouts of about {side * side:,} elements", layouts(side), 3)
    return 0


if __name__ == "__main__":
    sys.exit(main())
