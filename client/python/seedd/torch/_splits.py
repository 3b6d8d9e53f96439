"""Makes `random_split` agree on all ranks, although their default generators differ."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.data import dataset

from seedd.torch._streams import Streams


class Splits:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self.count = 0
        self.ambient_seed: int | None = None  # what seedd last gave the default generator
        # `random_split` is usually imported by name, but looks this up at each call.
        vars(dataset)["randperm"] = self._randperm

    def _randperm(self, n: int, *, generator: Any) -> Tensor:
        is_ours = generator is torch.default_generator and torch.initial_seed() == self.ambient_seed
        if not is_ours or self._streams.job.closed:
            return torch.randperm(n, generator=generator)
        self.count += 1
        return torch.from_numpy(
            self._streams.open("torch/split").randperm(n, offset=self.count - 1)
        )
