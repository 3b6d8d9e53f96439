"""Jobs on several nodes, each a daemon of its own, with collectives that the ranks lend."""

import os
import queue
import re
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import seedd


class Mail:
    """Collectives between threads."""

    def __init__(self, boxes, rank, world_size):
        self.boxes, self.rank, self.world_size = boxes, rank, world_size

    def broadcast(self, data, source, ranks, timeout):
        if self.rank == source:
            for rank in set(ranks) - {source}:
                self.boxes[source, rank].put(bytes(data))
            return
        try:
            data[:] = self.boxes[source, self.rank].get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError(f"no mail from rank {source}") from None

    def all_gather(self, data, ranks, timeout):
        parts = [bytearray(data) for _ in ranks]
        for source, part in zip(ranks, parts, strict=True):
            self.broadcast(part, source, ranks, timeout)
        return b"".join(parts)


def on_ranks(sockets, body, name, *, lend=True):
    """Runs `body(join, rank)` in a thread for each socket."""
    size = len(sockets)
    boxes = {(a, b): queue.Queue() for a in range(size) for b in range(size)}

    def run(rank):
        lent = {"collectives": Mail(boxes, rank, size)}
        options = {"socket": sockets[rank], "timeout": 60}
        options |= lent if lend else {"rank": rank, "world_size": size}
        return body(lambda **more: seedd.join(name, **options | more), rank)

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(run, range(size)))


def test_three_nodes_share_a_seed_and_arrays(nodes, job_name):
    def body(join, rank):
        with join() as job:
            arrays = {"w": np.full((1200, 1000), rank, np.float32), "b": np.arange(9.0)[::2] + rank}
            with pytest.raises(seedd.Error, match="differs"):
                job.verify(arrays)
            assert job.broadcast(arrays) == 4_800_040
            assert not arrays["w"].any()
            assert arrays["b"].tolist() == [0, 2, 4, 6, 8]
            return job.seed

    assert len(set(on_ranks([*nodes[:3], nodes[0]], body, job_name))) == 1


@pytest.mark.parametrize("lend", [False, True], ids=["one node", "three nodes"])
@pytest.mark.parametrize("call", ["broadcast", "verify"])
def test_one_ranks_bad_argument_fails_all_at_once(nodes, job_name, call, lend):
    good = {"arrays": {"w": np.zeros(3)}}
    cases = [
        ({"shards": {"v": None}}, seedd.Error, "shards names 'v'"),
        ({"arrays": {"w": [1.0]}}, TypeError, "TypeError: 'w'"),
        ({"arrays": [1]}, TypeError, "TypeError: arrays must be a dict"),
        ({"over": 3}, TypeError, "TypeError: over must be"),
        ({"timeout": -1}, seedd.Error, ".*timeout"),
    ]

    def body(join, rank):
        with join() as job:
            for change, kind, words in cases:
                with pytest.raises(kind if rank == 1 else seedd.Error, match=f"rank 1: {words}"):
                    getattr(job, call)(**good | (change if rank == 1 else {}))
            getattr(job, call)(**good)

    on_ranks(nodes[:3] if lend else nodes[:1] * 3, body, job_name, lend=lend)


@pytest.mark.parametrize("change", [{"seed": "7"}, {"mesh": [2]}], ids=["seed", "mesh"])
def test_one_ranks_bad_join_fails_all_at_once(nodes, job_name, change):
    def body(join, rank):
        with pytest.raises(TypeError if rank else seedd.Error, match="rank 1: TypeError: "):
            join(**change if rank else {})

    on_ranks(nodes[:2], body, job_name)


@pytest.mark.parametrize(
    ("outcome", "status", "words"),
    [
        (OSError("no\0route"), seedd.Status.PEER_LOST, "during join: OSError: no route"),
        (TimeoutError(), seedd.Status.TIMEOUT, "TimeoutError"),
        (b"short", seedd.Status.ARGUMENT, "5 bytes in place of 128"),
        (bytes(128), seedd.Status.PROTOCOL, "something else from rank 0"),
        (KeyboardInterrupt(), None, None),
    ],
)
def test_a_failing_lender(job_name, outcome, status, words):
    class Broken(Mail):
        def all_gather(self, *_):
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome

    with pytest.raises(seedd.Error if status else KeyboardInterrupt, match=words) as caught:
        seedd.join(job_name, collectives=Broken({}, 0, 2))
    assert getattr(caught.value, "status", None) == status


def test_what_is_lent_must_be_collectives():
    with pytest.raises(TypeError, match="all_gather"):
        seedd.join(collectives=object())


def test_without_collectives_an_explicit_seed_gives_the_same_streams(nodes, job_name, monkeypatch):
    def draw(job):
        return job.generator.uniform_(np.empty(4)).tolist()

    def lending(join, _):
        with join(seed=5) as job:
            return draw(job)

    def alone(join, _):
        with pytest.raises(seedd.Error, match="explicit seed, or lend collectives"):
            join()
        with join(seed=5) as job:
            with pytest.raises(seedd.Error, match="lend collectives"):
                job.verify({})
            return draw(job)

    expected = on_ranks(nodes[:2], lending, job_name)
    for name, value in {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    assert on_ranks(nodes[:2], alone, job_name, lend=False) == expected
    assert expected[0] != expected[1]


def test_the_mpi_example(nodes):
    example = Path(os.environ["SEEDD_BUILD"]) / "client/examples/seedd-mpi"
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--timeout", "300"]
    command += ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
    command += ["--mca", "oob_tcp_if_include", "lo"]
    for node in nodes[:3]:
        command += ["-n", "2", "env", f"SEEDD_SOCKET={node}", example, ":"]
    run = subprocess.run(command[:-1], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    lines = re.findall(r"rank (\d): seed (\d+), weights (\w+), 6000000 bytes sent", run.stdout)
    assert len(lines) == 6
    assert len({seed for _, seed, _ in lines}) == 1
    stages = defaultdict(set)
    for rank, _, weights in lines:
        stages[weights].add(int(rank))
    assert sorted(map(sorted, stages.values())) == [[0, 2, 4], [1, 3, 5]]


def test_saved_state_resumes_on_other_nodes_at_another_size(nodes, job_name):
    def draw(job):
        streams = [job.stream("shared", []), job.stream("own", ["dp"])]
        return [stream.uniform_(np.empty(3)).tolist() for stream in streams]

    def first(join, rank):
        with join() as job:
            for _ in range(2):
                draw(job)
            job.stream("own", ["dp"]).advance(rank)
            return job.state_dict(), job.seed, draw(job)

    states, seeds, draws = zip(*on_ranks(nodes[:2] + nodes[:1], first, job_name), strict=True)
    assert states == (states[0],) * 3

    def resumed(join, rank):
        with join() as job:
            with pytest.raises(seedd.Error, match="rank 1: "):
                job.load_state_dict(b"damaged" if rank == 1 else states[0])
            with pytest.raises(seedd.Error, match=None if rank == 1 else "rank 1: "):
                job.load_state_dict({} if rank == 1 else states[0])
            job.load_state_dict(states[0])
            result = job.seed, draw(job)
            job.stream("shared", []).advance(rank)
            with pytest.raises(seedd.Error, match="shared"):
                job.state_dict()
            return result

    assert on_ranks(nodes[2:], resumed, job_name) == [(seeds[0], draw) for draw in draws[:2]]
