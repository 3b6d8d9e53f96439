"""Runs a model's own initialisers, on stand-ins for its tensors."""

import functools
import hashlib
import inspect
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import MethodType
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from seedd import Error, Shard
from seedd.torch import _ambient, _names, _presets
from seedd.torch._init_mode import InitMode
from seedd.torch._mesh import is_dtensor, local_piece
from seedd.torch._site import Context
from seedd.torch._slot import Slot
from seedd.torch._twins import Piece

Initializer: TypeAlias = Callable[[nn.Module], object]


@dataclass(eq=False)
class _Entry:
    """A tensor, and each place where the model keeps it. Tied weights have several."""

    names: list[str]
    places: list[tuple[nn.Module, str]]
    blank: bool

    def get(self) -> Any:
        module, attribute = self.places[0]
        return _table(module, attribute).get(attribute)

    def is_parameter(self) -> bool:
        return isinstance(self.get(), nn.Parameter)

    def is_saved(self) -> bool:
        """A buffer that checkpoints leave out must be one that the constructor computes."""
        module, attribute = self.places[0]
        return attribute not in module._non_persistent_buffers_set

    def put(self, tensor: Tensor) -> None:
        for module, attribute in self.places:
            _table(module, attribute)[attribute] = tensor


def _table(module: nn.Module, attribute: str) -> dict[str, Any]:
    return module._parameters if attribute in module._parameters else module._buffers


def init_module(
    context: Context,
    model: nn.Module,
    init: Initializer | None,
    rename: Callable[[str], str],
    skip: Sequence[str],
    shards: Mapping[str, Shard],
    device: torch.device | str | None,
) -> dict[nn.Module, dict[Piece, str]]:
    """Returns, for each module, what was drawn for which of its attributes."""
    modules = _names.modules(model)
    entries = _entries(modules, rename)
    names = {name for entry in entries for name in entry.names}
    _names.require_matches("skip", skip, names)
    if unknown := shards.keys() - names:
        raise Error(f"shards has {sorted(unknown)}, which are not tensors of this model")
    _materialize(model, entries, device)

    slots, skipped = {}, set()
    for entry in entries:
        shard = next((shards[name] for name in entry.names if name in shards), None)
        skips = any(_names.nearest_match(name, skip) is not None for name in entry.names)
        slots[entry] = Slot(
            entry.names[0],
            *local_piece(entry.get(), shard),
            blank=entry.blank,
            may_be_drawn=entry.is_saved() and not skips,
        )
        if skips:
            skipped.add(slots[entry])
    ours = {entry: slot for entry, slot in slots.items() if slot not in skipped}
    with torch.no_grad():
        presets = _presets.find(
            [slot for entry, slot in ours.items() if entry.is_parameter() and not entry.blank]
        )
        run = _Run(context, slots, skipped)
        # Initialisers must make their scratch tensors where the stand-ins are.
        on_host = nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu")
        with run.stand_ins(), on_host, _ambient.all_preserved(cuda=False):
            for name, initializer in _initializers(modules):
                run.call(initializer, modules[name], rename(name))
            if init is not None:
                with _choosing(presets):
                    for name in _children_first(list(modules)):
                        run.call(init, modules[name], rename(name))
        _finish(list(ours.values()))
        _presets.check(presets, modules.values(), has_init=init is not None)

    drawn: dict[nn.Module, dict[Piece, str]] = {module: {} for module in modules.values()}
    for entry, slot in ours.items():
        if piece := slot.drawn_piece():
            module, attribute = entry.places[0]
            drawn[module][piece] = attribute
    return drawn


@contextmanager
def _choosing(slots: Iterable[Slot]) -> Iterator[None]:
    """Marks the slots that are written in here."""
    before = {slot: slot.writes for slot in slots}
    yield
    for slot, writes in before.items():
        slot.chosen = slot.writes > writes


def _entries(modules: Mapping[str, nn.Module], rename: Callable[[str], str]) -> list[_Entry]:
    entries: dict[int, _Entry] = {}
    owners: dict[str, _Entry] = {}
    for module_name, module in modules.items():
        for attribute, tensor in _names.own_tensors(module):
            name = rename(_names.join(module_name, attribute))
            if nn.parameter.is_lazy(tensor):
                raise Error(f"{name} has no shape yet: run the lazy module once first")
            entry = entries.setdefault(id(tensor), _Entry([], [], tensor.is_meta))
            if owners.setdefault(name, entry) is not entry:
                raise Error(f"names gives two tensors the name {name!r}")
            entry.names.append(name)
            entry.places.append((module, attribute))
    return list(entries.values())


def _materialize(
    model: nn.Module, entries: Sequence[_Entry], device: torch.device | str | None
) -> None:
    """`to_empty` for the meta tensors alone, which keeps ties."""
    if not any(entry.blank for entry in entries):
        return
    default = torch.device(device or torch.get_default_device())

    def allocate(tensor: Tensor) -> Tensor:
        if not tensor.is_meta:
            return tensor
        if is_dtensor(tensor):
            return torch.empty_like(tensor, device=tensor.device_mesh.device_type)
        return torch.empty_like(tensor, device="cpu" if default.type == "meta" else default)

    model._apply(allocate)
    for entry in entries:
        entry.put(entry.get())


