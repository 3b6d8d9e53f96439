import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import seedd
from seedd import Status


def draw(generator):
    x = np.empty(4, np.float32)
    generator.uniform_(x)
    return x.tobytes()


def assert_disjoint(firsts, count):
    assert all(b - a >= count for a, b in pairwise(sorted(firsts)))


def test_a_lease_gives_its_draws_under_its_own_key_and_then_fails(job_name):
    with seedd.join(job_name, seed=5) as job:
        lease = job.lease("rollouts", 3)
        values = {draw(lease) for _ in range(3)} | {draw(job.stream("rollouts", varies=[]))}
    assert len(values) == 4
    with pytest.raises(seedd.Error, match="take another") as caught:
        draw(lease)
    assert caught.value.status == Status.EXHAUSTED


def test_threads_ranks_and_workers_never_share_a_range(job_name):
    with seedd.join(job_name) as job:
        shared = seedd.open(job_name)
        sources = [job, job, shared, shared, pickle.loads(pickle.dumps(shared))]
        with ThreadPoolExecutor(len(sources)) as threads:
            taken = threads.map(lambda s: [s.lease("r", 7).offset for _ in range(500)], sources)
            assert_disjoint([first for firsts in taken for first in firsts], 7)
        assert shared.lease("r", 1).seed == job.seed


def test_a_forked_child_does_not_cut_from_its_parents_block(job_name):
    program = """
import os, sys, seedd
job = seedd.join(sys.argv[1])
sources = [job, seedd.open(sys.argv[1])]
def take():
    for source in sources * 20:
        os.write(1, b"%d " % source.lease("r", 10).offset)
take()
child = os.fork()
take()
if child:
    sys.exit(os.waitpid(child, 0)[1] != 0)
"""
    output = subprocess.check_output([sys.executable, "-c", program, job_name])
    firsts = [int(word) for word in output.split()]
    assert len(firsts) == 120
    assert_disjoint(firsts, 10)


def test_an_open_handle_follows_the_latest_run_and_an_adopted_seed(job_name):
    worker = seedd.open(job_name)
    with pytest.raises(seedd.Error, match="start the job first") as caught:
        worker.lease("r", 1)
    assert caught.value.status == Status.NOT_FOUND
    with seedd.join(job_name, seed=1) as old:
        assert {worker.lease(name, 1).seed for name in "rs" * 20} == {1}
        with seedd.join(job_name) as job:
            assert {worker.lease(name, 1).seed for name in "rs" * 20} == {job.seed}
            assert {job.lease("r", 1).seed for _ in range(20)} == {job.seed}
            job.adopt_seed(3)
            assert [source.lease("r", 1).seed for source in (worker, job, old)] == [3, 3, 1]


def test_a_workers_logged_state_replays_its_draws(job_name):
    with seedd.join(job_name) as job:
        job.lease("r", 9)
        lease = job.lease("r", 2)
    replay = seedd.Generator(0)
    replay.set_state(lease.get_state())
    assert draw(replay) == draw(lease)


def test_a_job_needs_a_name_of_its_own(job_name, monkeypatch):
    with seedd.join(seed=1) as job, pytest.raises(seedd.Error, match="SEEDD_JOB"):
        job.lease("r", 1)
    monkeypatch.setenv("SEEDD_JOB", job_name)
    with seedd.join(seed=1) as job:
        assert job.lease("r", 1).offset == 0


def test_a_job_that_spans_nodes_is_refused_with_the_remedy(job_name, monkeypatch):
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    with seedd.join(job_name, seed=1) as job:
        for source in (job, seedd.open(job_name)):
            with pytest.raises(seedd.Error, match="--etcd") as caught:
                source.lease("r", 1)
            assert caught.value.status == Status.UNSUPPORTED


def test_offsets_run_out_and_never_wrap(job_name):
    with seedd.join(job_name) as job:
        assert job.lease("r", 2**64 - 6).offset == 0
        with pytest.raises(seedd.Error, match="only 5 offsets left"):
            job.lease("r", 6)
        assert job.lease("r", 5).offset == 2**64 - 6
        with pytest.raises(seedd.Error, match="only 0 offsets left"):
            job.lease("r", 1)


def test_bad_input_is_refused_and_odd_names_stay_text(job_name):
    with seedd.join(job_name + "'; DROP TABLE marks; --\n\x1b[2J") as job:
        for name, count in (("", 1), ("r", 0), ("x" * 2000, 1)):
            with pytest.raises(seedd.Error):
                job.lease(name, count)
        assert job.lease("名前'\"\n", 5).offset == 0
        assert seedd.open(job.name).lease("名前'\"\n", 5).offset == 5
    with seedd.open(job_name) as worker:
        pass
    for source in (job, worker):
        with pytest.raises(seedd.Error, match="closed"):
            source.lease("r", 1)
    with pytest.raises(seedd.Error) as caught:
        seedd.open(job_name, socket=os.environ["SEEDD_SOCKET"] + "-missing").lease("r", 1)
    assert caught.value.status == Status.DAEMON
