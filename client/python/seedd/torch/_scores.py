"""Attention with exact dropout, one block of queries at a time.

The backward pass computes each block's probabilities and mask again, so nothing that is quadratic
in the length is saved.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from seedd import Shard
from seedd.torch._layout import LayoutMismatchError
from seedd.torch._site import Draw

# Scores in one block: enough to keep a GPU busy, and on a CPU few enough to stay in cache.
_BLOCK_ELEMENTS = {"cpu": 2**20, "cuda": 2**26}
_MIN_BLOCK_QUERIES = 32


@dataclass
class Attention:
    """`query`, `key` and `value` are [batch, ..., length, width], with equal leading axes."""

    draw: Draw
    query: Tensor
    key: Tensor
    value: Tensor
    mask: Tensor | None
    p: float
    causal: bool
    scale: float
    shard: Shard | None

    def __post_init__(self) -> None:
        self._shape = [*self.query.shape[:-1], self.key.shape[-2]]
        self._precise = torch.promote_types(self.query.dtype, torch.float32)
        try:
            place = self.shard or self.draw.site.locate(self._shape, scores=True)
        except LayoutMismatchError as mismatch:
            raise self.draw.site.refuse(self._shape, mismatch) from None
        self._place = place or Shard(self._shape, [0] * len(self._shape))
        # Contiguous once, or each block's matmul would copy them.
        self.query = self.query.contiguous() * self.scale
        self.key, self.value = self.key.contiguous(), self.value.contiguous()

    def forward(self) -> Tensor:
        out = self.query.new_empty((*self.query.shape[:-1], self.value.shape[-1]))
        with torch.autocast(out.device.type, enabled=False):
            for queries, keys in self._blocks():
                kept = self._dropout(self._probabilities(queries, keys), queries)
                out[..., queries, :] = kept.to(out.dtype) @ self.value[..., keys, :]
        return out

    def backward(self, grad: Tensor, *, for_mask: bool) -> list[Tensor]:
        """The gradients of query, key and value, and of the mask if asked."""
        dtype = self.query.dtype
        grad_query = self.query.new_empty(self.query.shape)
        inputs = [
            self.key,
            self.value,
            *([self.mask] if for_mask and self.mask is not None else []),
        ]
        sums = [tensor.new_zeros(tensor.shape, dtype=self._precise) for tensor in inputs]
        with torch.autocast(grad.device.type, enabled=False):
            for queries, keys in self._blocks():
                grad_out = grad[..., queries, :].contiguous()
                probabilities = self._probabilities(queries, keys)
                kept = self._dropout(probabilities, queries)
                sums[1][..., keys, :] += kept.to(dtype).mT @ grad_out
                # Softmax's backward multiplies by the probabilities, so `kept` carries the mask.
                grad_scores = kept.mul_(grad_out @ self.value[..., keys, :].mT)
                grad_scores.addcmul_(probabilities, grad_scores.sum(-1, keepdim=True), value=-1)
                if for_mask:
                    block = _mask_block(sums[2], queries, keys)
                    block += grad_scores.sum_to_size(block.shape)
                grad_scores = grad_scores.to(dtype)
                grad_query[..., queries, :] = grad_scores @ self.key[..., keys, :]
                sums[0][..., keys, :] += grad_scores.mT @ self.query[..., queries, :]
        grads = [total.to(tensor.dtype) for total, tensor in zip(sums, inputs, strict=True)]
        return [grad_query.mul_(self.scale), *grads]

    def _blocks(self) -> Iterator[tuple[slice, slice]]:
        *leading, queries, keys = self._shape
        budget = _BLOCK_ELEMENTS["cuda" if self.query.is_cuda else "cpu"]
        size = max(_MIN_BLOCK_QUERIES, budget // max(math.prod(leading) * keys, 1))
        for first in range(0, queries, size):
            end = min(first + size, queries)
            yield slice(first, end), slice(0, end if self.causal else keys)

    def _probabilities(self, queries: slice, keys: slice) -> Tensor:
        scores = (self.query[..., queries, :] @ self.key[..., keys, :].mT).to(self._precise)
        if self.causal:
            corner = scores[..., queries.start :]
            corner += corner.new_full(corner.shape[-2:], -math.inf).triu_(1)
        if self.mask is None:
            return scores.softmax(-1)
        mask = _mask_block(self.mask, queries, keys)
        if mask.dtype == torch.bool:
            mask = torch.where(mask, 0.0, -math.inf)
        scores += mask
        # As in PyTorch, a query that may attend to nothing gives zeros and not NaN.
        unattending = scores.amax(-1, keepdim=True).isneginf()
        return scores.softmax(-1).masked_fill_(unattending, 0)

    def _dropout(self, probabilities: Tensor, queries: slice) -> Tensor:
        origin = list(self._place.origin)
        origin[-2] += queries.start
        shard = Shard(self._place.global_shape, origin)
        return self.draw.dropout(probabilities, self.p, shard, scores=True)


def _mask_block(mask: Tensor, queries: slice, keys: slice) -> Tensor:
    return mask[..., queries if mask.shape[-2] > 1 else slice(None), keys]
