"""How the trusted side starts, hears and stops the processes that run a submission."""

import os
import signal
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol
lazy import subprocess

from grader.assignment.public import Assignment
from grader.errors import GraderError
from grader.model.result import Confinement
from grader.sandbox import environment
lazy from grader.sandbox.forked import ForkServer
lazy from grader.sandbox.spawned import Spawner

CHUNK = 1 << 16
State = Literal["running", "asleep", "held"]  # running includes queueing for a processor


class Usage(NamedTuple):
    cpu: float  # seconds so far
    state: State
    memory_mb: float = 0  # taken since it was ready; only where the system sets no limit itself


class Process(Protocol):
    def send(self, data: bytes) -> None:
        """Never waits for the process to read."""

    def receive(self, timeout: float) -> bytes | None:
        """Some bytes; b"" once it has hung up; None if there are none yet."""

    def usage(self) -> Usage: ...

    def ask_where(self) -> None:
        """Have it send the lines that it is at."""

    def fatal_signal(self) -> str | None:
        """Once it has hung up: the name of the signal that ended it, if one did."""

    def stop(self) -> None: ...


class Launcher(Protocol):
    def start(self) -> Process:
        """A fresh process. Those started before live on until they are stopped."""

    def close(self) -> None: ...


def launcher(assignment: Assignment, confinement: Confinement, fork_self: bool = False) -> Launcher:
    """`fork_self` saves importing numpy again; only for a process that holds no secret."""
    for name in assignment.manifest.imports:
        if not find_spec(name):
            raise GraderError(f"{assignment.manifest.name} needs {name}, which is not installed")
    if sys.platform == "linux":
        return ForkServer(assignment, confinement, fork_self)
    return Spawner(assignment, confinement)


def signal_name(exit_code: int) -> str | None:
    """Python gives the exit code of a process that a signal ended as minus its number."""
    if exit_code >= 0:
        return None
    return {known.value: known.name for known in signal.Signals}.get(-exit_code, "a signal")


def start_server(
    inherited: Iterable[str], *arguments: str, **options: Any
) -> subprocess.Popen[bytes]:
    """A fresh interpreter running the server, with only these of our environment variables."""
    # Our own import path, less the working folder, which may hold a student's random.py.
    paths = [path for path in sys.path[not sys.flags.safe_path :] if os.path.isabs(path)]
    home = str(Path(__file__).parents[2])  # this very grader, though another be installed
    start = (
        f"import sys; sys.path[:0] = [{home!r}]; import grader; sys.path[:1] = {paths!r}\n"
        "from grader.sandbox.server import main; main()"
    )
    variables = {name: os.environ[name] for name in inherited if name in os.environ}
    python = sys.executable
    if sys.platform == "win32":
        # A virtual environment's python.exe only starts the real one, which we must watch.
        variables["__PYVENV_LAUNCHER__"] = python
        python = getattr(sys, "_base_executable", python)
    return subprocess.Popen(
        [python, "-P", "-c", start, *arguments],
        stdin=subprocess.PIPE,
        env=variables | environment.FIXED,
        **options,
    )
