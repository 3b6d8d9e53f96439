"""What the manual's Python fragments assume. Each prelude yields their global names."""

from contextlib import contextmanager

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, dropout
from torch.utils.data import DataLoader, TensorDataset, random_split

import seedd.torch


def arrays():
    shapes = {"w": (4, 3), "b": (3,), "x": (4, 3), "y": (4, 3)}
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


@contextmanager
def with_job():
    with seedd.join("my-job") as job:
        yield {"np": np, "seedd": seedd, "torch": torch, "job": job, "checkpoint": {}, **arrays()}


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, dropout=0.1, batch_first=True)
        self.dropout = nn.Dropout(0.1)

    def forward(self, x):
        tokens = x.unflatten(1, (-1, 8))
        return self.dropout(self.attention(tokens, tokens, tokens)[0].flatten(1))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(64, 256)
        self.dropout = nn.Dropout(0.1)
        self.block = Block()

    def forward(self, x):
        return self.block(self.dropout(self.fc(x)))


@contextmanager
def with_model(*, started):
    """`started`: the fragment assumes `rng`, and that the model is attached."""
    from torchvision.models.convnext import CNBlock

    model, data = Model(), TensorDataset(torch.ones(40, 64), torch.zeros(40, dtype=torch.int64))
    names = {
        "seedd": seedd,
        "torch": torch,
        "nn": nn,
        "Layout": seedd.torch.Layout,
        "DataLoader": DataLoader,
        "CNBlock": CNBlock,
        "cross_entropy": cross_entropy,
        "dropout": dropout,
        "random_split": random_split,
        "make_model": Model,
        "model": model,
        "data": data,
        "optimizer": torch.optim.SGD(model.parameters(), lr=0.1),
        "checkpoint": {},
        "epochs": 2,
        "step": 0,
        "rows": range(4),
        "dp": 1,
        "tp": 1,
        "tp_rank": 0,
        **{name: torch.ones(4, 64) for name in ("x", "weight_shard", "split", "replicated")},
    }
    if started:
        names["rng"] = seedd.torch.init(1234, mesh={"dp": 1, "tp": 1}, data_axes="dp")
        names["rng"].attach(model)
    try:
        yield names
    finally:
        if "rng" in names:
            names["rng"].close()
