"""Gives each micro-batch of a torch.distributed.pipelining schedule its own rows."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from seedd import Error
from seedd.torch._attach import replace_forward
from seedd.torch._batch import Batch
from seedd.torch._position import NOW


def is_stage(model: object) -> bool:
    return hasattr(model, "forward_one_chunk") and hasattr(model, "submod")


def follow_schedule(stage: Any) -> None:
    """A schedule splits the batch by itself, and tells only the stage how, and which part runs."""
    forward = stage.submod.forward.__func__
    chunks = 0
    running: int | None = None

    def run(method: Callable[..., Any], index: int, *args: Any, **kwargs: Any) -> Any:
        nonlocal running
        running = index
        try:
            return method(stage, *args, **kwargs)
        finally:
            running = None

    def prepare(num_microbatches: int, *args: Any, **kwargs: Any) -> Any:
        """The stage may try the first chunk here, to learn its shapes."""
        nonlocal chunks
        chunks = num_microbatches
        return run(type(stage)._prepare_forward_infra, 0, num_microbatches, *args, **kwargs)

    def forward_one_chunk(fwd_chunk_id: int, *args: Any, **kwargs: Any) -> Any:
        if not chunks:
            raise Error("attach a pipeline stage before its schedule's first step")
        return run(type(stage).forward_one_chunk, fwd_chunk_id, fwd_chunk_id, *args, **kwargs)

    @functools.wraps(forward)
    def forward_in_chunk(*args: Any, **kwargs: Any) -> Any:
        batch = NOW.frame.batch
        if batch is None or running is None:
            return forward(*args, **kwargs)
        with NOW.enter(_chunk(batch, running, chunks)):
            return forward(*args, **kwargs)

    stage._prepare_forward_infra, stage.forward_one_chunk = prepare, forward_one_chunk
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
