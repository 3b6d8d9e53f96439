"""A rank that evaluates each line of its input, and prints the result or the error as JSON."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from servers import eventually

import seedd

job = None


class Files:
    """Collectives of all ranks, through a folder."""

    def __init__(self, folder, rank, world_size):
        self.folder, self.rank, self.world_size, self.calls = folder, rank, world_size, 0

    def all_gather(self, data, ranks, timeout):
        self.calls += 1
        Path(self.folder, f"{self.calls}-{self.rank}").write_bytes(data)
        parts = [Path(self.folder, f"{self.calls}-{rank}") for rank in ranks]
        eventually(
            lambda: all(part.exists() and part.stat().st_size == len(data) for part in parts)
        )
        return b"".join(part.read_bytes() for part in parts)

    def broadcast(self, data, source, ranks, timeout):
        start = ranks.index(source) * len(data)
        data[:] = self.all_gather(data, ranks, timeout)[start : start + len(data)]


def join(name, socket, rank, world_size, local_size, *, launcher=(), lend_in=None, **options):
    global job
    if job:
        job.close()
    os.environ.update(dict(launcher), SEEDD_SOCKET=socket, RANK=str(rank))
    os.environ.update(WORLD_SIZE=str(world_size), LOCAL_WORLD_SIZE=str(local_size))
    collectives = Files(lend_in, rank, world_size) if lend_in else None
    job = seedd.join(name, collectives=collectives, **options)
    for variable in dict(launcher):
        del os.environ[variable]
    return job.seed


def draw(stream="shared"):
    values = np.zeros(4, np.float32)
    job.stream(stream, varies=[]).uniform_(values)
    return values.tolist()


def verify(value=0, **options):
    job.verify({"w": np.full(8, value, np.float32)}, **options)


def lease(source, count):
    return source.lease("rollouts", count).offset


for line in sys.stdin:
    try:
        answer = {"value": eval(line)}
    except seedd.Error as error:
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)
