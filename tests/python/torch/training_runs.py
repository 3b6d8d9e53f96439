"""Training runs that must not depend on the layout. Each rank records what it drew."""

import hashlib
from contextlib import contextmanager
from unittest import mock

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from small_models import tiny_gpt2
from torch import nn
from torch.distributed.checkpoint.state_dict import get_model_state_dict, set_model_state_dict
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision.models.convnext import CNBlock, CNBlockConfig, ConvNeXt

from seedd.torch._site import Draw

# An epoch has two whole steps and one of 3 samples, which leaves one of four ranks with none.
SAMPLES, GLOBAL_BATCH = 27, 12


def digest(tensor):
    whole = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
    return hashlib.sha256(whole.detach().cpu().contiguous().numpy().tobytes()).hexdigest()[:16]


def weight_digests(model):
    return {name: digest(tensor) for name, tensor in model.state_dict().items()}


class Gpt2:
    init = None
    build = staticmethod(tiny_gpt2)

    @staticmethod
    def losses(model, indices):
        tokens = (indices[:, None] * torch.arange(1, 9, device=indices.device) + 3) % 61
        logits = model(tokens[:, :-1]).logits
        return functional.cross_entropy(logits.mT, tokens[:, 1:], reduction="none").mean(1)


class Convnext:
    @staticmethod
    def build():
        stages = [CNBlockConfig(8, 12, 2), CNBlockConfig(12, None, 1)]
        return ConvNeXt(stages, stochastic_depth_prob=0.5, num_classes=5)

    @staticmethod
    def init(module):
        """torchvision initialises in the constructor, which cannot be run again."""
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.trunc_normal_(module.weight, std=0.2)
            nn.init.zeros_(module.bias)
        if isinstance(module, CNBlock):
            nn.init.ones_(module.layer_scale)

    @staticmethod
    def losses(model, indices):
        pixels = torch.arange(3 * 8 * 8, device=indices.device).view(3, 8, 8)
        images = (pixels * (indices.view(-1, 1, 1, 1) + 1.0)).sin()
        return functional.cross_entropy(model(images), indices % 5, reduction="none")


TASKS = {"GPT-2": Gpt2, "ConvNeXt": Convnext}


@contextmanager
def recording_masks(masks):
    """Fills `masks` with a digest of which values each draw kept, by offset, module and row."""

    def recording(method):
        def record(draw, *args, **kwargs):
            out = method(draw, *args, **kwargs)
            for row, sample in zip(draw.batch.rows[: draw.batch.real], out, strict=False):
                masks[draw.offset, draw.site.name, row] = digest(sample != 0)
            return out

        return record

    with mock.patch.multiple(Draw, dropout=recording(Draw.dropout), sample=recording(Draw.sample)):
        yield


def build(rng, task, wrapper, device):
    if wrapper == "DDP":
        model = rng.init_module(task.build().to(device), task.init)
        return rng.attach(nn.parallel.DistributedDataParallel(model))
    with torch.device("meta"):
        model = task.build()
    mesh = dist.init_device_mesh(device.type, (dist.get_world_size(),))
    for module in model.modules():
        if type(module).__name__ in ("GPT2Block", "CNBlock"):
            fully_shard(module, mesh=mesh)
    return rng.attach(rng.init_module(fully_shard(model, mesh=mesh), task.init))


def train(rng, device, task, wrapper, *, until, micro_batch=None, load=None, save=None):
    """Trains until step `until`. `save` is a step and a folder."""
    task = TASKS[task]
    model = build(rng, task, wrapper, device)
    record = {"masks": {}, "order": {}, "losses": {}}
    record["weights"] = weight_digests(getattr(model, "module", model))
    record["broadcast"] = rng.broadcast(model)
    if load:
        state = {"model": get_model_state_dict(model), "rng": rng}
        dcp.load(state, checkpoint_id=load)
        set_model_state_dict(model, state["model"])

    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    sampler = rng.sampler(SAMPLES, GLOBAL_BATCH, micro_batch=micro_batch)
    loader = DataLoader(range(SAMPLES), batch_sampler=sampler)
    while rng.step < until:
        for indices in rng.batches(loader):
            batch = rng.current
            with recording_masks(record["masks"]):
                losses = task.losses(model, indices.to(device))[: batch.real]
            (losses.sum() * batch.sample_weight).backward()
            for row, index, loss in zip(
                batch.rows, indices.tolist(), losses.tolist(), strict=False
            ):
                record["order"][batch.step, row], record["losses"][batch.step, row] = index, loss
            if batch.ends_step:
                optimizer.step()
                optimizer.zero_grad()
                if save and rng.step == save[0]:
                    state = {"model": get_model_state_dict(model), "rng": rng}
                    dcp.save(state, checkpoint_id=save[1])
                if rng.step == until:
                    break
    rng.verify(model)
    return record
