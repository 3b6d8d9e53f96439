"""Jobs through the binding, with threads as ranks."""

import copy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import pytest

import seedd


def values(generator):
    return tuple(generator.uniform_(np.empty(4)))


def as_ranks(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


@pytest.fixture
def pair(job_name):
    jobs = as_ranks(2, lambda rank: seedd.join(job_name, 5, rank=rank, world_size=2, timeout=60))
    with jobs[0], jobs[1]:
        yield jobs


def test_streams_on_a_mesh(job_name):
    def work(rank):
        with seedd.join(job_name, mesh={"dp": 2, "tp": 2}, rank=rank, world_size=4) as job:
            assert (job.name, job.rank, job.world_size) == (job_name, rank, 4)
            assert list(job.mesh.items()) == [("dp", 2), ("tp", 2)]
            assert (job.coordinate("dp"), job.coordinate("tp")) == divmod(rank, 2)
            assert values(job.stream("init", [])) == values(seedd.Generator(job.seed, "init"))
            return job.seed, values(job.stream("noise", varies="dp")), values(job.generator)

    seeds, noise, own = zip(*as_ranks(4, work), strict=True)
    assert len(set(seeds)) == 1
    assert noise[0] == noise[1] != noise[2] == noise[3]
    assert len(set(own)) == 4


def test_the_default_generator_is_that_of_the_bound_rank(pair):
    for job in pair:
        job.bind_thread()
        assert values(job.generator.clone()) == values(seedd.default_generator())
        assert job.generator.offset == 1
    seedd.unbind_thread()
    with pytest.raises(seedd.Error):
        values(seedd.default_generator())


def test_the_seed_op(job_name):
    assert seedd.make_seed(-17) == -17
    assert 0 < seedd.make_seed() != seedd.make_seed()
    with seedd.join(job_name, seed=1) as job:
        stream = job.stream("dropout", varies=[])
        first = seedd.make_seed(deterministic=True, stream="dropout")
        stream.offset = 0
        assert seedd.seed_(np.empty(1, np.int64), deterministic=True, stream="dropout") == first
        with pytest.raises(seedd.Error) as failure:
            seedd.make_seed(deterministic=True, stream="other")
        assert failure.value.status is seedd.Status.NOT_FOUND


def test_broadcast_and_verify(pair):
    def work(rank):
        job = pair[rank]
        arrays = {"w": np.full((3, 4), rank + 1.0).T, "mask": np.array([rank == 0])}
        arrays["piece"] = np.full(2, rank)
        shards = {"piece": seedd.Shard([4], [2 * rank])}
        with pytest.raises(seedd.Error, match="mask") as failure:
            job.verify({"mask": arrays["mask"]})
        assert failure.value.status is seedd.Status.MISMATCH
        sent = [job.broadcast(arrays, shards=shards, force=force) for force in (False, False, True)]
        assert sent == [97, 0, 97]
        job.verify(arrays, over=["dp"], shards=shards)
        return arrays

    received = as_ranks(2, work)[1]
    assert (received["w"] == 1).all()
    assert received["mask"].all()
    assert (received["piece"] == 1).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda job: job.stream("noise"), TypeError, "varies"),
        (lambda job: job.stream("noise", None), TypeError, "varies"),
        (lambda job: job.stream("noise", ["xp"]), seedd.Error, "xp"),
        (lambda job: job.broadcast([np.ones(1)]), TypeError, "dict"),
        (lambda job: job.broadcast({1: np.ones(1)}), TypeError, "name"),
        (lambda job: job.broadcast({"a": np.ones(1), "w": b"1"}), seedd.Error, "'w' is read-only"),
        (lambda job: job.broadcast({}, shards={"w": ((1,), (0,))}), seedd.Error, "'w'"),
        (lambda job: job.verify({}, timeout=0), seedd.Error, "timeout"),
        (copy.copy, TypeError, "cannot be copied"),
    ],
)
def test_bad_calls_on_a_job(call, error, message, job_name):
    with seedd.join(job_name) as job, pytest.raises(error, match=message):
        call(job)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"seed": -1}, seedd.Error, "seed is -1"),
        ({"seed": 0.5}, TypeError, "seed"),
        ({"rank": 1}, seedd.Error, "both rank and world_size"),
        ({"rank": 0, "world_size": 0}, seedd.Error, "world_size"),
        ({"rank": 2**32, "world_size": 1}, seedd.Error, "rank"),
        ({"mesh": [1]}, TypeError, "mesh"),
        ({"mesh": {"dp": 2**32 + 1}}, seedd.Error, "axis size"),
        ({"timeout": float("nan")}, seedd.Error, "timeout"),
    ],
)
def test_bad_joins(arguments, error, message, job_name):
    with pytest.raises(error, match=message):
        seedd.join(job_name, **arguments)


def test_a_join_that_nobody_answers_times_out(job_name):
    with pytest.raises(seedd.Error) as failure:
        seedd.join(job_name, rank=0, world_size=2, timeout=0.2)
    assert failure.value.status is seedd.Status.TIMEOUT


def test_streams_outlive_their_job_but_its_default_generator_does_not(job_name):
    with seedd.join(job_name, seed=2) as job:
        stream, default = job.stream("init", []), job.generator
    job.close()
    assert values(stream) == values(seedd.Generator(2, "init"))
    for use in (lambda: job.seed, lambda: job.verify({}), lambda: values(default)):
        with pytest.raises(seedd.Error, match="closed"):
            use()


def test_closing_a_job_ends_the_wait_of_another_thread(pair):
    job = pair[0]
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(job.verify, {"w": np.ones(1)}) for _ in range(2)]
        # One of the two waits for the absent rank, which shows when the other is refused.
        refused = next(as_completed(calls))
        assert "one collective at a time" in str(refused.exception())
        job.close()
        calls.remove(refused)
        assert calls[0].exception().status is seedd.Status.INTERRUPTED


@pytest.mark.parametrize(
    "generator_of", [lambda job: job.generator, lambda _: seedd.default_generator()]
)
def test_closing_a_job_while_its_default_generator_draws(generator_of, job_name):
    job, drawing = seedd.join(job_name), threading.Event()

    def draw():
        generator, x = generator_of(job), np.empty(1 << 18)
        while True:
            drawing.set()
            generator.normal_(x)

    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(draw)
        drawing.wait()
        job.close()
        assert isinstance(call.exception(), seedd.Error)


INTERRUPTED = """
import signal, sys, threading, numpy, seedd

def join(rank):
    jobs[rank] = seedd.join(sys.argv[1], rank=rank, world_size=2, timeout=600)

jobs = {}
if sys.argv[2] == "verify":
    thread = threading.Thread(target=join, args=[1])
    thread.start()
    join(0)
    thread.join()
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    jobs[0].verify({"w": numpy.ones(1)}) if jobs else join(0)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("wait", ["join", "verify"])
def test_ctrl_c_ends_a_wait(wait, job_name):
    command = [sys.executable, "-c", INTERRUPTED, job_name, wait]
    assert subprocess.check_output(command, text=True, timeout=60) == "interrupted\n"
