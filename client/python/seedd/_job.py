import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NoReturn, Self

from seedd import _native
from seedd._collectives import Collectives, Lender
from seedd._error import Error
from seedd._types import Array, Shard


class Job(_native.Job):
    """One rank of a job. `join` makes one; threads can be ranks."""

    def broadcast(
        self,
        arrays: Mapping[str, Array],
        over: str | Sequence[str] = "dp",
        *,
        shards: Mapping[str, Shard] | None = None,
        force: bool = False,
        timeout: float | None = None,
        nccl_comm: int | None = None,
    ) -> int:
        """Collective. Overwrites the arrays with those of the group's first rank, matched by name.

        The group is the ranks that differ only on the axes `over`. Of the arrays named in `shards`,
        only ranks that hold the same piece exchange it. Arrays that already agree are sent only
        with `force`. Returns the bytes that the group sent.
        """
        return self._broadcast(partial(_named, arrays, shards), over, timeout, force, nccl_comm)

    def verify(
        self,
        arrays: Mapping[str, Array],
        over: str | Sequence[str] = "dp",
        *,
        shards: Mapping[str, Shard] | None = None,
        timeout: float | None = None,
    ) -> None:
        """Collective. If the group's arrays differ, every rank's Error names rank and array."""
        self._verify(partial(_named, arrays, shards), over, timeout)

    def state_dict(self) -> dict[str, str]:
        """Collective. The seed, each stream's offsets and the lease marks, alike on every rank."""
        return {"state": self._save_state().hex()}

    def load_state_dict(self, state: Mapping[str, object] | bytes) -> None:
        """Collective. Resumes at any world size, from `state_dict` or `seedctl export`.

        Open streams follow. A drawn seed is replaced; a given one that differs is an error.
        """
        self._load_state(state if isinstance(state, bytes) else _state_bytes(state))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Job is one live rank and cannot be copied: pass on its generators")

    def __repr__(self) -> str:
        if self.closed:
            return "<seedd.Job, closed>"
        return f"<seedd.Job {self.name!r} rank {self.rank} of {self.world_size}>"


def _state_bytes(state: Mapping[str, object]) -> bytes:
    """Empty for what is no state, so that the other ranks hear of the failure too."""
    text = state.get("state") if isinstance(state, Mapping) else None
    try:
        return bytes.fromhex(text) if isinstance(text, str) else b""
    except ValueError:
        return b""


def _named(
    arrays: Mapping[str, Array], shards: Mapping[str, Shard] | None
) -> tuple[tuple[str, Array, Shard | None], ...]:
    if not isinstance(arrays, Mapping):
        raise TypeError(f"arrays must be a dict from name to array, not {type(arrays).__name__}")
    shards = shards or {}
    for name in shards:
        if name not in arrays:
            raise Error(f"shards names {name!r}, which is not among the arrays")
    return tuple((name, array, shards.get(name)) for name, array in arrays.items())


def _axes(mesh: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    if not isinstance(mesh, Mapping):
        raise TypeError(f"mesh must be a dict from axis name to size, not {type(mesh).__name__}")
    return tuple(mesh.items())


def join(
    name: str | None = None,
    seed: int | None = None,
    mesh: Mapping[str, int] | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    timeout: float = 300,
    *,
    socket: str | os.PathLike[str] | None = None,
    replace: bool = False,
    collectives: Collectives | None = None,
) -> Job:
    """Collective. Returns once every rank has joined, or fails on every rank that did.

    Name, rank and world size default to the launcher's. With no seed the daemon draws one and
    records it. The default mesh is one axis, "dp"; the last axis runs fastest. `replace` takes the
    place of a dead rank in a live run. Lent `collectives` let the job span nodes.
    """
    axes = None if mesh is None else partial(_axes, mesh)
    path = os.fspath(socket) if isinstance(socket, os.PathLike) else socket
    lender = None if collectives is None else Lender(collectives)
    return Job(name, seed, axes, rank, world_size, timeout, path, replace, lender)
