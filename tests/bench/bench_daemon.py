"""How a join grows with the ranks, and the daemon's memory when idle and after many jobs."""

import re
import resource
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import harness

FILES_PER_RANK = 2
SPARE_FILES = 2000


@contextmanager
def running_daemon(folder: Path) -> Iterator[int]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as readiness:
        readiness.bind(str(folder / "notify"))
        readiness.settimeout(30)
        command = [harness.built("daemon/seedd"), "--socket", folder / "socket"]
        command += ["--state-dir", folder]
        with subprocess.Popen(command, env={"NOTIFY_SOCKET": str(folder / "notify")}) as daemon:
            try:
                readiness.recv(64)
                yield daemon.pid
            finally:
                daemon.terminate()


def resident_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def run_jobs(folder: Path, ranks: int, runs: int) -> list[float]:
    """The best seconds for a join and for a gather."""
    program = harness.built("tests/bench/join_cost")
    output = harness.output_of(program, ranks, runs, env={"SEEDD_SOCKET": str(folder / "socket")})
    return [float(word) for word in output.split()]


def main() -> None:
    quick = harness.is_quick(__doc__)
    open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    few = min(4 if quick else 1024, (open_files - SPARE_FILES) // FILES_PER_RANK // 10)
    jobs = 100 if quick else 100_000
    table = harness.Table("The daemon")
    # In memory, so that 100,000 syncs fit in the time; on a disk each join adds one.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name, running_daemon(Path(name)) as pid:
        folder = Path(name)
        table.at_most("idle", resident_mib(pid), "MiB", 10)
        run_jobs(folder, 1, jobs // 10)
        early = resident_mib(pid)
        run_jobs(folder, 1, jobs - jobs // 10)
        table.at_most(f"after {jobs:,} jobs", resident_mib(pid), "MiB", 10)
        table.at_most(f"growth since {jobs // 10:,} jobs", resident_mib(pid) - early, "MiB", 0.5)

        join, gather = run_jobs(folder, few, 3)
        many_join, many_gather = run_jobs(folder, 10 * few, 3)
        table.at_most(f"join of {few:,} ranks", join * 1e3, "ms")
        table.at_most(f"join of {10 * few:,} ranks", many_join / join, "times that", 12)
        table.at_most(f"gather of 16 KiB from {few:,} ranks", gather * 1e3, "ms")
        table.at_most(f"gather from {10 * few:,} ranks", many_gather / gather, "times that")
    table.print()


if __name__ == "__main__":
    main()
