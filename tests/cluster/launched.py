"""A rank under a real launcher. Its arguments are a folder for results, and each node's socket."""

import os
import sys
from pathlib import Path

import numpy as np

import seedd

folder, *sockets = sys.argv[1:]
node = os.environ.get("GROUP_RANK") or os.environ["OMPI_COMM_WORLD_RANK"]
with seedd.join(socket=sockets[int(node)], timeout=120) as job:
    weights = job.stream("init", varies=[]).normal_(np.zeros(8, np.float32))
    job.verify({"weights": weights})
    Path(folder, f"rank{job.rank}").write_text(str(job.seed))
