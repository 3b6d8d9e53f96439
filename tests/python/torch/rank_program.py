"""Runs every case of one world size, under torchrun: rank_program.py DEVICE FOLDER.

The launches go 2, 3, 4, 1. The first is killed, and the later ones resume from what it saved.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

import parallel_runs as runs
import torch
import torch.distributed as dist
from training_runs import TASKS, train

import seedd.torch

SEED = 2**40 + 7
RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
FOLDER = Path(sys.argv[2])
results = {}


def start(device_type):
    if device_type == "cpu":
        dist.init_process_group("gloo")
        return torch.device("cpu")
    if torch.cuda.device_count() < WORLD:
        # NCCL accepts two ranks on one GPU only if they seem to be on different hosts.
        os.environ.update(NCCL_HOSTID=f"rank-{RANK}", NCCL_SOCKET_IFNAME="lo")
    torch.backends.cudnn.allow_tf32 = False
    torch.cuda.set_device(RANK % torch.cuda.device_count())
    dist.init_process_group("cpu:gloo,cuda:nccl")
    return torch.device("cuda", torch.cuda.current_device())


def case(key, function, *args, seed=SEED, mesh=None, **kwargs):
    """Each case is a run of its own."""
    data_axes = ["dp"] if mesh else None
    name = f"{FOLDER.name}-{WORLD}-{len(results)}"
    with seedd.torch.init(seed, mesh=mesh, data_axes=data_axes, name=name, strict=True) as rng:
        results[key] = function(rng, *args, **kwargs)


def stop_reading(rng):
    order = runs.read_samples(rng, workers=2, stop_after=3)
    if RANK == 0:
        torch.save(rng.state_dict(), FOLDER / "reader.pt")
    return order


def resume_reading(rng):
    rng.load_state_dict(torch.load(FOLDER / "reader.pt", weights_only=True))
    return runs.read_samples(rng, workers=WORLD // 3)


def parallel_cases(device):
    tp = dist.init_device_mesh(device.type, (2, 2), mesh_dim_names=("dp", "tp"))
    pp = dist.init_device_mesh(device.type, (2, 2), mesh_dim_names=("pp", "dp"))
    for name, options in [
        ("DTensor", {}),
        ("plain", {"local": True}),
        ("compiled", {"compiled": True}),
    ]:
        case(name, lambda rng: runs.tensor_parallel(rng, device, tp, **options), mesh=tp)  # noqa: B023
    case("pipeline", runs.pipeline, device, pp, mesh=pp)
    case("ragged", runs.ragged_splits, device, mesh=tp)
    case("undeclared", runs.undeclared_split, device, mesh=tp)
    case("streams", runs.named_streams, device, mesh=tp)
    case("exchanged rows", runs.exchanged_rows, mesh=tp)
    case("repeated rows", runs.repeated_rows, mesh=tp)
    case("uneven", runs.uneven_dtensors, device, tp, mesh=tp)


def main():
    device = start(sys.argv[1])
    if WORLD != 3:
        for task, wrapper, micro_batch in itertools.product(TASKS, ("DDP", "FSDP2"), (None, 2)):
            key = task, wrapper, micro_batch
            case(key, train, device, task, wrapper, until=4, micro_batch=micro_batch)
    if WORLD == 4:
        parallel_cases(device)
    else:
        case("uneven", runs.uneven_dtensors, device, dist.init_device_mesh(device.type, (WORLD,)))

    if WORLD == 1:
        case("one process", runs.tensor_parallel, device)
        case("all samples", runs.read_samples, workers=0)
    else:
        case("broadcast", runs.broadcast_and_verify, device)
    # With no seed, a run takes the one in its saved state.
    case(
        "reader", stop_reading if WORLD == 2 else resume_reading, seed=SEED if WORLD == 2 else None
    )

    for task in TASKS:
        at_5, at_7 = FOLDER / f"{task}-5", FOLDER / f"{task}-7"
        wrapper, options = {
            2: ("FSDP2", {"until": 6, "save": (5, at_5)}),
            3: ("DDP", {"until": 7, "load": at_5, "save": (7, at_7)}),
            4: ("FSDP2", {"until": 7, "load": at_5, "micro_batch": 2}),
            1: ("DDP", {"until": 9, "load": at_7}),
        }[WORLD]
        case((task, "resumed"), train, device, task, wrapper, **options)
        if WORLD == 1:
            case((task, "whole"), train, device, task, "DDP", until=9)

    torch.save(results, FOLDER / f"{WORLD}-{RANK}.pt")
    dist.barrier()
    if WORLD == 2:
        # A step past the checkpoint, and as a member of a live job.
        seedd.torch.init(SEED, name=f"{FOLDER.name}-killed")
        os.kill(os.getpid(), signal.SIGKILL)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
