"""Finds each sample, and each element's coordinates within it, in an activation."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from torch import Tensor

from seedd import DrawOptions, Error, Shard
from seedd.torch._mesh import Mesh

Piece: TypeAlias = tuple[Sequence[Tensor], DrawOptions]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a module's activations hold the batch. The default is batch-first and right-padded."""

    batch_axis: int = 0
    """The axis that counts samples: 1 for time-first."""
    flattened: bool = False
    """The first axis is [batch * time], or [time * batch] with `batch_axis=1`."""
    packed: bool = False
    """Samples lie end to end on `batch_axis`. The batch gives their lengths."""
    left_padded: Sequence[int] = ()
    """The axes on which padding comes first. The batch gives the lengths."""
    split: Mapping[int, str] = field(default_factory=dict)
    """For plain tensors: the axes that a mesh axis splits into equal parts, as in {1: "tp"}."""
    heads: str | None = None
    """For plain tensors: the mesh axis that splits attention heads into equal parts."""
    shared: bool = False
    """The tensor has no batch axis: one draw serves the whole global batch."""
    unkeyed: bool = False
    """Nothing tells the samples apart, as in a routed expert: PyTorch draws, and it is reported."""

    def __post_init__(self) -> None:
        if not isinstance(self.left_padded, Sequence):
            raise TypeError("left_padded lists axes, such as (1,) for [batch, time, ...]")
        if self.packed and (self.flattened or self.left_padded):
            raise Error("a packed layout cannot also be flattened or left-padded")
        describes_samples = self.batch_axis or self.flattened or self.packed or self.left_padded
        if describes_samples and (self.shared or self.unkeyed):
            raise Error("a shared or unkeyed layout has no samples to describe")
        if self.flattened and self.batch_axis not in (0, 1):
            raise Error("a flattened layout needs batch_axis 0 or 1")


class LayoutMismatchError(Exception):
    """The tensor does not fit the layout and the batch."""


class Box(NamedTuple):
    """Views of one shape, and their place in the whole."""

    views: Sequence[Tensor]
    whole: list[int]
    origin: list[int]

    def options(self, rows: Any) -> DrawOptions:
        return {"rows": rows, "shard": Shard(self.whole, self.origin)}

    def with_first(self, axis: int) -> "Box":
        order = [axis, *(other for other in range(len(self.whole)) if other != axis)]
        return Box(
            [view.permute(order) for view in self.views],
            [self.whole[other] for other in order],
            [self.origin[other] for other in order],
        )

    def unflattened(self, outer: int, inner: int) -> "Box":
        if self.views[0].shape[0] != outer * inner:
            raise LayoutMismatchError("its first axis is not a whole multiple of the rows")
        views = [view.unflatten(0, (outer, inner)) for view in self.views]
        return Box(views, [outer, inner, *self.whole[1:]], [0, 0, *self.origin[1:]])

    def sample(self, index: int, axes: Sequence[int], starts: Sequence[int], length: int) -> "Box":
        """What this box holds of one sample, which begins at `starts` on its time axes."""
        views = [view[index : index + 1] for view in self.views]
        whole, origin = [1, *self.whole[1:]], [0, *self.origin[1:]]
        for axis, start in zip(axes, starts, strict=True):
            first, size = self.origin[axis], self.views[0].shape[axis]
            low = min(max(start, first), first + size)
            high = max(low, min(start + length, first + size))
            views = [view.narrow(axis, low - first, high - low) for view in views]
            whole[axis], origin[axis] = length, min(max(low - start, 0), length)
        return Box(views, whole, origin)


def split_shard(shape: Sequence[int], split: Mapping[int, str], mesh: Mesh) -> Shard:
    whole, origin = list(shape), [0] * len(shape)
    for axis, mesh_axis in split.items():
        whole[_axis(axis, len(shape))] *= mesh.sizes[mesh_axis]
        origin[axis] = shape[axis] * mesh.coordinates[mesh_axis]
    return Shard(whole, origin)


