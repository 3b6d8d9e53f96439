import os
from typing import Self

from seedd import _native


class Leases(_native.Leases):
    """A job's leases, for a process without a rank. `open` makes one.

    Threads may share it, and it can go to other processes by fork or pickle.
    """

    _arguments: tuple[str, float, str | None]

    def __new__(cls, job: str, timeout: float, socket: str | None, /) -> Self:
        leases = super().__new__(cls, job, timeout, socket)
        leases._arguments = (job, timeout, socket)
        return leases

    def __reduce__(self) -> tuple[type[Self], tuple[str, float, str | None]]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"<seedd.Leases of {self._arguments[0]!r}>"


def open(  # noqa: A001
    name: str, timeout: float = 300, *, socket: str | os.PathLike[str] | None = None
) -> Leases:
    """Opens the leases of the job `name`, which use the seed of its latest run."""
    return Leases(name, timeout, None if socket is None else os.fspath(socket))
