"""What an attached module runs in place of each of PyTorch's random functions.

A handler takes the site, the original function, and that function's own arguments.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from seedd.torch import _ops
from seedd.torch._audit import NOT_KEYED
from seedd.torch._site import Site

Function: TypeAlias = Callable[..., Any]

_SELU_SATURATION = 1.7580993408473766
_FUSED = 'attention="fused" repeats only on a fixed layout'
_UNKEYED = "an unkeyed layout repeats only on a fixed world size and micro-batch"
_OWN_GENERATOR = "it draws from the torch.Generator that it was given"

# The integers that each dtype holds exactly. Bounds travel as floats, which limits int64's.
_WHOLE_NUMBERS = {
    torch.bool: (0, 1),
    torch.uint8: (0, 255),
    torch.int8: (-(2**7), 2**7 - 1),
    torch.int16: (-(2**15), 2**15 - 1),
    torch.int32: (-(2**31), 2**31 - 1),
    torch.int64: (-(2**53), 2**53 - 1),
    torch.bfloat16: (-(2**8), 2**8),
    torch.float16: (-(2**11), 2**11),
    torch.float32: (-(2**24), 2**24),
    torch.float64: (-(2**53), 2**53 - 1),
}


def _drops(x: Tensor, p: float, training: bool) -> bool:
    """Otherwise nothing is random, or PyTorch has an error to raise."""
    return training and 0 < p < 1 and x.is_floating_point() and not x.is_meta


def _dropout(
    site: Site,
    original: Function,
    input: Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
) -> Any:
    if not _drops(input, p, training):
        return original(input, p, training, inplace)
    out = _ops.dropout(site, input, float(p))
    return input.copy_(out) if inplace else out


def _builtin_dropout(
    inplace: bool, site: Site, _: Function, input: Tensor, p: float, train: bool
) -> Any:
    return _dropout(site, functional.dropout, input, p, train, inplace)


def _per_channel(x: Tensor) -> Tensor:
    """Ones with the shape and placements of `x`, but length 1 after the first two axes."""
    return torch.ones_like(x[(slice(None), slice(None)) + (slice(1),) * (x.ndim - 2)])


def _channel_dropout(
    unbatched_ndim: int | None,
    site: Site,
    original: Function,
    input: Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
) -> Any:
    if not _drops(input, p, training):
        return original(input, p, training, inplace)
    if input.ndim == unbatched_ndim:
        noise = _ops.dropout(site, _per_channel(input.unsqueeze(0)), float(p)).squeeze(0)
    else:
        noise = _ops.dropout(site, _per_channel(input), float(p))
    return input.mul_(noise) if inplace else input * noise


def _alpha_dropout(
    by_channel: bool,
    site: Site,
    original: Function,
    input: Tensor,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
) -> Any:
    if not _drops(input, p, training):
        return original(input, p, training, inplace)
    like = _per_channel(input) if by_channel else input
    kept = _ops.sample(site, like, "bernoulli_", [1.0 - p])
    scale = ((_SELU_SATURATION**2 * p + 1) * (1 - p)) ** -0.5
    out = (input * kept + (kept - 1 + p) * _SELU_SATURATION) * scale
    return input.copy_(out) if inplace else out


def _note_uncontrolled(op: str, site: Site, kwargs: dict[str, Any]) -> None:
    _ops.note(site, op, NOT_KEYED if kwargs.get("generator") is None else _OWN_GENERATOR)


def _uncontrolled(op: str, site: Site, original: Function, *args: Any, **kwargs: Any) -> Any:
    _note_uncontrolled(op, site, kwargs)
    return original(*args, **kwargs)


def _maybe_random(op: str, site: Site, original: Function, *args: Any, **kwargs: Any) -> Any:
    if torch.compiler.is_compiling():
        return _uncontrolled(op, site, original, *args, **kwargs)
    with site.context.audit.watch(site.name, op):
        return original(*args, **kwargs)


def _factory(
    kind: str, make: Function, op: str, site: Site, original: Function, *args: Any, **kwargs: Any
) -> Any:
    """`rand`, `randn` and their `_like` forms, for which `make` gives an empty tensor."""
    if kwargs.get("generator") is not None:
        return _uncontrolled(op, site, original, *args, **kwargs)
    options = {key: kwargs[key] for key in kwargs if key not in ("generator", "requires_grad")}
    like = make(*args, **options)
    if like.is_meta:
        return original(*args, **kwargs)
    out = _ops.sample(site, like, kind, [0.0, 1.0])
    if kwargs.get("out") is not None:
        return like.copy_(out)
    return out.requires_grad_() if kwargs.get("requires_grad") else out


def _randint(site: Site, original: Function, *args: Any, **kwargs: Any) -> Any:
    named = _by_name(("low", "high", "size"), args, kwargs)
    dtype = named.get("dtype") or torch.int64
    like = torch.empty(named["size"], dtype=dtype, device=named.get("device"))
    return _integers("randint", like, named, site, partial(original, *args, **kwargs))


def _randint_like(site: Site, original: Function, *args: Any, **kwargs: Any) -> Any:
    input, bounds = (args[0], args[1:]) if args else (kwargs["input"], args)
    named = _by_name(("low", "high"), bounds, kwargs)
    like = torch.empty_like(input, dtype=named.get("dtype"), device=named.get("device"))
    return _integers("randint_like", like, named, site, partial(original, *args, **kwargs))


def _by_name(names: Sequence[str], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The first of `names` is the one that may be left out."""
    unnamed = [name for name in names if name not in kwargs]
    return {**dict(zip(unnamed[len(unnamed) - len(args) :], args, strict=True)), **kwargs}


