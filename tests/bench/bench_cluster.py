"""Joins through etcd: time and load at 8 to 128 daemons, and 16 ranks beside gloo's start-up."""

import multiprocessing
import os
import resource
import socket
import struct
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from torch import distributed

import harness
import seedd

sys.path.insert(0, str(Path(__file__).parents[1] / "cluster"))
from servers import Daemon, Etcd, eventually, free_ports

RANKS_PER_NODE = 8
ROUNDS = 3
HEADER = struct.Struct("=4I")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protocol Buffers, from (number, value) pairs whose values are integers or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def exchange(connections, request, blob=b""):
    """All ranks ask, then all listen. They are bare sockets, so one thread can be a thousand."""
    for rank, connection in enumerate(connections):
        body = message(request(rank))
        connection.sendall(HEADER.pack(0x64646573, 0, len(body), len(blob)) + body + blob)
    for connection in connections:
        size = HEADER.unpack(connection.recv(HEADER.size, socket.MSG_WAITALL))[2]
        reply = connection.recv(size, socket.MSG_WAITALL) if size else b""
        if reply.startswith(message((1, 0))[:1]):
            raise RuntimeError(reply)


def load(etcd):
    """Operations, bytes received and bytes sent, once etcd has gone quiet."""
    before = None
    while before != (before := etcd.operations()):
        time.sleep(0.5)
    traffic = (f"etcd_network_client_grpc_{way}_bytes_total" for way in ("received", "sent"))
    return before, *map(etcd.count, traffic)


def measure(etcd, step):
    before = load(etcd)
    start = time.perf_counter()
    step()
    seconds = time.perf_counter() - start
    return seconds, *(new - old for new, old in zip(load(etcd), before, strict=True))


def join_and_gather(etcd, daemons, name):
    world_size = len(daemons) * RANKS_PER_NODE
    axis = message((1, b"dp"), (2, world_size))
    plan = message((1, name.encode()), (3, world_size), (4, RANKS_PER_NODE), (5, axis))
    gather = message((1, 1), (2, b"bench"), (3, 300_000), (50, 1))
    with ExitStack() as stack:
        ranks = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(world_size)]
        for rank, connection in enumerate(ranks):
            connection.connect(daemons[rank // RANKS_PER_NODE].socket)
        exchange(ranks, lambda rank: (1, message((1, 1))))
        steps = {
            "join": lambda: exchange(
                ranks, lambda rank: (2, message((1, plan), (2, rank), (4, 300_000)))
            ),
            "gather": lambda: exchange(ranks, lambda rank: (6, gather), bytes(64)),
        }
        return {what: measure(etcd, step) for what, step in steps.items()}


def scale(etcd, daemons, sizes, rounds):
    rows = [["call", "nodes", "time", "operations", "a node", "bytes in", "bytes out"]]
    best = {}
    for size in sizes:
        runs = [join_and_gather(etcd, daemons[:size], f"{size}-{at}") for at in range(rounds)]
        for what in runs[0]:
            seconds, operations, *traffic = best[what, size] = min(run[what] for run in runs)
            counts = [f"{operations:.0f}", f"{operations / size:.1f}"]
            counts += [f"{count / size:.0f} a node" for count in traffic]
            rows.append([what, str(size), harness.duration(seconds), *counts])
    harness.print_table(f"Through etcd, {RANKS_PER_NODE} ranks a node, all on this machine", rows)
    return [best["join", sizes[-1]][at] / best["join", sizes[0]][at] for at in (0, 1)]


def start_up(rank, world_size, path, ports, barrier, results):
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(world_size), GLOO_SOCKET_IFNAME="lo")
    os.environ.update(LOCAL_WORLD_SIZE=str(world_size // 2), MASTER_ADDR="127.0.0.1")
    for port in ports:
        os.environ["MASTER_PORT"] = str(port)
        for name, begin, end in (
            ("seedd", lambda: seedd.join("start-up", socket=path), lambda job: job.close()),
            (
                "gloo",
                lambda: distributed.init_process_group("gloo"),
                lambda _: distributed.destroy_process_group(),
            ),
        ):
            barrier.wait(300)
            start = time.monotonic()
            handle = begin()
            results.put((name, port, start, time.monotonic()))
            barrier.wait(300)
            end(handle)


def race_gloo(daemons, world_size, rounds):
    """Seconds from the first rank's call to the last one's return, in the best round."""
    fork = multiprocessing.get_context("fork")
    shared = free_ports(rounds), fork.Barrier(world_size), (results := fork.Queue())
    ranks = [
        fork.Process(
            target=start_up,
            args=(rank, world_size, daemons[2 * rank // world_size].socket, *shared),
            daemon=True,
        )
        for rank in range(world_size)
    ]
    for rank in ranks:
        rank.start()
    moments = {}
    for _ in range(2 * rounds * world_size):
        name, port, *times = results.get(timeout=300)
        moments.setdefault(name, {}).setdefault(port, []).extend(times)
    for rank in ranks:
        rank.join()
    return {
        name: min(max(times) - min(times) for times in by_port.values())
        for name, by_port in moments.items()
    }


def main():
    quick = harness.is_quick(__doc__)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    sizes, world_size, rounds = ((2, 4), 2, 1) if quick else ((8, 32, 128), 16, ROUNDS)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ExitStack() as stack:
        etcd = stack.enter_context(Etcd(folder, 1))
        eventually(etcd.is_up)
        daemons = []
        for at in range(sizes[-1]):
            # Renewals would blur the counts; they are one operation a node every few seconds.
            daemons.append(Daemon(folder, f"node{at}", etcd.urls, etcd_lost_seconds=600))
            stack.callback(daemons[-1].kill)
        seconds = race_gloo(daemons, world_size, rounds)
        time_growth, load_growth = scale(etcd, daemons, sizes, rounds)
    table = harness.Table("Joins across nodes")
    growth = f"from {sizes[0]} to {sizes[-1]} nodes"
    table.at_most(f"time {growth}", time_growth, "x", sizes[-1] / sizes[0])
    table.at_most(f"operations {growth}", load_growth, "x", sizes[-1] / sizes[0])
    table.compare(
        f"{world_size} ranks on 2 nodes", seconds["seedd"], "init_process_group", seconds["gloo"], 2
    )
    table.print()


if __name__ == "__main__":
    main()
