"""An attached module's stream, and the draws that it makes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from seedd import OFFSETS_PER_STEP, Error, Generator, Shard
from seedd.torch import _graphs, _padding
from seedd.torch._audit import Audit, Finding
from seedd.torch._batch import Batch
from seedd.torch._layout import Box, Layout, LayoutMismatchError, Piece, pieces, split_shard
from seedd.torch._mesh import Mesh
from seedd.torch._position import NOW
from seedd.torch._streams import Streams

_DEFAULT_LAYOUT = Layout()
_numbers = itertools.count()
SITES: "WeakValueDictionary[int, Site]" = WeakValueDictionary()


@dataclass(frozen=True)
class Context:
    """What all the modules of a job share."""

    streams: Streams
    mesh: Mesh
    audit: Audit
    graphs: _graphs.GraphInputs


class Site:
    def __init__(
        self,
        context: Context,
        name: str,
        layout: Layout | None,
        *,
        batch_first: bool,
        exact_attention: bool,
    ) -> None:
        self.context = context
        self.name = name
        self.stream = f"torch/forward/{name}"
        self.declared = layout is not None
        self.layout = layout or _DEFAULT_LAYOUT
        self.exact_attention = exact_attention
        self._batch_first = batch_first or self.declared
        self.number = next(_numbers)
        SITES[self.number] = self
        # The compiler does not guard on a tensor's value, so like modules share one compilation.
        self.handle = torch.tensor(self.number, device="cpu")

    def take(self) -> "Draw":
        offset = NOW.take_offset(self.stream)
        if NOW.frame.batch is None:
            raise Error(
                f"{self.name or 'the root module'} drew in training mode outside a batch: run it "
                "inside rng.batches(loader) or rng.batch(step, rows), or call eval()"
            )
        return Draw(self, NOW.frame.batch, offset)

    def locate(self, shape: Sequence[int], *, scores: bool) -> Shard | None:
        """The place of a plain tensor, if it is declared to be a piece of a larger one."""
        layout, mesh = self.layout, self.context.mesh
        if mesh.tensor_axes and shape and not self.declared:
            raise LayoutMismatchError(
                f"a plain tensor may be split or replicated over {list(mesh.tensor_axes)}"
            )
        if scores and layout.split and layout.heads is None:
            raise LayoutMismatchError("split= does not say whether attention heads= are split")
        split = layout.split if not scores else {-3: layout.heads} if layout.heads else {}
        return split_shard(shape, split, mesh) if split and shape else None

    def confirm(self, shape: Sequence[int], batch: Batch, *, scores: bool) -> None:
        """Refuses a tensor that fits the layout, but may do so by chance."""
        layout = self.layout
        told = layout.shared or layout.packed or (self.declared and batch.lengths is not None)
        if not told:
            others = [n for axis, n in enumerate(shape) if axis != layout.batch_axis % len(shape)]
            if argument := _padding.shown_by(batch, shape[-2:] if scores else others):
                raise LayoutMismatchError(
                    f"{argument} shows padding on the left, which needs left_padded= in the "
                    "layout and lengths= in the batch"
                )
        if self._batch_first or scores or len(shape) < 3 or shape[0] == 1:
            return
        if shape[0] == shape[1]:
            raise LayoutMismatchError(
                "the first two axes could both be the batch "
                '(if the whole model is batch-first, layouts={"": Layout()} says so)'
            )
        self._batch_first = True

    @property
    def advice(self) -> str:
        return f"Declare it: rng.attach(model, layouts={{{self.name!r}: seedd.torch.Layout(...)}})"

    def refuse(self, shape: Sequence[int], mismatch: LayoutMismatchError) -> Error:
        return Error(
            f"cannot tell the layout of a tensor of shape {list(shape)} in "
            f"{self.name or 'the root module'}: {mismatch}. {self.advice}"
        )


class Draw(NamedTuple):
    """One random op's address. It gives the same values however often and late it is used."""

    site: Site
    batch: Batch
    offset: int

    @property
    def generator(self) -> Generator:
        return self.site.context.streams.open(self.site.stream)

    def dropout(self, x: Tensor, p: float, shard: Shard | None, *, scores: bool) -> Tensor:
        if type(x) is not Tensor and hasattr(x, "trigger_wait"):
            x = x.trigger_wait()  # the result of a collective that may still be running
        out = torch.empty_like(x)
        generator = self.generator
        try:
            for (source, target), options in self._pieces((x, out), shard, scores):
                generator.dropout(source, p, target, **options)
        except LayoutMismatchError as mismatch:
            raise self.site.refuse(x.shape, mismatch) from None
        return out

    def sample(
        self, like: Tensor, kind: str, values: Sequence[float], shard: Shard | None
    ) -> Tensor:
        """A new tensor from the generator's method `kind`."""
        out = torch.empty_like(like)
        fill = getattr(self.generator, kind)
        if kind == "randint_":
            values = [int(value) for value in values]
        try:
            for (target,), options in self._pieces((out,), shard, False):
                fill(target, *values, **options)
        except LayoutMismatchError as mismatch:
            # A lone number, as for layer drop, may sit beside draws that do follow the samples.
            if out.numel() != 1 or self.site.context.mesh.tensor_axes or _graphs.is_capturing(out):
                raise self.site.refuse(like.shape, mismatch) from None
            reason = f"its shape does not follow the samples. {self.site.advice}"
            self.site.context.audit.note(Finding(self.site.name, kind, reason))
            fill(out.unsqueeze(0), *values, rows=self.batch.first_row, offset=self.offset)
        return out

    def _pieces(
        self, views: Sequence[Tensor], shard: Shard | None, scores: bool
    ) -> Iterator[Piece]:
        site, batch, offset = self
        x = views[0]
        shape = x.shape
        rows: Sequence[int] | Tensor = batch.rows
        address = None
        if _graphs.is_capturing(x):
            address, rows = site.context.graphs.address_and_rows(site.stream, batch, x.device)
            offset %= OFFSETS_PER_STEP
        elif x.is_cuda:
            site.context.graphs.warm_up(site.stream, batch, x.device)

        shard = shard or site.locate(shape, scores=scores)
        if shard is None and not site.declared and shape and shape[0] == len(rows):
            found: Iterator[Piece] = iter([(views, {"rows": rows})])
        else:
            whole, origin = shard or (shape, [0] * len(shape))
            box = Box(views, list(whole), list(origin))
            found = pieces(box, site.layout, rows, batch.lengths, scores=scores)
        for piece, options in found:
            options["offset"], options["device_address"] = offset, address
            yield piece, options
        site.confirm(shard.global_shape if shard else shape, batch, scores=scores)
