"""Where the process is in its draws: which batch, which module, and how many calls so far.

Activation checkpointing saves `torch.get_rng_state()` before a region, and restores it to recompute
the region. A position kept anywhere else would give the recompute other masks, and wrong gradients.
So `install` makes the position travel with that state, whoever saves it and however late it is
restored.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from seedd import OFFSETS_PER_STEP, Error, Status
from seedd.torch._batch import Batch


@dataclass(eq=False)
class Frame:
    """One entry into a batch, or the time between batches."""

    batch: Batch | None = None
    calls: dict[str, int] = field(default_factory=dict)  # by stream name
    forked: bool = False
    replay: bool = False


class Position:
    """Process-wide, like PyTorch's generators: backward passes run on other threads."""

    def __init__(self) -> None:
        self.idle = self.frame = Frame()
        self._open = [self.idle]

    @contextmanager
    def enter(self, batch: Batch) -> Iterator[None]:
        self.frame = frame = Frame(batch)
        self._open.append(frame)
        try:
            yield
        finally:
            # An abandoned iterator of batches may close long after later ones opened.
            self._open.remove(frame)
            if self.frame is frame:
                self.frame = self._open[-1]

    def take_offset(self, stream: str) -> int:
        frame = self.frame
        if not frame.replay and in_backward():
            raise Error(
                "a random op ran in a backward pass that did not restore PyTorch's generator, so "
                "the gradients would be wrong: checkpoint with preserve_rng_state=True"
            )
        call = frame.calls.get(stream, 0)
        frame.calls[stream] = call + 1
        if frame.batch is None:
            return call
        if call >= OFFSETS_PER_STEP:
            raise Error(f"{stream} has used all the draws of one batch", Status.EXHAUSTED)
        return frame.batch.step * OFFSETS_PER_STEP + call


NOW = Position()


def in_backward() -> bool:
    return torch._C._current_graph_task_id() != -1


class ModuleMode(TorchFunctionMode):
    """The mode of the attached module that is running."""


def switch_mode(mode: ModuleMode | None) -> ModuleMode | None:
    """Replaces the running module's mode, and returns it. Nested, each would see every op."""
    previous = None
    depth = torch._C._len_torch_function_stack()
    if depth and isinstance(torch._C._get_function_stack_at(depth - 1), ModuleMode):
        previous = torch._C._pop_torch_function_stack()
    if mode is not None:
        torch._C._push_on_torch_function_stack(mode)
    return previous


class _Snapshot(NamedTuple):
    frame: Frame
    contents: Frame
    mode: ModuleMode | None
    in_backward: bool


def _save() -> _Snapshot:
    modes = torch.overrides._get_current_function_mode_stack()
    mode = next((mode for mode in reversed(modes) if isinstance(mode, ModuleMode)), None)
    return _Snapshot(
        NOW.frame, replace(NOW.frame, calls=NOW.frame.calls.copy()), mode, in_backward()
    )


def _restore(snapshot: _Snapshot) -> None:
    if in_backward():
        # The mode comes back too, for a region that is a function and not a module.
        switch_mode(snapshot.mode)
        NOW.frame = snapshot.frame if snapshot.in_backward else Frame(replay=True)
        NOW.frame.batch, NOW.frame.forked = snapshot.contents.batch, snapshot.contents.forked
    elif snapshot.frame is not NOW.frame:
        return
    NOW.frame.calls = snapshot.contents.calls.copy()


@functools.cache
def install() -> None:
    get_state, set_state = torch.get_rng_state, torch.set_rng_state
    snapshots = WeakIdKeyDictionary()

    @functools.wraps(get_state)
    def get_rng_state() -> torch.Tensor:
        state = get_state()
        snapshots[state] = _save()
        return state

    @functools.wraps(set_state)
    def set_rng_state(new_state: torch.Tensor) -> None:
        set_state(new_state)
        if new_state in snapshots:
            _restore(snapshots[new_state])

    torch.get_rng_state, torch.set_rng_state = get_rng_state, set_rng_state
