"""Gives each micro-batch of a torch.distributed.pipelining schedule its own rows."""

import functools
from dataclasses import replace
from typing import Any

from seedd import Error
from seedd.torch._attach import replace_forward
from seedd.torch._batch import Batch
from seedd.torch._position import NOW


def is_stage(model: object) -> bool:
    return hasattr(model, "forward_one_chunk") and hasattr(model, "submod")


def follow_schedule(stage: Any) -> None:
    """A schedule splits the batch by itself, and tells only the stage which chunk is running."""
    if hasattr(stage.forward_one_chunk, "__wrapped__"):
        stage.forward_one_chunk = stage.forward_one_chunk.__wrapped__
    run_chunk, forward = stage.forward_one_chunk, stage.submod.forward.__func__
    running = 0  # also for the pass with which the stage learns its shapes

    @functools.wraps(run_chunk)
    def forward_one_chunk(fwd_chunk_id: int, *args: Any, **kwargs: Any) -> Any:
        nonlocal running
        running = fwd_chunk_id
        try:
            return run_chunk(fwd_chunk_id, *args, **kwargs)
        finally:
            running = 0

    @functools.wraps(forward)
    def forward_in_chunk(*args: Any, **kwargs: Any) -> Any:
        batch = NOW.frame.batch
        if batch is None or NOW.frame.replay:
            return forward(*args, **kwargs)
        with NOW.enter(_chunk(batch, running, stage.chunks)):
            return forward(*args, **kwargs)

    stage.forward_one_chunk = forward_one_chunk
    replace_forward(stage.submod, forward_in_chunk)


def _chunk(batch: Batch, index: int, chunks: int) -> Batch:
    size, extra = divmod(len(batch.rows), chunks)
    if extra:
        raise Error(
            f"{len(batch.rows)} rows do not make {chunks} equal micro-batches for the pipeline: "
            'use last_batch="pad" or "drop", and a batch size that divides'
        )
    part = slice(index * size, (index + 1) * size)
    lengths = None if batch.lengths is None else batch.lengths[part]
    return replace(batch, rows=batch.rows[part], lengths=lengths)
