import numpy as np

from seedd import _native
from seedd._types import Array


def seed_(
    out: Array, seed: int = 0, *, deterministic: bool = False, stream: str | None = None
) -> Array:
    """Writes a seed to `out`, one int32 or int64 on the host or a GPU, and returns `out`.

    With `deterministic` it is the next positive value of `stream`, which the calling rank has
    opened (by default, of its default generator). Otherwise it is `seed` if that is not 0, else a
    positive value from the operating system.
    """
    _native.make_seed(out, seed, deterministic, stream)
    return out


def make_seed(seed: int = 0, *, deterministic: bool = False, stream: str | None = None) -> int:
    """What `seed_` writes to an int64."""
    return int(seed_(np.empty((), np.int64), seed, deterministic=deterministic, stream=stream))
