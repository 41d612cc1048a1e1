"""Confinement: a module for each way of keeping a child from files, and seccomp for all else."""

import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from grader.errors import SandboxUnavailable
from grader.model.result import Confinement
from grader.sandbox.confine import openmp
from grader.sandbox.confine.readable import Readable, readable_for
lazy from grader.sandbox.confine.calls import CallFilter

_WAYS: dict[str, tuple[Confinement, ...]] = {
    "linux": ("landlock", "bubblewrap"),
    "darwin": ("seatbelt",),
}
_WAYS_OUT = {
    "linux": "Either of the two will do. Bubblewrap is `apt install bubblewrap`, `dnf install "
    "bubblewrap`, or without root `conda install -c conda-forge bubblewrap`.",
    "darwin": "Grade in a Linux virtual machine, such as Lima's, or on a Linux server.",
    "win32": "Grade in WSL 2 (`wsl --install`), or on a Linux server.",
}


class Files(Protocol):
    def restrict(self, own_folder: str | None) -> None:
        """From now on, this process can read only that and what was given as readable."""


class Way(Protocol):
    """What each module has."""

    def obstacle(self, folders: Sequence[Path]) -> str | None:
        """Why it cannot be used here on submissions in these folders, if it cannot."""

    def Files(self, readable: Readable) -> Files: ...


def way(confinement: Confinement) -> Way:
    return cast(Way, import_module(f"{__name__}.{confinement}"))


def refusal(reason: str, way_out: str = "") -> SandboxUnavailable:
    lines = [
        f"submissions cannot be confined here: {reason}.",
        way_out,
        "To run students' code with all of your own rights instead, pass --no-sandbox.",
    ]
    return SandboxUnavailable("\n".join(filter(None, lines)))


def choose(preferred: Confinement, folders: Sequence[Path]) -> Confinement:
    """Landlock gives way to the next that this machine has; any other is taken at its word."""
    if preferred != "landlock":
        return preferred
    obstacles = []
    for confinement in _WAYS.get(sys.platform, ()):
        if not (obstacle := way(confinement).obstacle(folders)):
            return confinement
        obstacles.append(obstacle)
    reason = ", and ".join(obstacles) or f"there is no sandbox for this system ({sys.platform})"
    raise refusal(reason, _WAYS_OUT.get(sys.platform, "Grade on a Linux server."))


class Walls:
    """Prepared once, then raised in each child while it has one thread."""

    def __init__(
        self, confinement: Confinement, imports: Iterable[str], data: Sequence[Path] = ()
    ) -> None:
        self._files = way(confinement).Files(readable_for(imports, data))
        if sys.platform == "linux":
            self._filter, self._runtimes = CallFilter(), openmp.loaded_runtimes()

    def restrict_files(self, own_folder: str | None) -> None:
        if sys.platform == "linux":
            openmp.start(self._runtimes)
        self._files.restrict(own_folder)

    def restrict_calls(self) -> None:
        if sys.platform == "linux":
            self._filter.load()
