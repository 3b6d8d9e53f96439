"""A small model under tensor, sequence and pipeline parallelism, and other multi-rank cases."""

import random
from itertools import product

import numpy as np
import torch
import torch.distributed as dist
from small_models import inputs
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, parallel
from torch.nn import functional
from torch.utils.data import DataLoader, random_split
from training_runs import digest, weight_digests

import seedd
from seedd.torch import Layout

WIDTH, LENGTH, BATCH, STEPS = 16, 6, 8, 3


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))

    def forward(self, x):
        heads = [f(x).unflatten(-1, (-1, 4)).transpose(1, 2) for f in (self.q, self.k, self.v)]
        mixed = functional.scaled_dot_product_attention(*heads, dropout_p=0.2, is_causal=True)
        return self.out(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(WIDTH), Attention()
        self.up, self.down = nn.Linear(WIDTH, 24), nn.Linear(24, WIDTH)
        self.by_sequence, self.by_feature, self.replicated = (nn.Dropout(0.2) for _ in range(3))

    def forward(self, x):
        mixed = self.by_sequence(self.attention(self.norm(x)))
        return self.replicated(x + self.down(self.by_feature(self.up(mixed).tanh())))


def split_layer(layer, mesh, *, local):
    """With `local`, dropout sees plain pieces of tensors; otherwise DTensors."""
    plan = {
        "attention": parallel.PrepareModuleInput(
            input_layouts=Shard(1), desired_input_layouts=Replicate()
        ),
        **{f"attention.{name}": parallel.ColwiseParallel(use_local_output=local) for name in "qkv"},
        "attention.out": parallel.RowwiseParallel(output_layouts=Shard(1), use_local_output=local),
        "up": parallel.ColwiseParallel(input_layouts=Shard(1), use_local_output=local),
        "down": parallel.RowwiseParallel(),
        "norm": parallel.SequenceParallel(),
    }
    layer.norm.register_forward_pre_hook(lambda _, args: split_sequence(args[0], mesh))
    parallel.parallelize_module(layer, mesh, plan)


def split_sequence(x, mesh):
    return DTensor.from_local(x, mesh, [Replicate()]).redistribute(placements=[Shard(1)])


LOCAL_LAYOUTS = {
    "*.attention": Layout(heads="tp"),
    "*.by_sequence": Layout(split={1: "tp"}),
    "*.by_feature": Layout(split={-1: "tp"}),
}


def steps(rng, device):
    """Each step's inputs."""
    data = inputs(BATCH * STEPS, LENGTH, WIDTH)
    for x in rng.batches(DataLoader(data, batch_sampler=rng.sampler(len(data), BATCH))):
        yield x.to(device)


def record_outputs(record, rng, y):
    for row, sample in zip(rng.current.rows, y.detach().cpu(), strict=True):
        record["outputs"][row] = sample


def tensor_parallel(rng, device, mesh=None, *, local=False, compiled=False):
    with torch.device("meta"):
        model = nn.Sequential(Layer(), Layer())
    if mesh:
        for layer in model:
            split_layer(layer, mesh["tp"], local=local)
        fully_shard(model, mesh=mesh["dp"])
    rng.init_module(model, device=device)
    rng.attach(model, layouts={"*.replicated": Layout(), **(LOCAL_LAYOUTS if local else {})})
    record = {"weights": weight_digests(model), "outputs": {}}
    if compiled:
        model[0].compile(backend="aot_eager", fullgraph=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=False)
    for x in steps(rng, device):
        y = model(x)
        y.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        record_outputs(record, rng, y)
    return record


def pipeline(rng, device, mesh):
    index = mesh["pp"].get_local_rank()
    layer = rng.init_module(Layer().to(device), names=str(index))
    stage = PipelineStage(layer, index, 2, device, group=mesh["pp"].get_group())
    rng.attach(stage, names=str(index))
    weights = {f"{index}.{name}": value for name, value in weight_digests(layer).items()}
    record = {"weights": weights, "outputs": {}}
    schedule = Schedule1F1B(stage, 2, loss_fn=functional.mse_loss)
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
    for x in steps(rng, device):
        if index == 0:
            schedule.step(x)
        else:
            record_outputs(record, rng, schedule.step(target=torch.zeros_like(x)))
        for parameter in layer.parameters():
            dist.all_reduce(parameter.grad.div_(mesh["dp"].size()), group=mesh["dp"].get_group())
        optimizer.step()
        optimizer.zero_grad()
    return record


def ragged_splits(rng, device):
    """This rank's half of each ragged batch, beside the same half of the whole."""
    half, pairs = rng.job.coordinate("tp"), []
    for options, shape in [({"packed": True}, (12, 30)), ({"left_padded": [1]}, (3, 8, 30))]:
        axis = len(shape) - 2
        x = torch.ones(shape, device=device)
        outputs = []
        for split, part in [({}, x), ({axis: "tp"}, x.chunk(2, axis)[half])]:
            model = rng.attach(nn.Dropout(), layouts={"": Layout(**options, split=split)})
            with rng.batch(0, [5, 1, 9], lengths=[3, 7, 2], replicated=True):
                outputs.append(model(part).cpu())
        pairs.append((outputs[1], outputs[0].chunk(2, axis)[half]))
    return pairs


def undeclared_split(rng, device):
    try:
        with rng.batch(0, range(2), replicated=True):
            rng.attach(nn.Dropout())(torch.ones(2, 3, device=device))
    except seedd.Error as error:
        return str(error)
    return None


def repeated_rows(rng):
    try:
        with rng.batch(0, range(2)):
            return None
    except seedd.Error as error:
        return str(error)


def exchanged_rows(rng):
    """The rows that the other data rank had in an earlier run."""
    with rng.batch(0, [1 - rng.job.coordinate("dp")]) as batch:
        return batch.step


def uneven_dtensors(rng, device, mesh):
    """A 7x13 weight under each placement, with an initialiser that shards and one that cannot."""
    digests = set()
    for placements in product([Shard(0), Shard(1), Replicate()], repeat=mesh.ndim):
        model = nn.ModuleList([nn.Linear(13, 7), nn.Linear(13, 7), nn.Linear(13, 1)]).to(device)
        for linear in model:
            linear.weight = nn.Parameter(distribute_tensor(linear.weight, mesh, placements))
        rng.init_module(model)
        rng.init_module(model[1], lambda linear: nn.init.orthogonal_(linear.weight))
        digests.add(tuple(digest(linear.weight) for linear in model))
    return digests


def named_streams(rng, device):
    values = {"ambient": (torch.rand(1).item(), np.random.rand(), random.random())}
    values["split"] = random_split(range(100), [80, 20])[1].indices
    with rng.batch(0, [dist.get_rank() // 2]):
        for varies in ((), ("dp",), ("tp",), None):
            with rng.fork(f"noise {varies}", varies):
                values[varies] = torch.rand(1, device=device).item()
    return values


def broadcast_and_verify(rng, device):
    """Each rank's constructor draws other weights, as `init` seeds the ranks apart."""
    model = nn.Sequential(nn.Embedding(50, 8), nn.Linear(8, 50, bias=False)).to(device)
    model[1].weight = model[0].weight
    record = {"before": digest(model[0].weight), "error": None}
    try:
        rng.verify(model)
    except seedd.Error as error:
        record["error"] = str(error)
    record["sent"] = rng.broadcast(model)
    rng.verify(model)
    record["refusals"] = []
    for collective in (rng.broadcast, rng.verify):
        try:
            collective(nn.Linear(2, 2, device="meta" if rng.job.rank == 1 else device))
        except seedd.Error as error:
            record["refusals"].append(str(error))
    return {**record, "after": digest(model[1].weight)}


def read_samples(rng, *, workers, stop_after=None):
    sampler = rng.sampler(103, 12)
    order = {}
    for indices in rng.batches(DataLoader(range(103), batch_sampler=sampler, num_workers=workers)):
        order.update(zip(rng.current.rows[: rng.current.real], indices.tolist(), strict=False))
        if rng.step == stop_after:
            break
    return order
