"""Values follow their distributions. Seeds are fixed, so a pass is not luck that can run out."""

import itertools
import math

import numpy as np
import pytest
import torch
from scipy import stats

import seedd

COUNT = 400_000
UNLIKELY = 1e-5


@pytest.fixture
def gen():
    return seedd.Generator(2027)


def assert_follows(values, distribution):
    assert stats.kstest(values.astype(np.float64), distribution.cdf).pvalue > UNLIKELY


def assert_even(counts):
    assert UNLIKELY < stats.chisquare(np.ravel(counts)).pvalue < 1 - UNLIKELY


def assert_mean(values, mean):
    assert abs(values.mean() - mean) < 4.5 * values.std() / math.sqrt(values.size)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_uniform_normal_and_exponential(gen, dtype):
    x = np.empty(COUNT, dtype)
    assert_follows(gen.uniform_(x, -1, 3), stats.uniform(-1, 4))
    assert_follows(gen.exponential_(x, 4), stats.expon(scale=0.25))
    assert_follows(gen.normal_(x, 2, 3), stats.norm(2, 3))
    quantile = (stats.norm(2, 3).cdf(x) * 16).astype(int)
    for pairs in (quantile, quantile[1:-1]):
        assert_even(np.bincount(pairs[::2] * 16 + pairs[1::2]))


def test_normal_tails_hold_their_share(gen):
    x = np.empty(2**22, np.float32)
    draws = 100
    far = np.concatenate([x[np.abs(gen.normal_(x)) > 4] for _ in range(draws)])
    for sigmas in (4, 4.5, 5, 5.5):
        expected = draws * x.size * 2 * stats.norm.sf(sigmas)
        assert abs((np.abs(far) > sigmas).sum() - expected) < 4.5 * math.sqrt(expected)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_normal_is_circular(gen, dtype):
    z = gen.normal_(np.empty(COUNT, dtype), 1 - 2j, 3).astype(np.complex128) - (1 - 2j)
    for part in (z.real, z.imag):
        assert_mean(part, 0)
        assert_mean(part**2, 9 / 2)
    assert_mean(z.real * z.imag, 0)
    assert_mean(z**2, 0)
    assert_follows(np.angle(z), stats.uniform(-math.pi, 2 * math.pi))
    assert_follows(np.abs(z) ** 2, stats.expon(scale=9))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("a", "b"), [(-2, 2), (0, math.inf), (-0.01, 0.02), (2, 3), (8, 9), (-math.inf, -30)]
)
def test_truncated_normal(gen, dtype, a, b):
    x = gen.trunc_normal_(np.empty(COUNT // 8, dtype), 0, 1, a, b)
    assert a <= float(x.min()) <= float(x.max()) <= b
    assert_follows(x, stats.truncnorm(a, b))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_truncation_far_from_the_mean_or_very_narrow(gen, dtype):
    x = np.empty(COUNT // 8, dtype)
    assert_follows(gen.trunc_normal_(x, -1e9, 1, 0, math.inf), stats.expon(scale=1e-9))
    assert_follows(gen.trunc_normal_(x, 1, 1, 1e-20, 2e-20), stats.uniform(1e-20, 1e-20))
    assert (gen.trunc_normal_(x, 0, 1, 3, 3) == 3).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_unbiased_and_stay_inside_their_bounds(gen, dtype):
    x = torch.empty(10 * COUNT, dtype=dtype)

    def values():
        return x.double().numpy()

    gen.uniform_(x)
    assert_mean(values(), 0.5)
    assert values().max() < 1
    for a, b in [(-0.0401, 0.0401), (0.30001, 0.309)]:
        gen.trunc_normal_(x, 0, 0.02, a, b)
        assert a <= values().min() <= values().max() <= b
    gen.exponential_(x, 1e4)
    assert values().min() > 0


@pytest.mark.parametrize("p", [1e-9, 1e-6, 2**-16, 0.1, 1 - 1e-6])
def test_bernoulli_is_right_below_the_resolution_of_its_words(gen, p):
    x = np.empty(2**24, np.bool_)
    events = sum(np.count_nonzero(gen.bernoulli_(x, p)) for _ in range(12))
    assert stats.binomtest(events, 12 * x.size, p).pvalue > UNLIKELY


@pytest.mark.parametrize("span", [3, 3 * 2**22, 3 * 2**30, 3 * 2**61])
def test_randint_has_no_bias_where_a_modulus_or_a_product_would(gen, span):
    x = gen.randint_(np.empty(COUNT, np.int64), 0, span)
    assert_even(np.bincount(x % 3))
    assert_even(np.bincount(x // (span // 3)))


def test_stochastic_rounding_is_unbiased_and_keeps_special_values(gen):
    x = torch.full((COUNT,), -1.001)
    y = gen.stochastic_round(x, torch.empty(COUNT, dtype=torch.bfloat16)).double().numpy()
    assert set(y) == {-1, -1 - 2**-7}
    assert_mean(y, x[0].item())
    special = torch.tensor([math.inf, -math.inf, -0.0, 1.5, math.nan])
    rounded = gen.stochastic_round(special, torch.empty(5, dtype=torch.bfloat16))
    assert str(rounded.tolist()) == str(special.tolist())


@pytest.mark.parametrize("n", range(2, 7))
def test_all_orders_of_a_few_are_equally_likely(gen, n):
    orders = gen.randperm(n, rows=range(COUNT))
    counts = np.unique(orders @ n ** np.arange(n), return_counts=True)[1]
    assert len(counts) == math.factorial(n)
    assert_even(counts)


@pytest.mark.parametrize("n", [17, 33, 100])
def test_short_permutations_favour_no_pair_and_no_parity(gen, n):
    orders = gen.randperm(n, rows=range(COUNT // 4))
    for other in (1, 4, 8, n - 1):
        counts = np.bincount(orders[:, 0] * n + orders[:, other], minlength=n * n).reshape(n, n)
        assert_even(counts[~np.eye(n, dtype=bool)])
    few = orders[:2000]
    inversions = sum(few[:, i] > few[:, j] for i, j in itertools.combinations(range(n), 2))
    assert_even(np.bincount(inversions % 2))


@pytest.mark.parametrize("n", [2**16, 99_991, 1_000_003, 7 * 2**45 + 1, 3 * 2**61, 2**63])
def test_long_permutations_show_no_position_or_neighbour_structure(gen, n):
    entries = gen.permutation(n)[: min(n // 8, COUNT)]
    assert len(np.unique(entries)) == len(entries)
    positions = np.arange(len(entries))
    high, low = (entries / n * 16).astype(int), entries % 16
    for digits in (high, low):
        assert_even(np.bincount(digits * 16 + positions % 16))
        assert_even(np.bincount(digits * 16 + positions * 16 // len(entries)))
        for lag in (1, 2, 256, 1024):
            pairs = digits[: len(digits) // (2 * lag) * 2 * lag].reshape(-1, 2, lag)
            assert_even(np.bincount(np.ravel(pairs[:, 0] * 16 + pairs[:, 1])))
    assert_even(np.bincount((np.diff(entries) % 256)[::2]))


@pytest.mark.parametrize("n", [0, 1, 15, 16, 17, 4097, 2**20 + 1])
def test_randperm_is_a_bijection(gen, n):
    assert np.array_equal(np.sort(gen.randperm(n)), np.arange(n))


def test_every_bit_of_the_seed_matters():
    seeds = [0] + [1 << bit for bit in range(64)]
    assert len({seedd.Generator(seed).bits_(np.empty(1, np.int64))[0] for seed in seeds}) == 65
