"""How a join grows with the ranks, and the daemon's memory and wake-ups."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import harness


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


def status_field(pid: int, name: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{name}:\s*(\d+)", status, re.MULTILINE)[0])


def resident_mib(pid: int) -> float:
    return status_field(pid, "VmRSS") / 1024


def count_wakeups(pid: int, seconds: int) -> int:
    time.sleep(1)  # for it to finish with the last clients
    before = status_field(pid, "voluntary_ctxt_switches")
    time.sleep(seconds)
    return status_field(pid, "voluntary_ctxt_switches") - before


def join_crowd(folder: Path, ranks: int) -> float:
    program = harness.built("tests/bench/crowd_cost")
    return float(harness.output_of(program, ranks, env={"SEEDD_SOCKET": str(folder / "socket")}))


def run_jobs(folder: Path, ranks: int, runs: int) -> list[float]:
    """The best seconds for a join and for a gather."""
    program = harness.built("tests/bench/join_cost")
    output = harness.output_of(program, ranks, runs, env={"SEEDD_SOCKET": str(folder / "socket")})
    return [float(word) for word in output.split()]


def main() -> None:
    quick = harness.is_quick(__doc__)
    few = 4 if quick else 1024
    quiet_seconds = 1 if quick else 10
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

        wakeups = count_wakeups(pid, quiet_seconds)
        table.at_most(f"wake-ups in {quiet_seconds} idle seconds", wakeups, "times", 0)

        join, gather = run_jobs(folder, few, 3)
        table.at_most(f"join of {few:,} rank threads", join * 1e3, "ms")
        table.at_most("gather of 16 KiB from each", gather * 1e3, "ms")
        crowd = join_crowd(folder, few)
        table.at_most(f"seed for {few:,} connections", crowd * 1e3, "ms")
        growth = join_crowd(folder, 10 * few) / crowd
        table.at_most(f"seed for {10 * few:,} connections", growth, "times that", 12)
    table.print()


if __name__ == "__main__":
    main()
