"""One rank of a torchrun on several nodes: `node_program.py first|resumed FOLDER`."""

import os
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch import nn

import seedd.torch

RANK = int(os.environ["RANK"])
PHASE, FOLDER = sys.argv[1], Path(sys.argv[2])


def masks_of_step(rng, step):
    """This rank's share of six samples, by row."""
    rows = range(RANK, 6, rng.job.world_size)
    dropout = rng.attach(nn.Sequential(nn.Dropout(0.5)))
    with rng.batch(step, rows):
        return dict(zip(rows, dropout(torch.ones(len(rows), 64)).tolist(), strict=True))


def check_broadcast(rng):
    model = nn.Linear(1100, 1000)
    with pytest.raises(seedd.Error, match="differs"):
        rng.verify(model)
    assert rng.broadcast(model) == 4 * 1101 * 1000
    rng.verify(model)


def first():
    dist.init_process_group("gloo")
    with seedd.torch.init() as rng:
        check_broadcast(rng)
        masks_of_step(rng, 0)
        result = {"seed": rng.seed, "state": rng.state_dict(), "masks": masks_of_step(rng, 1)}
        torch.save(result, FOLDER / f"first-{RANK}.pt")
        # Only ranks 1 and 2 hold it, and they are on different nodes.
        piece = torch.full([4 if RANK else 0], float(RANK))
        rng.job.broadcast({"x": piece}, shards={"x": seedd.Shard([4], [0])})
        assert piece.eq(1).all()
        if RANK != 1:
            with pytest.raises(seedd.Error, match="rank 1 did not answer"):
                rng.job.verify({}, timeout=1)
        dist.barrier()
    with pytest.raises(seedd.Error, match="rank 2 has 8, but ranks 0, 1 have 7"):
        seedd.torch.init(7 + (RANK == 2))
    if RANK != 2:
        with pytest.raises(seedd.Error, match="did not come in time"):
            seedd.torch.init(timeout=0.5)
    dist.barrier()
    with seedd.torch.init() as rng:
        assert rng.seed != result["seed"]
    dist.destroy_process_group()


def resumed():
    """Without a process group, and without closing anything."""
    rng = seedd.torch.init()
    rng.load_state_dict(torch.load(FOLDER / "first-0.pt")["state"])
    check_broadcast(rng)
    result = {"seed": rng.seed, "masks": masks_of_step(rng, rng.step)}
    torch.save(result, FOLDER / f"resumed-{RANK}.pt")
    if RANK == 0:
        with pytest.raises(seedd.Error, match="rank 1 did not answer") as caught:
            rng.job.verify({})
        assert caught.value.status == seedd.Status.PEER_LOST
    return rng


kept = {"first": first, "resumed": resumed}[PHASE]()
