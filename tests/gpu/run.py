"""Runs every GPU test, compute-sanitizer if installed, the demo and the benchmark.

Exits with 0 if nothing failed, 1 if something did, and 77 if there is no GPU.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "bench"))
from harness import print_table  # noqa: E402

SKIPPED = 77
DEADLINE_SECONDS = 600


def run(title: str, command: list[str]) -> list[str]:
    """One row of the table. A check that hangs is ended together with the ranks it started."""
    print(f"\n== {title}", flush=True)
    start = time.monotonic()
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            code = process.wait(DEADLINE_SECONDS)
            result = {0: "passed", SKIPPED: "skipped"}.get(code, f"FAILED with status {code}")
        except subprocess.TimeoutExpired:
            result = f"FAILED: no end after {DEADLINE_SECONDS} s"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return [title, result, f"{time.monotonic() - start:.0f} s"]


def sanitize(programs: list[Path]) -> list[list[str]]:
    search = os.pathsep.join([*os.get_exec_path(), "/usr/local/cuda/bin"])
    sanitizer = shutil.which("compute-sanitizer", path=search)
    if not sanitizer:
        return [["compute-sanitizer", "not installed", ""]]
    # The tests and NCCL make calls fail on purpose.
    command = [sanitizer, "--error-exitcode=1", "--report-api-errors=no"]
    return [run(f"memcheck {program.name}", [*command, str(program)]) for program in programs]


def train_models() -> list[str]:
    title = "models at 1 to 4 ranks"
    missing = [name for name in ("pytest", "torchvision", "transformers") if not find_spec(name)]
    if missing:
        return [title, f"not installed: {', '.join(missing)}", ""]
    tests = str(HERE.parent / "python/torch")
    return run(title, [sys.executable, "-m", "pytest", "--quiet", "-k", "cuda", tests])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="folder of the gpu_test_*")
    parser.add_argument("--seedctl", help="to run `seedctl doctor`")
    parser.add_argument("--quick", action="store_true", help="benchmark at a tiny size")
    parser.add_argument("demo", nargs="*", help="the demo's command, after --")
    arguments = parser.parse_args()

    programs = sorted(p for p in arguments.programs.resolve().glob("gpu_test_*") if p.is_file())
    if not programs:
        print(f"{arguments.programs} has no GPU tests: build with nvcc on the PATH")
        return SKIPPED
    rows = [run(program.name, [str(program)]) for program in programs]
    has_gpu = any(result != "skipped" for _, result, _ in rows)
    if has_gpu:
        rows += sanitize(programs)
        if arguments.seedctl:
            rows.append(run("seedctl doctor", [arguments.seedctl, "doctor"]))
        rows.append(run("PyTorch", [sys.executable, str(HERE / "check_torch.py")]))
        rows.append(train_models())
        if arguments.demo:
            rows.append(run("demo", arguments.demo))
        quick = ["--quick"] if arguments.quick else []
        for name in ("bench.py", "sweep.py"):
            rows.append(run(name, [sys.executable, str(HERE / name), *quick]))
    print_table("GPU checks", [["check", "result", "time"], *rows])
    if not has_gpu:
        print("There is no GPU here, so nothing was checked.")
        return SKIPPED
    return int(any(result.startswith("FAILED") for _, result, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
