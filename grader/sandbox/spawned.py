"""macOS and Windows: a fresh interpreter for each child."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

import psutil

from grader.assignment.public import Assignment
from grader.model.result import Confinement
from grader.sandbox import environment, server
from grader.sandbox.process import CHUNK, Process, Usage, signal_name, start_server

if sys.platform == "win32":
    from grader.sandbox import windows

# Neither system says whether a process sleeps, so one that gets no CPU for this long is taken to.
_IDLE_SECONDS = 0.1


class Spawned:
    def __init__(self, setup: bytes, inherited: Iterable[str]) -> None:
        self._popen = start_server(inherited, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.pid = self._popen.pid
        self._process = psutil.Process(self.pid)
        if sys.platform == "win32":
            self._job = windows.Job(self.pid)
        self._cpu, self._ran_at = 0.0, time.monotonic()
        self._bytes_when_ready = 0
        # Threads, because Windows cannot poll a pipe.
        self._incoming: queue.Queue[bytes] = queue.Queue(maxsize=64)
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, daemon=True).start()
        self.send(setup)

    def _read(self) -> None:
        assert self._popen.stdout
        with self._popen.stdout as pipe:
            while chunk := os.read(pipe.fileno(), CHUNK):
                with contextlib.suppress(psutil.Error):
                    self._bytes_when_ready = self._bytes_when_ready or self._resident()
                self._incoming.put(chunk)
        self._incoming.put(b"")

    def _write(self) -> None:
        assert self._popen.stdin
        with contextlib.suppress(OSError), self._popen.stdin as pipe:
            while (data := self._outgoing.get()) is not None:
                pipe.write(data)
                pipe.flush()

    def _resident(self) -> int:
        return int(self._process.memory_info().rss)

    def send(self, data: bytes) -> None:
        self._ran_at = time.monotonic()  # until now it may have been waiting for us
        self._outgoing.put(data)

    def receive(self, timeout: float) -> bytes | None:
        try:
            return self._incoming.get(timeout=timeout)
        except queue.Empty:
            return None

    def usage(self) -> Usage:
        try:
            times, resident = self._process.cpu_times(), self._resident()
            held = sys.platform != "win32" and self._process.status() == psutil.STATUS_STOPPED
        except psutil.Error:
            return Usage(self._cpu, "held")
        if times.user + times.system > self._cpu:
            self._cpu, self._ran_at = times.user + times.system, time.monotonic()
        idle = time.monotonic() - self._ran_at > _IDLE_SECONDS
        memory_mb = (resident - self._bytes_when_ready) / 2**20
        return Usage(self._cpu, "held" if held else "asleep" if idle else "running", memory_mb)

    def ask_where(self) -> None:
        if sys.platform == "win32":
            self._job.ask_where()
            with contextlib.suppress(subprocess.TimeoutExpired):  # a loop in C never answers
                self._popen.wait(1)
        else:
            self._popen.send_signal(signal.SIGPROF)

    def fatal_signal(self) -> str | None:
        try:
            code = self._popen.wait(1)
        except subprocess.TimeoutExpired:
            return None  # it only closed its end
        if sys.platform == "win32":
            return windows.fault_name(code)
        return signal_name(code)

    def stop(self) -> None:
        self._popen.kill()
        if sys.platform == "win32":
            self._job.close()
        self._outgoing.put(None)
        while self._reader.is_alive() and self.receive(0.2):
            continue
        self._popen.wait()


class Spawner:
    def __init__(self, assignment: Assignment, confinement: Confinement = "none") -> None:
        self._setup = server.describe(assignment, confinement)
        self._inherited = os.environ if confinement == "none" else environment.PASSED_ON

    def start(self) -> Process:
        return Spawned(self._setup, self._inherited)

    def close(self) -> None:
        """Nothing outlives a child."""
