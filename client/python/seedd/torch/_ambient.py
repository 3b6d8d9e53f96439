"""Seeds the process-wide generators of PyTorch, NumPy and `random`."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

import numpy as np
import torch

from seedd import DrawOptions, Generator


def draw_seeds(generator: Generator, count: int, **options: Unpack[DrawOptions]) -> list[int]:
    """64-bit seeds. They are hashes, so every bit of the root seed reaches each of their bits."""
    words = generator.bits_(np.empty(count, np.int64), **options)
    return words.view(np.uint64).tolist()


def seed_torch(seed: int, *, cuda: bool) -> None:
    torch.default_generator.manual_seed(seed)
    if cuda and torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


def seed_all(seed: int, *, cuda: bool) -> None:
    seed_torch(seed, cuda=cuda)
    # NumPy and `random` share an algorithm: one key would give both the same numbers.
    np.random.seed([seed & 0xFFFFFFFF, seed >> 32, 1])
    random.seed(seed)


@contextmanager
def torch_preserved(*, cuda: bool) -> Iterator[None]:
    """Unlike `torch.random.fork_rng`, this leaves seedd's position alone."""
    generators = [torch.default_generator]
    if cuda and torch.cuda.is_initialized():
        generators += torch.cuda.default_generators
    states = [generator.get_state() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)


@contextmanager
def all_preserved(*, cuda: bool) -> Iterator[None]:
    """Puts the generators back afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with torch_preserved(cuda=cuda):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