def _initializers(modules: Mapping[str, nn.Module]) -> Iterator[tuple[str, Initializer]]:
    """In the order of construction: defaults, then the model's scheme."""
    children_first = _children_first(list(modules))
    for name in children_first:
        for method in ("reset_parameters", "_reset_parameters"):
            if _takes(getattr(modules[name], method, None), 0):
                yield name, operator.methodcaller(method)
                break
    schemes: dict[str, Any] = {
        name: getattr(modules[name], "_init_weights", None) for name in modules
    }
    for_each_module = {name: scheme for name, scheme in schemes.items() if _takes(scheme, 1)}
    for name in children_first:
        owner = next((up for up in _names.lineage(name) if up in for_each_module), None)
        if owner is not None:
            yield name, for_each_module[owner]
        if name not in for_each_module and _takes(schemes[name], 0):
            yield name, operator.methodcaller("_init_weights")


def _children_first(parents_first: Sequence[str]) -> list[str]:
    order: list[str] = []
    unfinished: list[str] = []
    for name in parents_first:
        while unfinished and unfinished[-1] and not name.startswith(unfinished[-1] + "."):
            order.append(unfinished.pop())
        unfinished.append(name)
    return order + unfinished[::-1]


def _takes(function: Any, count: int) -> bool:
    """Whether `function` needs exactly `count` arguments."""
    if isinstance(function, MethodType):
        return _required_arguments(function.__func__) == count + 1
    return callable(function) and _required_arguments(function) == count


@functools.lru_cache
def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    positional = [one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    return sum(one.default is one.empty for one in positional)


class _Run:
    def __init__(self, context: Context, slots: Mapping[_Entry, Slot], skipped: set[Slot]) -> None:
        self._streams = context.streams
        self._slots = slots
        self._skipped = skipped
        self._mode = InitMode(context.streams)
        self._owned: dict[nn.Module, list[_Entry]] = {}
        for entry in slots:
            for module, _ in entry.places:
                self._owned.setdefault(module, []).append(entry)

    @contextmanager
    def stand_ins(self) -> Iterator[None]:
        originals = {entry: entry.get() for entry in self._slots}
        try:
            for entry, slot in self._slots.items():
                original = originals[entry]
                if isinstance(original, nn.Parameter):
                    slot.stand_in = nn.Parameter(slot.stand_in, original.requires_grad)
                if not is_dtensor(original):
                    vars(slot.stand_in).update(vars(original))
                # Transformers would leave a tensor with this mark alone.
                vars(slot.stand_in).pop("_is_hf_initialized", None)
                self._mode.slots[slot.stand_in.untyped_storage()] = slot
                entry.put(slot.stand_in)
            yield
            for slot in self._slots.values():
                self._release(slot)
        finally:
            for entry, original in originals.items():
                entry.put(original)

    def call(self, initializer: Initializer, module: nn.Module, name: str) -> None:
        mode = self._mode
        # A tied weight follows its first owner, whose name it has.
        borrowed = [e for e in self._owned.get(module, []) if e.places[0][0] is not module]
        mode.frozen = self._skipped | {self._slots[entry] for entry in borrowed}
        mode.module_name = name
        # For what an initialiser draws by other means, such as randperm or SciPy.
        row = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
        [seed] = _ambient.draw_seeds(self._streams.open("torch/init-seed"), 1, rows=[row], offset=0)
        _ambient.seed_all(seed, cuda=False)
        with mode.running():
            initializer(module)
        reached = [entry for inner in module.modules() for entry in self._owned.get(inner, [])]
        for entry in reached:
            self._take_replacement(entry)
        for entry in reached:
            self._release(self._slots[entry])

    def _take_replacement(self, entry: _Entry) -> None:
        """Catches `module.weight = ...` and `module.weight.data = ...`."""
        slot, current = self._slots[entry], entry.get()
        source = self._mode.slot_of(current)
        if source is not slot or current is not slot.stand_in:
            if source:
                source.solidify()
            if current is not None and slot not in self._mode.frozen:
                slot.assign(current)
            self._renew(slot)
            entry.put(slot.stand_in)

    def _release(self, slot: Slot) -> None:
        """Frees a solid stand-in, so that a rank holds one module's whole tensors at a time."""
        if slot.solid:
            if slot.writes:
                slot.assign(slot.stand_in)
            self._renew(slot)

    def _renew(self, slot: Slot) -> None:
        slot.stand_in.data = slot.new_stand_in()
        slot.solid = False
        self._mode.slots[slot.stand_in.untyped_storage()] = slot


def _finish(slots: Sequence[Slot]) -> None:
    missed = [slot for slot in slots if not slot.writes and slot.is_unknown()]
    if not missed:
        for slot in slots:
            slot.finish()
        missed = [slot for slot in slots if not slot.certain and slot.local.isnan().any()]
    if missed:
        raise Error(
            f"no initialiser gave values to all of {', '.join(slot.name for slot in missed)}: "
            "pass init= a function that sets them, or list in skip= those that are loaded or "
            "computed, not drawn"
        )
