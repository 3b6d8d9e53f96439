"""A rank that evaluates each line of its input, and prints the result or the error as JSON."""

import json
import os
import sys

import numpy as np

import seedd

job = None


def join(name, socket, rank, world_size, local_size, launcher=(), **options):
    global job  # noqa: PLW0603
    if job:
        job.close()
    os.environ.update(dict(launcher), SEEDD_SOCKET=socket, RANK=str(rank))
    os.environ.update(WORLD_SIZE=str(world_size), LOCAL_WORLD_SIZE=str(local_size))
    job = seedd.join(name, **options)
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
