"""Does something again whenever the student saves."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from grader.errors import GraderError
from grader.model.result import Result
from grader.report.terminal import can_redraw

_POLL_SECONDS = 0.2
FOOTER_ROWS = 3  # a blank line, the time, and the cursor


def watch(handout: Path, action: Callable[[], Result]) -> Result:
    """Until Ctrl-C. An error ends only the first run: later it may be a half-saved file."""
    seen = _stamps(handout)  # taken before each run, so that a save during it is not missed
    result = action()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            print(f"\nChecked at {time.strftime('%X')}. Save again, or press Ctrl-C.", flush=True)
            while (now := _stamps(handout)) == seen:
                time.sleep(_POLL_SECONDS)
            seen = now
            print("\x1b[H\x1b[2J" if can_redraw() else "\n", end="")
            try:
                result = action()
            except (GraderError, OSError) as error:
                print(f"grader: {error}", file=sys.stderr)
    return result


def _stamps(handout: Path) -> dict[Path, tuple[int, int]]:
    paths = [handout] if handout.is_file() else []
    for folder, subfolders, files in os.walk(handout):
        is_venv = "pyvenv.cfg" in files
        subfolders[:] = [name for name in subfolders if not is_venv and not name.startswith(".")]
        paths += [Path(folder, name) for name in files if name.endswith((".py", ".ipynb"))]
    stamps = {}
    for path in paths:
        with contextlib.suppress(OSError):  # editors replace a file by removing it first
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps
