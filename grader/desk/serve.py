"""`grader mark`: runs the desk until it is stopped."""

import logging
import os
import signal
import sys
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import NoReturn

from waitress.server import create_server

from grader.batch.decisions import open_book
from grader.batch.output import Output
from grader.batch.publish import publish
from grader.desk.app import Door
from grader.desk.state import Desk
from grader.errors import GraderError
from grader.sheet import MAX_MEGABYTES

_WATCH_EVERY = 0.4  # seconds


def serve(out: Path, port: int, open_browser: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="grader-desk-") as scratch:
        desk = Desk(out.resolve(), Path(scratch))
        door, stopped = Door(desk), threading.Event()
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests do take turns
        try:
            most = 2 * MAX_MEGABYTES * 2**20
            server = create_server(
                door, host="127.0.0.1", port=port, threads=8, max_request_body_size=most
            )
        except OSError as error:
            raise GraderError(f"port {port}: {error.strerror}; pass another --port") from None
        address = f"http://127.0.0.1:{server.effective_port}"  # type: ignore[union-attr]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, _stop_without_terminal)
        with suppress(KeyboardInterrupt):
            print(f"The desk is at {address}/{door.secret}/")
            print("Whoever has this link can mark. Each action is saved at once; Ctrl-C stops.")
            sys.stdout.flush()
            threading.Thread(target=_watch, args=(desk, stopped), daemon=True).start()
            if open_browser:
                link = f"{address}/{door.ticket}"
                threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
            server.run()
        stopped.set()
        with desk.lock:
            desk.close()
            _publish(desk.output)


def _stop_without_terminal(number: int, frame: FrameType | None) -> NoReturn:
    """To close the terminal stops the desk as Ctrl-C does, though nothing can be printed."""
    signal.signal(number, signal.SIG_IGN)  # the shell sends it too
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise KeyboardInterrupt


def _watch(desk: Desk, stopped: threading.Event) -> None:
    while not stopped.wait(_WATCH_EVERY):
        # A request that meets the same trouble shows it to the marker.
        with desk.lock, suppress(GraderError, OSError):
            if not stopped.is_set():
                desk.watch_sheets()


def _publish(output: Output) -> None:
    print("\nEvery mark is saved. Bringing the reports up to date.", flush=True)
    with output.locked():
        if not output.settings.unfinished:
            lines = [*publish(output, open_book(output)).summary(), *output.outdated_uploads()]
            print("\n".join(lines))
