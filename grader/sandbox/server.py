"""A clean process that has imported numpy and the checks, and nothing secret.

On Linux it forks a child for each submission. It never reads a job itself, so no child
inherits another's work. Elsewhere it runs one submission and ends.
"""

import contextlib
import gc
import os
import signal
import socket
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from grader.assignment.public import Assignment
from grader.model import wire
from grader.model.manifest import Limits, Manifest
from grader.model.result import Confinement
from grader.sandbox.child import Channel, Child, silence_standard_streams
from grader.sandbox.lifetime import die_with_parent
from grader.sandbox.loader import compiled

if TYPE_CHECKING:
    from grader.sandbox.confine import Walls


def describe(assignment: Assignment, confinement: Confinement) -> bytes:
    """What a server is told when it starts: nothing that a submission may not see."""
    texts = [assignment.checks, assignment.starter, assignment.staff_checks]
    return wire.encode(
        {"manifest": vars(assignment.manifest), "confinement": confinement, "texts": texts}
    )


def _limit_resources(limits: Limits) -> None:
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


def _run_child(assignment: Assignment, channel: Channel, walls: "Walls | None") -> NoReturn:
    try:
        parent = os.getppid()
        job = channel.receive()
        try:
            with contextlib.suppress(OSError):
                os.chdir(job["folder"] or "/")
            if walls:
                walls.restrict_files(job["folder"])
            die_with_parent(parent)  # after any change of user, which would cancel it
            if walls:
                walls.restrict_calls()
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
    walls = None
    if confinement != "none":
        from grader.sandbox.confine import Walls

        walls = Walls(confinement, assignment.manifest.imports)
    _prepare(assignment)
    gc.freeze()  # a collection would copy every page into each child
    pid = 0
    while True:
        _, descriptors, _, _ = socket.recv_fds(control, 4, 2)
        if pid:  # reaped only now, so that its id cannot pass to another while it may be killed
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        if not descriptors:
            os._exit(0)
        if not (pid := os.fork()):
            control.close()
            line, bell = descriptors
            _run_child(assignment, Channel(line, line, bell), walls)
        for descriptor in descriptors:
            os.close(descriptor)
        control.send(b"%d" % pid)


def _prepare(assignment: Assignment) -> None:
    for name in assignment.manifest.imports:
        import_module(name)
    assert assignment.parts and assignment.homes
    for file, source in assignment.starter.items():
        if file not in assignment.manifest.files:
            compiled(source, file)  # most students leave the given files as they are
    _limit_resources(assignment.manifest.limits)  # each child inherits them


def main() -> NoReturn:
    channel = Channel(os.dup(0), os.dup(1))
    setup = channel.receive()
    manifest = Manifest(**{**setup["manifest"], "limits": Limits(*setup["manifest"]["limits"])})
    assignment = Assignment(Path(), manifest, *setup["texts"])
    if len(sys.argv) > 1:
        channel.requests.close()
        channel.replies.close()
        serve_forks(socket.socket(fileno=int(sys.argv[1])), assignment, setup["confinement"])
    silence_standard_streams()
    _prepare(assignment)
    _run_child(assignment, channel, None)
