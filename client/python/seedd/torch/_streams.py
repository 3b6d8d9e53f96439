"""The job's streams, opened on first use."""

from seedd import Generator, Job


class Streams:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._open: dict[tuple[str, tuple[str, ...]], Generator] = {}

    def open(self, name: str, varies: tuple[str, ...] = ()) -> Generator:
        generator = self._open.get((name, varies))
        if generator is None:
            generator = self._open[name, varies] = self.job.stream(name, varies)
        return generator
