"""Every example of the manual works, and every link leads somewhere."""

import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import manual
import numpy as np
import preludes
import pytest
from manual import ROOT

import seedd

BUILD = Path(os.environ["SEEDD_BUILD"]).resolve()
CUDA_HEADERS = Path("/usr/local/cuda/include")
RANKS = 8  # the examples' mesh is dp 4 by tp 2


def examples(found):
    assert found
    return pytest.mark.parametrize("example", found, ids=str)


def shell(command, **variables):
    done = subprocess.run(
        ["bash", "-ec", command],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def on_all_ranks(function):
    with ThreadPoolExecutor(RANKS) as pool:
        list(pool.map(function, range(RANKS)))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Where the build is installed."""
    root = tmp_path_factory.mktemp("installed")
    shell(f"meson install -C {BUILD} --no-rebuild --quiet --destdir {root}")
    [header] = root.rglob("seedd.h")
    return header.parents[1]


@pytest.fixture(autouse=True)
def workplace(prefix, tmp_path, monkeypatch, job_name):
    """An empty folder, from which the tools find what is installed."""
    [library] = prefix.rglob("libseedd.so")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("CPATH", str(prefix / "include"))
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix))
    for variable in ("LIBRARY_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(variable, str(library.parent), prepend=os.pathsep)
    monkeypatch.setenv("SEEDD_JOB", job_name)


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in manual.links(page)
        if not file.exists() or (anchor and anchor not in manual.anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in manual.links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) <= linked


def test_no_block_escapes_by_another_name_for_its_language():
    known = {"c", "python", "diff", "cmake", "sh", "text", ""}
    assert not [str(block) for block in manual.blocks() if block.language not in known]


@examples(manual.blocks("python", "diff"))
def test_python(example):
    source = example.code
    if example.language == "diff":
        source = re.sub(r"^(-.*|[+ ])", "", source, flags=re.MULTILINE)
    code = compile("\n" * (example.line - 1) + source, example.page, "exec")

    def as_rank(rank):
        join = partial(seedd.join, rank=rank, world_size=RANKS)
        exec(code, {"seedd": SimpleNamespace(join=join), **preludes.arrays()})

    if re.search(r"seedd\.join\(.*mesh=", source):
        on_all_ranks(as_rank)
    elif re.search(r"\brng\b", source):
        with preludes.with_model(started="torch.init(" not in source) as names:
            exec(code, names)
    else:
        with preludes.with_job() as names:
            exec(code, names)


@examples(manual.blocks("c"))
def test_c(example):
    Path("fragment.c").write_text(f'#line {example.line} "{example.page}"\n{example.code}')
    source = "fragment.c" if "main(" in example.code else Path(__file__).with_name("prelude.c")
    cc = f"cc -std=c23 -Wall -Wno-unused -Werror -I. {source}"
    if re.search(r"cuda[A-Z_]|SEEDD_CUDA", example.code):
        if not CUDA_HEADERS.exists():
            pytest.skip("no CUDA Toolkit")
        shell(f"{cc} -fsyntax-only -DWITH_CUDA -isystem {CUDA_HEADERS}")
    elif "MPI_" in example.code:
        lender = ROOT / "client/examples/mpi"
        shell(f"{cc} -fsyntax-only -DWITH_MPI -I{lender} $(pkg-config --cflags ompi-c)")
    else:
        shell(f"{cc} -lseedd -o example")
        on_all_ranks(lambda rank: shell("./example", RANK=str(rank), WORLD_SIZE=str(RANKS)))


@examples(manual.blocks("cmake"))
def test_cmake_builds_the_readme_program(example):
    [program] = [block for block in manual.blocks("c") if block.page.name == "README.md"]
    Path("example.c").write_text(program.code)
    Path("CMakeLists.txt").write_text(example.code)
    shell("cmake -G Ninja -B build && cmake --build build")
    assert shell("build/example").startswith("rank 0: ")


@pytest.fixture
def running_job():
    with seedd.join("lm", seed=42) as job:
        job.stream("init", varies=[]).normal_(np.empty(4))
        yield


@examples(manual.seedctl_commands())
def test_seedctl(example, running_job):
    words = shlex.split(example.code, comments=True)
    if words[0] == "sudo" or {"JOB", "RUN"} & {word.strip("[]") for word in words}:
        # A synopsis, or a command for the system service's administrator.
        usage = shell("seedctl --help")
        [command] = set(words) & set(re.findall(r"^  (\w+)  ", usage, re.MULTILINE))
        usage += shell(f"seedctl {command} --help")
        for option in re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words)):
            assert re.search(rf"(?<![\w-]){option}\b", usage)
    else:
        # The reader of an endless draw leaves early.
        shell(f"set -o pipefail; dieharder() {{ head -c 4096 | wc -c; }}; {example.code}")
