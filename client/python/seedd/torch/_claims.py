"""Notices hand-written rows that two ranks share, through the process group's store.

No rank waits for another, as not every rank need open a batch. The mistake is in the program, and
shows at once, so only a run's first batches pay the round trip.
"""

import itertools
from contextlib import suppress

import torch.distributed as dist

from seedd import Error
from seedd.torch._batch import Batch
from seedd.torch._lent import group_store
from seedd.torch._site import Context

_BATCHES_CHECKED = 8
_runs = itertools.count()


def announce_run() -> str | None:
    """Comes before the join. Returns the key at which rank 0 counts this run's restarts.

    A store outlives restarts, whose old claims must not count. Each of a process's runs has its own
    count, since rank 0 may begin the next run while another rank is still in this one.
    """
    if (store := group_store()) is None:
        return None
    key = f"seedd/runs/{next(_runs)}"
    if dist.get_rank() == 0:
        store.add(key, 1)
    return key


class RowClaims:
    def __init__(self, context: Context, run: str | None) -> None:
        self._run = run
        self._job = context.streams.job.name
        self._rank = context.mesh.data_rank
        self._left = _BATCHES_CHECKED if run and context.mesh.data_size > 1 else 0

    def claim(self, batch: Batch) -> None:
        if not (self._left and batch.rows) or (store := group_store()) is None:
            return
        self._left -= 1
        row, owner = min(batch.rows), self._rank
        with suppress(dist.DistError):  # the rank that keeps the store may have finished
            key = f"{self._run}/{store.add(self._run, 0)}/{self._job}/{batch.step}/{row}"
            owner = int(store.compare_set(key, "", str(self._rank)))
        if owner != self._rank:
            raise Error(
                f"data ranks {owner} and {self._rank} both have row {row} in step {batch.step}, "
                "and would get one mask: number the samples across the global batch, or pass "
                "replicated=True if the ranks hold the same samples"
            )
