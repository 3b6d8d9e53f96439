"""One seed, the same random bits at any world size, on any device, after any restart."""

from seedd._collectives import Collectives
from seedd._error import Error
from seedd._generator import Generator, Permutation
from seedd._job import Job, join
from seedd._leases import Leases, open
from seedd._native import (
    FIRST_FILLER_ROW,
    OFFSETS_PER_STEP,
    Status,
    __version__,
    default_generator,
    fingerprint,
    unbind_thread,
)
from seedd._sampler import MicroBatch, Sampler
from seedd._seed import make_seed, seed_
from seedd._slots import slot_indices, slot_starts
from seedd._types import DrawOptions, Shard

__all__ = [
    "FIRST_FILLER_ROW",
    "OFFSETS_PER_STEP",
    "Collectives",
    "DrawOptions",
    "Error",
    "Generator",
    "Job",
    "Leases",
    "MicroBatch",
    "Permutation",
    "Sampler",
    "Shard",
    "Status",
    "__version__",
    "default_generator",
    "fingerprint",
    "join",
    "make_seed",
    "open",
    "seed_",
    "slot_indices",
    "slot_starts",
    "unbind_thread",
]
