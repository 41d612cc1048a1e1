"""For root in a container of its own: become the user nobody, to whom its secrets are closed."""

import os
from collections.abc import Sequence
from pathlib import Path

from grader.sandbox.confine.readable import Readable

NOBODY = 65534


def obstacle(folders: Sequence[Path]) -> str | None:
    return "only root can become another user" if os.geteuid() else None


class Files:
    def __init__(self, readable: Readable) -> None:
        self._needed = readable.system + readable.packages

    def restrict(self, own_folder: str | None) -> None:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        for path in self._needed:  # else an honest import would fail, and cost points
            if not os.access(path, os.R_OK):
                raise OSError(f"the user nobody cannot read {path}, which is part of Python")
