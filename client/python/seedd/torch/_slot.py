"""One parameter or buffer while initialisers run.

Initialisers see a stand-in: a host tensor of the global shape, whose pages stay untouched. Writes
that work element by element are recorded, and done at the end on this rank's piece alone; a write
that a later one covers is never done. Any other use makes the stand-in solid, with real values.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from seedd import Error, Shard
from seedd.torch._twins import Piece

Write: TypeAlias = Callable[[Tensor, Shard], object]


class Region(NamedTuple):
    """A box in the global tensor."""

    origin: Sequence[int]
    shape: Sequence[int]

    def of(self, tensor: Tensor) -> Tensor:
        for axis, (start, length) in enumerate(zip(self.origin, self.shape, strict=True)):
            if length != tensor.shape[axis]:
                tensor = tensor.narrow(axis, start, length)
        return tensor


class Slot:
    def __init__(
        self, name: str, local: Tensor, shard: Shard | None, *, blank: bool, may_be_drawn: bool
    ) -> None:
        self.name = name
        self.local = local
        self.shape = tuple(shard.global_shape if shard else local.shape)
        self._held = Region(shard.origin if shard else [0] * local.ndim, local.shape)
        if not len(self.shape) == len(self._held.origin) == local.ndim or any(
            not 0 <= start <= whole - length
            for start, length, whole in zip(*self._held, self.shape, strict=True)
        ):
            raise Error(f"{name}, of shape {list(local.shape)}, does not fit in {shard}")
        self._blank = blank  # `local` is uninitialised memory
        self._may_be_drawn = may_be_drawn  # by the constructor, from this rank's own generator
        self.writes = 0
        self.chosen = False  # written by the user's own initialiser
        self.certain = False  # no element can have been missed
        self.solid = False
        self._pending: list[tuple[Region, Write]] = []
        self._draws = self._draws_seen = 0
        self.stand_in = self.new_stand_in()

    def new_stand_in(self) -> Tensor:
        # torch.empty would touch every page when deterministic algorithms are on.
        storage = torch.UntypedStorage(math.prod(self.shape) * self.local.itemsize)
        return self.local.new_empty(0, device="cpu").set_(storage).view(self.shape)

    def drawn_piece(self) -> Piece | None:
        return Piece(self.name, self.shape, tuple(self._held.origin)) if self._draws else None

    def is_unknown(self) -> bool:
        """Whether what `local` holds may differ between ranks or runs."""
        return self._blank or (self._may_be_drawn and _looks_drawn(self.local, self.shape))

    def region_of(self, view: Tensor) -> Region | None:
        """The box that a view of the stand-in covers, if it is one with its axes in order."""
        if view.dtype != self.local.dtype or view.numel() == 0:
            return None
        if view is self.stand_in and view.shape == self.shape and view.is_contiguous():
            return Region([0] * len(self.shape), self.shape)
        sizes = [pair for pair in zip(view.stride(), view.shape, strict=True) if pair[1] > 1]
        origin, shape = [], []
        for axis, whole in enumerate(self.shape):
            stride = math.prod(self.shape[axis + 1 :])
            origin.append(int(view.storage_offset()) // stride % whole)
            shape.append(sizes.pop(0)[1] if whole > 1 and sizes and sizes[0][0] == stride else 1)
            if origin[-1] + shape[-1] > whole:
                return None
        return None if sizes else Region(origin, shape)

    def cover(self, region: Region) -> None:
        """Says that the next write does not depend on what `region` holds."""
        if tuple(region.shape) == self.shape and not self.solid:
            self._pending.clear()
            self._draws = self._draws_seen
            self.certain = True

    def take_offset(self, *, seen: bool) -> int:
        """Draws that nobody saw give their offsets back, so only the last initialiser matters."""
        self._draws += 1
        if seen or self.solid:
            self._draws_seen = self._draws
        return self._draws - 1

    def record(self, region: Region, write: Write) -> None:
        self.writes += 1
        self._pending.append((region, write))
        if self.solid:
            self._apply(self.stand_in, [0] * len(self.shape))

    def solidify(self) -> None:
        if self.solid:
            return
        if not self.certain:
            _poison(self.stand_in)
            if not self.is_unknown():
                self._held.of(self.stand_in).copy_(self.local)
        self._apply(self.stand_in, [0] * len(self.shape))
        self._draws_seen = self._draws
        self.solid, self.certain = True, False

    def assign(self, whole: Tensor) -> None:
        """Keeps this rank's piece of `whole`, in place of every write so far."""
        if whole.shape != self.shape:
            raise Error(f"an initialiser gave {self.name} the shape {list(whole.shape)}")
        self.local.copy_(self._held.of(whole))
        self._pending.clear()
        self.writes += 1
        self._blank = self._may_be_drawn = self.certain = False

    def finish(self) -> None:
        if not self.certain and self.is_unknown():
            _poison(self.local)
        self._apply(self.local, self._held.origin)

    def _apply(self, piece: Tensor, origin: Sequence[int]) -> None:
        for region, write in self._pending:
            starts, lengths = [], []
            for first, size, low, length in zip(origin, piece.shape, *region, strict=True):
                starts.append(min(max(low - first, 0), size))
                lengths.append(max(min(low + length - first, size) - starts[-1], 0))
            place = [first + start for first, start in zip(origin, starts, strict=True)]
            write(Region(starts, lengths).of(piece), Shard(self.shape, place))
        self._pending.clear()


def _looks_drawn(piece: Tensor, whole: Sequence[int]) -> bool:
    """Constants, masks and indices do not."""
    if not (piece.is_floating_point() or piece.is_complex()) or not piece.numel():
        return False
    if math.prod(whole) > 1 and (piece == piece[(0,) * piece.ndim]).all():
        return False
    return piece.is_complex() or bool((piece != piece.round()).any())


def _poison(tensor: Tensor) -> None:
    """Marks values as unknown, so that any that reach the model are found."""
    tensor.fill_(math.nan if tensor.is_floating_point() or tensor.is_complex() else 0)
