"""Tests use the package of the build folder in SEEDD_BUILD, and a daemon of their own."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.setdefault("SEEDD_BUILD", str(ROOT / "build/release"))).resolve()
PACKAGE = BUILD / "client/python/seedd"

if not (PACKAGE / "_native.abi3.so").exists():
    raise pytest.UsageError(f"{BUILD} has no Python package: run ./dev test, or set SEEDD_BUILD")
sys.path.insert(0, str(PACKAGE.parent))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")])
)

# Container images often forbid bytecode, and each new process would then compile PyTorch again.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Tests that run inside a cluster job must not take its rank for their own.
for name in list(os.environ):
    if name.startswith(("SLURM_", "OMPI_", "PMIX_", "TORCHELASTIC_", "MASTER_")) or name in (
        "RANK",
        "WORLD_SIZE",
        "SEEDD_JOB",
    ):
        del os.environ[name]


def wait_for_listener(process, path):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return
        time.sleep(0.02)
    pytest.fail(f"the daemon is not listening; its exit status is {process.returncode}")


@contextmanager
def running_daemon():
    # pytest's own folders can be too long for a socket path.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = f"{folder}/socket"
        with subprocess.Popen([PACKAGE / "seedd", "--socket", path, "--state-dir", folder]) as run:
            try:
                wait_for_listener(run, path)
                yield path
            finally:
                run.terminate()


@pytest.fixture(scope="session", autouse=True)
def daemon():
    """The socket of a daemon that all tests, and the processes they start, use by default."""
    with running_daemon() as path, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEEDD_SOCKET", path)
        yield path


@pytest.fixture(scope="session")
def nodes():
    """The sockets of four more daemons, which stand for the nodes of a cluster."""
    with ExitStack() as stack:
        yield [stack.enter_context(running_daemon()) for _ in range(4)]


@pytest.fixture
def job_name():
    """A name that no other test's job has."""
    return f"test-{uuid.uuid4().hex}"
