"""The random ops under autograd. Backward passes draw the mask again, so none is stored."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from seedd import Error, Shard, Status
from seedd.torch._scores import Attention
from seedd.torch._site import Draw


def input_gradients(ctx: Any, first: Sequence[Tensor]) -> tuple[Tensor | None, ...]:
    """The gradients of the first inputs, and None for the others."""
    return (*first, *[None] * (len(ctx.needs_input_grad) - len(first)))


class Dropout(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, draw: Draw, p: float, shard: Shard | None, scores: bool
    ) -> Tensor:
        ctx.arguments = draw, p, shard, scores
        return draw.dropout(x, p, shard, scores=scores)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        draw, p, shard, scores = ctx.arguments
        if torch.is_grad_enabled():
            return Dropout.apply(grad, draw, p, shard, scores), None, None, None, None
        return draw.dropout(grad, p, shard, scores=scores), None, None, None, None


class ExactAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Tensor | None,
        draw: Draw,
        settings: tuple[float, bool, float, Shard | None],
    ) -> Tensor:
        ctx.save_for_backward(query, key, value, mask)
        ctx.draw, ctx.settings = draw, settings
        return Attention(draw, query, key, value, mask, *settings).forward()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            # `once_differentiable` lets some second derivatives through, with terms missing.
            raise Error(
                'exact attention has no second derivative: attach with attention="fused", or '
                "write the attention out with softmax and dropout",
                Status.UNSUPPORTED,
            )
        attention = Attention(ctx.draw, *ctx.saved_tensors, *ctx.settings)
        return input_gradients(ctx, attention.backward(grad, for_mask=ctx.needs_input_grad[3]))
