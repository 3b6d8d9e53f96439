"""The torch-cpu engine against PyTorch itself."""

import math
import random

import pytest
import torch

import seedd

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int32, torch.int64]
SAME_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@pytest.fixture(autouse=True)
def keep_default_generator():
    with torch.random.fork_rng(devices=[]):
        yield


def start(seed):
    torch.manual_seed(seed)
    return seedd.Generator(seed, engine="torch-cpu")


def assert_same(generator, ours, theirs):
    """The same bits, NaN's aside, and the same state afterwards."""
    assert torch.equal(ours.isnan(), theirs.isnan())
    bits = [x.masked_fill(x.isnan(), 0).view(SAME_SIZE[x.element_size()]) for x in (ours, theirs)]
    assert torch.equal(*bits)
    assert generator.get_state() == torch.get_rng_state().numpy().tobytes()


def pick_shape(rng):
    return rng.choice(
        [
            [rng.randrange(4000)],
            [rng.randrange(1, 8) for _ in range(rng.randrange(5))],
            [rng.randrange(1, 4), rng.randrange(1, 1500)],
        ]
    )


def pick_twins(rng, shape, dtype):
    """Two zeroed views with one layout: permuted axes, steps and gaps."""
    strides = [0] * len(shape)
    size = 1
    for axis in rng.sample(range(len(shape)), len(shape)):
        strides[axis] = size * rng.choice([1, 1, 2])
        size = strides[axis] * shape[axis] + rng.choice([0, 0, 1])
    return [torch.zeros(size, dtype=dtype).as_strided(shape, strides) for _ in range(2)]


def pick_probability(rng):
    return rng.choice([0.0, 1.0, 0.5, 1 - 1e-6, rng.random(), rng.random()])


def uniform(rng, generator):
    ours, theirs = pick_twins(rng, pick_shape(rng), rng.choice(FLOATS))
    size = 10 ** rng.uniform(-4, 4)
    bounds = rng.choice([(0, 1), (1, 1.01), (-size, size * rng.random()), (0, 1e-6)])
    return generator.uniform_(ours, *bounds), theirs.uniform_(*bounds)


def randint(rng, generator):
    dtype = rng.choice(INTEGERS)
    info = torch.iinfo(dtype)
    ours, theirs = pick_twins(rng, pick_shape(rng), dtype)
    edges = [1, 2, 2**28 - 1, 2**28, 2**info.bits - 1]
    span = rng.choice([rng.choice(edges), rng.randrange(1, 2 ** rng.randint(1, info.bits))])
    low = rng.randint(info.min, info.max - span)
    return generator.randint_(ours, low, low + span), theirs.random_(low, low + span)


def bernoulli(rng, generator):
    dtype = rng.choice([*FLOATS, *INTEGERS, torch.int16, torch.uint8, torch.bool])
    ours, theirs = pick_twins(rng, pick_shape(rng), dtype)
    p = pick_probability(rng)
    return generator.bernoulli_(ours, p), theirs.bernoulli_(p)


def dropout(rng, generator):
    shape, dtype, p = pick_shape(rng), rng.choice(FLOATS), pick_probability(rng)
    x, copy = pick_twins(rng, shape, dtype)
    values = torch.randn(shape, generator=torch.Generator().manual_seed(rng.getrandbits(32)))
    copy.copy_(x.copy_(values * 10 ** rng.uniform(-7, 5)))
    out = rng.choice([x, pick_twins(rng, shape, dtype)[0]])
    return generator.dropout(x, p, out=out), torch.nn.functional.dropout(copy, p)


def randperm(rng, generator):
    n = rng.choice([0, 1, 2, 1025, 1089, rng.randrange(4000)])
    ours, theirs = pick_twins(rng, [n], rng.choice(INTEGERS))
    return generator.randperm_(ours), torch.randperm(n, out=theirs)


@pytest.mark.parametrize("seed", [0, 42, 2**32 + 5, 2**64 - 1])
def test_random_sequences_of_calls(seed):
    rng = random.Random(seed)
    generator = start(seed)
    for _ in range(150):
        draw = rng.choice([uniform, randint, bernoulli, dropout, randperm])
        assert_same(generator, *draw(rng, generator))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("p", [0.0, 0.1, 0.37, 1.0])
def test_dropout_of_every_16_bit_value(dtype, p):
    generator = start(1)
    x = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    ours = generator.dropout(x, p, out=torch.empty_like(x))
    assert_same(generator, ours, torch.nn.functional.dropout(x, p))


def test_dropout_of_values_that_are_not_finite():
    generator = start(1)
    x = torch.tensor([math.inf, -math.inf, math.nan, -0.0, 3e38, 1e-45]).repeat(9)
    ours = generator.dropout(x, 0.5, out=torch.empty_like(x))
    assert_same(generator, ours, torch.nn.functional.dropout(x, 0.5))


@pytest.mark.parametrize("words", [0, 1, 623, 624, 625])
def test_state_moves_both_ways_at_any_position(words):
    torch.manual_seed(2**40 + 3)
    torch.rand(words)
    generator = seedd.Generator.from_torch(torch.default_generator)
    assert generator.seed == 2**40 + 3
    assert_same(generator, generator.uniform_(torch.empty(700)), torch.rand(700))
    assert torch.equal(torch.rand(700, generator=generator.to_torch()), torch.rand(700))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_normal_that_pytorch_cached_survives_the_round_trip(dtype):
    torch.manual_seed(3)
    torch.randn(1, dtype=dtype)
    generator = seedd.Generator.from_torch(torch.default_generator)
    assert generator.randperm(9).tolist() == torch.randperm(9).tolist()
    handed_back = torch.randn(3, dtype=dtype, generator=generator.to_torch())
    assert torch.equal(handed_back, torch.randn(3, dtype=dtype))
