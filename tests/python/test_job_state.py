import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import seedd
from seedd import Status

SEEDCTL = Path(seedd._native.__file__).with_name("seedctl")
SAMPLE = Path(__file__).parents[1] / "samples/job-state-1.json"


def draw(generator, times=1, **options):
    x = np.empty(4, np.float32)
    for _ in range(times):
        generator.uniform_(x, **options)
    return x.tobytes()


def run_ranks(name, mesh, body, seed=None):
    """What each rank's body returned, or the Error that it raised."""
    size = math.prod(mesh.values())

    def rank(number):
        with seedd.join(name, seed, mesh, number, size, timeout=60) as job:
            try:
                return body(job)
            except seedd.Error as error:
                return error

    with ThreadPoolExecutor(size) as threads:
        return list(threads.map(rank, range(size)))


def seedctl(*words):
    return subprocess.run([SEEDCTL, *words], capture_output=True, check=False)


def train(job):
    draw(job.stream("init", varies=[]), 3)
    draw(job.stream("noise", varies=["dp"]), 2 + job.coordinate("dp"))
    return job.state_dict()


def resume(state):
    def body(job):
        noise = job.stream("noise", varies=["dp"])
        job.load_state_dict(state)
        return job.stream("init", varies=[]).offset, noise.offset

    return body


def test_a_resumed_job_draws_what_the_unbroken_one_does(job_name):
    def unbroken(job):
        draw(job.generator, job.rank)
        return train(job), job.seed, draw(job.stream("noise", ["dp"])), draw(job.generator)

    before = run_ranks(job_name, {"dp": 2, "tp": 2}, unbroken)
    state = json.loads(json.dumps(before[0][0]))
    assert all(rank[0] == state for rank in before)
    assert len(state["state"]) < 300

    def resumed(job):
        noise = job.stream("noise", ["dp"])
        draw(job.stream("unsaved", []))
        job.load_state_dict(state)
        return job.state_dict(), job.seed, draw(noise), draw(job.generator)

    assert run_ranks(job_name, {"dp": 2, "tp": 2}, resumed) == before
    assert json.loads(seedctl("--json", "show", job_name).stdout)["seed"] == str(before[0][1])


def test_new_coordinates_start_past_every_used_offset_even_after_shrinking(job_name):
    def first(job):
        draw(job.stream("noise", ["dp"]), offset=40 * (job.rank == 2))
        return train(job)

    wide = run_ranks(job_name, {"dp": 3}, first)[0]
    assert run_ranks(job_name, {"dp": 4}, resume(wide)) == [(3, 2), (3, 3), (3, 4), (3, 41)]

    def pass_on(job):
        job.load_state_dict(wide)
        return job.state_dict()

    narrow = run_ranks(job_name, {"dp": 1}, pass_on)[0]
    assert run_ranks(job_name, {"dp": 3}, resume(narrow)) == [(3, 2), (3, 41), (3, 41)]


def test_other_axes_make_every_coordinate_new(job_name):
    state = run_ranks(job_name, {"dp": 2}, train)[0]

    def body(job):
        job.load_state_dict(state)
        return job.stream("noise", ["x"]).offset, job.stream("init", []).offset

    assert run_ranks(job_name, {"x": 2}, body) == [(3, 3)] * 2
    assert run_ranks(job_name, {"dp": 1, "x": 2}, body) == [(3, 3)] * 2


def test_a_stream_that_only_some_ranks_open_resumes_twice(job_name):
    states = []

    def body(job):
        if states:
            job.load_state_dict(states[-1])
        offset = None
        if job.rank == 1:
            stream = job.stream("stage", [])
            offset = stream.offset
            draw(stream, 5)
        return job.state_dict(), offset

    for expected in (0, 5, 10):
        state, offset = run_ranks(job_name, {"pp": 3}, body)[1]
        assert offset == expected
        states.append(state)


def test_a_hundred_thousand_streams_are_saved_exported_and_loaded(job_name):
    with seedd.join(job_name) as job:
        for number in range(100_000):
            job.stream(f"layer.{number}", []).advance(number + 1)
        state = job.state_dict()
    assert seedctl("export", job_name).stdout.hex() == state["state"]
    with seedd.join(job_name) as job:
        job.load_state_dict(state)
        assert job.stream("layer.99999", []).offset == 100_000


def test_export_refuses_more_names_than_the_daemon_reads(job_name):
    with seedd.join(job_name) as job:
        for number in range(9000):
            job.stream(f"{number:01000}", [])
        refusal = seedctl("export", job_name)
    assert (refusal.returncode, b"at most 8388608 bytes" in refusal.stderr) == (1, True)


def test_a_step_keeps_its_bound(job_name):
    with seedd.join(job_name) as job:
        job.generator.seek(7)
        state = job.state_dict()
    with seedd.join(job_name) as job:
        job.load_state_dict(state)
        assert job.generator.offset == 7 * seedd.OFFSETS_PER_STEP
        with pytest.raises(seedd.Error, match="step 7"):
            job.generator.advance(seedd.OFFSETS_PER_STEP + 1)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda job: draw(job.stream("init", []), job.rank // 2), "rank 2 is at offset 1 of"),
        (lambda job: job.stream("s", ["dp"] * (job.rank == 2)), "other axes on rank 2"),
        (lambda job: job.adopt_seed(job.seed ^ (job.rank == 2)), "rank 2 has seed"),
    ],
)
def test_ranks_that_disagree_all_fail_to_save(job_name, fault, words):
    for error in run_ranks(job_name, {"dp": 3}, lambda job: (fault(job), job.state_dict())):
        assert error.status == Status.MISMATCH
        assert words in str(error)


