"""Starts, hears and stops the process that runs a submission, from the trusted side."""

import contextlib
import os
import queue
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from grader.assignment.public import Assignment
from grader.errors import GraderError, SandboxError
from grader.model.result import Confinement
from grader.sandbox import environment, server

_CHUNK = 1 << 16
_SEND_SECONDS = 30  # for a child that has stopped reading


class Process(Protocol):
    watched: bool  # whether `usage` works; if not, the process times itself by the clock

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes | None:
        """Some bytes; b"" once it has hung up; None if there are none yet."""

    def usage(self) -> tuple[float, bool]:
        """CPU seconds so far, and whether it is asleep."""

    def ask_where(self) -> None: ...

    def stop(self) -> None: ...


def _python(inherited: Iterable[str], *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """A fresh interpreter running the server, with only these of our environment variables."""
    # Our own import path, less the working folder, which may hold a student's random.py.
    paths = [path for path in sys.path[not sys.flags.safe_path :] if os.path.isabs(path)]
    home = str(Path(__file__).parents[2])  # this very grader, though another be installed
    start = (
        f"import sys; sys.path[:0] = [{home!r}]; import grader; sys.path[:1] = {paths!r}\n"
        "from grader.sandbox.server import main; main()"
    )
    passed_on = {name: os.environ[name] for name in inherited if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", start, *arguments],
        stdin=subprocess.PIPE,
        env=passed_on | environment.FIXED,
        bufsize=0,
        **options,
    )


class Forked:
    watched = True

    def __init__(self, control: socket.socket) -> None:
        self._channel, theirs = socket.socketpair()
        self._bell = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        with theirs:
            socket.send_fds(control, [b"fork"], [theirs.fileno(), self._bell])
        if not (answer := control.recv(32)):
            raise SandboxError("the sandbox's server has stopped")
        self._pid = int(answer)
        patience = struct.pack("ll", _SEND_SECONDS, 0)
        self._channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, patience)
        self._poll = select.poll()
        self._poll.register(self._bell, select.POLLIN)
        self._poll.register(self._channel, select.POLLHUP)

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # `receive` will tell what became of it
            self._channel.sendall(data)

    def receive(self, timeout: float) -> bytes | None:
        for wait in (0, timeout):
            if wait and (self._bell, select.POLLIN) in self._poll.poll(wait * 1000):
                with contextlib.suppress(BlockingIOError):
                    os.eventfd_read(self._bell)
            try:
                return self._channel.recv(_CHUNK, socket.MSG_DONTWAIT)
            except BlockingIOError:
                continue
            except ConnectionError:
                return b""
        return None

    def usage(self) -> tuple[float, bool]:
        fields = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), fields[0] == b"S"

    def ask_where(self) -> None:
        os.kill(self._pid, signal.SIGPROF)

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        self._channel.close()
        os.close(self._bell)


class ForkServer:
    """Linux: numpy is imported once, and each submission costs a fork."""

    def __init__(self, assignment: Assignment, confinement: Confinement, fork_self: bool) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._popen = None
        with theirs:
            if not fork_self:
                self._popen = _python(
                    environment.PASSED_ON,
                    str(theirs.fileno()),
                    pass_fds=[theirs.fileno()],
                    stdout=subprocess.DEVNULL,
                )
                assert self._popen.stdin
                with open(self._popen.stdin.fileno(), "wb", closefd=False) as pipe:
                    pipe.write(server.describe(assignment, confinement))
                self._popen.stdin.close()
                self._pid = self._popen.pid
            elif not (pid := os.fork()):
                try:
                    self._control.close()
                    server.serve_forks(theirs, assignment, confinement)
                finally:
                    os._exit(1)
            else:
                self._pid = pid

    def start(self) -> Process:
        return Forked(self._control)

    def close(self) -> None:
        self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        if self._popen:
            self._popen.wait()
        else:
            os.waitpid(self._pid, 0)


class Spawned:
    watched = False

    def __init__(self, setup: bytes) -> None:
        self._popen = _python(os.environ, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=64)
        self._reader = threading.Thread(
            target=self._read, daemon=True
        )  # Windows cannot poll a pipe
        self._reader.start()
        self.send(setup)

    def _read(self) -> None:
        assert self._popen.stdout
        with self._popen.stdout as pipe:
            for chunk in iter(partial(pipe.read, _CHUNK), b""):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def send(self, data: bytes) -> None:
        assert self._popen.stdin
        with (
            contextlib.suppress(OSError),
            open(self._popen.stdin.fileno(), "wb", closefd=False) as f,
        ):
            f.write(data)

    def receive(self, timeout: float) -> bytes | None:
        try:
            return self._chunks.get(timeout=timeout)
        except queue.Empty:
            return None

    def usage(self) -> tuple[float, bool]:
        return 0, False

    def ask_where(self) -> None:
        """Its own watchdog has said so already."""

    def stop(self) -> None:
        assert self._popen.stdin
        self._popen.kill()
        self._popen.stdin.close()
        while self._reader.is_alive() and self.receive(0.2):
            continue
        self._popen.wait()


class Spawner:
    """macOS and Windows: a fresh interpreter for each submission."""

    def __init__(self, assignment: Assignment) -> None:
        self._setup = server.describe(assignment, "none")

    def start(self) -> Process:
        return Spawned(self._setup)

    def close(self) -> None:
        """Nothing outlives a submission."""


Launcher = ForkServer | Spawner


def launcher(assignment: Assignment, confinement: Confinement, fork_self: bool = False) -> Launcher:
    """`fork_self` saves importing numpy again; only for a process that holds no secret."""
    for name in assignment.manifest.imports:
        if not find_spec(name):
            raise GraderError(f"{assignment.manifest.name} needs {name}, which is not installed")
    if sys.platform == "linux":
        return ForkServer(assignment, confinement, fork_self)
    return Spawner(assignment)
