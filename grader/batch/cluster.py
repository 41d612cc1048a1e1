"""The same workers on a Dask cluster. Submissions travel as text, so no disk is shared."""

import ipaddress
import logging
import secrets
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from grader.assignment.data import files_in
from grader.batch.digests import grader_digest
from grader.batch.local import Submit
from grader.batch.worker import Batch, Graded, Task, Worker, failure, read
from grader.errors import GraderError
from grader.model.submission import Submission

IN_FLIGHT = 512
_idle: dict[str, list[Worker]] = defaultdict(list)  # in each Dask worker, by run
_unpacked: dict[str, TemporaryDirectory[str]] = {}  # the assignment's data, likewise
_unpacking = threading.Lock()


@dataclass(repr=False)
class _Files:
    contents: dict[str, bytes]


def require_private(address: str) -> None:
    """Whoever can read the traffic, or join as a worker, gets the reference and the seed."""
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host = parts.hostname or ""
        if parts.scheme in ("tls", "wss") or host == "localhost":
            return
        if ipaddress.ip_address(host).is_loopback:
            return
    raise GraderError(
        f"the scheduler at {address} is open to other machines without encryption, so the "
        "reference, the seed and students' work were not sent. Use tls:// as docs/cluster.md "
        "shows or, on one machine, start the scheduler and workers with --host 127.0.0.1"
    )


@contextmanager
def cluster_workers(batch: Batch, address: str) -> Iterator[Submit]:
    require_private(address)
    try:
        import distributed
    except ImportError:
        raise GraderError("--scheduler needs Dask: pip install distributed") from None
    dask: Any = distributed
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we report its failures
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise GraderError(f"cannot reach the scheduler at {address}: {error}") from None
    run = secrets.token_hex(8)

    @cache
    def data() -> Any:
        """A task of its own, so that Dask sends it to each worker once, and again if one dies."""
        if not batch.assignment.data:
            return None
        files = _Files(
            {n: path.read_bytes() for n, path in files_in(batch.assignment.data).items()}
        )
        with warnings.catch_warnings(action="ignore"):  # that it is large
            return client.submit(copy, files, key=f"data-{run}")

    def submit(unread: Task) -> Future[Graded | None]:
        outcome: Future[Graded | None] = Future()
        task = read(batch, unread)
        if not isinstance(task, Task):
            outcome.set_result(task)
            return outcome

        def collect(remote: Any) -> None:
            try:
                outcome.set_result(remote.result())
            except dask.KilledWorker:
                outcome.set_result(failure(batch, task, "Every worker that tried it died."))
            except (Exception, CancelledError) as error:
                outcome.set_exception(GraderError(f"the cluster at {address} failed: {error}"))

        assert isinstance(task.source, Submission)
        travelling = replace(task, source=replace(task.source, folder=None))
        remote = replace(batch, others=())  # they serve only to read submissions, here
        try:
            key = f"grade-{secrets.token_hex(8)}"
            grading = client.submit(_grade, run, _versions(), remote, travelling, data(), key=key)
            grading.add_done_callback(collect)
        except Exception as error:
            raise GraderError(f"the cluster at {address} failed: {error}") from None
        return outcome

    with client:
        require_private(client.scheduler_info()["address"])  # it may listen more widely
        if not client.nthreads():
            print(f"Waiting for workers to join {address}", file=sys.stderr)
        try:
            yield submit
        finally:
            with suppress(Exception):  # the scheduler may be gone
                if client.status == "running":
                    client.run(_release, run, on_error="ignore")


@cache
def _versions() -> str:
    return f"Python {sys.version_info[0]}.{sys.version_info[1]} and numpy {version('numpy')}"


def _grade(
    run: str, versions: str, batch: Batch, task: Task, data: _Files | None = None
) -> Graded | None:
    if batch.digests["grader"] != grader_digest():
        raise GraderError("a worker has another version of grader; install the same everywhere")
    if versions != _versions():  # or a grade would depend on which worker got it
        raise GraderError(
            f"a worker has {_versions()}, not {versions}; install the same everywhere"
        )
    idle = _idle[run]
    try:
        worker = idle.pop()
    except IndexError:
        folder = _unpack(run, data) if data else None
        worker = Worker(replace(batch, assignment=replace(batch.assignment, data=folder)))
    try:
        return worker.grade(task)
    finally:
        idle.append(worker)
        if _idle.get(run) is not idle:  # the run was released meanwhile
            worker.close()


def _unpack(run: str, data: _Files) -> Path:
    with _unpacking:
        if run not in _unpacked:
            folder = TemporaryDirectory(prefix="grader-data-")
            for name, content in data.contents.items():
                path = Path(folder.name, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            _unpacked[run] = folder
        return Path(_unpacked[run].name).resolve()


def _release(run: str) -> None:
    for worker in _idle.pop(run, []):
        worker.close()
    if folder := _unpacked.pop(run, None):
        folder.cleanup()
