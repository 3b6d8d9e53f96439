from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seedd import _native
from seedd._types import Indices

# Small batches are read many at a time, since a call costs more than their entries.
_AHEAD_ENTRIES = 2048
_AHEAD_BATCHES = 64


@dataclass(slots=True, eq=False)  # frozen, it would take longer to make than to read
class MicroBatch:
    """One rank's part of one step. It is never empty."""

    indices: Indices
    """Each entry's index in the data set."""
    rows: NDArray[np.uint64]
    """Each entry's id for `rows=`."""
    real: int
    """The first `real` entries count; the rest are fillers."""
    loss_weight: float
    """Scales the mean loss of the real entries, so that ranks average to the global mean."""
    sample_weight: float
    """The same for their summed loss."""
    epoch: int
    first_row: int
    """The real entries have consecutive rows from this one."""
    global_count: int
    """Real samples in this step, over all ranks."""
    next_cursor: int
    """The cursor to save once the whole step is consumed."""


class Sampler:
    """One global order an epoch, cut into global batches that are the same at any world size.

    A cursor is a position in the run's global order, and all that a run needs to resume. The
    sampler holds none and never changes, so reading ahead consumes nothing.
    """

    def __init__(
        self,
        seed: int,
        samples: int,
        global_batch: int,
        *,
        micro_batch: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        last_batch: Literal["uneven", "drop", "pad"] = "uneven",
        shuffle: bool = True,
        stream: str | None = None,
    ) -> None:
        self._arguments = (
            *(seed, samples, global_batch, micro_batch),
            *(rank, world_size, last_batch, shuffle, stream),
        )
        self._native = _native.Sampler(*self._arguments)

    @property
    def micro_batches(self) -> int:
        """How many micro-batches each rank has in each step."""
        return self._native.micro_batches

    @property
    def capacity(self) -> int:
        """The most entries that a micro-batch has."""
        return self._native.capacity

    def steps_left(self, cursor: int = 0) -> int:
        """How many steps are left, the one at `cursor` included, in that step's epoch."""
        return self._native.steps_left(cursor)

    def skip(self, cursor: int, steps: int) -> int:
        """The cursor `steps` steps on, across epochs, in constant time."""
        return self._native.skip(cursor, steps)

    def read(self, cursor: int, micro: int = 0) -> MicroBatch:
        """Micro-batch `micro` of the step at `cursor`."""
        return self._read(cursor, micro, 1)[0]

    def batches(self, cursor: int = 0) -> Iterator[MicroBatch]:
        """This rank's micro-batches from `cursor` to the end of the epoch."""
        total = self.steps_left(cursor) * self.micro_batches
        at_once = min(max(_AHEAD_ENTRIES // self.capacity, 1), _AHEAD_BATCHES)
        for done in range(0, total, at_once):
            steps, micro = divmod(done, self.micro_batches)
            yield from self._read(self.skip(cursor, steps), micro, min(at_once, total - done))

    def _read(self, cursor: int, micro: int, count: int) -> list[MicroBatch]:
        index_bytes, row_bytes, batches = self._native.read(cursor, micro, count)
        indices, rows = np.frombuffer(index_bytes, np.int64), np.frombuffer(row_bytes, np.uint64)
        return [
            MicroBatch(indices[first:end], rows[first:end], *rest) for first, end, rest in batches
        ]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, arguments: tuple[Any, ...]) -> None:
        self._arguments = arguments
        self._native = _native.Sampler(*arguments)
