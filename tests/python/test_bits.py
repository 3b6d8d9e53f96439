"""The library gives exactly what docs/bits.md says."""

import math

import numpy as np
import pytest
import torch

import seedd
from reference import integers, reals
from reference.addresses import Addresses, stream_key

SEED, NAME, OFFSET = 2**63 + 12345, "weights/слой", 2**40 + 3
REALS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


class Layout:
    def __init__(self, shape, global_shape=None, origin=None, rows=None):
        self.shape = shape
        self.at = Addresses(stream_key(SEED, NAME), OFFSET, shape, global_shape, origin, rows)
        self.options = {"offset": OFFSET}
        if origin:
            self.options["shard"] = seedd.Shard(global_shape, origin)
        if rows:
            self.options["rows"] = np.array(rows, np.uint64)

    def draw(self, method, dtype, *parameters):
        out = torch.empty(self.shape, dtype=dtype)
        getattr(seedd.Generator(SEED, NAME), method)(out, *parameters, **self.options)
        return out.flatten()

    def apply(self, method, x, dtype, *parameters):
        out = torch.empty(self.shape, dtype=dtype)
        generator = seedd.Generator(SEED, NAME)
        getattr(generator, method)(x.view(self.shape), *parameters, out, **self.options)
        return out.flatten()


LAYOUTS = [
    Layout((3, 41), (9, 101), (4, 7)),
    Layout((2, 2, 3, 5), rows=[2**64 - 1, 8]),
    Layout((3,), rows=[1, 0, 2**33]),
    *(Layout((21,), (2**40,), (2**power - 11,)) for power in (31, 32, 34, 35)),
]


def assert_same(found, wanted):
    wanted = torch.as_tensor(wanted).to(found.dtype)
    assert found.view(torch.uint8).tolist() == wanted.view(torch.uint8).tolist()


def working(dtype):
    return reals.F64 if dtype in (torch.float64, torch.complex128) else reals.F32


def step_while(value, dtype, condition, direction):
    x = torch.tensor(value, dtype=dtype)
    while condition(x.item()) or x.isinf():
        x = torch.nextafter(x, torch.tensor(direction * math.inf, dtype=dtype))
    return x.item()


def clamp(values, dtype, low, high, high_included=True):
    least = step_while(low, dtype, lambda x: x < low, 1)
    most = step_while(high, dtype, lambda x: x > high if high_included else x >= high, -1)
    return np.clip(values.astype(np.float64), least, most).astype(working(dtype).type)


@pytest.mark.parametrize("dtype", REALS)
def test_uniform_normal_and_exponential(dtype):
    f = working(dtype)
    for layout in LAYOUTS:
        for low, high in [(0, 1), (0.1, 0.11)]:
            wanted = clamp(reals.uniform(f, layout.at, low, high), dtype, low, high, False)
            assert_same(layout.draw("uniform_", dtype, low, high), wanted)
        assert_same(layout.draw("normal_", dtype, 0.3, 1.7), reals.normal(f, layout.at, 0.3, 1.7))
        assert_same(layout.draw("exponential_", dtype, 0.3), reals.exponential(f, layout.at, 0.3))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_complex_normal(dtype):
    for layout in LAYOUTS:
        parts = reals.normal_pairs(working(dtype), layout.at, layout.at.index, 1 - 2j, 0.7)
        assert_same(layout.draw("normal_", dtype, 1 - 2j, 0.7), parts[0] + 1j * parts[1])


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize(
    ("mean", "std", "low", "high"),
    [
        (0.1, 0.5, -0.9, 1.3),
        (0, 1, 0.3, math.inf),
        (0, 1, -0.1, 0.2),
        (1, 2, 30, math.inf),
        (0, 1, -5, -4),
        (3, 1e7, 0, 1),
    ],
)
def test_truncated_normal(dtype, mean, std, low, high):
    layout = LAYOUTS[0]
    wanted = reals.trunc_normal(working(dtype), layout.at, mean, std, low, high)
    found = layout.draw("trunc_normal_", dtype, mean, std, low, high)
    assert_same(found, clamp(wanted, dtype, low, high))


def test_truncated_normal_in_its_tails():
    layout = Layout((3000,))
    wanted = reals.trunc_normal(reals.F32, layout.at, 0, 1, -math.inf, math.inf)
    assert np.abs(wanted).max() > 3
    assert_same(layout.draw("trunc_normal_", torch.float32, 0, 1, -math.inf, math.inf), wanted)


