"""The steps that an exception may have cut short, which a saved state must not count."""

import functools
import sys
from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

from torch.optim.optimizer import register_optimizer_step_post_hook

from seedd.torch._state import Progress

_OPTIMIZERS = SimpleNamespace(stepped=False)


class _Step(NamedTuple):
    number: int
    cursors: dict[str, int]  # before it
    handling: int  # the id of the exception that the whole step ran in a handler of, or of None


@functools.cache
def _watch_optimizers() -> None:
    def stepped(*_: object) -> None:
        _OPTIMIZERS.stepped = True  # a count would make a compiled optimiser compile at each step

    register_optimizer_step_post_hook(stepped)


class Unfinished:
    """A loop cannot tell `break` from an exception, but whoever saves in a handler shows it."""

    def __init__(self) -> None:
        self._steps: dict[str | None, _Step] = {}  # by sampler name; None is for batches by hand
        self._latest = self._completed = -1
        _watch_optimizers()

    def begin(self, sampler: str | None, step: int, cursors: dict[str, int]) -> None:
        if _OPTIMIZERS.stepped:
            _OPTIMIZERS.stepped = False
            self._steps.clear()
            self._completed = self._latest
        self._latest = max(self._latest, step)
        if step > self._completed:  # an evaluation may open a completed step again
            self._steps[sampler] = _Step(step, cursors, id(sys.exception()))

    def end(self, sampler: str | None) -> None:
        self._steps.pop(sampler, None)

    def left_out_of(self, progress: Progress) -> Progress:
        if sys.exception() is None or _OPTIMIZERS.stepped:
            return progress
        for step in sorted(self._steps.values(), key=lambda step: -step.number):
            if step.number + 1 == progress.step and step.handling != id(sys.exception()):
                progress = replace(
                    progress, step=step.number, cursors=progress.cursors | step.cursors
                )
        return progress
