"""Notices left padding in the masks and positions that a model is called with."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from seedd.torch import _graphs
from seedd.torch._batch import Batch
from seedd.torch._position import NOW, in_backward


def _starts_unattended(mask: Tensor) -> Tensor:
    return (mask[:, 0] == 0) & (mask > 0).any(1)


def _starts_with_padding(mask: Tensor) -> Tensor:
    return (mask[:, 0] != 0) & (mask == 0).any(1)


def _starts_without_counting(positions: Tensor) -> Tensor:
    """One step that does not rise proves nothing: a packed row may begin with a lone token."""
    return (positions[:, :3].diff() <= 0).all(1) & (positions[:, -1] != positions[:, 0])


_TESTS = {
    "attention_mask": _starts_unattended,
    "decoder_attention_mask": _starts_unattended,
    "key_padding_mask": _starts_with_padding,
    "src_key_padding_mask": _starts_with_padding,
    "tgt_key_padding_mask": _starts_with_padding,
    "position_ids": _starts_without_counting,
}


class _Sighting(NamedTuple):
    tensor: "ref[Tensor]"
    length: int
    left_padded: bool


_latest: WeakKeyDictionary[Batch, dict[str, _Sighting]] = WeakKeyDictionary()  # by argument


@functools.lru_cache
def telling_arguments(forward: Callable[..., Any]) -> tuple[tuple[str, int], ...]:
    """The name and position of each such argument of a function that takes the module first."""
    names = list(inspect.signature(forward).parameters)[1:]
    return tuple((name, index) for index, name in enumerate(names) if name in _TESTS)


def notice(argument: str, value: Tensor) -> None:
    batch = NOW.frame.batch
    if batch is None or in_backward() or value.is_meta or _graphs.is_capturing(value):
        return
    latest = _latest.setdefault(batch, {})
    # Looking waits for the GPU, and a model hands one tensor to each of its layers.
    if argument in latest and latest[argument].tensor() is value:
        return
    rows, length = value.shape
    if rows == len(batch.rows) and length > 1:
        with _disable_current_modes():  # selective checkpointing would expect these ops again
            latest[argument] = _Sighting(ref(value), length, bool(_TESTS[argument](value).any()))


def shown_by(batch: Batch, lengths: Sequence[int]) -> str | None:
    """The argument that showed left padding to one of these lengths."""
    for argument, sighting in _latest.get(batch, {}).items():
        if sighting.left_padded and sighting.length in lengths:
            return argument
    return None
