import os
from typing import Self

from seedd import _native
from seedd._error import Error
from seedd._generator import Generator


class Leases:
    """A job's leases, for a process without a rank. `open` makes one.

    Threads may share it, and it can go to other processes by fork or pickle.
    """

    def __init__(self, job: str, timeout: float, socket: str | None) -> None:
        self._arguments = (job, timeout, socket)
        self._handle: _native.Leases | None = _native.Leases(job, timeout, socket)

    def lease(self, name: str, count: int) -> Generator:
        """A generator for `count` draws, at offsets that no other lease of this name ever gets."""
        handle = self._handle
        if handle is None:
            raise Error("the leases are closed")
        return handle.lease(name, count)

    def close(self) -> None:
        """Ends the connection once no thread uses it. Generators stay usable."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[str, float, str | None]]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"<seedd.Leases of {self._arguments[0]!r}>"


def open(
    name: str, timeout: float = 300, *, socket: str | os.PathLike[str] | None = None
) -> Leases:
    """Opens the leases of the job `name`, which use the seed of its latest run."""
    return Leases(name, timeout, None if socket is None else os.fspath(socket))