def pieces(
    box: Box, layout: Layout, rows: Any, lengths: Sequence[int] | None, *, scores: bool
) -> Iterator[Piece]:
    """The draws that fill `box`, in order. Attention `scores` are [batch, ..., queries, keys]."""
    if layout.shared or not box.whole:
        yield box.views, box.options(None)
        return
    if lengths is None and (layout.packed or layout.left_padded):
        raise LayoutMismatchError("the batch has no lengths=, which this layout needs")
    ndim = len(box.whole)
    batch_axis = 0 if scores else _axis(layout.batch_axis, ndim)
    if layout.packed:
        assert lengths is not None
        yield from _packed(box, batch_axis, rows, lengths, scores=scores)
        return

    time_axes = [_axis(axis, ndim) for axis in layout.left_padded if not scores]
    if time_axes == [1] and _is_attention_weights(box.whole, layout, lengths):
        time_axes = [2, 3]
    if layout.flattened:
        each = box.whole[0] // max(len(rows), 1)
        box = box.unflattened(*((each, len(rows)) if batch_axis else (len(rows), each)))
        time_axes = [axis + 1 if axis else 1 - batch_axis for axis in time_axes]
    if box.whole[batch_axis] != len(rows):
        raise LayoutMismatchError(
            f"axis {batch_axis} does not count the batch's {len(rows)} rows "
            "(other samples need an rng.batch of their own)"
        )
    if batch_axis in time_axes:
        raise LayoutMismatchError("the batch axis cannot be left-padded")
    if batch_axis:
        box = box.with_first(batch_axis)
        time_axes = [axis + (axis < batch_axis) for axis in time_axes]

    held = slice(box.origin[0], box.origin[0] + box.views[0].shape[0])
    yield box.views, box.options(rows[held])
    if layout.left_padded:
        assert lengths is not None
        yield from _left_padded(box, [-2, -1] if scores else time_axes, rows[held], lengths[held])


def _is_attention_weights(shape: Sequence[int], layout: Layout, lengths: Any) -> bool:
    """[batch, heads, time, time]: one module often draws for these and for [batch, time, ...]."""
    is_square = len(shape) == 4 and shape[2] == shape[3] >= max(lengths, default=0)
    return is_square and layout.left_padded[0] == 1 and not layout.flattened


def _left_padded(
    box: Box, axes: Sequence[int], rows: Any, lengths: Sequence[int]
) -> Iterator[Piece]:
    """Draws again over the real part of each sample that has padding."""
    for index, length in enumerate(lengths):
        starts = [box.whole[axis] - length for axis in axes]
        if min(starts) < 0:
            raise LayoutMismatchError(f"a left-padded axis is shorter than a length of {length}")
        if any(starts):
            sample = box.sample(index, axes, starts, length)
            yield sample.views, sample.options(rows[index : index + 1])


def _packed(
    box: Box, axis: int, rows: Any, lengths: Sequence[int], *, scores: bool
) -> Iterator[Piece]:
    total = sum(lengths)
    time_axes = [-2, -1] if scores else [axis]
    if any(box.whole[time_axis] != total for time_axis in time_axes):
        raise LayoutMismatchError(f"the packed axis is not the lengths' sum, {total}")
    if math.prod(box.whole[: 1 if scores else axis]) != 1:
        raise LayoutMismatchError("the axes before the packed one must have length 1")
    if scores:
        # Attention between samples is masked out, but must not be left unwritten.
        yield box.views, box.options(rows[:1])
    else:
        box = Box([view[(0,) * axis] for view in box.views], box.whole[axis:], box.origin[axis:])
        if list(box.views[0].shape) == box.whole:
            yield box.views, {"rows": rows, "lengths": lengths}
            return
        box = Box([view[None] for view in box.views], [1, *box.whole], [0, *box.origin])
        time_axes = [1]
    starts = itertools.accumulate(lengths, initial=0)
    for index, (length, start) in enumerate(zip(lengths, starts, strict=False)):
        sample = box.sample(0, time_axes, [start] * len(time_axes), length)
        yield sample.views, sample.options(rows[index : index + 1])


def _axis(axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise LayoutMismatchError(f"it has no axis {axis}")
    return axis % ndim