def test_bits_and_randint():
    for layout in LAYOUTS:
        for dtype in (torch.uint8, torch.int16, torch.int32, torch.int64):
            bits = 8 * dtype.itemsize
            found = [value % 2**bits for value in layout.draw("bits_", dtype).tolist()]
            assert found == layout.at.words("bits", bits).tolist()
        for low, span in [(-3, 10), (0, 2**24), (0, 2**24 + 1), (5, 2**32), (-(2**63), 2**64 - 1)]:
            found = layout.draw("randint_", torch.int64, low, low + span)
            assert found.tolist() == integers.randint(layout.at, low, low + span).tolist()


def test_further_bits_carry_into_randint():
    layout, span = Layout((4000,)), 2**24 - 3
    wanted = integers.randint(layout.at, 0, span)
    assert (wanted != span * layout.at.words("randint", 32) >> 32).any()
    assert layout.draw("randint_", torch.int32, 0, span).tolist() == wanted.tolist()


def test_further_bits_settle_a_tie_to_the_last_bit_of_p():
    for layout in LAYOUTS:
        fraction = (
            layout.at.words("bernoulli", 16)[-1] << 37 | layout.at.further("bernoulli")[-1] >> 27
        )
        for event in (0, 1):
            p = (fraction + event) / 2**53
            found = layout.draw("bernoulli_", torch.uint8, p).tolist()
            assert found == integers.events(layout.at, "bernoulli", p).tolist()
            assert found[-1] == event


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_dropout_and_bernoulli(dtype, p):
    for layout in LAYOUTS:
        assert_same(layout.draw("bernoulli_", dtype, p), integers.events(layout.at, "bernoulli", p))
        x = layout.draw("normal_", dtype)
        kept = x.double().numpy().astype(working(dtype).type) * (1 / (1 - p) if p < 1 else 0)
        wanted = np.where(integers.events(layout.at, "dropout", p), 0, kept)
        assert_same(layout.apply("dropout", x, dtype, p), wanted)


def test_stochastic_rounding():
    for layout in LAYOUTS:
        x = layout.draw("normal_", torch.float32)
        wanted = x.numpy().view(np.uint32).astype(object) + layout.at.words("round", 16) >> 16
        found = layout.apply("stochastic_round", x, torch.bfloat16)
        assert found.view(torch.uint16).tolist() == wanted.tolist()


@pytest.mark.parametrize("n", [1, 2, 6, 17, 1000, 2**16 + 1, 2**40 + 7, 2**62, 2**62 + 1, 2**63])
def test_permutation(n):
    count = min(n, 50)
    for shape, rows in [((count,), None), ((2, count), [3, 2**50])]:
        origin = (0,) * (len(shape) - 1) + (n - count,)
        at = Addresses(stream_key(SEED, NAME), OFFSET, shape, origin=origin, rows=rows)
        found = Layout(shape, rows=rows).draw("permutation_", torch.int64, n, n - count)
        assert found.tolist() == integers.permutation(at, n).tolist()


def test_initialisers_take_their_fans_from_the_global_shape():
    layout = Layout((2, 3, 5), (10, 6, 5), (1, 2, 0))
    for family, modes, fan in [
        ("xavier", [], 40),
        ("kaiming", [], 30),
        ("kaiming", ["fan_out"], 50),
    ]:
        bound, std = 1.5 * math.sqrt(3 / fan), 1.5 / math.sqrt(fan)
        found = layout.draw(f"{family}_uniform_", torch.float64, 1.5, *modes)
        assert_same(found, reals.uniform(reals.F64, layout.at, -bound, bound))
        found = layout.draw(f"{family}_normal_", torch.float64, 1.5, *modes)
        assert_same(found, reals.normal(reals.F64, layout.at, 0, std))


def test_a_stream_that_varies_hashes_its_coordinates(job_name):
    with seedd.join(job_name, seed=SEED, mesh={"tp": 1, "dp": 1}) as job:
        found = job.stream(NAME, varies=["tp", "dp"]).bits_(np.empty(4, np.int64), offset=0)
    at = Addresses(stream_key(SEED, NAME, {"tp": 0, "dp": 0}), 0, (4,))
    assert found.view(np.uint64).tolist() == at.words("bits", 64).tolist()
