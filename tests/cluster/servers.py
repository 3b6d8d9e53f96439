"""Real etcd members and daemons on loopback, for the tests and the benchmark."""

import base64
import http.client
import json
import os
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SEEDD_BUILD", ROOT / "build/release")).resolve()
# Nothing of a launcher or an etcd that surrounds the tests.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "PYTHONPATH": str(BUILD / "client/python"),
    "OMP_NUM_THREADS": "1",
}


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return result


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


def accepts(family, address):
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


def encode(text):
    return base64.b64encode(text.encode()).decode()


class Process:
    def __init__(self, command, log):
        self.command, self.log = command, log
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=ENVIRONMENT)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Etcd:
    def __init__(self, folder, size, scheme="http", options=()):
        ports = free_ports(2 * size)
        self.ports = ports[:size]
        self.urls = [f"{scheme}://127.0.0.1:{port}" for port in self.ports]
        peers = [f"http://127.0.0.1:{port}" for port in ports[size:]]
        cluster = ",".join(f"m{at}={peer}" for at, peer in enumerate(peers))
        self.members = [
            Process(
                [
                    "etcd",
                    f"--name=m{at}",
                    f"--data-dir={folder}/etcd{at}",
                    f"--listen-client-urls={url}",
                    f"--advertise-client-urls={url}",
                    f"--listen-peer-urls={peer}",
                    f"--initial-advertise-peer-urls={peer}",
                    f"--initial-cluster={cluster}",
                    *options,
                ],
                Path(folder, f"etcd{at}.log"),
            )
            for at, (url, peer) in enumerate(zip(self.urls, peers, strict=True))
        ]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for member in self.members:
            member.kill()

    def open(self, path, request=None, member=0):
        connection = http.client.HTTPConnection("127.0.0.1", self.ports[member], timeout=30)
        connection.request("GET" if request is None else "POST", path, json.dumps(request))
        return connection, connection.getresponse()

    def ask(self, path, request=None, member=0):
        connection, response = self.open(path, request, member)
        body = response.read()
        connection.close()
        return body.decode() if request is None else json.loads(body)

    def is_up(self):
        try:
            return all(
                "header" in self.ask("/v3/kv/range", {"key": encode("none")}, member)
                for member in range(len(self.members))
            )
        except (OSError, http.client.HTTPException):
            return False

    def leader(self):
        for at in range(len(self.members)):
            status = self.ask("/v3/maintenance/status", {}, at)
            if status.get("leader") == status["header"]["member_id"]:
                return at
        raise AssertionError("etcd has no leader")

    def put(self, key, value=""):
        """Returns the revision."""
        answer = self.ask("/v3/kv/put", {"key": encode(key), "value": encode(value)})
        return int(answer["header"]["revision"])

    def stored(self):
        request = {"key": encode("seedd/"), "range_end": encode("seedd0"), "keys_only": True}
        pairs = self.ask("/v3/kv/range", request).get("kvs", [])
        return {base64.b64decode(pair["key"]).decode() for pair in pairs}

    def writes_since(self, revision):
        """Every (key, value) that was put after that revision, in order."""
        end = self.put("the end")
        everything = {"key": encode("\0"), "range_end": encode("\0"), "start_revision": revision}
        connection, response = self.open("/v3/watch", {"create_request": everything})
        while revision < end:
            for event in json.loads(response.readline())["result"].get("events", []):
                pair = event["kv"]
                revision = int(pair["mod_revision"])
                if "type" not in event:
                    key, value = (base64.b64decode(pair.get(at, "")) for at in ("key", "value"))
                    yield key.decode(), value
        connection.close()

    def count(self, metric):
        lines = [
            line
            for member in range(len(self.members))
            for line in self.ask("/metrics", member=member).splitlines()
        ]
        return sum(float(line.split()[-1]) for line in lines if line.startswith(metric))

    def operations(self):
        return self.count("grpc_server_started_total")


class Daemon(Process):
    def __init__(self, folder, name, urls, *options, **settings):
        home = Path(folder, name)
        home.mkdir()
        (home / "conf").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
        self.name, self.socket = name, str(home / "socket")
        command = [BUILD / "daemon/seedd", "--socket", self.socket, "--state-dir", home]
        command += ["--node", name, "--config", home / "conf", *options]
        super().__init__(command + (["--etcd", ",".join(urls)] if urls else []), home / "log")

    def start(self):
        super().start()
        eventually(lambda: self.process.poll() is not None or accepts(socket.AF_UNIX, self.socket))
        assert self.process.poll() is None, self.log.read_text()

    def seedctl(self, *words):
        command = [BUILD / "client/cli/seedctl", "--socket", self.socket, *words]
        return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)

    def report(self, *words):
        return json.loads(self.seedctl("--json", *words).stdout)
