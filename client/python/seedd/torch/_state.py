"""Saved state: small, the same on every rank, and made of plain values."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from seedd import Error, Status

_VERSION = 1


@dataclass
class Progress:
    """How far the run has come."""

    step: int = 0  # the next one
    cursors: dict[str, int] = field(default_factory=dict)  # by sampler name
    samples: dict[str, int] = field(default_factory=dict)  # the data set that each cursor is for
    forks: dict[str, int] = field(default_factory=dict)  # entries outside batches, by stream


def save(seed: int, progress: Progress) -> dict[str, Any]:
    # The keys are fixed, as torch.distributed.checkpoint loads only those that it is shown.
    text = json.dumps({"seed": seed, **asdict(progress)}, sort_keys=True)
    return {"version": _VERSION, "state": text, "checksum": zlib.crc32(text.encode())}


def load(state: Mapping[str, Any]) -> tuple[int, Progress]:
    if not isinstance(state, Mapping) or "version" not in state:
        raise Error("this is not what rng.state_dict() returns", Status.STATE)
    if state["version"] != _VERSION:
        raise Error(
            f"the state has version {state['version']!r}; this seedd reads {_VERSION}", Status.STATE
        )
    text = state.get("state")
    if not isinstance(text, str) or zlib.crc32(text.encode()) != state.get("checksum"):
        raise Error("the state is damaged: its checksum does not match", Status.STATE)
    fields = json.loads(text)
    return fields.pop("seed"), Progress(**fields)
