"""Makes each module of a model run under its own site."""

import functools
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import nn

from seedd.torch import _compiler, _names, _ops, _padding
from seedd.torch._handlers import HANDLERS, Function, pass_on, unkeyed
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
) | {"transformers.activations", "transformers.pytorch_utils"}

# Their models are batch-first throughout, apart from these.
_BATCH_FIRST = ("transformers.models.", "torchvision.", "timm.")
_TIME_FIRST = tuple(
    f"transformers.models.{family}."
    for family in ("fsmt", "led", "longformer", "mask2former", "oneformer", "xlnet")
)

_UNFLATTEN = torch.Tensor.unflatten
_ORIGINALS: WeakKeyDictionary[Function, Function] = WeakKeyDictionary()


class _SiteMode(ModuleMode):
    def __init__(self, site: Site) -> None:
        self.site = site

    def __torch_function__(
        self, func: Function, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in HANDLERS and not NOW.frame.forked:
            handler = unkeyed if self.site.layout.unkeyed else HANDLERS[func]
            return handler(self.site, func, *args, **(kwargs or {}))
        if kwargs or func is _UNFLATTEN:
            return pass_on(func, args, kwargs)
        return func(*args)  # most ops of a step end here, so it is worth saving a call


def _under_mode(function: Function, mode: _SiteMode) -> Function:
    telling = _padding.telling_arguments(function)

    @functools.wraps(function)
    def forward(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        if NOW.frame.batch is None and not module.training:
            return function(module, *args, **kwargs)
        for name, index in telling if module.training else ():
            _ops.notice(name, args[index] if index < len(args) else kwargs.get(name))
        if torch.compiler.is_compiling():
            with mode:
                return function(module, *args, **kwargs)
        outer = switch_mode(mode)
        try:
            if outer is not None or NOW.frame.forked or NOW.frame.replay:
                return function(module, *args, **kwargs)
            with mode.site.context.audit.watch(mode.site.name, "an op that seedd does not know"):
                return function(module, *args, **kwargs)
        finally:
            switch_mode(outer)

    forward.__name__ = "forward"  # pickle finds a method by its name
    forward.__code__ = _code_for(function, forward.__code__)  # type: ignore[attr-defined]
    return forward


@functools.cache
def _code_for(function: Function, code: CodeType) -> CodeType:
    """The compiler limits the variants of one code object, so each class gets its own."""
    return code.replace(co_qualname=getattr(function, "__qualname__", code.co_qualname))


def _call_override(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    return vars(module)["_overriding_forward"](*args, **kwargs)


def _forward_function(module: nn.Module) -> Function:
    """The module's own forward pass, as a function that takes the module first."""
    forward = module.forward
    if not (isinstance(forward, MethodType) and forward.__self__ is module):
        vars(module)["_overriding_forward"] = forward
        return _call_override
    return _ORIGINALS.get(forward.__func__, forward.__func__)


def replace_forward(module: nn.Module, function: Function) -> None:
    """Hooks would miss direct calls of `forward`, and cost more.

    A bound method follows the module into a deep copy, and is pickled as the class's own.
    """
    _ORIGINALS[function] = _forward_function(module)
    module.forward = MethodType(function, module)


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

    _compiler.prepare()
    for name, module in modules.items():
        function = _forward_function(module)
        if name and function.__module__ in _NEVER_RANDOM:
            continue
        declared = _declared_layout(global_names[name], layouts)
        site = Site(
            context,
            global_names[name],
            declared or _stated_layout(context, name, modules),
            batch_first=_is_batch_first(name, modules),
            exact_attention=exact_attention,
        )
        replace_forward(module, _under_mode(function, _SiteMode(site)))


def _declared_layout(name: str, layouts: Mapping[str, Layout]) -> Layout | None:
    """`shared` is not inherited: a dropout inside would give all ranks one mask, unnoticed."""
    covering = [key for key in layouts if not layouts[key].shared or _names.matches(name, key)]
    pattern = _names.nearest_match(name, covering)
    return None if pattern is None else layouts[pattern]


def _is_batch_first(name: str, modules: Mapping[str, nn.Module]) -> bool:
    """Whether the module is known to be, even if its first two axes are equally long."""
    if isinstance(modules[name], nn.Dropout1d | nn.Dropout2d | nn.Dropout3d):
        return True
    sources = (type(modules[ancestor]).forward.__module__ for ancestor in _names.lineage(name))
    source = next((source for source in sources if not source.startswith("torch.")), "")
    return source.startswith(_BATCH_FIRST) and not source.startswith(_TIME_FIRST)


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
