"""The batch sampler for DataLoader, and the data set wrapper that seeds augmentation."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from torch.utils import data

from seedd import Error, MicroBatch, Sampler, Status
from seedd.torch import _ambient
from seedd.torch._state import Progress
from seedd.torch._streams import Streams

T = TypeVar("T")


class SeededIndex(int):
    """An index that carries its sample's seed to whichever worker loads it."""

    seed: int


class BatchSampler(data.Sampler[list[int]]):
    """This rank's micro-batches, from the run's cursor to the end of the epoch.

    `rng.sampler` makes one, for DataLoader's `batch_sampler`.
    """

    def __init__(
        self,
        streams: Streams,
        progress: Progress,
        name: str,
        samples: int,
        make: Callable[[int], Sampler],
        unfollowed: set[str],
    ) -> None:
        self._streams = streams
        self._progress = progress
        self.name = name
        self._samples = samples
        self._make = make
        self._unfollowed = unfollowed  # samplers in mid-epoch outside `rng.batches`
        self._followed = False
        self._current()

    @property
    def epoch(self) -> int:
        """The epoch of the next batch."""
        sampler, cursor = self._current()
        return sampler.read(cursor).epoch

    def __len__(self) -> int:
        sampler, cursor = self._current()
        return sampler.steps_left(cursor) * sampler.micro_batches

    def __iter__(self) -> Iterator[list[int]]:
        sampler, cursor = self._current()
        plans = sampler.batches(cursor)
        return self._indices(plans if self._followed else self._whole_epoch(plans))

    def follow(self, loader: Any) -> Iterator[tuple[Any, MicroBatch, bool]]:
        """Each item of a loader that reads from this sampler, its plan, and if it ends a step.

        The cursor moves as items are handed out, however far ahead the loader has read.
        """
        sampler, cursor = self._current()
        self._followed = True
        self._unfollowed.discard(self.name)
        try:
            items = iter(loader)
            for number, plan in enumerate(sampler.batches(cursor), start=1):
                try:
                    item = next(items)
                except StopIteration:
                    raise Error("the loader gave fewer batches than its sampler") from None
                if self._progress.cursors[self.name] != cursor:
                    raise Error("the sampler's cursor moved during this loop: start a new loop")
                ends_step = number % sampler.micro_batches == 0
                if ends_step:
                    cursor = self._progress.cursors[self.name] = plan.next_cursor
                yield item, plan, ends_step
        finally:
            self._followed = False

    def _current(self) -> tuple[Sampler, int]:
        """Made anew each time, as loading a state may have changed the seed and the cursor."""
        sampler = self._make(self._streams.job.seed)
        known = self._progress.samples.setdefault(self.name, self._samples)
        if known != self._samples:
            raise Error(
                f"the cursor of sampler {self.name!r} is for {known} samples, not "
                f"{self._samples}: give another data set's sampler its own name=",
                Status.STATE,
            )
        return sampler, self._progress.cursors.setdefault(self.name, 0)

    def _whole_epoch(self, plans: Iterator[MicroBatch]) -> Iterator[MicroBatch]:
        """Nobody reports what was consumed, but the next pass must still be a new epoch."""
        self._unfollowed.add(self.name)
        try:
            for plan in plans:
                yield plan
            self._progress.cursors[self.name] = plan.next_cursor
        finally:
            self._unfollowed.discard(self.name)

    def _indices(self, plans: Iterator[MicroBatch]) -> Iterator[list[int]]:
        generator = self._streams.open(f"torch/augment/{self.name}")
        for plan in plans:
            count = len(plan.indices)
            seeds = _ambient.draw_seeds(generator, count, rows=plan.indices, offset=plan.epoch)
            indices: list[Any] = [SeededIndex(index) for index in plan.indices.tolist()]
            for index, seed in zip(indices, seeds, strict=True):
                index.seed = seed
            yield indices


class SeededDataset(data.Dataset[T]):
    """Loads each sample with PyTorch, NumPy and `random` seeded from its epoch and index.

    It must be the outermost wrapper, under a DataLoader with a sampler from `rng.sampler`.
    """

    def __init__(self, dataset: data.Dataset[T]) -> None:
        if isinstance(dataset, data.IterableDataset):
            raise Error("an IterableDataset has no indices to key by", Status.UNSUPPORTED)
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)  # type: ignore[arg-type]

    def __getitem__(self, index: int) -> T:
        [item] = self.__getitems__([index])
        return item

    def __getitems__(self, indices: list[int]) -> list[T]:
        seeded = [index for index in indices if isinstance(index, SeededIndex)]
        if len(seeded) < len(indices):
            warnings.warn(
                "this index did not come from rng.sampler, so its sample is not seeded: make the "
                "seeded data set the outermost wrapper",
                stacklevel=3,
            )
            return [self.dataset[index] for index in indices]
        items = []
        # With no workers this is the training process, whose generators must not notice.
        with _ambient.all_preserved(cuda=False):
            for index in seeded:
                _ambient.seed_all(index.seed, cuda=False)
                items.append(self.dataset[int(index)])
        return items
