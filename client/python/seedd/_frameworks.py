"""What the extension must know about an array's type, beyond what DLPack says. It asks once."""

import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from seedd._error import Error
from seedd._native import Status
from seedd._types import Array

_DLPACK_CUDA_DEVICES = (2, 13)  # device memory and managed memory
_CUDA_LEGACY_STREAM = 1


class Framework(NamedTuple):
    """native/framework.c reads the fields by name."""

    exchange_api: object = None
    export: Callable[[Array], tuple[object, int]] | None = None  # None: the buffer protocol
    immutable: bool = False
    always_writable: bool = False  # allows the quicker export, which has no read-only flag
    tracks_gradient: Callable[[Array], bool] | None = None
    gradients_enabled: Callable[[], bool] | None = None
    is_negated: Callable[[Array], bool] | None = None
    is_conjugated: Callable[[Array], bool] | None = None
    storage_offset: Callable[[Array], int] | None = None
    mark_changed: Callable[[tuple[Array]], object] | None = None


def describe(kind: type) -> Framework:
    if issubclass(kind, np.ndarray) or not hasattr(kind, "__dlpack__"):
        return Framework()
    dlpack = Framework(
        exchange_api=getattr(kind, "__dlpack_c_exchange_api__", None),
        export=_export,
        # JAX does not set DLPack's read-only flag.
        immutable=kind.__module__.partition(".")[0] in ("jax", "jaxlib"),
    )
    for name, refine in (("torch", _torch), ("paddle", _paddle)):
        module = sys.modules.get(name)
        if module is not None and issubclass(kind, module.Tensor):
            return refine(dlpack, module, kind)
    return dlpack


def _torch(dlpack: Framework, torch: Any, kind: Any) -> Framework:
    # Such a tensor exports a pointer that is not its memory.
    if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise Error(
            f"a {kind.__name__} wraps other tensors or has no memory: pass the plain tensor inside "
            "(for a DTensor, x.to_local() with shard=)",
            Status.UNSUPPORTED,
        )
    return dlpack._replace(
        export=_export_detached,
        always_writable=True,
        tracks_gradient=operator.attrgetter("requires_grad"),
        gradients_enabled=torch.is_grad_enabled,
        is_negated=torch.Tensor.is_neg,
        is_conjugated=torch.Tensor.is_conj,
        storage_offset=torch.Tensor.storage_offset,
        mark_changed=torch._C._increment_version,
    )


def _paddle(dlpack: Framework, paddle: Any, kind: Any) -> Framework:
    return dlpack._replace(
        export=_export_detached,
        tracks_gradient=lambda x: not x.stop_gradient,
        gradients_enabled=paddle.is_grad_enabled,
        mark_changed=lambda tensors: tensors[0]._bump_inplace_version(),
    )


def _export(x: Array) -> tuple[object, int]:
    """A DLPack capsule, and the CUDA stream on which work on it is in order."""
    stream = None
    if x.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES:
        stream = getattr(x, "__cuda_array_interface__", {}).get("stream") or _CUDA_LEGACY_STREAM
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # the protocol's way to tell a producer older than DLPack 1.0
        capsule = x.__dlpack__(stream=stream)
    return capsule, stream or 0


def _export_detached(x: Array) -> tuple[object, int]:
    return _export(x.detach())


def explain_refusal(role: str, x: Array, cause: Exception) -> Exception:
    """The error to raise when `x` would not show its memory."""
    reason = str(cause).partition("\n")[0]  # PyTorch adds a C++ stack trace
    return Error(
        f"{role}, a {type(x).__name__}, does not expose its memory ({reason}): "
        "pass a dense array on the host or a CUDA device",
        Status.UNSUPPORTED,
    )
