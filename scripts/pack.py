"""pack.py BUILD FOLDER: gathers all that the GPU checks need, but a driver and PyTorch."""

import gzip
import os
import re
import shutil
import struct
import subprocess
import sys
from math import prod
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path("/usr/share/datasets/fashion-mnist")
DATA_LICENCE = Path("/usr/share/doc/dataset-fashion-mnist/copyright")
SAMPLES = {"train": 10_000, "t10k": 2_000}
LIMIT_MIB = 50

# These belong with the other machine's loader and driver.
LEFT_TO_THE_MACHINE = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|cuda|nccl)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def copy_binary(source: Path, target: Path, libraries: Path) -> None:
    """Unlike LD_LIBRARY_PATH, a search path in the file keeps PyTorch off our libraries."""
    target.parent.mkdir(parents=True, exist_ok=True)
    output_of("strip", "--strip-debug", "-o", target, source)
    path = f"$ORIGIN:$ORIGIN/{os.path.relpath(libraries, target.parent)}"
    output_of("patchelf", "--force-rpath", "--set-rpath", path, target)


def needed_libraries(binaries: list[Path]) -> dict[str, Path]:
    found = re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", *binaries))
    return {name: Path(path) for name, path in found if not LEFT_TO_THE_MACHINE.match(name)}


def copy_binaries(build: Path, pack: Path) -> list[Path]:
    package = ["_native.abi3.so", "libseedd.so", "seedd", "seedctl"]
    sources = {pack / "seedd-demo": build / "client/examples/seedd-demo"}
    sources |= {pack / "python/seedd" / n: build / "client/python/seedd" / n for n in package}
    for program in build.glob("tests/gpu/gpu_*"):
        if program.is_file():
            sources[pack / "tests/gpu" / program.name] = program
    for name, path in needed_libraries(list(sources.values())).items():
        if name not in package:
            sources[pack / "lib" / name] = path
    for target, source in sources.items():
        copy_binary(source, target, pack / "lib")
    return list(sources)


def copy_scripts(pack: Path) -> None:
    shutil.copy(ROOT / "scripts/pack_run.sh", pack / "run")
    places = {
        "client/python/seedd": ("python/seedd", "**/*.py"),
        "tests/gpu": ("tests/gpu", "*.py"),
        "tests/python/torch": ("tests/python/torch", "*.py"),
        "tests/bench": ("tests/bench", "*.py"),
    }
    for source, (folder, pattern) in places.items():
        for script in (ROOT / source).glob(pattern):
            target = pack / folder / script.relative_to(ROOT / source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(script, target)


def copy_data_slice(folder: Path) -> None:
    folder.mkdir()
    (folder / "copyright").write_text(DATA_LICENCE.read_text())
    for path in DATA.glob("*.gz"):
        samples = SAMPLES[path.name.partition("-")[0]]
        with gzip.open(path) as whole, gzip.open(folder / path.name, "wb", 1) as part:
            magic = whole.read(4)
            header = struct.Struct(f">{magic[3]}I")
            shape = (samples, *header.unpack(whole.read(header.size))[1:])
            part.write(magic + header.pack(*shape) + whole.read(prod(shape)))


def main(build: Path, pack: Path) -> None:
    shutil.rmtree(pack, ignore_errors=True)
    binaries = copy_binaries(build, pack)
    copy_scripts(pack)
    copy_data_slice(pack / "data")

    mib = sum(path.stat().st_size for path in pack.rglob("*")) / 2**20
    if mib >= LIMIT_MIB:
        sys.exit(f"{pack} takes {mib:.0f} MiB, and the limit is {LIMIT_MIB}")
    glibc = max(map(int, re.findall(r"GLIBC_2\.(\d+)", output_of("objdump", "-p", *binaries))))
    print(f"Packed {mib:.0f} MiB in {pack}. Start its ./run with glibc 2.{glibc} or later.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
