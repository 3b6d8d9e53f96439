"""A torchrun rank that lends its process group. Arguments: a folder, and each node's socket.

It reports its seed and a lease, and then keeps its job open until its input ends.
"""

import json
import os
import sys
from pathlib import Path

import torch
from torch import distributed

import seedd.torch

folder, *sockets = sys.argv[1:]
os.environ["SEEDD_SOCKET"] = sockets[int(os.environ["GROUP_RANK"])]
distributed.init_process_group("gloo")
with seedd.torch.init() as rng:
    rng.job.stream("init", varies=[]).normal_(torch.empty(8))
    model = torch.nn.Linear(4, 4)
    rng.broadcast(model)
    rng.verify(model)
    result = Path(folder, f"unfinished{rng.job.rank}")
    result.write_text(json.dumps([rng.seed, rng.job.lease("rollouts", 100).offset]))
    result.rename(Path(folder, f"rank{rng.job.rank}"))
    sys.stdin.read()
distributed.destroy_process_group()
