"""torchrun with --nnodes, where each node is a daemon and an agent of its own."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import torch


def launch(ranks_by_node, phase, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nnodes={len(ranks_by_node)}"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    program = [Path(__file__).with_name("node_program.py"), phase, folder]
    log = folder / f"{phase}.log"
    with log.open("w") as output:
        agents = [
            subprocess.Popen(
                [*torchrun, f"--node-rank={index}", f"--nproc-per-node={ranks}", *program],
                env=os.environ | {"SEEDD_SOCKET": node, "GLOO_SOCKET_IFNAME": "lo"},
                stdout=output,
                stderr=output,
            )
            for index, (node, ranks) in enumerate(ranks_by_node.items())
        ]
    try:
        assert all(agent.wait(timeout=600) == 0 for agent in agents), log.read_text()
    finally:
        for agent in agents:
            agent.terminate()
            agent.wait()
    results = [torch.load(path) for path in folder.glob(f"{phase}-*.pt")]
    [seed] = {result["seed"] for result in results}
    return seed, {row: mask for result in results for row, mask in result["masks"].items()}


def test_a_run_without_a_seed_resumes_on_other_nodes_at_another_size(nodes, tmp_path):
    seed, masks = launch({nodes[0]: 2, nodes[1]: 1}, "first", tmp_path)
    assert len(set(map(tuple, masks.values()))) == 6
    assert launch({nodes[2]: 1, nodes[3]: 1}, "resumed", tmp_path) == (seed, masks)
