"""Starts LLVM's or Intel's OpenMP while it still can: it aborts unless it may write a file."""

import ctypes
import os
import re
from pathlib import Path

from grader.sandbox.confine.readable import OWN_MAPS


def loaded_runtimes() -> list[ctypes.CDLL]:
    paths = re.findall(r"/.*/libi?omp5?\b[^/\n]*", Path(OWN_MAPS).read_text(errors="replace"))
    return [ctypes.CDLL(path) for path in set(paths)]


def start(runtimes: list[ctypes.CDLL]) -> None:
    for runtime in runtimes:
        runtime.omp_get_max_threads()
        # It only marks the process as having one runtime, and would outlive a killed child.
        for mark in Path("/dev/shm").glob(f"__KMP_REGISTERED_LIB_{os.getpid()}_*"):
            mark.unlink()
