"""Console scripts for the programs that the package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from seedd import _native


def _become(name: str) -> NoReturn:
    # Python ignores these, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = Path(_native.__file__).with_name(name)
    os.execv(program, [name, *sys.argv[1:]])


def seedctl() -> NoReturn:
    _become("seedctl")


def seedd() -> NoReturn:
    _become("seedd")
