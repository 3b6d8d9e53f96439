"""Closes two gaps in torch.compile that have no public remedy."""

import functools

import torch

from seedd.torch._handlers import HANDLERS


@functools.cache
def prepare() -> None:
    from torch._dynamo.variables.torch import get_overridable_functions

    # Dynamo offers a mode only the functions in this set, which lacks `rand_like` and others.
    get_overridable_functions().update(HANDLERS)
    if torch.__version__ < "2.16":
        _save_tickets_in_checkpoints()


def _save_tickets_in_checkpoints() -> None:
    """Older versions would run an effect in a checkpointed region again in the backward pass."""
    from torch._functorch import partitioners

    force_save = partitioners.force_save_effectful_ops
    ours = [getattr(torch.ops.seedd, name).default for name in ("take", "note", "notice")]

    def force_save_effectful_ops(joint_module: torch.fx.GraphModule) -> None:
        for node in joint_module.graph.nodes:
            if node.target is torch.ops.higher_order.with_effects and node.args[1] in ours:
                node.meta.pop("recompute", None)
        force_save(joint_module)

    partitioners.force_save_effectful_ops = force_save_effectful_ops
