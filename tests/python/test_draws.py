"""Every draw reaches the right function of the library, with the right arguments."""

import math
import sys
import threading

import numpy as np
import pytest
from scipy import stats

import seedd


def ones(x):
    return np.ones_like(x)


# name: (dtype, call)
DRAWS = {
    "bits": (np.uint32, lambda g, x, **o: g.bits_(x, **o)),
    "uniform": (np.float32, lambda g, x, **o: g.uniform_(x, **o)),
    "normal": (np.float64, lambda g, x, **o: g.normal_(x, **o)),
    "complex": (np.complex64, lambda g, x, **o: g.normal_(x, 1 + 2j, **o)),
    "trunc_normal": (np.float16, lambda g, x, **o: g.trunc_normal_(x, **o)),
    "exponential": (np.float32, lambda g, x, **o: g.exponential_(x, **o)),
    "bernoulli": (np.bool_, lambda g, x, **o: g.bernoulli_(x, 0.5, **o)),
    "randint": (np.int64, lambda g, x, **o: g.randint_(x, -5, 1000, **o)),
    "dropout": (np.float32, lambda g, x, **o: g.dropout(ones(x), 0.5, out=x, **o)),
}
INITIALIZERS = {
    name: (np.float32, lambda g, x, name=name, **o: getattr(g, name)(x, **o))
    for name in ("xavier_uniform_", "xavier_normal_", "kaiming_uniform_", "kaiming_normal_")
}


def draw(name, shape, generator=None, **options):
    dtype, call = (DRAWS | INITIALIZERS)[name]
    x = np.empty(shape, dtype)
    assert call(generator or seedd.Generator(7), x, **options) is x
    return x


@pytest.mark.parametrize("name", DRAWS | INITIALIZERS)
def test_a_shard_equals_its_part_of_the_whole(name):
    part = draw(name, (3, 5), shard=seedd.Shard((7, 13), (2, 8)))
    assert np.array_equal(part, draw(name, (7, 13))[2:5, 8:])


@pytest.mark.parametrize("name", DRAWS | INITIALIZERS)
def test_a_draw_takes_one_offset_unless_it_is_given_one(name):
    generator = seedd.Generator(7)
    first, second = (draw(name, (7, 13), generator) for _ in range(2))
    assert not np.array_equal(first, second)
    assert np.array_equal(draw(name, (7, 13), generator, offset=1), second)
    assert generator.offset == 2


@pytest.mark.parametrize("name", DRAWS)
def test_a_sample_keeps_its_values_in_any_batch_and_when_packed(name):
    padded = draw(name, (4, 6, 3), rows=range(10, 14))
    assert np.array_equal(draw(name, (2, 5, 3), rows=[13, 10]), padded[[3, 0], :5])
    packed = draw(name, (8, 3), rows=[12, 10, 11], lengths=np.array([6, 0, 2]))
    assert np.array_equal(packed, np.concatenate([padded[2], padded[1, :2]]))


@pytest.mark.parametrize(
    "rows",
    [
        (9, 7, 5),
        range(9, 4, -2),
        [np.int8(9), 7, 5],
        np.array([9, 7, 5], np.int32),
        np.array([9, 7, 5], np.uint64),
        np.arange(10)[9:4:-2],
    ],
    ids=repr,
)
def test_rows_in_any_container(rows):
    assert np.array_equal(
        draw("uniform", (3, 4), rows=rows), draw("uniform", (10, 4), rows=range(10))[[9, 7, 5]]
    )


def test_row_ids_use_all_64_bits():
    ids = [2**64 - 1, 0, 1]
    together = draw("uniform", (3, 4), rows=np.array(ids, np.uint64))
    apart = [draw("uniform", (1, 4), rows=range(row, row + 1)) for row in ids]
    assert np.array_equal(together, np.concatenate(apart))


