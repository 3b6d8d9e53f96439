"""Durable leases against INCRBY on a Redis without persistence, both over a Unix socket."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import harness
from bench_daemon import resident_mib, running_daemon

ROUNDS = 3


@contextmanager
def running_redis(folder: Path) -> Iterator[Path]:
    socket = folder / "redis"
    command = ["redis-server", "--port", "0", "--unixsocket", str(socket), "--save", ""]
    command += ["--appendonly", "no", "--dir", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("ready to accept" in line.lower() for line in server.stdout or ()):
                raise SystemExit("redis-server did not start")
            yield socket
        finally:
            server.terminate()


def seconds_per_range(folder: Path, *arguments: object) -> float:
    program = harness.built("tests/bench/lease_cost")
    environment = {"SEEDD_SOCKET": str(folder / "socket")}
    return float(harness.output_of(program, *arguments, env=environment))


def race_redis(table: harness.Table, ranges: int) -> None:
    cases = [
        ("1 client", "", 1, ranges, 2),
        ("64 clients", "", 64, ranges // 64, 2),
        ("a new connection for each", "-once", 1, ranges // 50, None),
    ]
    # /var/tmp is on a disk, so the syncs are real.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        with running_daemon(folder), running_redis(folder) as redis:
            for case, mode, clients, count, goal in cases:
                ours, theirs = [], []
                for _ in range(ROUNDS):
                    ours.append(seconds_per_range(folder, "seedd" + mode, clients, count))
                    theirs.append(seconds_per_range(folder, "redis" + mode, clients, count, redis))
                table.compare(case, min(ours), "Redis INCRBY", min(theirs), goal)


def watch_memory(table: harness.Table, jobs: int) -> None:
    # In memory, so that two syncs for each job fit in the time.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name, running_daemon(Path(name)) as pid:
        seconds_per_range(Path(name), "jobs", 1, jobs // 2)
        early = resident_mib(pid)
        seconds_per_range(Path(name), "jobs", 1, jobs // 2)
        table.at_most(f"daemon after {jobs:,} jobs that lease", resident_mib(pid), "MiB", 10)
        table.at_most(f"growth since {jobs // 2:,}", resident_mib(pid) - early, "MiB", 0.5)


def main() -> None:
    quick = harness.is_quick(__doc__)
    table = harness.Table("Leases of 1,000 offsets")
    race_redis(table, 128 if quick else 256_000)
    watch_memory(table, 20 if quick else 100_000)
    table.print()


if __name__ == "__main__":
    main()
