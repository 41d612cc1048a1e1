"""A clean process that has imported numpy and the checks, and nothing secret.

On Linux it forks a child for each submission. It never reads a job itself, so no child
inherits another's work. Elsewhere it runs one submission and ends.
"""

import contextlib
import gc
import os
import socket
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

from grader.assignment.manifest import Limits, Manifest
from grader.assignment.public import Assignment
from grader.judge.result import Confinement
from grader.sandbox import wire
from grader.sandbox.child import Child, silence_standard_streams
from grader.sandbox.lifetime import die_with_parent

if TYPE_CHECKING:
    from grader.sandbox.confine import Walls

FORK, REAP = b"f", b"r"


def describe(assignment: Assignment, confinement: Confinement) -> bytes:
    """What a server is told when it starts: public things only."""
    texts = {"checks": assignment.checks, "starter": assignment.starter}
    return wire.encode({"manifest": vars(assignment.manifest), "confinement": confinement, **texts})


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


def _run_child(
    assignment: Assignment, requests: BinaryIO, replies: BinaryIO, walls: "Walls | None"
) -> NoReturn:
    try:
        parent = os.getppid()
        job = wire.decode(requests.readline())
        try:
            with contextlib.suppress(OSError):
                os.chdir(job["folder"] or "/")
            _limit_resources(assignment.manifest.limits)
            if walls:
                walls.restrict_files(job["folder"])
            die_with_parent(parent)  # after any change of user, which would cancel it
            if walls:
                walls.restrict_calls()
            ready = {"ready": True}
        except Exception as error:
            ready = {"ready": f"{type(error).__name__}: {error}"}  # type: ignore[dict-item]
        replies.write(wire.encode(ready))
        replies.flush()
        if ready["ready"] is True:
            Child(assignment, requests, replies).serve(job)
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
    _warm_up(assignment)
    gc.freeze()  # a collection would copy every page into each child
    pid = 0
    while True:
        order, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if order == FORK:
            if not (pid := os.fork()):
                control.close()
                channel = descriptors[0]
                _run_child(assignment, open(channel, "rb"), open(channel, "wb"), walls)  # noqa: SIM115
            os.close(descriptors[0])
            control.send(b"%d" % pid)
        elif order == REAP:
            control.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        else:
            os._exit(0)


def _warm_up(assignment: Assignment) -> None:
    for name in assignment.manifest.imports:
        import_module(name)
    assert assignment.parts and assignment.homes


def main() -> NoReturn:
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    setup: dict[str, Any] = wire.decode(requests.readline())
    manifest = Manifest(**{**setup["manifest"], "limits": Limits(*setup["manifest"]["limits"])})
    assignment = Assignment(Path(), manifest, setup["checks"], setup["starter"])
    if len(sys.argv) > 1:
        requests.close()
        replies.close()
        serve_forks(socket.socket(fileno=int(sys.argv[1])), assignment, setup["confinement"])
    silence_standard_streams()
    _warm_up(assignment)
    _run_child(assignment, requests, replies, None)
