"""Refuses to train side by side two models whose equal names gave them equal weights.

When it is initialised, a second model looks just like a rebuilt one, which must get the same
weights. Only gradients for both in one batch tell an ensemble, or an actor and its critic.
"""

from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from seedd import Error
from seedd.torch._batch import Batch
from seedd.torch._position import NOW


class Piece(NamedTuple):
    """What a drawn parameter's values depend on."""

    name: str
    shape: tuple[int, ...]
    origin: tuple[int, ...]


class Twins:
    """Refers weakly to modules, since PyTorch cannot move a tensor that has a weak reference."""

    def __init__(self) -> None:
        self._drawn: WeakKeyDictionary[nn.Module, Mapping[Piece, str]] = WeakKeyDictionary()
        self._hooks: WeakKeyDictionary[nn.Module, list[RemovableHandle]] = WeakKeyDictionary()

    def add(self, drawn: Mapping[nn.Module, Mapping[Piece, str]]) -> None:
        """`drawn` has each module that was just initialised, with its parameters' attributes."""
        for module in drawn:
            self._drawn.pop(module, None)
            for hook in self._hooks.pop(module, []):
                hook.remove()
        earlier, new = _trainable(dict(self._drawn)), _trainable(drawn)
        self._drawn.update(drawn)
        # One pair tells as much as all, and a rebuilt model pays for one hook.
        for piece in reversed(new):
            if piece in earlier and earlier[piece][1] is not new[piece][1]:
                self._watch(piece.name, earlier[piece], new[piece])
                break

    def _watch(self, name: str, *pair: tuple[nn.Module, Tensor]) -> None:
        trained_in: dict[int, Batch | None] = {}

        def got_gradient(parameter: Tensor) -> None:
            batch = trained_in[id(parameter)] = NOW.frame.batch
            if batch is not None and list(trained_in.values()) == [batch, batch]:
                raise Error(
                    f"two models in training have the name {name}, so init_module gave them the "
                    'same weights: give each a prefix, such as names="critic", or use '
                    "copy.deepcopy if they are to start alike"
                )

        hooks = [tensor.register_post_accumulate_grad_hook(got_gradient) for _, tensor in pair]
        for module, _ in pair:
            self._hooks.setdefault(module, []).extend(hooks)


def _trainable(
    drawn: Mapping[nn.Module, Mapping[Piece, str]],
) -> dict[Piece, tuple[nn.Module, Tensor]]:
    return {
        piece: (module, parameter)
        for module, attributes in drawn.items()
        for piece, attribute in attributes.items()
        if (parameter := module._parameters.get(attribute)) is not None and parameter.requires_grad
    }
