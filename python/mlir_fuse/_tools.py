"""The commands that a wheel installs. Each becomes the program of its name."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, which a program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def fuse_compile() -> NoReturn:
    _become("fuse-compile")


def fuse_opt() -> NoReturn:
    _become("fuse-opt")


def fuse_run() -> NoReturn:
    _become("fuse-run")
