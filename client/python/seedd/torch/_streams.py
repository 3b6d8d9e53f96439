"""The job's streams, opened on first use."""

from collections.abc import Callable

from seedd import Error, Generator, Job, Status


class Streams:
    def __init__(self, join: Callable[[int | None], Job], seed: int | None) -> None:
        self.job = join(seed)
        self._join = join
        self._seed_is_explicit = seed is not None
        self._open: dict[tuple[str, tuple[str, ...]], Generator] = {}

    def open(self, name: str, varies: tuple[str, ...] = ()) -> Generator:
        generator = self._open.get((name, varies))
        if generator is None:
            generator = self._open[name, varies] = self.job.stream(name, varies)
        return generator

    def adopt_seed(self, seed: int) -> None:
        if seed == self.job.seed:
            return
        if self._seed_is_explicit:
            raise Error(
                f"the state was saved with seed {seed}, but this run was given {self.job.seed}",
                Status.STATE,
            )
        self.job.close()
        self._open.clear()
        self.job = self._join(seed)
