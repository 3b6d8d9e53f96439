"""pip gives a user with NumPy alone the library, the daemon and seedctl. Needs a package index."""

import os
import re
import signal
import socket
import struct
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_SERVICE = Path("/run/seedd")
# Every Linux system has these, and a wheel must not carry its own.
BASE_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so")

USE = """
import subprocess, numpy, seedd
with seedd.join("installed-job", seed=42) as job:
    x = job.stream("init", varies=[]).normal_(numpy.empty(4))
    assert (x == seedd.Generator(42, "init").normal_(numpy.empty(4))).all()
    subprocess.run(["seedctl", "jobs"], check=True)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("install") / "a venv"
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
    # Without CUDA and optimisation, the second build of the project takes a fraction of the time.
    options = [f"--config-settings=setup-args=-D{o}" for o in ("cuda=disabled", "optimization=1")]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH")
        subprocess.run([*pip, "install", "--quiet", "--no-compile", *options, ROOT], check=True)
    return prefix


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder. The private daemon that starts in it ends with the test."""
    yield tmp_path
    for path in filter(Path.is_socket, tmp_path.rglob("*")):
        monkeypatch.chdir(path.parent)  # the whole path may be too long for a socket
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path.name)
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        os.kill(struct.unpack("3i", peer)[0], signal.SIGTERM)


@pytest.mark.skipif(SYSTEM_SERVICE.exists(), reason="the system service would be used")
def test_a_job_runs_from_any_folder_with_no_set_up(prefix, home):
    environment = {"HOME": str(home), "PATH": str(prefix / "bin")}
    output = subprocess.check_output(
        ["python", "-c", USE], cwd=home, env=environment, text=True, timeout=60
    )
    assert "installed-job" in output


@pytest.mark.parametrize("name", ["_native.abi3.so", "libseedd.so", "seedd", "seedctl"])
def test_the_package_carries_its_shared_libraries(prefix, name):
    (binary,) = prefix.glob(f"lib/*/site-packages/seedd/{name}")
    found = re.findall(r"(\S+) => (.*)", subprocess.check_output(["ldd", binary], text=True))
    assert found
    for library, place in found:
        assert place.startswith(str(prefix)) or BASE_LIBRARY.match(library), (library, place)


def test_the_package_is_typed(prefix):
    (package,) = prefix.glob("lib/*/site-packages/seedd")
    assert (package / "py.typed").exists()
    assert (package / "_native.pyi").exists()
