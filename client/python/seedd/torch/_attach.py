"""Makes each module of a model run under its own site."""

import operator
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import nn

from seedd.torch import _names
from seedd.torch._handlers import HANDLERS
from seedd.torch._layout import Layout
from seedd.torch._mesh import axis_names
from seedd.torch._position import NOW, ModuleMode, switch_mode
from seedd.torch._site import Context, Site

# The forward methods in these files draw nothing, so their modules need no site.
_NEVER_RANDOM = frozenset(
    f"torch.nn.modules.{file}"
    for file in (
        "batchnorm",
        "container",
        "conv",
        "flatten",
        "linear",
        "module",
        "normalization",
        "sparse",
    )
)


class _SiteMode(ModuleMode):
    def __init__(self, site: Site) -> None:
        self.site = site

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in HANDLERS and not NOW.frame.forked:
            return HANDLERS[func](self.site, func, *args, **(kwargs or {}))
        return func(*args, **kwargs) if kwargs else func(*args)


class _Forward:
    """Stands in for a module's `forward`. Hooks would miss direct calls of it, and cost more."""

    def __init__(self, module: nn.Module, forward: Callable[..., Any], site: Site) -> None:
        self.module = module
        self.mode = _SiteMode(site)
        self.__wrapped__ = forward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if NOW.frame.batch is None and not self.module.training:
            return self.__wrapped__(*args, **kwargs)
        if torch.compiler.is_compiling():
            with self.mode:
                return self.__wrapped__(*args, **kwargs)
        outer = switch_mode(self.mode)
        try:
            if outer is not None or NOW.frame.forked or NOW.frame.replay:
                return self.__wrapped__(*args, **kwargs)
            site = self.mode.site
            with site.context.audit.watch(site.name, "an op that seedd does not know"):
                return self.__wrapped__(*args, **kwargs)
        finally:
            switch_mode(outer)

    def __getattr__(self, name: str) -> Any:
        # Libraries read __name__, __code__ and the like to learn what a forward method takes.
        return getattr(self.__wrapped__, name)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Forward":
        module, forward = deepcopy((self.module, self.__wrapped__), memo)
        return _Forward(module, forward, self.mode.site)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled model is a plain one, which loads without seedd."""
        return operator.getitem, ((self.__wrapped__,), 0)


def attach(
    context: Context,
    model: nn.Module,
    rename: Callable[[str], str],
    layouts: Mapping[str, Layout],
    *,
    exact_attention: bool,
) -> None:
    modules = _names.modules(model)
    global_names = {name: rename(name) for name in modules}
    _names.require_matches("layouts", layouts, global_names.values())
    for layout in layouts.values():
        if not isinstance(layout, Layout):
            raise TypeError(f"layouts must hold seedd.torch.Layout, not {type(layout).__name__}")
        used = [*layout.split.values(), *([layout.heads] if layout.heads else [])]
        axis_names("a layout", used, context.mesh.sizes)

    for name, module in modules.items():
        forward = module.forward
        if isinstance(forward, _Forward):
            forward = module.forward = forward.__wrapped__
        if name and getattr(forward, "__module__", None) in _NEVER_RANDOM:
            continue
        pattern = _names.nearest_match(global_names[name], layouts)
        found = _stated_layout(context, name, modules) if pattern is None else layouts[pattern]
        site = Site(context, global_names[name], found, exact_attention=exact_attention)
        module.forward = _Forward(module, forward, site)


def _stated_layout(context: Context, name: str, modules: Mapping[str, nn.Module]) -> Layout | None:
    """The layout that a module of PyTorch or torchvision states in its own settings."""
    if context.mesh.tensor_axes:
        return None
    for ancestor in _names.lineage(name):
        module = modules[ancestor]
        if isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
            return Layout(batch_axis=0 if module.self_attn.batch_first else 1)
    module = modules[name]
    if type(module).__module__ == "torchvision.ops.stochastic_depth":
        return Layout(shared=module.mode == "batch")
    return None
