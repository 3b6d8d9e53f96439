"""Lends torch.distributed to a job that may span nodes.

seedd gets gloo groups of its own, made over the run's store by their members alone. So it needs no
GPU whatever the backend, and its calls and failures never reach the groups that training uses.
"""

import hashlib
import os
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

import seedd
from seedd import Error, Job, Status
from seedd.torch._mesh import is_distributed

c10d: Any = dist  # its stores and backends have no exported types

ROLL_CALL_SECONDS = 2
LONGEST_PAUSE_SECONDS = 0.1
LONGEST_TIMEOUT_SECONDS = 1e9
NAMED_RANKS = 8


def join(name: str | None, seed: int | None, *, lend: bool, **options: Any) -> Job:
    """`seedd.join`, lending collectives unless the launcher has put every rank on this node."""
    collectives = _find(options.get("rank"), options.get("world_size")) if lend else None
    return seedd.join(name, seed, collectives=collectives, **options)


def group_store() -> Any:
    """The process group's store, if there is one that the ranks share."""
    if not is_distributed() or dist.get_backend() in ("mpi", "fake"):
        return None
    return c10d.distributed_c10d._get_default_store()


def _find(rank: int | None, world_size: int | None) -> "GlooCollectives | None":
    world_size = world_size or int(os.environ.get("WORLD_SIZE") or 1)
    if world_size == 1 or os.environ.get("LOCAL_WORLD_SIZE") == str(world_size):
        return None
    if rank is not None and is_distributed():
        store = group_store()
        return None if store is None else GlooCollectives(store, rank, world_size)
    # Before there is a process group, torchrun's own store serves.
    if dist.is_available() and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        return GlooCollectives(*next(c10d.rendezvous("env://")))
    return None


class GlooCollectives:
    def __init__(self, store: Any, rank: int, world_size: int) -> None:
        self.rank = rank
        self.world_size = world_size
        self._store = c10d.PrefixStore("seedd", store)
        self._launch: str | None = None
        self._groups: dict[Sequence[int], Any] = {}
        # A gloo thread that is still there when Python shuts down can abort the process.
        weakref.finalize(self, self._groups.clear)

    def all_gather(self, data: bytearray, ranks: Sequence[int], timeout: float) -> bytearray:
        everyone = bytearray(len(data) * len(ranks))
        options = c10d.distributed_c10d.AllgatherOptions()
        options.timeout = _duration(timeout)
        with self._operation(ranks, timeout):
            parts = list(_tensor(everyone).chunk(len(ranks)))
            self._groups[ranks].allgather([parts], [_tensor(data)], options).wait()
        return everyone

    def broadcast(self, data: bytearray, source: int, ranks: Sequence[int], timeout: float) -> None:
        options = c10d.BroadcastOptions()
        options.rootRank = ranks.index(source)
        options.timeout = _duration(timeout)
        with self._operation(ranks, timeout):
            self._groups[ranks].broadcast([_tensor(data)], options).wait()

    @contextmanager
    def _operation(self, ranks: Sequence[int], timeout: float) -> Iterator[None]:
        deadline = time.monotonic() + timeout
        if ranks not in self._groups:
            self._groups[ranks] = self._connect(ranks, deadline)
        try:
            yield
        except RuntimeError as error:
            late = time.monotonic() >= deadline
            cause = str(error)
        else:
            return
        # Closing the connections ends the others' waits, and those who then stay away are at fault.
        del self._groups[ranks]
        with suppress(RuntimeError):
            roll_call_end = time.monotonic() + ROLL_CALL_SECONDS
            if absent := self._meet(self._folder(ranks, "failed"), ranks, roll_call_end):
                cause = f"{absent} did not answer ({cause})"
        raise Error(cause, Status.TIMEOUT if late else Status.PEER_LOST)

    def _connect(self, ranks: Sequence[int], deadline: float) -> Any:
        if self._launch is not None:
            absent = self._meet(self._folder(ranks, "came"), ranks, deadline)
        elif self.rank == 0:
            self._launch = uuid.uuid4().hex
            absent = self._meet(self._folder(ranks, "came"), ranks, deadline, self._tell_launch)
        else:
            self._launch = self._ask_launch(deadline)
            return self._connect(ranks, deadline)
        if absent:
            raise Error(f"{absent} did not come in time", Status.TIMEOUT)
        timeout = _duration(max(deadline - time.monotonic(), ROLL_CALL_SECONDS))
        store = self._folder(ranks, "gloo")
        try:
            return c10d.ProcessGroupGloo(store, ranks.index(self.rank), len(ranks), timeout)
        except RuntimeError as error:
            remedy = "GLOO_SOCKET_IFNAME names the network between the nodes"
            raise Error(f"gloo cannot connect; {remedy} ({error})", Status.PEER_LOST) from error

    # A store outlives restarts of the ranks, so every join needs a folder with a fresh name. A rank
    # asks for it with a new ticket, which no answer left by an earlier attempt can fit.
    def _ask_launch(self, deadline: float) -> str:
        key = f"answer/{self._store.add('asked', 1)}"
        if not _poll(lambda: self._store.check([key]), deadline):
            raise Error("rank 0 did not come in time", Status.TIMEOUT)
        return str(self._store.get(key), "ascii")

    def _tell_launch(self) -> None:
        for _ in range(self._store.add("asked", 0) - self._store.add("answered", 0)):
            self._store.set(f"answer/{self._store.add('answered', 1)}", str(self._launch))

    def _folder(self, ranks: Sequence[int], use: str) -> Any:
        members = hashlib.sha256(repr(ranks).encode()).hexdigest()[:16]
        return c10d.PrefixStore(f"{self._launch}/{members}/{use}", self._store)

    def _meet(
        self,
        folder: Any,
        ranks: Sequence[int],
        deadline: float,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> str:
        """Waits for the ranks to do the same, and names those that have not by the deadline."""
        folder.append("present", f"{self.rank} ")
        folder.add("count", 1)

        def all_came() -> bool:
            if folder.add("count", 0) == len(ranks):
                return True
            meanwhile()
            return False

        if _poll(all_came, deadline):
            return ""
        absent = sorted({*ranks} - {*map(int, folder.get("present").split())})
        more = f" and {len(absent) - NAMED_RANKS} more" if len(absent) > NAMED_RANKS else ""
        numbers = ", ".join(map(str, absent[:NAMED_RANKS]))
        return f"rank{'s' * (len(absent) > 1)} {numbers}{more}" if absent else ""


def _poll(is_done: Callable[[], bool], deadline: float) -> bool:
    """Unlike a store's own wait, this one hears Ctrl-C and prints nothing."""
    pause = 0.001
    while not is_done():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    return True


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=min(seconds, LONGEST_TIMEOUT_SECONDS), milliseconds=1)


def _tensor(data: bytearray) -> torch.Tensor:
    return torch.frombuffer(data, dtype=torch.uint8)
