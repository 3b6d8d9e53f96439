"""pip's build backend: meson-python, then auditwheel to put the shared libraries in the wheel."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mesonpy

build_sdist = mesonpy.build_sdist
get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist
get_requires_for_build_wheel = mesonpy.get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        bare = Path(scratch, mesonpy.build_wheel(scratch, config_settings, metadata_directory))
        repaired = Path(scratch, "repaired")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, bare],
            check=True,
        )
        (wheel,) = repaired.iterdir()
        Path(wheel_directory, wheel.name).write_bytes(wheel.read_bytes())
        return wheel.name
