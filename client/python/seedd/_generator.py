import math
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, overload

import numpy as np

from seedd import _native
from seedd._error import Error
from seedd._types import DrawOptions, Indices

if TYPE_CHECKING:
    import torch

A = TypeVar("A")
FanMode = Literal["fan_in", "fan_out"]

_RELU_GAIN = math.sqrt(2)
_ITERATION_BLOCK = 4096


class Generator(_native.Generator):
    """A key and an offset. Each draw fills an array in place, returns it, and takes one offset.

    `Generator(seed, name)` needs no job or daemon. It draws what a job with that seed draws from
    the stream `name` when that varies over nothing. `engine="torch-cpu"` reproduces PyTorch's CPU
    generator instead. Threads may share a generator.
    """

    __slots__ = ("__weakref__",)

    def xavier_uniform_(self, x: A, gain: float = 1.0, **options: Unpack[DrawOptions]) -> A:
        """Glorot's uniform initialiser. Fans come from the global shape, [out, in, ...]."""
        return self._initialize(x, _native.XAVIER_UNIFORM, gain, **options)

    def xavier_normal_(self, x: A, gain: float = 1.0, **options: Unpack[DrawOptions]) -> A:
        """Glorot's normal initialiser."""
        return self._initialize(x, _native.XAVIER_NORMAL, gain, **options)

    def kaiming_uniform_(
        self,
        x: A,
        gain: float = _RELU_GAIN,
        mode: FanMode = "fan_in",
        **options: Unpack[DrawOptions],
    ) -> A:
        """He's uniform initialiser. The default gain suits ReLU."""
        initializer = _by_mode(mode, _native.KAIMING_UNIFORM, _native.KAIMING_UNIFORM_FAN_OUT)
        return self._initialize(x, initializer, gain, **options)

    def kaiming_normal_(
        self,
        x: A,
        gain: float = _RELU_GAIN,
        mode: FanMode = "fan_in",
        **options: Unpack[DrawOptions],
    ) -> A:
        """He's normal initialiser. The default gain suits ReLU."""
        initializer = _by_mode(mode, _native.KAIMING_NORMAL, _native.KAIMING_NORMAL_FAN_OUT)
        return self._initialize(x, initializer, gain, **options)

    def randperm(self, n: int, **options: Unpack[DrawOptions]) -> Indices:
        """A permutation of range(n); with `rows`, one for each sample.

        With `shard`, `n` entries of the permutation of the global length.
        """
        if operator.index(n) < 0:
            raise Error(f"n is {n}; it must not be negative")
        rows = options.get("rows")
        shape = (n,) if rows is None else (len(rows), n)
        return self.randperm_(np.empty(shape, np.int64), **options)

    def permutation(self, n: int, *, offset: int | None = None) -> "Permutation":
        """What `randperm(n)` gives, computed only where it is indexed. `n` may reach 2**63."""
        snapshot = self.clone()
        # The library judges the request before this generator gives up an offset for it.
        snapshot.permutation_(np.empty(0, np.int64), n, offset=offset)
        return Permutation(snapshot, n, self.advance(1) if offset is None else offset)

    def get_address(self) -> Indices:
        """The key and the next offset, as the three words that `device_address=` takes."""
        return np.frombuffer(self._address(), np.int64).copy()

    @classmethod
    def from_torch(cls, generator: "torch.Generator") -> Self:
        """A torch-cpu generator that goes on from the state of a CPU `torch.Generator`."""
        result = cls(0, engine="torch-cpu")
        result.set_state(generator.get_state())
        return result

    def to_torch(self, generator: "torch.Generator | None" = None) -> "torch.Generator":
        """Gives this torch-cpu generator's state to `generator`, or to a new one."""
        import torch

        if self.engine != "torch-cpu":
            raise Error(
                'PyTorch takes only the state of a Generator(seed, engine="torch-cpu")',
                _native.Status.UNSUPPORTED,
            )
        state = torch.frombuffer(bytearray(self.get_state()), dtype=torch.uint8)
        return (generator or torch.Generator()).set_state(state)

    def __copy__(self) -> Self:
        return self.clone()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.engine, self.get_state(), self.device)

    def __repr__(self) -> str:
        position = f"offset={self.offset}" if self.engine == "philox" else f"engine={self.engine!r}"
        return f"<seedd.Generator seed={self.seed} {position}>"


def _restore(
    cls: type[Generator], engine: Literal["philox", "torch-cpu"], state: bytes, device: str | None
) -> Generator:
    generator = cls(0, engine=engine)
    generator.set_state(state)
    generator.device = device
    return generator


def _by_mode(mode: FanMode, fan_in: int, fan_out: int) -> int:
    if mode not in ("fan_in", "fan_out"):
        raise Error(f'mode is {mode!r}; it must be "fan_in" or "fan_out"')
    return fan_in if mode == "fan_in" else fan_out


class Permutation:
    """A permutation of range(n) in constant memory. `Generator.permutation` makes one."""

    def __init__(self, generator: Generator, n: int, offset: int) -> None:
        self._generator = generator
        self._offset = offset
        self.n = operator.index(n)

    def __len__(self) -> int:
        return self.n

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Indices: ...
    def __getitem__(self, index: int | slice) -> int | Indices:
        positions = range(self.n)[index]
        if isinstance(positions, int):
            return int(self._window(positions, 1)[0])
        if positions and abs(positions.step) == 1:
            first = min(positions[0], positions[-1])
            return self._window(first, len(positions))[:: positions.step]
        return np.fromiter((self[position] for position in positions), np.int64, len(positions))

    def __iter__(self) -> Iterator[int]:
        for first in range(0, self.n, _ITERATION_BLOCK):
            yield from self[first : first + _ITERATION_BLOCK].tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Indices:
        return self[:]

    def __repr__(self) -> str:
        return f"<seedd.Permutation of {self.n}>"

    def _window(self, first: int, count: int) -> Indices:
        out = np.empty(count, np.int64)
        return self._generator.permutation_(out, self.n, first, offset=self._offset)
