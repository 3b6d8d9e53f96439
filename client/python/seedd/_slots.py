"""Finds the way around a buffer that packs slots of different lengths, one after another."""

from collections.abc import Sequence

import numpy as np

from seedd import _native
from seedd._types import Array, Indices


def slot_starts(lengths: Sequence[int] | Array, bytes_per_row: int = 1) -> Indices:
    """Where each slot starts, and then the total: in rows, or in bytes with `bytes_per_row`."""
    return np.frombuffer(_native.slot_starts(lengths, bytes_per_row), np.int64)


def slot_indices(
    lengths: Sequence[int] | Array, first: int = 0, rows: int | None = None
) -> tuple[Indices, Indices]:
    """For `rows` rows from `first` on (by default all): each one's slot, and its index there."""
    if rows is None:
        rows = max(int(slot_starts(lengths)[-1]) - first, 0)
    slots, indices = _native.slot_indices(lengths, first, rows)
    return np.frombuffer(slots, np.int64), np.frombuffer(indices, np.int64)
