"""Before a batch, the sandbox proves itself on canaries of its own."""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from grader.assignment.public import Assignment
from grader.errors import GraderError, SandboxError
from grader.model.submission import Source
from grader.sandbox.confine import refusal
from grader.sandbox.process import Launcher
from grader.sandbox.session import Session

# Run as a submission's module. Each attempt that succeeds raises, and so becomes a note.
_CANARY = """
import ctypes, os, _socket
def forbidden(what, attempt):
    try:
        attempt()
    except OSError:
        return
    raise RuntimeError(what)
def read(path):
    os.listdir(path) if os.path.isdir(path) else open(path, "rb").close()
def fork():
    if not os.fork():
        os._exit(0)
for path in {hidden!r}: forbidden("read " + path, lambda: read(path))
forbidden("read the grader's environment", lambda: read("/proc/{pid}/environ"))
forbidden("write a file", lambda: open({canary!r}, "ab"))
forbidden("empty a file", lambda: os.open({canary!r}, os.O_RDONLY | os.O_TRUNC))
forbidden("change a file's mode", lambda: os.chmod({canary!r}, 0o600))
def connect():
    made = _socket.socket()  # Linux forbids even this
    if {port}:
        made.connect(("127.0.0.1", {port}))
forbidden("use the network", connect)
forbidden("start a process", fork)
forbidden("signal the grader", lambda: os.kill({pid}, 0))
raise RuntimeError("finish")
"""


@contextmanager
def _listening() -> Iterator[int]:
    """A port of our own for the canary to try; 0 where it must not even get a socket."""
    if sys.platform == "linux":
        yield 0
    else:
        with socket.create_server(("127.0.0.1", 0)) as server:
            yield server.getsockname()[1]


def prove(launcher: Launcher, assignment: Assignment, hidden: Sequence[Path]) -> None:
    with tempfile.NamedTemporaryFile(prefix="grader-canary-") as canary, _listening() as port:
        paths = [canary.name, *(str(path.resolve()) for path in hidden)]
        text = _CANARY.format(hidden=paths, canary=canary.name, pid=os.getpid(), port=port)
        sources = dict.fromkeys(assignment.manifest.files, Source("", ""))
        sources[assignment.manifest.files[0]] = Source(text, "canary")
        session = Session(launcher, assignment, {file: s.text for file, s in sources.items()})
        try:
            session.connect()
        except (SandboxError, OSError) as error:
            raise refusal(str(error).rstrip(".")) from None
        finally:
            session.close()
    *breaches, last = [
        note.text.removeprefix("RuntimeError: ") for note in session.history.passed_over
    ] or [""]
    if last != "finish":
        raise refusal("the self-test did not run to its end")
    for breach in breaches:
        if breach.removeprefix("read ") in paths[1:]:
            raise GraderError(
                f"students' code could {breach}. Move it out of the Python installation."
            )
    if breaches:
        raise refusal(f"in a self-test, code could {', '.join(breaches)}")