@pytest.mark.parametrize(
    ("method", "arguments", "expected"),
    [
        ("uniform_", {}, stats.uniform()),
        ("uniform_", {"low": -1, "high": 3}, stats.uniform(-1, 4)),
        ("normal_", {}, stats.norm()),
        ("normal_", {"mean": np.float32(2), "std": 3}, stats.norm(2, 3)),
        ("trunc_normal_", {}, stats.truncnorm(-2, 2)),
        ("trunc_normal_", {"mean": 1, "std": 2, "a": 0, "b": 5}, stats.truncnorm(-0.5, 2, 1, 2)),
        ("exponential_", {}, stats.expon()),
        ("exponential_", {"rate": 4}, stats.expon(0, 0.25)),
        ("xavier_uniform_", {"gain": 10}, stats.uniform(-math.sqrt(2.4), 2 * math.sqrt(2.4))),
        ("xavier_normal_", {}, stats.norm(0, math.sqrt(2 / 250))),
        ("kaiming_uniform_", {}, stats.uniform(-math.sqrt(0.12), 2 * math.sqrt(0.12))),
        ("kaiming_uniform_", {"mode": "fan_out"}, stats.uniform(-(0.03**0.5), 2 * 0.03**0.5)),
        ("kaiming_normal_", {}, stats.norm(0, 0.2)),
        ("kaiming_normal_", {"mode": "fan_out"}, stats.norm(0, 0.1)),
    ],
)
def test_parameters_by_keyword_and_by_position(method, arguments, expected):
    x = getattr(seedd.Generator(1), method)(np.empty((200, 50)), **arguments)
    assert stats.kstest(x.ravel(), expected.cdf).pvalue > 1e-4
    if "mode" not in arguments:
        again = getattr(seedd.Generator(1), method)(np.empty_like(x), *arguments.values())
        assert np.array_equal(again, x)


@pytest.mark.parametrize("mean", [1 + 2j, np.complex64(1 + 2j)])
def test_a_complex_mean(mean):
    x = seedd.Generator(1).normal_(np.empty(10_000, np.complex128), mean, 0.1)
    assert abs(x.mean() - mean) < 0.01


def test_integer_draws():
    generator = seedd.Generator(1)
    assert set(generator.randint_(np.empty(500, np.int32), -2, 3)) == {-2, -1, 0, 1, 2}
    assert generator.bernoulli_(np.empty(10_000, np.int8), 0.2).mean() == pytest.approx(0.2, 0.1)


def test_dropout_backward_applies_the_forward_mask():
    generator = seedd.Generator(1)
    generator.seek(3)
    offset, x = generator.offset, np.ones(1000, np.float32)
    generator.dropout(x, 0.75, out=x)
    assert set(x) == {0, 4}
    gradient = generator.dropout_backward(2 * ones(x), 0.75, out=ones(x), offset=offset)
    assert np.array_equal(gradient, 2 * x)
    with pytest.raises(TypeError, match="offset"):
        generator.dropout_backward(x, 0.75, out=x)


def test_randperm():
    whole = seedd.Generator(1).randperm(100)
    assert whole.dtype == np.int64
    assert sorted(whole) == list(range(100)) != list(whole)
    part = seedd.Generator(1).randperm(10, shard=seedd.Shard([100], [30]))
    assert np.array_equal(part, whole[30:40])
    each = seedd.Generator(1).randperm(20, rows=[4, 9])
    assert np.array_equal(np.sort(each), [range(20)] * 2)
    assert not np.array_equal(*each)
    assert seedd.Generator(1).randperm(0).shape == (0,)


def test_a_permutation_indexes_like_the_array_of_randperm():
    generator = seedd.Generator(1)
    permutation, whole = generator.permutation(5000), seedd.Generator(1).randperm(5000)
    assert generator.offset == 1
    generator.seed = 2
    assert len(permutation) == 5000
    assert list(permutation) == list(whole) == list(np.asarray(permutation))
    for index in np.s_[3, -1, 10:20, 20:10, 4990:6000, -5:, 30:10:-1, 5::-1, ::700, ::-999]:
        assert np.array_equal(permutation[index], whole[index])
    with pytest.raises(IndexError):
        permutation[5000]


def test_a_permutation_too_long_to_store():
    permutation = seedd.Generator(1).permutation(2**63)
    last = permutation[-1000:]
    assert len(set(last)) == 1000
    assert last[-1] == permutation[2**63 - 1]


