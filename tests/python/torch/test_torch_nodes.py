"""torchrun with --nnodes, where each node is a daemon and an agent of its own."""

import socket
from contextlib import ExitStack
from pathlib import Path

import torch
from launcher import FORKED_RANKS, torchrun


def launch(ranks_by_node, phase, folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options += f"--nnodes={len(ranks_by_node)}", "--master-addr=127.0.0.1", f"--master-port={port}"
    program = [Path(__file__).with_name("node_program.py"), phase, folder]
    log = folder / f"{phase}.log"
    with ExitStack() as agents:
        waits = []
        for index, (node, ranks) in enumerate(ranks_by_node.items()):
            words = [*options, f"--node-rank={index}", f"--nproc-per-node={ranks}", *program]
            agent = torchrun(words, log, SEEDD_SOCKET=node, GLOO_SOCKET_IFNAME="lo")
            waits.append(agents.enter_context(agent))
        assert all(wait() == 0 for wait in waits), log.read_text()
    results = [torch.load(path) for path in folder.glob(f"{phase}-*.pt")]
    [seed] = {result["seed"] for result in results}
    return seed, {row: mask for result in results for row, mask in result["masks"].items()}


def test_a_run_without_a_seed_resumes_on_other_nodes_at_another_size(nodes, tmp_path):
    seed, masks = launch({nodes[0]: 2, nodes[1]: 1}, "first", tmp_path, *FORKED_RANKS)
    assert len(set(map(tuple, masks.values()))) == 6
    # These ranks are interpreters of their own, which must shut down cleanly with the job open.
    assert launch({nodes[2]: 1, nodes[3]: 1}, "resumed", tmp_path) == (seed, masks)
