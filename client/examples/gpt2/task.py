"""A small GPT-2 that learns the bytes of Python's built-in help, so nothing is downloaded."""

from pydoc_data.topics import topics

import torch
import torch.distributed as dist
from transformers import GPT2Config, GPT2LMHeadModel

LENGTH, GLOBAL_BATCH, STEPS = 32, 8, 60


def make_data() -> torch.Tensor:
    text = " ".join(" ".join(topics.values()).split()).encode()
    return torch.tensor(list(text[: STEPS * GLOBAL_BATCH * LENGTH])).view(-1, LENGTH)


def make_model() -> torch.nn.Module:
    sizes = {"vocab_size": 256, "n_positions": LENGTH, "n_embd": 64, "n_layer": 2, "n_head": 4}
    return GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, use_cache=False))


def train_step(model: torch.nn.Module, optimizer: torch.optim.Optimizer, x: torch.Tensor) -> None:
    """Rank 0 prints the global batch's loss."""
    loss = torch.nn.functional.cross_entropy(model(x[:, :-1]).logits.mT, x[:, 1:])
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    dist.all_reduce(loss := loss.detach() / dist.get_world_size())
    if dist.get_rank() == 0:
        print(f"loss {loss:.6f}")
