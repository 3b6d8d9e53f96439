"""Canonical names: the same under any wrapper and in any pipeline stage."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import TypeAlias

import torch
from torch import nn

from seedd import Error

Names: TypeAlias = str | Mapping[str, str] | Callable[[str], str] | None

# Where torch.compile, checkpoint_wrapper and FSDP keep the module that they wrap.
_WRAPPED = ("_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module")


def join(*parts: str) -> str:
    return ".".join(part for part in parts if part)


def lineage(name: str) -> Iterator[str]:
    """`name`, then the name of each module around it, ending with the root's empty one."""
    while name:
        yield name
        name = name.rpartition(".")[0]
    yield ""


def unwrap(module: nn.Module) -> nn.Module:
    if not isinstance(module, nn.Module):
        raise TypeError(f"expected a torch.nn.Module, not {type(module).__name__}")
    if isinstance(module, nn.parallel.DistributedDataParallel):
        return unwrap(module.module)
    for name in _WRAPPED:
        if (inner := module._modules.get(name)) is not None:
            return unwrap(inner)
    return module


def modules(model: nn.Module) -> dict[str, nn.Module]:
    """Each module once, under its first name, parents first and wrappers left out."""
    found: dict[nn.Module, str] = {}

    def visit(name: str, module: nn.Module) -> None:
        if module not in found:
            found[module] = name
            for child_name, child in module.named_children():
                visit(join(name, child_name), unwrap(child))

    visit("", unwrap(model))
    return {name: module for module, name in found.items()}


def own_tensors(module: nn.Module, *, buffers: bool = True) -> Iterator[tuple[str, torch.Tensor]]:
    yield from module.named_parameters(recurse=False, remove_duplicate=False)
    if buffers:
        yield from module.named_buffers(recurse=False, remove_duplicate=False)


def tensors(model: nn.Module, *, buffers: bool = True) -> dict[str, torch.Tensor]:
    """Parameters and buffers. A tied one appears under each of its names."""
    return {
        join(name, attribute): tensor
        for name, module in modules(model).items()
        for attribute, tensor in own_tensors(module, buffers=buffers)
    }


def renamer(names: Names, model: nn.Module) -> Callable[[str], str]:
    """The function from local to global names that the `names=` argument stands for."""
    if callable(names):
        return names
    prefixes = {"": names} if isinstance(names, str) else dict(names or {})
    if not prefixes:
        return lambda name: name
    known = modules(model).keys() | tensors(model).keys()
    for prefix in prefixes:
        if prefix not in known:
            raise Error(f"names has {prefix!r}, which is not a module or tensor of this model")

    def rename(name: str) -> str:
        for prefix in lineage(name):
            if prefix in prefixes:
                return join(prefixes[prefix], name[len(prefix) :].lstrip("."))
        return name

    return rename


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def nearest_match(name: str, patterns: Iterable[str]) -> str | None:
    """The pattern that matches `name`, or else the nearest module around it. Later ones win."""
    latest_first = list(patterns)[::-1]
    for ancestor in lineage(name) if latest_first else ():
        for pattern in latest_first:
            if matches(ancestor, pattern):
                return pattern
    return None


def require_matches(argument: str, patterns: Iterable[str], names: Iterable[str]) -> None:
    """A misspelt pattern would otherwise be ignored."""
    names = list(names)
    for pattern in patterns:
        if not any(nearest_match(name, [pattern]) is not None for name in names):
            raise Error(f"{argument} has {pattern!r}, which matches nothing in this model")
