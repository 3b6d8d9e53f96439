"""MKL's generators, from Intel's `mkl` package, as peers for the kernels."""

import ctypes
import functools
import importlib.metadata
import os
from collections.abc import Callable, Sequence

import torch

import harness

Call = Callable[[], object]

# The VSL_BRNG_* numbers of mkl_vsl_defines.h.
GENERATORS = {"MCG31": 1, "MCG59": 4, "MT19937": 8, "SFMT19937": 13, "ARS5": 15, "Philox": 16}
NORMAL_METHODS = {"Box-Muller": 0, "Box-Muller 2": 1, "ICDF": 2}
LOW_ACCURACY = 1  # VML_LA: within 4 ulp, like seedd


@functools.cache
def _library() -> ctypes.CDLL:
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    files = importlib.metadata.files("mkl") or []
    path = next(file for file in files if file.name.startswith("libmkl_rt.so"))
    # PyTorch exports an MKL of its own under the same names.
    return ctypes.CDLL(str(path.locate()), os.RTLD_DEEPBIND)


@functools.cache
def _stream(generator: int) -> ctypes.c_void_p:
    stream = ctypes.c_void_p()
    if _library().vslNewStream(ctypes.byref(stream), generator << 20, 1) != 0:
        raise RuntimeError(f"MKL has no generator {generator}")
    return stream


def _pointer(x: torch.Tensor) -> ctypes.c_void_p:
    """It keeps the tensor alive."""
    return x.numpy().ctypes.data_as(ctypes.c_void_p)


def fastest(
    function: str, out: torch.Tensor, parameters: Sequence[object] = ()
) -> tuple[str, Call]:
    """The quickest generator and method with which `function` fills `out`."""
    methods = NORMAL_METHODS if "Gaussian" in function else {"": 0}
    fill = getattr(_library(), function)

    def candidates(count: int) -> dict[str, Call]:
        return {
            f"MKL {name} {method_name}".strip(): functools.partial(
                fill, method, _stream(number), count, _pointer(out), *parameters
            )
            for name, number in GENERATORS.items()
            for method_name, method in methods.items()
        }

    trials = {
        name: call for name, call in candidates(min(out.numel(), 2**18)).items() if not call()
    }
    times = harness.race(trials, budget=0.004)
    best = min(times, key=times.__getitem__)
    return best, candidates(out.numel())[best]


def truncated_normal(out: torch.Tensor, low: float, high: float) -> tuple[str, Call]:
    """MKL has none, so this is its uniform followed by its inverse CDF."""
    letter, number = ("s", ctypes.c_float) if out.dtype == torch.float32 else ("d", ctypes.c_double)
    masses = torch.special.ndtr(torch.tensor([low, high])).tolist()
    name, uniform = fastest(f"v{letter}RngUniform", out, [number(mass) for mass in masses])
    invert = getattr(_library(), f"vm{letter}CdfNormInv")
    data = _pointer(out)
    mode = ctypes.c_longlong(LOW_ACCURACY)
    return f"{name} + CdfNormInv", lambda: (uniform(), invert(out.numel(), data, data, mode))
