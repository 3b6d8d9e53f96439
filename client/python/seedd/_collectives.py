"""An all-gather and a broadcast that the caller lends to a job, so that it can span nodes."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from seedd._error import Error, words_of
from seedd._native import Status


@runtime_checkable
class Collectives(Protocol):
    """What `join(collectives=...)` takes.

    Exactly the ascending `ranks` make an operation, with data of one size; the job's other ranks
    may be doing anything. An operation that lasts `timeout` seconds is to raise TimeoutError.
    """

    @property
    def rank(self) -> int: ...

    @property
    def world_size(self) -> int: ...

    def all_gather(
        self, data: bytearray, ranks: Sequence[int], timeout: float
    ) -> bytes | bytearray:
        """Every rank's data, end to end in the order of `ranks`."""

    def broadcast(self, data: bytearray, source: int, ranks: Sequence[int], timeout: float) -> None:
        """Overwrites `data` with that of the rank `source`."""


class Lender:
    """What the extension calls, with views of the library's memory.

    The caller's code gets copies, since its threads may go on writing after it has failed.
    """

    def __init__(self, collectives: Collectives) -> None:
        if not isinstance(collectives, Collectives):
            raise TypeError(
                "collectives must have rank, world_size, all_gather and broadcast, "
                f"unlike {type(collectives).__name__}"
            )
        self._collectives = collectives
        self.rank = collectives.rank
        self.world_size = collectives.world_size

    def all_gather(
        self, ranks: memoryview, timeout: float, mine: memoryview, everyone: memoryview
    ) -> tuple[int, bytes]:
        def gather(members: Sequence[int]) -> bytes | bytearray:
            return self._collectives.all_gather(bytearray(mine), members, timeout)

        with mine:
            return _fill(everyone, ranks, gather)

    def broadcast(
        self, ranks: memoryview, timeout: float, source: int, data: memoryview
    ) -> tuple[int, bytes]:
        def receive(members: Sequence[int]) -> bytearray:
            copy = bytearray(data) if source == self.rank else bytearray(len(data))
            self._collectives.broadcast(copy, source, members, timeout)
            return copy

        return _fill(data, ranks, receive, keep=source == self.rank)


def _fill(
    target: memoryview,
    ranks: memoryview,
    produce: Callable[[Sequence[int]], bytes | bytearray],
    keep: bool = False,
) -> tuple[int, bytes]:
    """Releases the views, which a traceback could otherwise keep past their memory."""
    with target, ranks:
        try:
            result = memoryview(produce(tuple(ranks.cast("i")))).cast("B")
            if len(result) != len(target):
                raise Error(f"it gave {len(result)} bytes in place of {len(target)}")
            if not keep:
                target[:] = result
        except TimeoutError as error:
            return Status.TIMEOUT, _cause(error)
        except Exception as error:
            return error.status if isinstance(error, Error) else Status.PEER_LOST, _cause(error)
    return Status.OK, b""


def _cause(error: Exception) -> bytes:
    return words_of(error).replace(b"\0", b" ")