def test_a_bad_load_fails_on_every_rank_and_changes_nothing(job_name):
    good, other = (run_ranks(job_name, {"dp": 2}, train, seed)[0] for seed in (1, 2))

    def body(job):
        before, failures = train(job), []
        for mine in ([good, other], [good, {"state": "zz"}], [{}, good]):
            with pytest.raises(seedd.Error) as caught:
                job.load_state_dict(mine[job.rank])
            failures.append(caught.value.status)
        return failures, job.state_dict() == before

    expected = ([Status.MISMATCH, Status.STATE, Status.STATE], True)
    assert run_ranks(job_name, {"dp": 2}, body) == [expected] * 2
    for call in (resume(good), lambda job: job.adopt_seed(1)):
        for error in run_ranks(job_name, {"dp": 2}, call, seed=2):
            assert "saved with seed 1, but this run was given 2" in str(error)


def test_adopting_a_seed_rekeys_open_streams(job_name):
    with seedd.join(job_name) as job:
        stream = job.stream("init", [])
        draw(stream)
        job.adopt_seed(42)
        with seedd.join(job_name, seed=42) as given:
            assert draw(stream) == draw(given.stream("init", []), 2)
            assert draw(job.stream("late", ["dp"])) == draw(given.stream("late", ["dp"]))


def test_marks_travel_to_another_daemon_and_recall_its_blocks(job_name, nodes):
    names = [f"{number:04}" * 200 for number in range(60)]
    with seedd.join(job_name, seed=9) as job:
        ends = {name: job.lease(name, 10**9).offset + 10**9 for name in names}
        state = job.state_dict()
    with seedd.join(job_name, seed=9, socket=nodes[0]) as job:
        worker = seedd.open(job_name, socket=nodes[0])
        for source in (job, worker) * 10:
            source.lease(names[0], 1)
        job.load_state_dict(state)
        for source in (job, worker):
            assert all(source.lease(name, 1).offset >= ends[name] for name in names)


def test_the_stored_sample_still_loads_and_is_still_written(job_name):
    sample = json.loads(SAMPLE.read_text())
    assert run_ranks(job_name, {"dp": 3}, resume(sample)) == [(3, 2), (3, 3), (3, 3)]
    lease = seedd.open(job_name).lease("rollouts", 1)
    assert (lease.seed, lease.offset) == (2**63 + 42, 2**24)

    def body(job):
        job.lease("rollouts", 1000)
        return train(job)

    assert run_ranks(job_name + "+", {"dp": 2}, body, 2**63 + 42)[0]["state"] == sample["state"]


@pytest.fixture
def rank_1(job_name):
    """A process that has drawn as rank 1 of 2, and hangs; and rank 0."""
    program = """
import sys, seedd
job = seedd.join(sys.argv[1], rank=1, world_size=2)
job.stream("init", []).advance(4)
job.stream("noise", ["dp"]).advance(9)
print(flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", program, job_name], **pipes) as process,
        seedd.join(job_name, rank=0, world_size=2) as job,
    ):
        job.stream("init", []).advance(3)
        job.stream("noise", ["dp"]).advance(5)
        process.stdout.readline()
        yield process, job
        process.kill()


def test_export_gives_the_same_state_from_a_hung_and_a_killed_run(job_name, rank_1, tmp_path):
    process, job = rank_1
    hung = seedctl("export", job_name).stdout
    process.kill()
    process.wait()
    job.close()
    assert seedctl("export", job_name, "-o", tmp_path / "state").returncode == 0
    assert (tmp_path / "state").read_bytes() == hung
    as_json = json.loads(seedctl("export", "--json", job_name).stdout)
    for state in (hung, as_json):
        assert run_ranks(job_name + "+", {"dp": 3}, resume(state)) == [(4, 5), (4, 9), (4, 9)]


def test_forget_keeps_marks_unless_told(job_name):
    def first_lease():
        with seedd.join(job_name, seed=1) as job:
            refusal = seedctl("forget", "--marks", job_name)
            assert (refusal.returncode, b"is running" in refusal.stderr) == (1, True)
            return job.lease("r", 10).offset

    assert first_lease() == 0
    outcome = json.loads(seedctl("--json", "forget", job_name).stdout)
    assert (outcome["runs_forgotten"], outcome["lease_marks"]) == (1, "kept")
    for command in ("show", "export", "forget"):
        assert seedctl(command, job_name).returncode == 4
        assert seedctl(command).returncode == 2
        assert b"Usage: seedctl " + command.encode() in seedctl(command, "--help").stdout
    assert first_lease() >= 10
    assert seedctl("forget", "--marks", job_name).returncode == 0
    assert first_lease() == 0
