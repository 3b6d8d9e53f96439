"""Times each seedctl command at two sizes of job, and `draw` beside NumPy."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import harness
import seedd
from bench_daemon import running_daemon

STREAMS, STEPS = 100, 30


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def train(socket: Path, name: str, ranks: int) -> list[seedd.Job]:
    def join(rank: int) -> seedd.Job:
        return seedd.join(name, 1, rank=rank, world_size=ranks, socket=str(socket))

    with ThreadPoolExecutor(ranks) as pool:
        jobs = list(pool.map(join, range(ranks)))
    x = np.empty(4, np.float32)
    for job in jobs:
        streams = [job.stream(f"layer {number}", varies=[]) for number in range(STREAMS)]
        for step in range(STEPS):
            for stream in streams:
                stream.seek(step)
                stream.normal_(x)
    return jobs


def time_commands(folder: Path, ranks: int) -> dict[str, float]:
    seedctl = partial(run, harness.built("client/cli/seedctl"), "--socket", folder / "socket")
    commands = {
        "status": ["status"],
        "jobs": ["jobs"],
        "show": ["show", "first"],
        "top --interval 0.01": ["top", "--interval", "0.01", "first"],
        "check": ["check", "first"],
        "diff": ["diff", "first", "second"],
        "export": ["export", "-o", folder / "state", "first"],
        "metrics": ["metrics"],
    }
    with running_daemon(folder):
        jobs = [
            job for name in ("first", "second") for job in train(folder / "socket", name, ranks)
        ]
        times = harness.race({name: partial(seedctl, *words) for name, words in commands.items()})
        for job in jobs:
            job.close()
    return times


def race_numpy(folder: Path, count: int) -> None:
    table = harness.Table("seedctl draw normal, as a whole process")
    values = f"np.random.default_rng(1).standard_normal({count}, np.float32)"
    for file, save in ((folder / "x.npy", "save"), (folder / "x.txt", "savetxt")):
        draw = ["draw", "normal", "--seed", 1, "--shape", count, "-o", file]
        program = f"import numpy as np; np.{save}({str(file)!r}, {values})"
        calls = {
            "ours": partial(run, harness.built("client/cli/seedctl"), *draw),
            "NumPy": partial(run, sys.executable, "-c", program),
        }
        times = harness.race(calls)
        table.compare(f"{count:,} to {file.suffix}", times["ours"], "NumPy", times["NumPy"], 1)
    table.print()


def main() -> None:
    quick = harness.is_quick(__doc__)
    ranks = 2 if quick else 16
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        times = []
        for size in (ranks, 10 * ranks):
            Path(name, str(size)).mkdir()
            times.append(time_commands(Path(name, str(size)), size))
        rows = [[command, *(harness.duration(of[command]) for of in times)] for command in times[0]]
        harness.print_table(
            f"seedctl, with {STREAMS} streams and {STREAMS * STEPS:,} draws on each rank",
            [["command", f"{ranks} ranks", f"{10 * ranks} ranks"], *rows],
        )
        race_numpy(Path(name), 11 if quick else 1_000_003)


if __name__ == "__main__":
    main()
