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
_MAX_ITEMS = 50_000  # decoded, each takes thirty times the room


class Stopped(Exception):
    """The child has been ended; the outcome says why."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Link:
    def __init__(self, process: Process, limits: Limits) -> None:
        self._process, self._limits = process, limits
        self._buffer = bytearray()
        self._last_words = b""  # what faulthandler wrote
        self.open = True

    def send(self, message: dict[str, Any] | bytes) -> None:
        line = message if isinstance(message, bytes) else wire.encode(message)
        self._process.send(line)

    def reply(self, handle: Callable[[dict[str, Any]], bool] = lambda message: False) -> Any:
        """The next message that `handle` does not deal with. Raises Stopped or Malformed."""
        limits = self._limits
        started = ticked = time.monotonic()
        cpu_before, asleep = None, 0.0
        while True:
            line = self._line()
            if line is None:
                chunk = self._process.receive(TICK)
                if chunk == b"":
                    raise self._died()
                self._buffer += chunk or b""
            elif not handle(message := wire.decode(line)):
                return message
            if (now := time.monotonic()) - ticked < TICK:
                continue
            # Load stretches the clock, but neither CPU time nor time spent asleep.
            cpu, sleeping = self._process.usage()
            cpu_before = cpu if cpu_before is None else cpu_before
            asleep += TICK if sleeping and line is None and not chunk else 0
            ticked = now
            if cpu - cpu_before > limits.cpu_seconds:
                raise self._late(f"was still running after {limits.cpu_seconds:g} s of CPU time")
            if asleep > limits.sleep_seconds:
                raise self._late(f"slept or waited for more than {limits.sleep_seconds:g} s")
            if now - started > limits.wall_seconds:
                raise self._late(f"was still running after {limits.wall_seconds:g} s")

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
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and len(self._buffer) < _MAX_LAST_WORDS:
            chunk = self._process.receive(TICK)
            if chunk == b"" or (chunk is None and self._buffer):
                break
            self._buffer += chunk or b""
        return self.stopped("timeout", f"Your code {what}, and was stopped.")

    def _died(self) -> Stopped:
        if b"Timeout (" in self._last_words:
            return self.stopped("timeout", "Your code ran for too long, and was stopped.")
        if b"Segmentation fault" in self._last_words:
            return self.stopped("crashed", "Your code crashed Python with a segmentation fault.")
        if b"fatal" in self._last_words.lower():
            return self.stopped("crashed", "Your code crashed Python itself.")
        message = "Your code ended the process (`os._exit`) or closed its file descriptors."
        return self.stopped("crashed", message)

    def stopped(self, status: Status, message: str) -> Stopped:
        self.close()
        words = (self._last_words + self._buffer[:_MAX_LAST_WORDS]).decode(errors="replace")
        frames = [Frame(clean(f, 300), int(n), clean(at, 99)) for f, n, at in _WHERE.findall(words)]
        return Stopped(Outcome({}, status, message, tuple(reversed(frames)), fatal=True))

    def close(self) -> None:
        if self.open:
            self.open = False
            self._process.stop()
