"""The random ops as custom operators, for torch.compile.

`take` gives out a ticket when the graph runs, so step and rows never enter the graph or its guards.
It is an ordered effect: the compiler may not merge, reorder or recompute it. The other operators
are pure functions of a ticket, and the compiler may treat them as it likes.
"""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._library.effects import EffectType
from torch.library import custom_op

from seedd import Error, Shard, Status
from seedd.torch import _padding
from seedd.torch._audit import Finding
from seedd.torch._batch import Batch
from seedd.torch._eager import input_gradients
from seedd.torch._scores import Attention
from seedd.torch._site import SITES, Draw

# The compiler owns a ticket's memory, so nothing tells when its backward pass can no longer come.
_BATCHES_KEPT = 4096
_batches: dict[int, Batch] = {}
_batch_numbers: dict[Batch, int] = {}
_next_number = itertools.count()

# Inductor's own CUDA graphs would skip the host code that reads a ticket.
_TAGS = (torch.Tag.cudagraph_unsafe,)


def _redeem(ticket: Tensor) -> Draw:
    site, batch, offset = ticket.tolist()
    if batch not in _batches:
        raise Error(
            f"this backward pass came more than {_BATCHES_KEPT} batches after its forward pass",
            Status.LIMIT,
        )
    return Draw(SITES[site], _batches[batch], offset % 2**64)


def _shard(place: Sequence[int] | None) -> Shard | None:
    """`place` is a global shape followed by an origin."""
    return Shard(place[: len(place) // 2], place[len(place) // 2 :]) if place else None


@custom_op("seedd::take", mutates_args=(), tags=_TAGS)
def take(handle: Tensor) -> Tensor:
    site, batch, offset = SITES[int(handle)].take()
    if batch not in _batch_numbers:
        _batch_numbers[batch] = number = next(_next_number)
        _batches[number] = batch
        if number >= _BATCHES_KEPT:
            del _batch_numbers[_batches.pop(number - _BATCHES_KEPT)]
    words = [site.number, _batch_numbers[batch], offset]
    return torch.tensor(words, dtype=torch.uint64, device="cpu").view(torch.int64)


@custom_op("seedd::note", mutates_args=(), tags=_TAGS)
def note(handle: Tensor, op: str, reason: str, chosen: bool) -> None:
    site = SITES[int(handle)]
    site.context.audit.note(Finding(site.name, op, reason), chosen=chosen)


@custom_op("seedd::notice", mutates_args=(), tags=_TAGS)
def notice(argument: str, value: Tensor) -> None:
    _padding.notice(argument, value)


@custom_op("seedd::dropout", mutates_args=(), tags=_TAGS)
def dropout(
    x: Tensor, ticket: Tensor, p: float, place: Sequence[int] | None, scores: bool
) -> Tensor:
    return _redeem(ticket).dropout(x, p, _shard(place), scores=scores)


@custom_op("seedd::sample", mutates_args=(), tags=_TAGS)
def sample(
    like: Tensor,
    ticket: Tensor,
    kind: str,
    values: Sequence[float],
    place: Sequence[int] | None,
) -> Tensor:
    return _redeem(ticket).sample(like, kind, values, _shard(place))


@custom_op("seedd::attention", mutates_args=(), tags=_TAGS)
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    ticket: Tensor,
    p: float,
    causal: bool,
    scale: float,
    place: Sequence[int] | None,
) -> Tensor:
    draw = _redeem(ticket)
    return Attention(draw, query, key, value, mask, p, causal, scale, _shard(place)).forward()


@custom_op("seedd::attention_backward", mutates_args=(), tags=_TAGS)
def attention_backward(
    grad: Tensor,
    for_mask: bool,
    inputs: Sequence[Tensor],
    ticket: Tensor,
    p: float,
    causal: bool,
    scale: float,
    place: Sequence[int] | None,
) -> list[Tensor]:
    query, key, value = inputs[:3]
    mask = inputs[3] if len(inputs) > 3 else None
    blocks = Attention(_redeem(ticket), query, key, value, mask, p, causal, scale, _shard(place))
    return blocks.backward(grad, for_mask=for_mask)


def _save(ctx: Any, inputs: Sequence[Any], output: Tensor, *, first: int, last: int) -> None:
    ctx.save_for_backward(*(tensor for tensor in inputs[first : last + 1] if tensor is not None))
    ctx.settings = inputs[last + 1 :]


def _dropout_gradient(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return input_gradients(ctx, [dropout(grad, *ctx.saved_tensors, *ctx.settings)])


def _attention_gradient(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    *inputs, ticket = ctx.saved_tensors
    for_mask = ctx.needs_input_grad[3]
    return input_gradients(ctx, attention_backward(grad, for_mask, inputs, ticket, *ctx.settings))


take.register_effect(EffectType.ORDERED)
note.register_effect(EffectType.ORDERED)
notice.register_effect(EffectType.ORDERED)

take.register_fake(lambda handle: handle.new_empty(3))
note.register_fake(lambda *_: None)
notice.register_fake(lambda *_: None)
dropout.register_fake(lambda x, *_: torch.empty_like(x))
sample.register_fake(lambda like, *_: torch.empty_like(like))
attention.register_fake(
    lambda query, key, value, *_: query.new_empty((*query.shape[:-1], value.shape[-1]))
)
attention_backward.register_fake(
    lambda grad, for_mask, inputs, *_: [x.new_empty(x.shape) for x in inputs[: 3 + for_mask]]
)

dropout.register_autograd(_dropout_gradient, setup_context=partial(_save, first=1, last=1))
attention.register_autograd(_attention_gradient, setup_context=partial(_save, first=0, last=4))
