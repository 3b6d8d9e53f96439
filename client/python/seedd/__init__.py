"""One seed, the same random bits at any world size, on any device, after any restart."""

from seedd._error import Error
from seedd._generator import Generator, Permutation
from seedd._job import Job, join
from seedd._native import OFFSETS_PER_STEP, Status, __version__, fingerprint
from seedd._types import DrawOptions, Shard

__all__ = [
    "OFFSETS_PER_STEP",
    "DrawOptions",
    "Error",
    "Generator",
    "Job",
    "Permutation",
    "Shard",
    "Status",
    "__version__",
    "fingerprint",
    "join",
]
