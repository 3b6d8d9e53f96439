"""Real launchers, TLS, and the daemon's options."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from servers import BUILD, ENVIRONMENT, Etcd, accepts, eventually, free_ports

PROGRAM = Path(__file__).with_name("launched.py")


def seeds(folder):
    return [path.read_text() for path in Path(folder).glob("rank*")]


def start_torchrun(cluster, program, folder, nodes, ranks_per_node):
    command = [sys.executable, "-m", "torch.distributed.run", f"--nnodes={len(nodes)}"]
    command += [f"--nproc-per-node={ranks_per_node}"]
    command += ["--master-addr=127.0.0.1", f"--master-port={free_ports(1)[0]}"]
    agents = [
        subprocess.Popen(
            [*command, f"--node-rank={at}", program, folder, *(node.socket for node in nodes)],
            env=ENVIRONMENT | {"SEEDD_JOB": cluster.job, "GLOO_SOCKET_IFNAME": "lo"},
            stdin=subprocess.PIPE,
        )
        for at in range(len(nodes))
    ]
    for agent in agents:
        cluster.stack.callback(agent.terminate)
    return agents


def finish(agents):
    for agent in agents:
        agent.stdin.close()
    assert not any(agent.wait(300) for agent in agents)


def test_torchrun_on_two_nodes(cluster, tmp_path):
    finish(start_torchrun(cluster, PROGRAM, tmp_path, cluster.nodes(2), 2))
    assert seeds(tmp_path) == seeds(tmp_path)[:1] * 4


def test_torchrun_lends_its_process_group_beside_etcd(cluster, tmp_path):
    *nodes, bystander = cluster.nodes(3)
    agents = start_torchrun(cluster, PROGRAM.with_name("launched_torch.py"), tmp_path, nodes, 1)
    eventually(lambda: len(seeds(tmp_path)) == 2 or any(agent.poll() for agent in agents), 300)
    (seed, first), (same_seed, second) = map(json.loads, seeds(tmp_path))
    assert seed == same_seed
    cluster.leases += [(first, first + 100), (second, second + 100)]
    eventually(lambda: bystander.seedctl("show", cluster.job).returncode == 0)
    shown = bystander.report("show", cluster.job)
    assert (shown["seed"], shown["state"]) == (str(seed), "running")
    assert [rank["node"] for rank in shown["ranks"]] == ["node0", "node1"]
    assert bystander.report("check", cluster.job)["verdict"] == "agree"
    worker = f"seedd.open({cluster.job!r}, socket={bystander.socket!r})"
    cluster.lease(cluster.ranks(1), 100, source=worker)
    finish(agents)


def test_mpirun_on_three_nodes(cluster, tmp_path):
    sockets = [node.socket for node in cluster.nodes(3)]
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--timeout", "300", "-n", "3"]
    # mpirun sees one host, where the test has three nodes.
    command += ["env", "OMPI_COMM_WORLD_LOCAL_SIZE=1", sys.executable, PROGRAM, tmp_path, *sockets]
    subprocess.run(command, env=ENVIRONMENT | {"HOME": str(tmp_path)}, check=True)
    assert seeds(tmp_path) == seeds(tmp_path)[:1] * 3


def certify(folder, name, authority=None):
    """Returns the certificate and its key."""
    files = f"{folder}/{name}.pem", f"{folder}/{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", f"/CN={name}", "-out", files[0], "-keyout", files[1]]
    if authority:
        command += ["-CA", authority[0], "-CAkey", authority[1]]
        command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)
    return files


def test_tls_with_client_certificates(cluster, tmp_path):
    authority, stranger = certify(tmp_path, "authority"), certify(tmp_path, "stranger")
    server, client = (certify(tmp_path, name, authority) for name in ("server", "client"))
    options = [f"--cert-file={server[0]}", f"--key-file={server[1]}", "--client-cert-auth"]
    with Etcd(tmp_path, 1, "https", [*options, f"--trusted-ca-file={authority[0]}"]) as etcd:
        eventually(lambda: accepts(socket.AF_INET, ("127.0.0.1", etcd.ports[0])))
        identity = [f"--etcd-cert={client[0]}", f"--etcd-key={client[1]}"]
        trust = f"--etcd-ca={authority[0]}"
        ranks = cluster.joined([cluster.node(etcd.urls, trust, *identity) for _ in range(2)])
        ranks.send("verify()").value()

        nameless = cluster.node(etcd.urls, trust)
        distrustful = cluster.node(etcd.urls, f"--etcd-ca={stranger[0]}", *identity)
        refused = cluster.launch([nameless, distrustful], lambda rank: {"timeout": 0.1})
        assert "needs etcd" in refused[0].error()
        assert "SSL certificate problem" in refused[1].error()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--etcd=127.0.0.1:1"], "endpoint 1 of --etcd is not http[s]://HOST:PORT"),
        (["--etcd=http://127.0.0.1:1,"], "endpoint 2 of --etcd"),
        (["--etcd=http://name:secret@127.0.0.1:1"], "endpoint 1 of --etcd"),
        (["--etcd=http://127.0.0.1:1", f"--etcd-ca={__file__}"], "is not https"),
        (["--etcd=https://127.0.0.1:1", f"--etcd-key={__file__}"], "go together"),
        (["--etcd=https://127.0.0.1:1", f"--etcd-ca={__file__}.absent"], "cannot read"),
        ([f"--etcd-ca={__file__}"], "no --etcd"),
    ],
)
def test_bad_options_stop_the_daemon(tmp_path, options, words):
    command = [BUILD / "daemon/seedd", "--socket=socket", "--state-dir=.", *options]
    run = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False
    )
    assert run.returncode == 1
    assert words in run.stderr
    assert not list(tmp_path.iterdir())


def test_a_daemon_without_etcd_stays_small(cluster):
    process = Path("/proc", str(cluster.node([]).process.pid))
    assert "libcurl" not in (process / "maps").read_text()
    resident_pages = int((process / "statm").read_text().split()[1])
    assert resident_pages * 4096 < 10 << 20
