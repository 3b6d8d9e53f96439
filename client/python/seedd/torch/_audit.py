"""The record of randomness that seedd did not control."""

import ctypes
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from seedd import Error, Status


class Finding(NamedTuple):
    """Something random that may change with the world size: where, what, and what to do."""

    name: str
    op: str
    reason: str

    def __str__(self) -> str:
        return f"{self.op} in {self.name or 'the root module'}: {self.reason}"


NOT_KEYED = (
    "it draws from PyTorch's generator, so it repeats only on a fixed layout; "
    "put it inside rng.fork(name) to accept that"
)


class Audit:
    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.findings: dict[Finding, None] = {}
        self._notes = 0
        self._warned = False

    def note(self, finding: Finding, *, chosen: bool = False) -> None:
        """What the user has `chosen` is listed, but never a warning or an error."""
        self.findings[finding] = None
        self._notes += 1
        if chosen:
            return
        if self.strict:
            raise Error(f"strict=True forbids {finding}", Status.UNSUPPORTED)
        if not self._warned:  # a deep model would repeat it for each layer
            self._warned = True
            warnings.warn(f"{finding}. rng.report() lists all such ops", stacklevel=2)

    @contextmanager
    def watch(self, name: str, op: str) -> Iterator[None]:
        """Notes any use of PyTorch's generators that nothing inside has explained."""
        before, notes = _generator_states(), self._notes
        yield
        if self._notes == notes and any(
            old != new for old, new in zip(before, _generator_states(), strict=False)
        ):
            self.note(Finding(name, op, NOT_KEYED))


def _generator_states() -> list[bytes | int]:
    state = torch.default_generator.get_state()
    # No tensor operation, which selective checkpointing would expect again in recompute.
    states: list[bytes | int] = [ctypes.string_at(state.data_ptr(), state.nbytes)]
    if torch.cuda.is_initialized() and not torch.cuda.is_current_stream_capturing():
        states += [generator.get_offset() for generator in torch.cuda.default_generators]
    return states
