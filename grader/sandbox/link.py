"""A conversation with one child process, under the limits of time and size."""

import re
import time
from collections.abc import Callable
from typing import Any

from grader.model import wire
from grader.model.manifest import Limits
from grader.model.outcome import Frame, Outcome, clean
from grader.model.result import Status
from grader.sandbox.process import Process

TICK = 0.05
_WHERE = re.compile(r'File "([^"]{1,300})", line (\d{1,7}) in (.+)')
_MAX_LAST_WORDS = 20_000
_MAX_TICKS_FOR_WHERE = 60
_MAX_ITEMS = 50_000  # decoded, each takes thirty times the room
# The signals that a process brings on itself by going wrong. Confined code can send none.
_FAULTS = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS", "SIGPIPE"}


class Stopped(Exception):
    """The child has been ended; the outcome says why."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Link:
    """Time is added up a tick at most at once, so a pause of the whole run counts for nothing."""

    def __init__(self, process: Process, limits: Limits) -> None:
        self._process, self._limits = process, limits
        self._buffer = bytearray()
        self._last_words = b""  # what faulthandler wrote
        self._cpu = self._asleep = 0.0
        self._start_up: float | None = None  # what it had spent by its first message
        self.open = True

    @property
    def spent(self) -> float:
        """The seconds of CPU and of sleep that the child has taken since it was ready."""
        if self._start_up is None:
            return 0
        if self.open:
            self._cpu = max(self._cpu, self._process.usage().cpu)
        return self._cpu + self._asleep - self._start_up

    def send(self, message: dict[str, Any] | bytes) -> None:
        line = message if isinstance(message, bytes) else wire.encode(message)
        self._process.send(line)

    def reply(self, handle: Callable[[dict[str, Any]], bool] = lambda message: False) -> Any:
        """The next message that `handle` does not deal with. Raises Stopped or Malformed."""
        limits = self._limits
        cpu_before: float | None = None
        asleep_before, stalled, ticked = self._asleep, 0.0, time.monotonic()
        while True:
            while (line := self._line()) is not None:
                if not handle(message := wire.decode(line)):
                    if self._start_up is None:
                        self._start_up = self._process.usage().cpu + self._asleep
                    return message
            # In this order: with nothing to read, the child was neither waiting for us nor
            # already at its next job.
            usage = self._process.usage()
            behind = self._listen(0)
            self._cpu = max(self._cpu, usage.cpu)
            cpu_before = self._cpu if cpu_before is None else cpu_before
            if self._start_up is not None and (not behind or stalled > limits.wall_seconds):
                if self._cpu - cpu_before > limits.cpu_seconds:
                    raise self._late(
                        f"was still running after {limits.cpu_seconds:g} s of CPU time"
                    )
                if self._asleep - asleep_before > limits.sleep_seconds:
                    raise self._late(f"slept or waited for more than {limits.sleep_seconds:g} s")
                if usage.memory_mb > limits.memory_mb:
                    hog = f"Your code asked for more than {limits.memory_mb:g} MB of memory."
                    raise self.stopped("crashed", hog)
            if stalled > limits.wall_seconds:
                held = f"The machine did not let the code run for {limits.wall_seconds:g} s."
                raise self.stopped("timeout", held, outside=True)
            waited = 0.0
            if not behind:
                began = time.monotonic()
                self._listen(TICK)
                waited = min(time.monotonic() - began, TICK)
            now = time.monotonic()
            if usage.state == "asleep":
                self._asleep += waited
            elif usage.state == "held" or waited < TICK:  # else it ran, or queued under load
                stalled += min(now - ticked, TICK)
            ticked = now

    def _listen(self, timeout: float) -> bool:
        """Whether anything came."""
        chunk = self._process.receive(timeout)
        if chunk == b"":
            raise self._died()
        self._buffer += chunk or b""
        return chunk is not None

    def _line(self) -> bytes | None:
        while (end := self._buffer.find(b"\n")) >= 0:
            line = bytes(self._buffer[: end + 1])
            del self._buffer[: end + 1]
            if len(line) > _MAX_ITEMS and line.count(b",") + line.count(b"[") > _MAX_ITEMS:
                raise wire.Malformed("too many pieces")
            if line.startswith(b"{"):
                return line
            self._last_words += line
            if len(self._last_words) > _MAX_LAST_WORDS:
                raise wire.Malformed("endless noise")
        if len(self._buffer) > wire.MAX_MESSAGE:
            raise wire.Malformed("far too long")
        return None

    def _late(self, what: str) -> Stopped:
        self._process.ask_where()
        cpu = self._process.usage().cpu
        for _ in range(_MAX_TICKS_FOR_WHERE):
            usage = self._process.usage()
            chunk = self._process.receive(TICK)
            self._buffer += chunk or b""
            if chunk == b"" or len(self._buffer) > _MAX_LAST_WORDS:
                break
            if chunk:
                cpu = self._process.usage().cpu
            elif self._buffer and (usage.state == "asleep" or self._process.usage().cpu > cpu):
                break  # it has had the chance to say more
        return self.stopped("timeout", f"Your code {what}, and was stopped.")

    def _died(self) -> Stopped:
        signal = self._process.fatal_signal()
        if signal is None:
            message = "Your code ended the process (`os._exit`) or closed its file descriptors."
            return self.stopped("crashed", message)
        if signal == "SIGSEGV":
            return self.stopped("crashed", "Your code crashed Python with a segmentation fault.")
        if signal in _FAULTS:
            return self.stopped("crashed", "Your code crashed Python itself.")
        message = f"The process was ended from outside, by {signal}."
        return self.stopped("crashed", message, outside=True)

    def stopped(self, status: Status, message: str, outside: bool = False) -> Stopped:
        self.close()
        words = (self._last_words + self._buffer[:_MAX_LAST_WORDS]).decode(errors="replace")
        places = _WHERE.findall(words.replace("\r", ""))
        frames = [Frame(clean(f, 300), int(n), clean(at, 99)) for f, n, at in places]
        trace = tuple(reversed(frames))
        return Stopped(Outcome({}, status, message, trace, fatal=True, outside=outside))

    def close(self) -> None:
        if self.open:
            self._cpu = max(self._cpu, self._process.usage().cpu)
            self.open = False
            self._process.stop()
