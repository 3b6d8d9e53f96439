import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import seedd


def values(generator):
    return generator.uniform_(np.empty(8, np.float32)).tolist()


def test_every_bit_of_the_seed_and_the_name_matter():
    generators = [seedd.Generator(1 << bit) for bit in range(64)] + [seedd.Generator(1, "other")]
    assert len({tuple(values(generator)) for generator in generators}) == 65
    assert seedd.Generator(np.uint64(2**64 - 1)).seed == 2**64 - 1


@pytest.mark.parametrize(
    ("seed", "error"),
    [
        (-1, seedd.Error),
        (2**64, seedd.Error),
        pytest.param(10**5000, seedd.Error, id="huge"),
        (1.0, TypeError),
        ("1", TypeError),
        (None, TypeError),
    ],
)
def test_a_seed_is_never_wrapped_or_rounded(seed, error):
    with pytest.raises(error, match="seed"):
        seedd.Generator(seed)
    with pytest.raises(error, match="seed"):
        seedd.Generator(1).seed = seed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"engine": "mt"}, "'philox' or 'torch-cpu'"),
        ({"name": "a\0b"}, "NUL"),
        ({"name": "a", "engine": "torch-cpu"}, "no named streams"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(seedd.Error, match=message):
        seedd.Generator(1, **arguments)


def test_offsets():
    generator = seedd.Generator(1)
    generator.seek(2)
    assert generator.advance(5) == 2 * seedd.OFFSETS_PER_STEP
    assert generator.offset == generator.get_address()[2] == 2 * seedd.OFFSETS_PER_STEP + 5
    with pytest.raises(seedd.Error) as failure:
        generator.advance(seedd.OFFSETS_PER_STEP)
    assert failure.value.status is seedd.Status.EXHAUSTED
    generator.seed = 9
    first = values(generator)
    generator.offset = 0
    assert values(generator) == first == values(seedd.Generator(9))
    with pytest.raises(AttributeError):
        del generator.offset


def through_state(generator):
    restored = seedd.Generator(0, engine=generator.engine)
    restored.set_state(generator.get_state())
    return restored


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


COPIES = [seedd.Generator.clone, copy.copy, copy.deepcopy, through_state, through_pickle]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("engine", ["philox", "torch-cpu"])
def test_a_copy_goes_on_alone_from_the_same_state(engine, duplicate):
    original = seedd.Generator(11, engine=engine)
    values(original)
    copied = duplicate(original)
    assert (type(copied), copied.engine, copied.seed) == (seedd.Generator, engine, 11)
    assert repr(copied) == repr(original)
    assert [values(copied), values(copied)] == [values(original), values(original)]


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_copy_of_a_stream_keeps_its_key(duplicate, job_name):
    with seedd.join(job_name, seed=3) as job:
        stream = job.stream("noise", varies=["dp"])
        stream.seek(4)
        assert values(duplicate(stream)) == values(stream)


def test_a_permutation_pickles():
    permutation = seedd.Generator(1).permutation(10**12)
    assert np.array_equal(through_pickle(permutation)[:9], permutation[:9])


def test_damaged_state_is_refused():
    generator = seedd.Generator(1)
    state = generator.get_state()
    for damaged in (b"", state[:-1], state[:-1] + bytes([state[-1] ^ 1]), np.zeros(3)):
        with pytest.raises(seedd.Error) as failure:
            generator.set_state(damaged)
        assert failure.value.status is seedd.Status.STATE
    assert generator.get_state() == state


def test_pinning_to_a_device():
    generator = seedd.Generator(1)
    assert generator.device is None
    generator.device = "cuda:12"
    assert through_pickle(generator).device == "cuda:12"
    with pytest.raises(seedd.Error, match="pinned"):
        values(generator)
    for bad in ("cuda", "cuda:-1", "cuda:1x", "cuda:99999999999"):
        with pytest.raises(seedd.Error, match="cuda:N"):
            generator.device = bad
    generator.device = "cpu"
    assert values(generator) == values(seedd.Generator(1))


def test_threads_that_share_a_generator_never_share_an_offset():
    generator = seedd.Generator(1)
    with ThreadPoolExecutor(4) as pool:
        draws = pool.map(lambda _: generator.uniform_(np.empty(5000))[0], range(200))
    assert len(set(draws)) == generator.offset == 200


def test_philox_pair():
    generator = seedd.Generator(1)
    first, second = generator.philox_pair(), generator.philox_pair()
    assert first != second == generator.philox_pair(offset=1)
    assert generator.offset == 2


def test_an_error_keeps_its_status_between_processes():
    error = through_pickle(seedd.Error("late", seedd.Status.TIMEOUT))
    assert (str(error), error.status) == ("late", seedd.Status.TIMEOUT)


def test_the_stub_lists_the_statuses_of_the_library():
    stub = Path(seedd.__file__).with_name("_native.pyi").read_text()
    listed = re.findall(r"^    ([A-Z_]+) = (\d+)$", stub, re.MULTILINE)
    assert listed == [(status.name, str(status.value)) for status in seedd.Status]
