"""Worker processes on this machine, which end when their parent does, however it ends."""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import IO, Any

from grader.batch.worker import Batch, Graded, Task, Worker, failure
from grader.errors import GraderError
from grader.sandbox.environment import ONE_THREAD

Submit = Callable[[Task], Future[Graded | None]]
_HUNG_UP = (EOFError, OSError, ValueError, pickle.UnpicklingError)


def cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def local_workers(batch: Batch, jobs: int) -> Iterator[Submit]:
    """Each thread talks to one process, so a process that dies costs only its own task."""
    processes: dict[int, subprocess.Popen[bytes]] = {}
    stopping = threading.Event()

    def grade(task: Task) -> Graded | None:
        thread = threading.get_ident()
        messages: list[object] = [task]
        if thread not in processes:
            processes[thread], messages = _start(), [batch, task]
        process = processes[thread]
        assert process.stdin and process.stdout
        if stopping.is_set():
            return None
        try:
            _send(process.stdin, *messages)
            reply: Graded | GraderError | None = pickle.load(process.stdout)
        except _HUNG_UP:
            _stop(processes.pop(thread), at_once=True)
            return failure(batch, task, f"Its worker process ended with code {process.returncode}.")
        if isinstance(reply, GraderError):
            raise reply
        return reply

    threads = ThreadPoolExecutor(jobs)
    try:
        yield lambda task: threads.submit(grade, task)
    except BaseException:
        stopping.set()
        for process in list(processes.values()):
            process.kill()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
        for process in processes.values():
            _stop(process, at_once=stopping.is_set())


def _start() -> subprocess.Popen[bytes]:
    # Our own import path and no more: the working folder may hold a student's random.py.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the parent to handle
    )


def _stop(process: subprocess.Popen[bytes], at_once: bool) -> None:
    if at_once:
        process.kill()
    with suppress(BrokenPipeError), process:  # leaving closes the pipes and waits
        assert process.stdin
        _send(process.stdin, None)


def _send(pipe: IO[bytes], *messages: object) -> None:
    for message in messages:
        pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land in a reply
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen(requests: IO[bytes]) -> None:
        try:
            while (message := pickle.load(requests)) is not None:
                inbox.put(message)
            inbox.put(None)
        except BaseException:
            os._exit(1)  # the parent is gone

    if sys.platform == "win32":
        import numpy  # noqa: F401 (loading it there hangs while another thread reads stdin)
    requests = os.fdopen(os.dup(0), "rb")
    with open(os.devnull) as null:  # on Windows, loading a DLL waits for any read of stdin to end
        os.dup2(null.fileno(), 0)
    threading.Thread(target=listen, args=[requests], daemon=True).start()
    worker = Worker(inbox.get())
    # A submission makes many short-lived objects. A search also leaves large cycles, which age.
    gc.set_threshold(20_000, 2, 1)
    for task in iter(inbox.get, None):
        try:
            _send(replies, worker.grade(task))
        except GraderError as error:
            _send(replies, error)
    worker.close()
    gc.freeze()  # nothing is worth collecting on the way out


if __name__ == "__main__":
    _serve()
