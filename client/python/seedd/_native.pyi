from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, Self, TypeVar, Unpack

from seedd import _generator
from seedd._types import Array, DrawOptions, Shard

_A = TypeVar("_A")

__version__: str
OFFSETS_PER_STEP: int
XAVIER_UNIFORM: int
XAVIER_NORMAL: int
KAIMING_UNIFORM: int
KAIMING_NORMAL: int
KAIMING_UNIFORM_FAN_OUT: int
KAIMING_NORMAL_FAN_OUT: int

class Status(IntEnum):
    OK = 0
    ARGUMENT = 1
    UNSUPPORTED = 2
    MEMORY = 3
    SYSTEM = 4
    DAEMON = 5
    PROTOCOL = 6
    TIMEOUT = 7
    MISMATCH = 8
    PEER_LOST = 9
    STATE = 10
    EXHAUSTED = 11
    LIMIT = 12
    DENIED = 13
    NOT_FOUND = 14
    STORAGE = 15
    DEVICE = 16
    FORKED = 17
    INTERRUPTED = 18

class Generator:
    def __new__(
        cls, seed: int, name: str | None = None, *, engine: Literal["philox", "torch-cpu"] = ...
    ) -> Self: ...
    seed: int
    offset: int
    device: str | None
    @property
    def engine(self) -> Literal["philox", "torch-cpu"]: ...
    def seek(self, step: int, /) -> None: ...
    def advance(self, count: int, /) -> int: ...
    def clone(self) -> Self: ...
    def get_state(self) -> bytes: ...
    def set_state(self, state: bytes | Array, /) -> None: ...
    def _address(self) -> bytes: ...
    def bits_(self, x: _A, **options: Unpack[DrawOptions]) -> _A: ...
    def uniform_(
        self, x: _A, low: float = 0.0, high: float = 1.0, **options: Unpack[DrawOptions]
    ) -> _A: ...
    def normal_(
        self, x: _A, mean: complex = 0.0, std: float = 1.0, **options: Unpack[DrawOptions]
    ) -> _A: ...
    def trunc_normal_(
        self,
        x: _A,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        **options: Unpack[DrawOptions],
    ) -> _A: ...
    def exponential_(self, x: _A, rate: float = 1.0, **options: Unpack[DrawOptions]) -> _A: ...
    def bernoulli_(self, x: _A, p: float = 0.5, **options: Unpack[DrawOptions]) -> _A: ...
    def randint_(self, x: _A, low: int, high: int, **options: Unpack[DrawOptions]) -> _A: ...
    def randperm_(self, x: _A, **options: Unpack[DrawOptions]) -> _A: ...
    def permutation_(self, x: _A, n: int, first: int = 0, **options: Unpack[DrawOptions]) -> _A: ...
    def dropout(self, x: Array, p: float, out: _A, **options: Unpack[DrawOptions]) -> _A: ...
    def dropout_backward(
        self, grad: Array, p: float, out: _A, **options: Unpack[DrawOptions]
    ) -> _A: ...
    def stochastic_round(self, x: Array, out: _A, **options: Unpack[DrawOptions]) -> _A: ...
    def _initialize(
        self, x: _A, initializer: int, gain: float, **options: Unpack[DrawOptions]
    ) -> _A: ...

_NamedArrays = Sequence[tuple[str, Array, Shard | None]]

class Job:
    def __new__(
        cls,
        name: str | None,
        seed: int | None,
        mesh: Sequence[tuple[str, int]] | None,
        rank: int | None,
        world_size: int | None,
        timeout: float,
        socket: str | None,
        replace: bool,
        /,
    ) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def seed(self) -> int: ...
    @property
    def rank(self) -> int: ...
    @property
    def world_size(self) -> int: ...
    @property
    def mesh(self) -> dict[str, int]: ...
    @property
    def generator(self) -> _generator.Generator: ...
    @property
    def closed(self) -> bool: ...
    def coordinate(self, axis: str, /) -> int: ...
    def stream(self, name: str, varies: str | Sequence[str]) -> _generator.Generator: ...
    def bind_thread(self) -> None: ...
    def close(self) -> None: ...
    def _broadcast(
        self,
        arrays: _NamedArrays,
        over: str | Sequence[str],
        timeout: float | None,
        force: bool,
        nccl_comm: int | None,
        /,
    ) -> int: ...
    def _verify(
        self, arrays: _NamedArrays, over: str | Sequence[str], timeout: float | None, /
    ) -> None: ...

def fingerprint(x: Array, /) -> int: ...
