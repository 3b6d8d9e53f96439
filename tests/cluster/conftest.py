"""A cluster of real daemons on one etcd. After each test, all that it recorded is checked."""

import json
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from proxy import Proxy
from servers import ENVIRONMENT, Daemon, Etcd, eventually


class Rank:
    def __init__(self):
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("rank.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT,
        )

    def send(self, code):
        print(code, file=self.process.stdin, flush=True)
        return self

    def answer(self):
        return json.loads(self.process.stdout.readline())

    def value(self):
        answer = self.answer()
        assert "error" not in answer, answer["error"]
        return answer["value"]

    def error(self):
        return self.answer()["error"]

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Ranks(list):
    def __getitem__(self, index):
        found = super().__getitem__(index)
        return Ranks(found) if isinstance(index, slice) else found

    def send(self, code):
        return Ranks(rank.send(code) for rank in self)

    def values(self):
        return [rank.value() for rank in self]

    def value(self):
        """The one that all have."""
        first, *others = self.values()
        assert all(other == first for other in others)
        return first

    def error(self):
        """The one that all have."""
        (error,) = {rank.error() for rank in self}
        return error


class Cluster:
    def __init__(self, etcd, spare_ranks, stack):
        self.etcd, self.stack = etcd, stack
        # pytest's own folders can be too long for a socket path.
        self.folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        self.job = f"job-{uuid.uuid4().hex}"
        self.daemons, self.used_ranks, self.spare_ranks = [], [], spare_ranks
        self.leases = []
        self.revision = etcd.put("the start")

    def node(self, urls=None, *options, **settings):
        name = f"node{len(self.daemons)}"
        urls = self.etcd.urls if urls is None else urls
        self.daemons.append(daemon := Daemon(self.folder, name, urls, *options, **settings))
        self.stack.callback(daemon.kill)
        return daemon

    def nodes(self, count, **settings):
        return [self.node(**settings) for _ in range(count)]

    def proxy(self):
        return self.stack.enter_context(Proxy(self.etcd.ports[0]))

    def ranks(self, count):
        ranks = Ranks(self.spare_ranks.pop() if self.spare_ranks else Rank() for _ in range(count))
        self.used_ranks += ranks
        ranks.send("0").value()
        return ranks

    def start(self, rank, node, number, world_size, local_size=1, **options):
        options = {"timeout": 60} | options
        arguments = self.job, node.socket, number, world_size, local_size
        return rank.send(f"join(*{arguments}, **{options})")

    def launch(self, places, options=lambda number: {}, world_size=None):
        """Starts a rank on each of `places`, or none where that is None."""
        numbers = [number for number, node in enumerate(places) if node]
        ranks = self.ranks(len(numbers))
        for rank, number in zip(ranks, numbers, strict=True):
            node = places[number]
            sizes = {"world_size": world_size or len(places), "local_size": places.count(node)}
            self.start(rank, node, number, **sizes | options(number))
        return ranks

    def joined(self, places, **options):
        ranks = self.launch(places, lambda number: options)
        self.seed = ranks.value()
        return ranks

    def lease(self, ranks, count, times=1, source="job"):
        for firsts in ranks.send(f"[lease({source}, {count}) for _ in range({times})]").values():
            self.leases += [(first, first + count) for first in firsts]

    def wait_for_entries(self, count):
        def entered():
            written = {key for key, _ in self.etcd.writes_since(self.revision) if "/nodes/" in key}
            return len(written) >= count

        eventually(entered)

    def check_history(self):
        for (_, end), (first, _) in pairwise(sorted(self.leases)):
            assert end <= first, "offsets were leased twice"
        writes = defaultdict(list)
        for key, value in self.etcd.writes_since(self.revision):
            writes[key].append(value)
        for key, values in writes.items():
            if key.endswith(("/verdict", "/outcome")):
                assert len(values) == 1, f"{key} was decided twice"
            if "/marks/" in key:
                assert len(set(values)) == len(values), f"{key} was reserved twice"

    def stop(self):
        """Ends the ranks and daemons as users would, so that a crash at the end shows too."""
        for rank in self.used_ranks:
            if rank.process.poll() is None:
                rank.send("job and job.close()").value()
                self.spare_ranks.append(rank)
        self.used_ranks = []
        for daemon in self.daemons:
            if daemon.process.returncode is None:
                daemon.process.terminate()
                assert daemon.process.wait(60) == 0, daemon.log.read_text()


@pytest.fixture(scope="session")
def etcd():
    with tempfile.TemporaryDirectory() as folder, Etcd(folder, 3) as members:
        eventually(members.is_up)
        yield members


@pytest.fixture(scope="session")
def spare_ranks():
    """Starting Python takes longer than most tests, so they pass their ranks on."""
    ranks = []
    yield ranks
    for rank in ranks:
        rank.kill()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if "cluster" in item.funcargs:
        item.funcargs["cluster"].stop()
        item.funcargs["cluster"].check_history()
    return result


@pytest.fixture
def cluster(etcd, spare_ranks):
    with ExitStack() as stack:
        cluster = Cluster(etcd, spare_ranks, stack)
        yield cluster
        for rank in cluster.used_ranks:
            if rank.process.poll() is None:
                rank.kill()