def _integers(op: str, like: Tensor, named: dict[str, Any], site: Site, call: Function) -> Any:
    low, high = named.get("low", 0), named["high"]
    least, most = _WHOLE_NUMBERS.get(like.dtype, (0, 0))
    is_plain = named.get("generator") is None and named.get("out") is None
    if like.is_meta:
        return call()
    if not is_plain or isinstance(high, Tensor) or not least <= low < high <= most + 1:
        _note_uncontrolled(op, site, named)
        return call()
    words = torch.empty_like(like, dtype=torch.int64)
    out = _ops.sample(site, words, "randint_", [float(low), float(high)]).to(like.dtype)
    return out.requires_grad_() if named.get("requires_grad") else out


def _normal(site: Site, original: Function, *args: Any, **kwargs: Any) -> Any:
    named = {**dict(zip(("mean", "std", "size"), args, strict=False)), **kwargs}
    mean, std = named["mean"], named.get("std", 1.0)
    if named.get("generator") is not None or named.get("out") is not None:
        return _uncontrolled("normal", site, original, *args, **kwargs)
    if "size" in named:
        like = torch.empty(named["size"], dtype=named.get("dtype"), device=named.get("device"))
    else:
        like = (mean + std).to((mean if isinstance(mean, Tensor) else std).dtype)
    is_inexact = like.is_floating_point() or like.is_complex()
    if like.is_meta or not is_inexact or (not isinstance(std, Tensor) and std < 0):
        return original(*args, **kwargs)
    out = (_ops.sample(site, like, "normal_", [0.0, 1.0]) * std + mean).detach().to(like.dtype)
    if like.requires_grad:
        # As in PyTorch, the gradients are zeros. DDP would fail if there were none.
        return torch.where(torch.ones_like(out, dtype=torch.bool), out, like)
    return out.requires_grad_() if named.get("requires_grad") else out


