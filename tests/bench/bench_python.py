"""Draws through Python: small calls beside PyTorch's and NumPy's, large ones beside C."""

import ctypes
import timeit
from pathlib import Path

import numpy as np
import torch

import harness
import seedd

# case: (seedd's statement, its peer, the peer's statement, the goal)
SMALL_CALLS = {
    "uniform": ("gen.uniform_(x)", "torch", "x.uniform_()", 1),
    "normal": ("gen.normal_(x)", "torch", "x.normal_()", 1),
    "normal, keywords": (
        "gen.normal_(x, mean=1.0, std=2.0)",
        "torch",
        "x.normal_(mean=1.0, std=2.0)",
        1,
    ),
    "normal, bf16": ("gen.normal_(half)", "torch", "half.normal_()", 1),
    "trunc_normal": ("gen.trunc_normal_(x)", "torch", "torch.nn.init.trunc_normal_(x)", 1),
    "bernoulli": ("gen.bernoulli_(x, 0.5)", "torch", "x.bernoulli_(0.5)", 1),
    "randint": ("gen.randint_(whole, 0, 1000)", "torch", "whole.random_(0, 1000)", 1),
    "dropout": ("gen.dropout(zero, 0.1, out=zero)", "torch", "torch.dropout_(zero, 0.1, True)", 1),
    "normal, rows=": ("gen.normal_(x, rows=rows)", "torch", "x.normal_()", None),
    "normal, NumPy array": (
        "gen.normal_(array)",
        "NumPy",
        "rng.standard_normal(dtype=np.float32, out=array)",
        None,
    ),
}


def small_calls(table, budget):
    names = {
        "np": np,
        "torch": torch,
        "gen": seedd.Generator(1),
        "rng": np.random.default_rng(1),
        "x": torch.empty(4, 16),
        "zero": torch.zeros(4, 16),
        "half": torch.empty(4, 16, dtype=torch.bfloat16),
        "whole": torch.empty(4, 16, dtype=torch.int64),
        "array": np.empty((4, 16), np.float32),
        "rows": range(4),
    }
    repeats = 1000

    def loop(statement):
        timer = timeit.Timer(statement, globals=names)
        return lambda: timer.timeit(repeats)

    for case, (ours, peer, theirs, goal) in SMALL_CALLS.items():
        best = harness.race({"ours": loop(ours), "theirs": loop(theirs)}, budget, rounds=100)
        table.compare(f"64 x {case}", best["ours"] / repeats, peer, best["theirs"] / repeats, goal)


class Tensor(ctypes.Structure):
    """seedd_tensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_void_p),
    )


def large_calls(table, elements, budget):
    library = ctypes.CDLL(str(Path(seedd._native.__file__).with_name("libseedd.so")))
    handle = ctypes.c_void_p()
    assert library.seedd_generator_create(ctypes.c_uint64(1), None, ctypes.byref(handle)) == 0
    generator, x = seedd.Generator(1), torch.empty(elements)
    tensor = Tensor(data=x.data_ptr(), ndim=1, shape=(elements,))
    arguments = (handle, ctypes.byref(tensor), ctypes.c_double(0), ctypes.c_double(1), None)

    def compare(name):
        method, function = getattr(generator, f"{name}_"), library[f"seedd_generator_{name}"]
        assert function(*arguments) == 0
        calls = {"ours": lambda: method(x), "C": lambda: function(*arguments)}
        best = harness.race(calls | {"torch": getattr(x, f"{name}_")}, budget)
        table.compare(f"{elements:,} x {name}", best["ours"], "libseedd", best["C"], 0.95)
        table.compare(f"{elements:,} x {name}", best["ours"], "torch", best["torch"])

    compare("uniform")
    compare("normal")
    library.seedd_generator_close(handle)


def main():
    quick = harness.is_quick(__doc__)
    table = harness.Table("Draws through Python, float32 unless stated")
    small_calls(table, 0.001 if quick else 0.5)
    large_calls(table, 1 << 12 if quick else 1 << 24, 0.001 if quick else 1)
    table.print()


if __name__ == "__main__":
    main()
