"""What a forward pass needs to know of the samples that it works on."""

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from seedd import OFFSETS_PER_STEP, Error

_STEPS = 2**64 // OFFSETS_PER_STEP


@dataclass(frozen=True, eq=False)
class Batch:
    """One rank's micro-batch. `rng.current` is the open one."""

    step: int
    rows: Sequence[int]
    """Each sample's id."""
    lengths: Sequence[int] | None
    """Each sample's length, for packed and left-padded tensors."""
    real: int
    """The first `real` samples count. The rest are fillers that keep the ranks in step."""
    loss_weight: float = 1.0
    """Scales the real samples' mean loss, so that the gradients are the global batch's mean."""
    sample_weight: float = 1.0
    """The same for the sum of their losses."""
    ends_step: bool = True
    """This is the step's last micro-batch: time for the optimiser."""
    epoch: int = 0

    @property
    def first_row(self) -> Sequence[int]:
        """As `rows` for one draw: it tells this micro-batch from the others of its step."""
        return self.rows[:1] or [0]


def checked_step(step: int) -> int:
    step = operator.index(step)
    if not 0 <= step < _STEPS:
        raise Error(f"step is {step}; it must be from 0 to {_STEPS - 1}")
    return step


def checked_rows(rows: Iterable[int]) -> Sequence[int]:
    """A copy of the ids. Consecutive ones become a range, which a draw reads in constant time."""
    ids = _integers("rows", rows)
    if ids and ids[-1] - ids[0] == len(ids) - 1 and ids == list(range(ids[0], ids[-1] + 1)):
        return range(ids[0], ids[-1] + 1)
    if len(set(ids)) != len(ids):
        [(row, _)] = Counter(ids).most_common(1)
        raise Error(
            f"row {row} is in the batch more than once, and would get one mask twice: give each "
            "occurrence its own id, or call the model again for a second view"
        )
    return ids


def checked_lengths(lengths: Iterable[int] | None, count: int) -> Sequence[int] | None:
    if lengths is None:
        return None
    result = _integers("lengths", lengths)
    if len(result) != count:
        raise Error(f"there are {len(result)} lengths for {count} rows")
    return result


def _integers(argument: str, values: Any) -> list[int]:
    try:
        items = values.tolist() if hasattr(values, "tolist") else values
        result = [operator.index(item) for item in items]
    except TypeError:
        raise TypeError(f"{argument} must have one integer for each sample") from None
    if result and not 0 <= min(result) <= max(result) < 2**64:
        raise Error(f"{argument} must be from 0 to 2**64 - 1")
    return result
