"""The keyed random ops, for plain tensors and DTensors, eager or compiled."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from seedd import Error, Shard, Status
from seedd.torch import _compiled, _eager, _padding
from seedd.torch._audit import Finding
from seedd.torch._mesh import is_dtensor, shard_of
from seedd.torch._site import Site

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor


def dropout(site: Site, x: Tensor, p: float, *, scores: bool = False) -> Tensor:
    x, local, shard = _localize(site, x, 0 if scores else site.layout.batch_axis)
    if torch.compiler.is_compiling():
        out = _compiled.dropout(local, _compiled.take(site.handle), p, _place(shard), scores)
    else:
        out = _eager.Dropout.apply(local, site.take(), p, shard, scores)
    return _distribute(out, x)


def sample(site: Site, like: Tensor, kind: str, values: list[float]) -> Tensor:
    like, local, shard = _localize(site, like.detach(), site.layout.batch_axis)
    if torch.compiler.is_compiling():
        ticket = _compiled.take(site.handle)
        out = _compiled.sample(local, ticket, kind, values, _place(shard))
    else:
        out = site.take().sample(local, kind, values, shard)
    return _distribute(out, like)


def attention(
    site: Site, inputs: Sequence[Tensor], mask: Tensor | None, p: float, causal: bool, scale: float
) -> Tensor:
    """`inputs` are query, key and value, with equal leading axes."""
    query, local, shard = _localize(site, inputs[0], 0)
    key, value = inputs[1:]
    if shard is not None:
        whole, origin = shard
        if list(local.shape[-2:]) != list(whole[-2:]):
            raise Error(
                'exact attention needs whole sequences on each rank: use attention="fused"',
                Status.UNSUPPORTED,
            )
        shard = Shard([*whole[:-1], key.shape[-2]], origin)
        key, value = _local_beside(key, query), _local_beside(value, query)
        if mask is not None and is_dtensor(mask):
            mask = _local_beside(mask.expand(*query.shape[:-2], *mask.shape[-2:]), query)
    if torch.compiler.is_compiling():
        ticket = _compiled.take(site.handle)
        out = _compiled.attention(local, key, value, mask, ticket, p, causal, scale, _place(shard))
    else:
        settings = p, causal, scale, shard
        out = _eager.ExactAttention.apply(local, key, value, mask, site.take(), settings)
    return _distribute(out, query, (*query.shape[:-1], value.shape[-1]))


def note(site: Site, op: str, reason: str, *, chosen: bool = False) -> None:
    if torch.compiler.is_compiling():
        _compiled.note(site.handle, op, reason, chosen)
    else:
        site.context.audit.note(Finding(site.name, op, reason), chosen=chosen)


def notice(argument: str, value: object) -> None:
    """Looks for left padding in an argument of a forward pass."""
    if type(value) is Tensor and value.ndim == 2:
        look = _compiled.notice if torch.compiler.is_compiling() else _padding.notice
        look(argument, value)


def _place(shard: Shard | None) -> list[int] | None:
    return None if shard is None else [*shard.global_shape, *shard.origin]


def _localize(site: Site, x: Tensor, batch_axis: int) -> tuple[Tensor, Tensor, Shard | None]:
    """`x` with pending sums done, this rank's piece, and its place among this rank's samples."""
    if not is_dtensor(x):
        return x, x, None
    if any(placement.is_partial() for placement in x.placements):
        from torch.distributed.tensor import Replicate

        summed = [Replicate() if old.is_partial() else old for old in x.placements]
        x = x.redistribute(placements=summed)
    local = x.to_local()
    shard = shard_of(x)
    whole, origin = list(shard.global_shape), list(shard.origin)
    if not site.layout.shared and x.ndim and _holds_other_batches(site, x, batch_axis % x.ndim):
        whole[batch_axis], origin[batch_axis] = local.shape[batch_axis], 0
    return x, local, Shard(whole, origin)


def _holds_other_batches(site: Site, x: "DTensor", batch_axis: int) -> bool:
    mesh, ours = x.device_mesh, site.context.mesh
    found = False
    for index, placement in enumerate(x.placements):
        name = mesh.mesh_dim_names[index] if mesh.mesh_dim_names else None
        if mesh.size(index) > 1 and (name in ours.data_axes or not ours.tensor_axes):
            if not placement.is_shard(batch_axis):
                raise Error(
                    f"mesh axis {name!r} is a data axis, but does not split this DTensor's "
                    "samples: pass the right mesh= and data_axes= to seedd.torch.init"
                )
            found = True
    return found


def _local_beside(x: Tensor, other: Tensor) -> Tensor:
    if not (is_dtensor(x) and is_dtensor(other)):
        raise Error("query, key and value must all be DTensors, or all plain")
    return x.redistribute(placements=other.placements).to_local()


def _distribute(local: Tensor, like: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    if not is_dtensor(like):
        return local
    size = torch.Size(like.shape if shape is None else shape)
    stride = tuple([math.prod(size[axis + 1 :]) for axis in range(len(size))])
    return type(like).from_local(
        local.contiguous(), like.device_mesh, like.placements, shape=size, stride=stride
    )
