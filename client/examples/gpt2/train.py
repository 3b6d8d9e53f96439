"""The same run at 1, 2, 4 or 8 ranks: torchrun --standalone --nproc-per-node 2 train.py"""

import torch
import torch.distributed as dist
from task import GLOBAL_BATCH, make_data, make_model, train_step
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

import seedd.torch

dist.init_process_group("gloo")
data, model = make_data(), make_model()

rng = seedd.torch.init(seed=1234)
rng.init_module(model)
rng.attach(model)
loader = DataLoader(data, batch_sampler=rng.sampler(len(data), global_batch=GLOBAL_BATCH))

model = DistributedDataParallel(model)
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
for x in rng.batches(loader):
    train_step(model, optimizer, x)

rng.verify(model)
dist.destroy_process_group()
