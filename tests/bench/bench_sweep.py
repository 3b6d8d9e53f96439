"""Looks for slow corners: sizes and uses that no kernel was tuned for, worst ratio first."""

import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch.utils.data import BatchSampler, DistributedSampler

import harness
import seedd
from kernel_cases import CASES, gen, rng

Call = Callable[[], object]
Race = tuple[str, Call, str, Call]  # case, seedd's call, peer, its call

SIZES = (1, 7, 61, 1_001, 33_333, 1_000_003)
LARGEST = 2**27 + 1
SHOWN = 12


def through_pytorch(sizes: tuple[int, ...], names: tuple[str, ...] = ()) -> Iterator[Race]:
    for name in names or CASES:
        for n in sizes:
            case = CASES[name](n)
            yield f"{name}, {n:,}", case.ours, "PyTorch", case.pytorch


def through_numpy(sizes: tuple[int, ...]) -> Iterator[Race]:
    methods = {
        "uniform_": rng.random,
        "normal_": rng.standard_normal,
        "exponential_": rng.standard_exponential,
    }
    for n in sizes:
        for x in (np.empty(n, np.float32), np.empty(n, np.float64)):
            for ours, theirs in methods.items():
                peer = partial(theirs, out=x, dtype=x.dtype)
                yield f"{ours} {x.dtype}, {n:,}", partial(getattr(gen, ours), x), "NumPy", peer
        x = np.empty(n, np.int64)
        peer = partial(rng.integers, 0, 1000, n)
        yield f"randint_, {n:,}", partial(gen.randint_, x, 0, 1000), "NumPy", peer
        yield f"randperm, {n:,}", partial(gen.randperm, n), "NumPy", partial(rng.permutation, n)


def many_tensors(count: int) -> Iterator[Race]:
    tensors = [torch.empty(int(n)) for n in rng.zipf(1.5, count).clip(max=4096)]
    yield (
        f"normal f32, {count:,} tiny tensors",
        lambda: [gen.normal_(x) for x in tensors],
        "PyTorch",
        lambda: [x.normal_() for x in tensors],
    )


def epochs(samples: int) -> Iterator[Race]:
    for ranks, batch in ((1, 1), (1, 32), (8, 8), (8, 512)):
        ours = seedd.Sampler(1, samples, ranks * batch, world_size=ranks)
        theirs = BatchSampler(DistributedSampler(range(samples), ranks, 0), batch, False)
        yield (
            f"an epoch of {samples:,} on {ranks} ranks, in batches of {batch}",
            lambda ours=ours: [part.indices.tolist() for part in ours.batches()],
            "DistributedSampler",
            partial(list, theirs),
        )


def slots(count: int) -> Iterator[Race]:
    lengths = rng.zipf(2, count).clip(max=4096)

    def indices() -> object:
        owners = np.repeat(np.arange(count), lengths)
        return owners, np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]

    yield f"slot_starts, {count:,}", partial(seedd.slot_starts, lengths), "NumPy", lengths.cumsum
    yield f"slot_indices, {count:,}", partial(seedd.slot_indices, lengths), "NumPy", indices


def report(title: str, threads: int, *groups: Iterator[Race]) -> None:
    os.environ["SEEDD_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    results = []
    for group in groups:
        for case, ours, peer, theirs in group:
            times = harness.race({"ours": ours, "theirs": theirs}, budget=0.01)
            results.append((case, times["ours"], peer, times["theirs"]))
    results.sort(key=lambda result: result[3] / result[1])
    slower = sum(ours > theirs for _, ours, _, theirs in results)
    table = harness.Table(f"{title}, {threads} thread(s): slower in {slower} of {len(results)}")
    for result in results[:SHOWN]:
        table.compare(*result, 1)
    table.print()


def main() -> None:
    quick = harness.is_quick(__doc__)
    sizes, count, largest = ((7,), 101, 9) if quick else (SIZES, 100_003, LARGEST)
    cores = len(os.sched_getaffinity(0))
    for n in sizes:
        report(f"{n:,} elements", 1, through_pytorch((n,)), through_numpy((n,)))
    report("Other uses", 1, many_tensors(count // 20), epochs(count), slots(count), slots(33))
    for threads in (1, cores):
        large = through_pytorch((sizes[-1], largest), ("uniform f32", "normal bf16", "dropout f32"))
        report("Large tensors", threads, large)


if __name__ == "__main__":
    main()