X = np.zeros((4, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: g.uniform_(X, rows=[1, 2, 3]), seedd.Error, "3"),
        (lambda g: g.uniform_(X, rows=range(5)), seedd.Error, "5"),
        (lambda g: g.uniform_(X, rows=4), TypeError, "one id for each sample"),
        (lambda g: g.uniform_(X, rows=[0, 1, 2, -1]), seedd.Error, "rows is -1"),
        (lambda g: g.uniform_(X, rows=range(-1, 3)), seedd.Error, "rows is -1"),
        (lambda g: g.uniform_(X, rows=range(2**64)), seedd.Error, "rows"),
        (lambda g: g.uniform_(X, rows=np.arange(-1, 3)), seedd.Error, "negative"),
        (lambda g: g.uniform_(X, rows=np.int32([0, 1, 2, -1])), seedd.Error, "negative"),
        (lambda g: g.uniform_(X, rows=np.arange(4.0)), seedd.Error, "integers"),
        (lambda g: g.uniform_(X, rows=np.zeros((4, 1), int)), seedd.Error, "vector"),
        (lambda g: g.uniform_(X, rows=[0, 1, 2, 3.0]), TypeError, "integer"),
        (lambda g: g.uniform_(X, lengths=[4]), seedd.Error, "needs rows"),
        (lambda g: g.uniform_(X, rows=[0], lengths=[2, 2]), seedd.Error, "2 lengths, but 1 rows"),
        (lambda g: g.uniform_(X, rows=[0, 1], lengths=[2, 3]), seedd.Error, "lengths"),
        (lambda g: g.uniform_(X, shard=seedd.Shard([8], [0])), seedd.Error, "2 axes"),
        (lambda g: g.uniform_(X, shard=seedd.Shard([8, 3], [5, 0])), seedd.Error, "outside"),
        (lambda g: g.uniform_(X, shard=[8, 3]), TypeError, "seedd.Shard"),
        (lambda g: g.uniform_(X, offset=-1), seedd.Error, "offset is -1"),
        (lambda g: g.uniform_(X, offset=1.0), TypeError, "offset"),
        (lambda g: g.uniform_(X, device_address=np.zeros(2, int)), seedd.Error, "get_address"),
        (lambda g: g.uniform_(X, "0"), TypeError, "low must be a real number"),
        (lambda g: g.uniform_(X, 0, 1, 2), TypeError, "at most 3"),
        (lambda g: g.uniform_(X, 0, low=1), TypeError, "two values"),
        (lambda g: g.uniform_(X, hihg=1), TypeError, "hihg"),
        (lambda g: g.uniform_(), TypeError, "'x'"),
        (lambda g: g.normal_(X, "1"), TypeError, "mean"),
        (lambda g: g.normal_(X, 1j), seedd.Error, "complex"),
        (lambda g: g.normal_(X, std=-1), seedd.Error, "std"),
        (lambda g: g.dropout(X, 0.5), TypeError, "'out'"),
        (lambda g: g.dropout(X[:2], 0.5, out=X), seedd.Error, "shape"),
        (lambda g: g.dropout(X[:-1], 0.5, out=X[1:]), seedd.Error, "overlap"),
        (lambda g: g.randint_(X.astype(int), 0, 2**63), seedd.Error, "high"),
        (lambda g: g.randint_(X.astype(int), 0, 2.5), TypeError, "high"),
        (lambda g: g.kaiming_normal_(X, mode="fan"), seedd.Error, "fan_in"),
        (lambda g: g.randperm(-1), seedd.Error, "negative"),
        (lambda g: g.permutation(-1), seedd.Error, "n is -1"),
        (lambda g: g.permutation(2**63 + 1), seedd.Error, "63|9223372036854775809"),
    ],
)
def test_a_bad_call_names_its_fault_and_changes_nothing(call, error, message):
    generator = seedd.Generator(1)
    with pytest.raises(error, match=message):
        call(generator)
    assert generator.offset == 0
    assert not X.any()


@pytest.fixture
def no_forced_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


def test_other_threads_run_during_a_large_draw(no_forced_switches):
    x, seen, generator = np.zeros(1 << 20), threading.Event(), seedd.Generator(1)

    def fill():
        for _ in range(1000):
            if seen.is_set():
                return
            generator.uniform_(x, 1, 2)

    thread = threading.Thread(target=fill)
    thread.start()
    seen.set()
    thread.join()
    assert 0 < generator.offset < 1000
