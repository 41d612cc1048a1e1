"""Leaves no process behind, even after kill -9."""

import os
import signal
import sys
import threading
import time

if sys.platform == "linux":
    import ctypes

    _PR_SET_PDEATHSIG = 1
    _prctl = ctypes.CDLL(None).prctl


def die_with_parent(parent: int) -> None:
    """On Windows, the parent's job object sees to it instead."""
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    else:
        threading.Thread(target=_watch, args=[parent], daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
