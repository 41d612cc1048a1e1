"""Linux: numpy is imported once, in a server, and each child costs a fork."""

import contextlib
import os
import select
import signal
import socket
lazy import subprocess

from grader.assignment.public import Assignment
from grader.errors import SandboxError
from grader.model.result import Confinement
from grader.sandbox import environment, server
from grader.sandbox.process import CHUNK, Process, State, Usage, signal_name, start_server

_STATES: dict[bytes, State] = {b"R": "running", b"S": "asleep"}


def _ask(control: socket.socket, request: bytes, *descriptors: int) -> int:
    try:
        socket.send_fds(control, [request], descriptors)
        answer = control.recv(1000)
    except OSError:
        answer = b""
    try:
        return int(answer)
    except ValueError:
        cause = answer.decode(errors="replace") or "its server has stopped"
        raise SandboxError(f"the sandbox could not start: {cause}") from None


class Forked:
    def __init__(self, control: socket.socket) -> None:
        self._control, self._unsent = control, b""
        with contextlib.ExitStack() as opened:
            self._channel, theirs = map(opened.enter_context, socket.socketpair())
            self._bell = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
            opened.callback(os.close, self._bell)
            self.pid = _ask(control, b"fork 0", theirs.fileno(), self._bell)
            theirs.close()
            self._stat = os.open(f"/proc/{self.pid}/stat", os.O_RDONLY)
            opened.callback(os.close, self._stat)
            self._opened = opened.pop_all()
        self._channel.setblocking(False)
        self._poll = select.poll()
        self._poll.register(self._bell, select.POLLIN)

    def send(self, data: bytes) -> None:
        self._unsent += data
        try:
            self._unsent = self._unsent[self._channel.send(self._unsent) :]
        except BlockingIOError:
            pass  # `receive` sends the rest
        except OSError:
            self._unsent = b""  # and tells what became of the child

    def receive(self, timeout: float) -> bytes | None:
        if timeout:
            self._poll.register(self._channel, select.POLLOUT if self._unsent else select.POLLHUP)
            if (self._bell, select.POLLIN) in self._poll.poll(timeout * 1000):
                with contextlib.suppress(BlockingIOError):
                    os.eventfd_read(self._bell)
        if self._unsent:
            self.send(b"")
        try:
            return self._channel.recv(4 * CHUNK)
        except BlockingIOError:
            return None
        except ConnectionError:
            return b""

    def usage(self) -> Usage:
        try:
            fields = os.pread(self._stat, 1000, 0).rpartition(b")")[2].split()
        except ProcessLookupError:
            return Usage(0, "held")
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        return Usage(cpu, _STATES.get(fields[0], "held"))

    def ask_where(self) -> None:
        self._tell(b"where")

    def fatal_signal(self) -> str | None:
        try:
            return signal_name(_ask(self._control, b"fate %d" % self.pid))
        except SandboxError:
            return signal.SIGKILL.name  # which children get when their server dies

    def stop(self) -> None:
        self._tell(b"end")
        self._opened.close()

    def _tell(self, request: bytes) -> None:
        with contextlib.suppress(OSError):  # a child does not outlive its server
            self._control.send(b"%b %d" % (request, self.pid))


class ForkServer:
    def __init__(self, assignment: Assignment, confinement: Confinement, fork_self: bool) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._popen = None
        with theirs:
            if not fork_self:
                self._popen = start_server(
                    environment.PASSED_ON,
                    str(theirs.fileno()),
                    pass_fds=[theirs.fileno()],
                    stdout=subprocess.DEVNULL,
                )
                assert self._popen.stdin
                with self._popen.stdin as pipe:
                    pipe.write(server.describe(assignment, confinement))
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
