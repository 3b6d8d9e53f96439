"""Sends what initialisers do to seedd's kernels, and to the slots of the model's tensors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from seedd import Shard
from seedd.torch._slot import Slot
from seedd.torch._streams import Streams

aten = torch.ops.aten

# The generator's method, and the defaults of its arguments.
_FILLS = {
    aten.uniform_.default: ("uniform_", (0.0, 1.0)),
    aten.normal_.default: ("normal_", (0.0, 1.0)),
    aten.exponential_.default: ("exponential_", (1.0,)),
    aten.bernoulli_.float: ("bernoulli_", (0.5,)),
}
_FACTORIES = {
    aten.rand: (aten.empty.memory_format, "uniform_"),
    aten.randn: (aten.empty.memory_format, "normal_"),
    aten.rand_like: (aten.empty_like.default, "uniform_"),
    aten.randn_like: (aten.empty_like.default, "normal_"),
}
_CONSTANT_FILLS = (aten.fill_, aten.zero_)
_SHAPE_ONLY = (
    *(aten.empty_like, aten.zeros_like, aten.ones_like, aten.full_like),
    *(aten.new_empty, aten.new_zeros, aten.new_ones, aten.new_full),
)


class InitMode(TorchDispatchMode):
    def __init__(self, streams: Streams) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.module_name = ""  # keys the draws that belong to no parameter
        self.frozen: set[Slot] = set()  # writes to these are dropped
        self.slots: WeakKeyDictionary[torch.UntypedStorage, Slot] = WeakKeyDictionary()
        self._scratch_for: WeakKeyDictionary[torch.UntypedStorage, Slot] = WeakKeyDictionary()
        self._streams = streams
        self._module_draws: Counter[str] = Counter()
        self._inside = False

    def slot_of(self, value: object) -> Slot | None:
        if isinstance(value, Tensor) and value.layout == torch.strided:
            return self.slots.get(value.untyped_storage())
        return None

    @contextmanager
    def running(self) -> Iterator[None]:
        """PyTorch's `trunc_normal_` redraws whole tensors in a loop, so it is replaced outright."""

        def trunc_normal(tensor: Tensor, *values: float, generator: object = None) -> Tensor:
            self._inside = True
            try:
                return self._draw(tensor, "trunc_normal_", values[:4])
            finally:
                self._inside = False

        original = torch.nn.init._no_grad_trunc_normal_
        torch.nn.init._no_grad_trunc_normal_ = trunc_normal  # type: ignore[assignment]
        try:
            with self:
                yield
        finally:
            torch.nn.init._no_grad_trunc_normal_ = original

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if self._inside or func.is_view:
            return func(*args, **kwargs)
        if func in _FILLS:
            kind, defaults = _FILLS[func]
            return self._draw(args[0], kind, (*args[1:], *defaults[len(args) - 1 :]))
        if func.overloadpacket in _FACTORIES and "out" not in kwargs:
            make, kind = _FACTORIES[func.overloadpacket]
            options = {key: value for key, value in kwargs.items() if key != "generator"}
            return self._draw(self._scratch(make, args, options), kind, (0.0, 1.0))
        if func.overloadpacket in _SHAPE_ONLY:
            return self._scratch(func, args, kwargs)
        if self._record(func, args, kwargs):
            return args[0]
        return self._run_whole(func, args, kwargs)

    def _scratch(self, make: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """A tensor made in the image of a parameter draws under that parameter's name."""
        result = make(*args, **kwargs)
        if slot := self.slot_of(args[0]):
            self._scratch_for[result.untyped_storage()] = slot
        return result

    def _draw(self, target: Tensor, kind: str, values: Sequence[float]) -> Tensor:
        slot = self.slot_of(target)
        if slot in self.frozen or target.is_meta:
            return target
        region = slot.region_of(target) if slot else None
        if slot and region:
            slot.cover(region)
        elif slot:
            slot.solidify()
            slot.writes += 1

        if owner := slot or self._scratch_for.get(target.untyped_storage()):
            stream, offset = f"torch/init/{owner.name}", owner.take_offset(seen=not region)
        else:
            stream = f"torch/init-scratch/{self.module_name}"
            offset = self._module_draws[stream]
            self._module_draws[stream] += 1
        fill = getattr(self._streams.open(stream), kind)

        def write(piece: Tensor, shard: Shard | None) -> None:
            if kind == "uniform_" and values[0] == values[1]:
                piece.fill_(values[0])
            else:
                fill(piece, *values, shard=shard, offset=offset)

        if slot and region:
            slot.record(region, write)
        else:
            write(target, None)
        return target

    def _record(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
        """Records a write in which each element depends on nothing but itself."""
        slot = self.slot_of(args[0]) if args else None
        is_constant = func.overloadpacket in _CONSTANT_FILLS
        in_place = func.overloadpacket.__name__.endswith("_")
        if not slot or not (is_constant or (in_place and torch.Tag.pointwise in func.tags)):
            return False
        region = slot.region_of(args[0])
        rest = args[1:]
        if is_constant and rest and isinstance(rest[0], Tensor) and not self.slot_of(rest[0]):
            func, rest = aten.fill_.Scalar, [rest[0].item()]
        if not region or any(isinstance(value, Tensor) for value in (*rest, *kwargs.values())):
            return False
        if slot not in self.frozen:
            if is_constant:
                slot.cover(region)
            slot.record(region, lambda piece, _: func(piece, *rest, **kwargs))
        return True

    def _run_whole(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        for index, argument in enumerate(func._schema.arguments):
            value = args[index] if index < len(args) else kwargs.get(argument.name)
            writes = argument.alias_info is not None and argument.alias_info.is_write
            for slot in filter(None, map(self.slot_of, tree_leaves(value))):
                if writes and slot in self.frozen:
                    return value
                slot.solidify()
                slot.writes += writes
        return func(*args, **kwargs)
