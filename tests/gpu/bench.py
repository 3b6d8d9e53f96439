"""Times the GPU kernels with events, beside PyTorch, cuRAND, cudaMemset and cudaMemcpy."""

import ctypes
import math
import sys
from collections.abc import Callable
from pathlib import Path

import torch

import seedd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))
from harness import ROUNDS, Table, is_quick

Call = Callable[[], object]
CURAND_XORWOW, CURAND_PHILOX = 101, 161


def seconds(call: Call, repeats: int = 5) -> float:
    """The best time per call. With many short calls it includes the host's cost of each."""
    call()
    best = math.inf
    for _ in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda.synchronize()
        start.record()
        for _ in range(repeats):
            call()
        end.record()
        end.synchronize()
        best = min(best, start.elapsed_time(end) / 1000 / repeats)
    return best


def require_zero(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a CUDA library call failed with status {status}")


def memset_seconds(x: torch.Tensor) -> float:
    """Through the driver's form of cudaMemset, since the runtime's file name varies."""
    memset = ctypes.CDLL("libcuda.so.1").cuMemsetD8Async
    memset.argtypes = [ctypes.c_uint64, ctypes.c_ubyte, ctypes.c_size_t, ctypes.c_void_p]
    return seconds(lambda: require_zero(memset(x.data_ptr(), 0x5A, x.nbytes, None)))


def curand_seconds(x: torch.Tensor, function: str, *parameters: float) -> float:
    """The faster of cuRAND's default generator and its Philox, from the copy PyTorch loaded."""
    curand = ctypes.CDLL("libcurand.so.10")
    out = ctypes.c_void_p(x.data_ptr()), ctypes.c_size_t(x.numel())
    arguments = [*out, *map(ctypes.c_float, parameters)]

    def with_engine(engine: int) -> float:
        handle = ctypes.c_void_p()
        require_zero(curand.curandCreateGenerator(ctypes.byref(handle), engine))
        best = seconds(lambda: require_zero(curand[function](handle, *arguments)))
        require_zero(curand.curandDestroyGenerator(handle))
        return best

    return min(map(with_engine, (CURAND_XORWOW, CURAND_PHILOX)))


def compare_f32(table: Table, gen: seedd.Generator, x: torch.Tensor) -> None:
    memset = memset_seconds(x)
    for name, function, parameters in (
        ("uniform_", "curandGenerateUniform", ()),
        ("normal_", "curandGenerateNormal", (0.0, 1.0)),
    ):
        case = f"{name[:-1]} f32"
        ours = seconds(lambda name=name: getattr(gen, name)(x))
        table.compare(case, ours, "cudaMemset", memset, 0.9)
        table.compare(case, ours, "PyTorch", seconds(getattr(x, name)), 1)
        table.compare(case, ours, "cuRAND", curand_seconds(x, function, *parameters), 1)

    y = torch.empty_like(x)
    ours = seconds(lambda: gen.dropout(x, 0.1, out=y))
    table.compare("dropout f32", ours, "cudaMemcpy", seconds(lambda: y.copy_(x)), 0.9)
    table.compare("dropout f32", ours, "PyTorch", seconds(lambda: torch.dropout(x, 0.1, True)), 1)

    ours = seconds(lambda: seedd.fingerprint(x))
    table.compare("fingerprint f32", ours, "PyTorch's sum", seconds(lambda: x.sum().item()), 0.9)

    ours = seconds(lambda: gen.trunc_normal_(x))
    theirs = seconds(lambda: torch.nn.init.trunc_normal_(x), 1)
    table.compare("truncated normal f32", ours, "PyTorch", theirs, 5)


def compare_bf16(table: Table, gen: seedd.Generator, x: torch.Tensor) -> None:
    table.compare(
        "uniform bf16", seconds(lambda: gen.uniform_(x)), "PyTorch", seconds(x.uniform_), 2
    )
    table.compare("normal bf16", seconds(lambda: gen.normal_(x)), "PyTorch", seconds(x.normal_), 2)

    batch, y = x.view(-1, 64, 256), torch.empty_like(x).view(-1, 64, 256)
    rows = torch.arange(len(batch), device=x.device)
    ours = seconds(lambda: gen.dropout(batch, 0.1, out=y, rows=rows))
    theirs = seconds(lambda: torch.dropout(batch, 0.1, True))
    table.compare("dropout bf16 by rows", ours, "PyTorch", theirs)


def main() -> int:
    power = 16 if is_quick(__doc__) else 28
    if not torch.cuda.is_available():
        print("this PyTorch sees no GPU")
        return 77
    n = 1 << power
    gen = seedd.Generator(42)
    table = Table(
        f"{torch.cuda.get_device_name()}, 2^{power} elements, PyTorch {torch.__version__}"
    )
    compare_f32(table, gen, torch.empty(n, device="cuda"))
    compare_bf16(table, gen, torch.empty(n, device="cuda", dtype=torch.bfloat16))

    order = torch.empty(n, device="cuda", dtype=torch.int64)
    ours = seconds(lambda: gen.randperm_(order))
    table.compare("randperm", ours, "PyTorch", seconds(lambda: torch.randperm(n, out=order), 1), 5)

    small = torch.empty(1024, device="cuda")
    ours = seconds(lambda: gen.normal_(small), 2000)
    table.compare(
        "normal, 1,024 elements", ours, "PyTorch", seconds(lambda: small.normal_(), 2000), 1
    )
    table.print()
    return 0


if __name__ == "__main__":
    sys.exit(main())
