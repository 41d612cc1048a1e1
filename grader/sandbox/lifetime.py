"""Leaves no process behind, even after kill -9."""

import os
import signal
import sys

if sys.platform == "linux":
    import ctypes

    _PR_SET_PDEATHSIG = 1
    _prctl = ctypes.CDLL(None).prctl


def die_with_parent(parent: int) -> None:
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
