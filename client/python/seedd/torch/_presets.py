"""Notices constants that a constructor has set, and that no initialiser would set again.

They are refused, not kept: a meta model has no values to keep, so the weights would depend on how
the model was built.
"""

import warnings
from collections.abc import Collection, Iterable

from torch import Tensor, nn

from seedd import Error
from seedd.torch._slot import Slot


def find(parameters: Collection[Slot]) -> dict[Slot, complex]:
    """The parameters that were filled with one value, in a model that also has drawn ones."""
    # Nothing has written to the memory of `to_empty`, which is often all zeros.
    written = [slot for slot in parameters if not slot.local.is_inference() and slot.local._version]
    found = {slot: value for slot in written if (value := _constant(slot.local)) is not None}
    return found if any(slot not in found for slot in written) else {}


def check(presets: dict[Slot, complex], modules: Iterable[nn.Module], *, has_init: bool) -> None:
    """Comes after the initialisers. Whatever the user's own one wrote is as the user wants it."""
    changed = [
        slot
        for slot, value in presets.items()
        if not slot.chosen and _constant(slot.local) != value
    ]
    # A small random bias in place of zeros is another scheme, but not another model.
    lost = [slot for slot in changed if presets[slot] or not slot.name.endswith("bias")]
    if lost:
        for slot in lost:
            slot.local.fill_(presets[slot])
        raise Error(
            f"{', '.join(slot.name for slot in lost)} held one value, such as {presets[lost[0]]}, "
            "which the model's initialisers do not give: list in skip= those that are to keep it, "
            "or pass init= a function that sets them"
        )
    is_torchvision = any(type(one).__module__.startswith("torchvision.models.") for one in modules)
    if changed or (is_torchvision and not has_init):
        warnings.warn(
            "this model's constructor has a scheme of its own, which init_module cannot run, so "
            "it got PyTorch's defaults: pass the scheme as init=",
            stacklevel=4,
        )


def _constant(tensor: Tensor) -> complex | None:
    if tensor.numel() < 2:
        return None
    value = tensor[(0,) * tensor.ndim].item()
    same = tensor[(-1,) * tensor.ndim].item() == value and (tensor == value).all()
    return value if same else None
