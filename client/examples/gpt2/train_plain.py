"""The run without seedd. Weights and global batches match across world sizes; dropout does not."""

import torch
import torch.distributed as dist
from task import GLOBAL_BATCH, make_data, make_model, train_step
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler

dist.init_process_group("gloo")
torch.manual_seed(1234)
data, model = make_data(), DistributedDataParallel(make_model())
share = GLOBAL_BATCH // dist.get_world_size()
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
for x in DataLoader(data, batch_size=share, sampler=DistributedSampler(data, seed=1234)):
    train_step(model, optimizer, x)
dist.destroy_process_group()
