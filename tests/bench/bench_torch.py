"""seedd.torch beside plain PyTorch: initialisation, training steps and the first batch."""

import contextlib
import os
import tempfile
import time
import tracemalloc

import torch
from torch.utils.data import DistributedSampler
from torchvision.models.convnext import CNBlockConfig, ConvNeXt
from transformers import GPT2Config, GPT2LMHeadModel

import harness
import seedd.torch


def gpt2(width, layers, vocabulary, **config):
    sizes = {"n_embd": width, "n_layer": layers, "n_head": width // 64, "vocab_size": vocabulary}
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    return GPT2LMHeadModel(GPT2Config(**sizes, **ends, **config, use_cache=False))


def initialisation(table, rng, quick):
    """Both write to memory that is in place, and PyTorch makes one pass, as for a meta model."""
    with torch.device("meta"):
        model = gpt2(64, 1, 100) if quick else gpt2(1024, 24, 50257)
    rng.init_module(model)

    def plain():
        with torch.no_grad():
            for module in model.modules():
                if module is not model.lm_head:  # tied
                    model._init_weights(module)

    times = harness.race({"ours": lambda: rng.init_module(model), "plain": plain}, budget=0.01)
    table.compare("init_module, GPT-2-medium", times["ours"], "PyTorch", times["plain"], 8)


def training_step(table, rng, case, make, x, goal, **options):
    def stepper(model, batch):
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

        def step():
            with batch():
                output = model(x)
                getattr(output, "logits", output).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    ours = stepper(rng.attach(make(), **options), lambda: rng.batch(0, range(len(x))))
    times = harness.race(
        {"ours": ours, "plain": stepper(make(), contextlib.nullcontext)}, rounds=25
    )
    table.compare(case, times["ours"], "PyTorch", times["plain"], goal)


def training_steps(table, rng, quick):
    width, layers, length, image = (64, 1, 9, 8) if quick else (256, 4, 256, 64)
    tokens = torch.randint(256, (8, length))

    def language_model():
        return gpt2(width, layers, 256)

    def convnext():
        stages = [CNBlockConfig(48, 96, layers), CNBlockConfig(96, None, layers)]
        return ConvNeXt(stages, stochastic_depth_prob=0.1)

    training_step(table, rng, "step, GPT-2, fused", language_model, tokens, 1, attention="fused")
    training_step(table, rng, "step, GPT-2, exact attention", language_model, tokens, None)
    training_step(table, rng, "step, ConvNeXt", convnext, torch.randn(16, 3, image, image), 1)
    training_step(
        table,
        rng,
        "step, GPT-2, 8 tokens (overhead)",
        lambda: gpt2(64, 4, 256),
        tokens[:1, :8],
        None,
    )


def first_batch(table, rng, quick):
    def ours():
        return next(iter(rng.sampler(10**9, global_batch=512)))

    start = time.perf_counter()
    next(iter(DistributedSampler(range(10**4 if quick else 2 * 10**7), num_replicas=1, rank=0)))
    theirs = time.perf_counter() - start
    seconds = harness.race({"ours": ours})["ours"]
    table.compare("first batch of 1e9", seconds, "DistributedSampler, 2e7", theirs, 1000)
    tracemalloc.start()
    ours()
    table.at_most("  its memory", tracemalloc.get_traced_memory()[1] / 2**20, "MiB", 1)
    tracemalloc.stop()


def main():
    quick = harness.is_quick(__doc__)
    table = harness.Table("PyTorch layer")
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        with seedd.torch.init(seed=1) as rng:
            for part in (initialisation, training_steps, first_batch):
                part(table, rng, quick)
    table.print()


if __name__ == "__main__":
    main()