def _fill(
    kind: str,
    defaults: dict[str, float],
    site: Site,
    original: Function,
    x: Tensor,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """The methods that fill a tensor in place."""
    if x.is_meta:
        return original(x, *args, **kwargs)
    if kwargs.get("generator") is not None:
        return _uncontrolled(kind, site, original, x, *args, **kwargs)
    values = [*args, *[kwargs.get(name, defaults[name]) for name in list(defaults)[len(args) :]]]
    if kind == "bernoulli_" and isinstance(values[0], Tensor):
        return x.copy_(_coin_flips(site, values[0].expand_as(x)))
    return x.copy_(_ops.sample(site, x, kind, [float(value) for value in values]))


def _coin_flips(site: Site, chances: Tensor) -> Tensor:
    chances = chances.to(torch.promote_types(chances.dtype, torch.float32))
    return _ops.sample(site, chances, "uniform_", [0.0, 1.0]) < chances


def _bernoulli(site: Site, original: Function, input: Tensor, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or input.is_meta:
        return _uncontrolled("bernoulli", site, original, input, *args, **kwargs)
    return _coin_flips(site, input).to(input.dtype)


def _attention(
    site: Site,
    original: Function,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    drops = _drops(query, dropout_p, True)
    if not drops or not site.exact_attention:
        if drops:
            _ops.note(site, "scaled_dot_product_attention", _FUSED, chosen=True)
        arguments = query, key, value, attn_mask, dropout_p, is_causal
        return original(*arguments, scale=scale, enable_gqa=enable_gqa)

    inputs = [query, key, value]
    device = query.device.type
    if torch.is_autocast_enabled(device) and query.dtype != torch.float64:
        inputs = [x.to(torch.get_autocast_dtype(device)) for x in inputs]
    if enable_gqa:
        inputs[1:] = [x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in inputs[1:]]
    if not query.shape[:-2] == inputs[1].shape[:-2] == inputs[2].shape[:-2]:
        leading = torch.broadcast_shapes(*[x.shape[:-2] for x in inputs])
        inputs = [x.expand(*leading, -1, -1) for x in inputs]
    if attn_mask is not None and attn_mask.ndim < 2:
        attn_mask = attn_mask.reshape(1, -1)
    scale = 1 / math.sqrt(query.size(-1)) if scale is None else scale
    return _ops.attention(site, inputs, attn_mask, float(dropout_p), bool(is_causal), scale)


def unkeyed(site: Site, original: Function, *args: Any, **kwargs: Any) -> Any:
    _ops.note(site, original.__name__, _UNKEYED, chosen=True)
    return original(*args, **kwargs)


def pass_on(func: Function, args: Sequence[Any], kwargs: Any) -> Any:
    """Runs a function that is not random."""
    if func is Tensor.unflatten:  # PyTorch 2.11 compiles it only when it is called as a method
        return args[0].unflatten(*args[1:], **(kwargs or {}))
    return func(*args, **kwargs) if kwargs else func(*args)


def _opened(function: Function) -> Function:
    """A copy of a Python function of PyTorch's that runs its body, so that a mode sees inside."""
    names = {**function.__globals__, "has_torch_function": lambda _: False}
    del names["__name__"]
    return FunctionType(function.__code__, names, function.__name__, function.__defaults__)


_multi_head_body = _opened(functional.multi_head_attention_forward)


class _MultiHeadMode(TorchFunctionMode):
    def __init__(self, site: Site, heads: int) -> None:
        self.site = site
        self.heads = heads

    def __torch_function__(
        self, func: Function, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.scaled_dot_product_attention:
            return _attention(self.site, func, *args, **kwargs)
        if func is functional.dropout and _drops(args[0], kwargs["p"], True):
            weights = args[0].unflatten(0, (-1, self.heads))
            return _ops.dropout(self.site, weights, kwargs["p"], scores=True).flatten(0, 1)
        return pass_on(func, args, kwargs)


def _multi_head_attention(site: Site, _: Function, *args: Any, **kwargs: Any) -> Any:
    with _MultiHeadMode(site, heads=args[4]):
        return _multi_head_body(*args, **kwargs)


def _left_to_torch(handler: Function, names: str) -> dict[Function, Function]:
    return {
        getattr(namespace, name): partial(handler, name)
        for name in names.split()
        for namespace in (torch, Tensor, functional)
        if hasattr(namespace, name)
    }


HANDLERS: dict[Function, Function] = {
    **_left_to_torch(
        _uncontrolled,
        "randperm random_ multinomial poisson binomial cauchy_ geometric_ log_normal_ "
        "gumbel_softmax _standard_gamma _sample_dirichlet",
    ),
    **_left_to_torch(
        _maybe_random,
        "rrelu rrelu_ lstm gru rnn_tanh rnn_relu native_dropout feature_dropout alpha_dropout "
        "feature_alpha_dropout fractional_max_pool2d fractional_max_pool3d",
    ),
    functional.dropout: _dropout,
    torch.dropout: partial(_builtin_dropout, False),
    torch.dropout_: partial(_builtin_dropout, True),
    functional.dropout1d: partial(_channel_dropout, 2),
    functional.dropout2d: partial(_channel_dropout, None),
    functional.dropout3d: partial(_channel_dropout, 4),
    functional.alpha_dropout: partial(_alpha_dropout, False),
    functional.feature_alpha_dropout: partial(_alpha_dropout, True),
    functional.scaled_dot_product_attention: _attention,
    functional.multi_head_attention_forward: _multi_head_attention,
    torch.rand: partial(_factory, "uniform_", torch.empty, "rand"),
    torch.randn: partial(_factory, "normal_", torch.empty, "randn"),
    torch.rand_like: partial(_factory, "uniform_", torch.empty_like, "rand_like"),
    torch.randn_like: partial(_factory, "normal_", torch.empty_like, "randn_like"),
    torch.randint: _randint,
    torch.randint_like: _randint_like,
    torch.normal: _normal,
    Tensor.uniform_: partial(_fill, "uniform_", {"from": 0.0, "to": 1.0}),
    Tensor.normal_: partial(_fill, "normal_", {"mean": 0.0, "std": 1.0}),
    Tensor.bernoulli_: partial(_fill, "bernoulli_", {"p": 0.5}),
    Tensor.exponential_: partial(_fill, "exponential_", {"lambd": 1.0}),
    torch.bernoulli: _bernoulli,
    Tensor.bernoulli: _bernoulli,
}
