"""Makes an unmodified PyTorch model draw the same random bits at any world size."""

from seedd.torch._audit import Finding
from seedd.torch._batch import Batch
from seedd.torch._data import BatchSampler, SeededDataset
from seedd.torch._layout import Layout
from seedd.torch._rng import Rng, init

__all__ = ["Batch", "BatchSampler", "Finding", "Layout", "Rng", "SeededDataset", "init"]
