"""Host broadcast of GPT-2 small on two ranks, beside DDP's start-up broadcast over gloo."""

import math
import os
import re
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed.utils import _sync_params_and_buffers, _verify_param_shape_across_processes

import harness
import seedd
from bench_daemon import running_daemon

RANKS = 2
DDP_BUCKET_BYTES = 250 << 20


def gpt2(width: int, layers: int, vocabulary: int) -> dict[str, torch.Tensor]:
    shapes = {"wte": (vocabulary, width), "wpe": (1024, width)}
    biases = {"ln_f.weight": width, "ln_f.bias": width}
    linears = {"qkv": (1, 3), "attn.proj": (1, 1), "fc": (1, 4), "mlp.proj": (4, 1)}
    for layer in range(layers):
        for name, (inputs, outputs) in linears.items():
            shapes[f"h.{layer}.{name}.weight"] = (inputs * width, outputs * width)
            biases[f"h.{layer}.{name}.bias"] = outputs * width
        for name in ("ln_1.weight", "ln_1.bias", "ln_2.weight", "ln_2.bias"):
            biases[f"h.{layer}.{name}"] = width
    torch.manual_seed(0)
    return {name: torch.rand(shape) for name, shape in (shapes | biases).items()}


def peak_mebibytes() -> float:
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    assert peak
    return int(peak[1]) / 1024


def best_seconds(call: Callable[[], object], prepare: Callable[[], object], rounds: int) -> float:
    """The best round, each timed on its slower rank."""
    best = math.inf
    for _ in range(rounds):
        prepare()
        dist.barrier()
        start = time.perf_counter()
        call()
        seconds = torch.tensor(time.perf_counter() - start)
        dist.all_reduce(seconds, dist.ReduceOp.MAX)
        best = min(best, seconds.item())
    return best


def run_rank(rank: int, folder: str, quick: bool) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    job = seedd.join("bench", 0, rank=rank, world_size=RANKS, socket=f"{folder}/socket")
    model = gpt2(16, 2, 100) if quick else gpt2(768, 12, 50257)
    tensors = list(model.values())
    rounds = 1 if quick else harness.ROUNDS

    def ddp(tensors: list[torch.Tensor] = tensors) -> None:
        group = dist.group.WORLD
        assert group
        _verify_param_shape_across_processes(group, tensors)
        _sync_params_and_buffers(group, tensors, DDP_BUCKET_BYTES, 0)

    def disturb(part: slice) -> Callable[[], object]:
        return lambda: [tensor.view(-1)[part].add_(rank) for tensor in tensors]

    everything, nothing, one_element = slice(None), slice(0), slice(5, 6)
    cases = {
        "all tensors differ": (disturb(everything), 4),
        "all tensors equal": (disturb(nothing), 10),
        "one element of each differs": (disturb(one_element), None),
    }
    before = peak_mebibytes()
    ours = {}
    for case, (prepare, _) in cases.items():
        ours[case] = best_seconds(lambda: job.broadcast(model), prepare, rounds)
        job.verify(model)
    extra = torch.tensor(peak_mebibytes() - before)
    dist.all_reduce(extra, dist.ReduceOp.MAX)

    size = sum(tensor.nbytes for tensor in tensors) / 2**20
    table = harness.Table(f"Host broadcast of {len(tensors)} tensors, {size:.0f} MiB, on two ranks")
    for case, (prepare, goal) in cases.items():
        table.compare(case, ours[case], "DDP on gloo", best_seconds(ddp, prepare, rounds), goal)
    table.at_most("extra memory on a rank", extra.item(), "MiB", 64)
    verify = best_seconds(lambda: job.verify(model), disturb(nothing), rounds)
    table.at_most("verify", verify * 1e3, "ms")
    for count in (3, 30) if quick else (3, 5_000, 50_000):
        tiny = {f"tensor {number}": torch.rand(1 + number % 61) for number in range(count)}
        values = list(tiny.values())
        prepare = partial(torch._foreach_add_, values, rank)
        seconds = best_seconds(partial(job.broadcast, tiny), prepare, rounds)
        theirs = best_seconds(partial(ddp, values), prepare, rounds)
        table.compare(f"{count:,} tiny tensors", seconds, "DDP on gloo", theirs, 1)
    if rank == 0:
        table.print()
    job.close()
    dist.destroy_process_group()


def main() -> None:
    quick = harness.is_quick(__doc__)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, running_daemon(Path(folder)):
        torch.multiprocessing.start_processes(run_rank, (folder, quick), RANKS, start_method="fork")


if __name__ == "__main__":
    main()
