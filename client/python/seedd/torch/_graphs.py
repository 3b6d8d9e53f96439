"""Lets a captured CUDA graph draw anew in each batch.

A captured draw reads its step and rows from device memory, which each batch rewrites. Nothing can
be uploaded during capture, so the eager warm-up that PyTorch requires puts that memory in place.
"""

import numpy as np
import torch

from seedd import OFFSETS_PER_STEP, Error, Status
from seedd.torch._batch import Batch
from seedd.torch._streams import Streams

_ADDRESS_WORDS = 3


def is_capturing(tensor: torch.Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


class GraphInputs:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._keys: dict[tuple[str, torch.device], torch.Tensor] = {}
        # By number of rows: an address with the step's first offset and no key, then the rows.
        self._batches: dict[int, dict[torch.device, torch.Tensor]] = {}

    def warm_up(self, stream: str, batch: Batch, device: torch.device) -> None:
        buffers = self._batches.setdefault(len(batch.rows), {})
        if (stream, device) in self._keys and device in buffers:
            return
        with torch.inference_mode(False):
            self._keys.setdefault((stream, device), self._key(stream).to(device))
            buffers.setdefault(device, _words(batch).to(device))

    def open(self, batch: Batch) -> None:
        for buffer in self._batches.get(len(batch.rows), {}).values():
            buffer.copy_(_words(batch), non_blocking=True)

    def rekey(self) -> None:
        for (stream, _), key in self._keys.items():
            key.copy_(self._key(stream))

    def address_and_rows(
        self, stream: str, batch: Batch, device: torch.device
    ) -> tuple[torch.Tensor, torch.Tensor]:
        key = self._keys.get((stream, device))
        buffer = self._batches.get(len(batch.rows), {}).get(device)
        if key is None or buffer is None:
            raise Error("run the model once on a batch of this size before capturing it")
        if batch.lengths is not None:
            raise Error("a CUDA graph would replay this batch's lengths", Status.UNSUPPORTED)
        return key + buffer[:_ADDRESS_WORDS], buffer[_ADDRESS_WORDS:]

    def _key(self, stream: str) -> torch.Tensor:
        address = self._streams.open(stream).get_address()
        address[-1] = 0
        return torch.from_numpy(address)


def _words(batch: Batch) -> torch.Tensor:
    words = np.array([0, 0, batch.step * OFFSETS_PER_STEP, *batch.rows], np.uint64)
    return torch.from_numpy(words.view(np.int64))
