"""Each kernel's call, its peers' calls for the same job, and its goals.

Where NumPy or MKL lack a dtype they fill f32 and skip the conversion. MKL's dropout is only its
mask. Both favour the peer.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch

import mkl_peer
import seedd

Call = Callable[[], object]
REALS = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}
COMPLEX = {"complex64": torch.complex64, "complex128": torch.complex128}
SMALL = 2**16

gen = seedd.Generator(1)
twister = seedd.Generator(1, engine="torch-cpu")
rng = np.random.Generator(np.random.SFC64(1))  # NumPy's fastest


@dataclass
class Case:
    out: torch.Tensor
    ours: Call
    pytorch: Call
    others: Callable[[], list[tuple[str, Call]]] = field(default=list)
    goals: tuple[float, float] = (3, 1)  # against PyTorch, and against the fastest other peer


def _real_peers(x: torch.Tensor, method: str, function: str) -> list[tuple[str, Call]]:
    y = torch.view_as_real(x) if x.is_complex() else x
    y = y if y.dtype.itemsize >= 4 else torch.empty(y.shape)
    letter, number = ("s", ctypes.c_float) if y.dtype == torch.float32 else ("d", ctypes.c_double)
    array = y.numpy()
    return [
        ("NumPy", partial(getattr(rng, method), out=array, dtype=array.dtype)),
        mkl_peer.fastest(f"v{letter}Rng{function}", y, [number(0), number(1)]),
    ]


def _mask_peers(n: int) -> list[tuple[str, Call]]:
    mask = torch.empty(n, dtype=torch.int32)
    return [mkl_peer.fastest("viRngBernoulli", mask, [ctypes.c_double(0.9)])]


def uniform(dtype: torch.dtype, n: int) -> Case:
    x = torch.empty(n, dtype=dtype)
    case = Case(
        x, partial(gen.uniform_, x), x.uniform_, partial(_real_peers, x, "random", "Uniform")
    )
    case.goals = (12, 1.5) if dtype == torch.float32 else case.goals
    return case


def normal(dtype: torch.dtype, n: int) -> Case:
    x = torch.empty(n, dtype=dtype)
    peers = partial(_real_peers, x, "standard_normal", "Gaussian")
    case = Case(x, partial(gen.normal_, x), x.normal_, peers)
    case.goals = (
        (10, 4) if dtype in (torch.float32, torch.bfloat16, torch.complex64) else case.goals
    )
    return case


def exponential(dtype: torch.dtype, n: int) -> Case:
    x = torch.empty(n, dtype=dtype)
    peers = partial(_real_peers, x, "standard_exponential", "Exponential")
    return Case(x, partial(gen.exponential_, x), x.exponential_, peers)


def trunc_normal(dtype: torch.dtype, n: int) -> Case:
    x = torch.empty(n, dtype=dtype)
    case = Case(x, partial(gen.trunc_normal_, x), partial(torch.nn.init.trunc_normal_, x))
    case.others = lambda: [
        mkl_peer.truncated_normal(x if dtype.itemsize >= 4 else torch.empty(n), -2, 2)
    ]
    case.goals = (20, 2) if dtype == torch.float32 else case.goals
    return case


def dropout(dtype: torch.dtype, n: int) -> Case:
    x, y = torch.ones(n, dtype=dtype), torch.empty(n, dtype=dtype)
    case = Case(y, partial(gen.dropout, x, 0.1, y), partial(torch.dropout, x, 0.1, True))
    case.others = partial(_mask_peers, n)
    case.goals = (20, 2) if dtype == torch.float32 else case.goals
    return case


def bernoulli(dtype: torch.dtype, n: int) -> Case:
    x = torch.empty(n, dtype=dtype)
    ours = partial(gen.bernoulli_, x, 0.9)
    return Case(x, ours, partial(x.bernoulli_, 0.9), partial(_mask_peers, n))


def randint(dtype: torch.dtype, high: int, n: int) -> Case:
    x = torch.empty(n, dtype=dtype)

    def peers() -> list[tuple[str, Call]]:
        numpy = ("NumPy", partial(rng.integers, 0, high, n, x.numpy().dtype))
        # MKL's integers have 32 bits only.
        has_mkl = dtype == torch.int32
        return [numpy, mkl_peer.fastest("viRngUniform", x, [0, high])] if has_mkl else [numpy]

    return Case(x, partial(gen.randint_, x, 0, high), partial(x.random_, 0, high), peers)


def bits(n: int) -> Case:
    x = torch.empty(n, dtype=torch.int32)
    ours = partial(gen.bits_, x)
    return Case(x, ours, x.random_, lambda: [mkl_peer.fastest("viRngUniformBits32", x)])


def stochastic_round(n: int) -> Case:
    x, y = torch.ones(n), torch.empty(n, dtype=torch.bfloat16)
    noise = torch.empty(n, dtype=torch.int32)

    def pytorch() -> None:
        noise.random_(0, 2**16).add_(x.view(torch.int32)).bitwise_and_(-(2**16))
        y.copy_(noise.view(torch.float32))

    return Case(y, partial(gen.stochastic_round, x, y), pytorch)


def randperm(n: int) -> Case:
    x = torch.empty(n, dtype=torch.int64)
    case = Case(x, partial(gen.randperm_, x), partial(torch.randperm, n, out=x))
    case.others = lambda: [("NumPy", partial(rng.shuffle, x.numpy()))]
    case.goals = (4 if n <= SMALL else 20, 4)
    return case


def on_twister(name: str, n: int) -> Case:
    x, indices = torch.ones(n), torch.empty(n, dtype=torch.int64)
    y = torch.empty(n)
    cases = {
        "uniform": Case(y, partial(twister.uniform_, y), y.uniform_),
        "bernoulli": Case(y, partial(twister.bernoulli_, y, 0.9), partial(y.bernoulli_, 0.9)),
        "dropout": Case(
            y, partial(twister.dropout, x, 0.1, y), partial(torch.dropout, x, 0.1, True)
        ),
        "randint": Case(
            indices,
            partial(twister.randint_, indices, 0, 50257),
            partial(indices.random_, 0, 50257),
        ),
        "randperm": Case(
            indices, partial(twister.randperm_, indices), partial(torch.randperm, n, out=indices)
        ),
    }
    cases["randperm"].goals = (3 if n <= SMALL else 6, 1)
    return cases[name]


CASES: dict[str, Callable[[int], Case]] = {
    **{
        f"{make.__name__} {name}": partial(make, dtype)
        for make in (uniform, normal, trunc_normal, exponential, dropout)
        for name, dtype in (REALS | (COMPLEX if make is normal else {})).items()
    },
    "bernoulli f32": partial(bernoulli, torch.float32),
    "bernoulli bool": partial(bernoulli, torch.bool),
    "randint i32 50257": partial(randint, torch.int32, 50257),
    "randint i32 10^9": partial(randint, torch.int32, 10**9),
    "randint i64 50257": partial(randint, torch.int64, 50257),
    "randint i64 10^18": partial(randint, torch.int64, 10**18),
    "bits i32": bits,
    "stochastic_round": stochastic_round,
    "randperm": randperm,
    **{
        f"torch-cpu {name}": partial(on_twister, name)
        for name in ("randperm", "randint", "uniform", "bernoulli", "dropout")
    },
}
