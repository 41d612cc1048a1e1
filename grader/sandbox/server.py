"""A clean process that has imported numpy and the checks, and nothing secret.

On Linux it forks children on request. It never reads a job itself, so no child inherits
another's work. Elsewhere it is the child, and ends with its job.
"""

import contextlib
import gc
import os
import signal
import socket
import sys
from pathlib import Path
from typing import NoReturn

from grader.assignment import data
from grader.assignment.public import Assignment
from grader.model import wire
from grader.model.manifest import Limits, Manifest
from grader.model.result import Confinement
from grader.sandbox import libraries
from grader.sandbox.child import Channel, Child, silence_standard_streams
from grader.sandbox.lifetime import die_with_parent
from grader.sandbox.loader import compiled
lazy from grader.sandbox.confine import Walls

if sys.platform == "win32":
    from grader.sandbox import windows


def describe(assignment: Assignment, confinement: Confinement) -> bytes:
    """What a server is told when it starts: nothing that a submission may not see."""
    texts = [assignment.checks, assignment.starter, assignment.staff_checks]
    setup = {"manifest": vars(assignment.manifest), "confinement": confinement, "texts": texts}
    return wire.encode({**setup, "data": str(assignment.data or "")})


def _limit_resources(limits: Limits) -> None:
    if sys.platform == "win32":
        windows.limit_memory(int(limits.memory_mb * 2**20))
    if sys.platform == "linux":
        import resource

        in_use = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        for kind, value in (
            (resource.RLIMIT_AS, in_use + int(limits.memory_mb * 2**20)),
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_NOFILE, 64),
        ):
            hard = resource.getrlimit(kind)[1]
            value = value if hard == resource.RLIM_INFINITY else min(value, hard)
            resource.setrlimit(kind, (value, value))


def _run_child(
    assignment: Assignment, channel: Channel, walls: Walls | None, parent: int | None
) -> NoReturn:
    try:
        job = channel.receive()
        try:
            with contextlib.suppress(OSError):
                os.chdir(job["folder"] or "/")
            if walls:
                walls.restrict_files(job["folder"])
            if parent:
                die_with_parent(parent)  # after any change of user, which would cancel it
            if walls:
                walls.restrict_calls()
            elif assignment.data:
                data.guard(assignment.data)
        except Exception as error:
            channel.send({"ready": f"{type(error).__name__}: {error}"})
        else:
            channel.send({"ready": True})
            Child(assignment, channel, job).serve()
    finally:
        os._exit(0)


def serve_forks(
    control: socket.socket, assignment: Assignment, confinement: Confinement
) -> NoReturn:
    silence_standard_streams()
    os.setsid()  # Ctrl-C is for the parent, which ends us
    try:
        walls = _prepare(assignment, confinement)
    except Exception as error:
        while control.recv(32):
            control.send(f"{type(error).__name__}: {error}".encode()[:900])
        os._exit(1)
    gc.freeze()  # a collection would copy every page into each child
    # A child is reaped only when asked, so that its id cannot pass to another before then.
    children: set[int] = set()
    with contextlib.suppress(ConnectionError):
        while (request := socket.recv_fds(control, 32, 2))[0]:
            verb, number = request[0].split()
            pid = int(number)
            if verb == b"fork":
                pid = _fork(control, request[1], assignment, walls)
                children.add(pid)
                control.send(b"%d" % pid)
            elif verb == b"where":
                os.kill(pid, signal.SIGPROF)
            elif verb == b"fate":
                control.send(b"%d" % _fate(pid))
            else:
                children.remove(pid)
                _end(pid)
    for pid in children:
        _end(pid)
    os._exit(0)


def _fork(
    control: socket.socket, descriptors: list[int], assignment: Assignment, walls: Walls | None
) -> int:
    line, bell = descriptors
    parent = os.getpid()
    if not (pid := os.fork()):
        control.close()
        _run_child(assignment, Channel(line, line, bell), walls, parent)
    os.close(line)
    os.close(bell)
    return pid


def _fate(pid: int) -> int:
    """Minus the signal that ended a child that has hung up; else 0."""
    os.kill(pid, signal.SIGSTOP)  # if it is alive after all, the wait still ends
    state = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
    return -state.si_status if state and state.si_code in (os.CLD_KILLED, os.CLD_DUMPED) else 0


def _end(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _prepare(assignment: Assignment, confinement: Confinement) -> Walls | None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # else it would pass for the code's own error
    imports = assignment.manifest.imports
    libraries.load(imports)
    sys.meta_path.append(libraries.Requirements(imports))
    assert assignment.parts and assignment.homes is not None
    walls = None
    if confinement != "none":
        walls = Walls(confinement, imports, data.linked_from(assignment.data))
    _limit_resources(assignment.manifest.limits)  # each child inherits them
    return walls


def main() -> NoReturn:
    channel = Channel(os.dup(0), os.dup(1))
    setup = channel.receive()
    manifest = Manifest(**{**setup["manifest"], "limits": Limits(*setup["manifest"]["limits"])})
    checks, starter, staff_checks = setup["texts"]
    folder = Path(setup["data"]) if setup["data"] else None
    assignment = Assignment(Path(), manifest, checks, starter, staff_checks, data=folder)
    if len(sys.argv) > 1:
        channel.requests.close()
        channel.replies.close()
        for file, source in starter.items():
            if file not in manifest.files:
                compiled(source, file)  # once for a whole class: most leave these as they are
        serve_forks(socket.socket(fileno=int(sys.argv[1])), assignment, setup["confinement"])
    silence_standard_streams()
    try:
        walls = _prepare(assignment, setup["confinement"])
    except Exception as error:
        channel.send({"ready": f"{type(error).__name__}: {error}"})
        os._exit(1)
    if sys.platform == "win32":
        windows.tell_where_when_asked(channel.replies)
        _run_child(assignment, channel, walls, parent=None)
    _run_child(assignment, channel, walls, os.getppid())
