from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

# Anything with DLPack or the buffer protocol. Python 3.11 has no type for the latter.
Array: TypeAlias = Any
Indices: TypeAlias = NDArray[np.int64]


class Shard(NamedTuple):
    """Where an array lies in a larger one: the whole shape, and its first element's coordinates."""

    global_shape: Sequence[int]
    origin: Sequence[int]


class DrawOptions(TypedDict, total=False):
    """The keywords that every draw takes."""

    shard: Shard | None
    """The array is this piece of a larger one, and gets that piece's values."""
    rows: Sequence[int] | Array | None
    """One id for each sample: a range, a list, or an integer array on the host or the same GPU."""
    lengths: Sequence[int] | Array | None
    """For a packed batch, with `rows`: how many entries of the first axis each sample has."""
    offset: int | None
    """Draw at this offset and advance nothing."""
    device_address: Array | None
    """A copy of `get_address()` on the array's device, read when the kernel runs."""
    cuda_stream: int | None
    """A cudaStream_t to use in place of the framework's current stream."""
