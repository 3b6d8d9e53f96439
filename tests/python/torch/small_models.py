"""Models that the tests share."""

import torch
from torch import nn
from torch.nn import functional


class Call(nn.Module):
    """A module whose forward pass is the given function."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


class Block(nn.Module):
    """Has each kind of keyed op, and one dropout module that it calls twice."""

    def __init__(self, width=8):
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.drop = nn.Dropout(0.25)

    def forward(self, x):
        heads = [part.unflatten(-1, (2, -1)).transpose(1, 2) for part in self.qkv(x).chunk(3, -1)]
        mixed = functional.scaled_dot_product_attention(*heads, dropout_p=0.3, is_causal=True)
        y = self.out(mixed.transpose(1, 2).flatten(2))
        y = self.drop(y).sin() + self.drop(y) * torch.randn_like(y)
        return x + functional.dropout(y, 0.1).tanh() * y.new_empty(len(y), 1, 1).bernoulli_(0.8)


class Stack(nn.Module):
    """`run(block, x)` calls each block, so that a test can checkpoint it."""

    def __init__(self, run=None, layers=2):
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(layers))
        self.run = run

    def forward(self, x):
        for block in self.blocks:
            x = self.run(block, x) if self.run else block(x)
        return x


def inputs(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(7))


def take_gradients(model):
    gradients = [parameter.grad for parameter in model.parameters()]
    model.zero_grad()
    return gradients


def tiny_gpt2(**config):
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"vocab_size": 61, "n_positions": 16, "n_embd": 16, "n_layer": 2, "n_head": 2}
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    return GPT2LMHeadModel(GPT2Config(**{**sizes, **ends, **config}, use_cache=False))
