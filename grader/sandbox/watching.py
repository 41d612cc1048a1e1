"""Watches code as it runs: counts its lines, and keeps the values that its calls end with."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from grader.sandbox.digests import digest

EXECUTED = "<string>"  # the file of code that `exec` runs
LINES_A_LAYER = 5  # what a call of a layer counts as
PLAIN_RUN = 300  # lines
MOST_LINES = 300_000  # in one run of a check
LINES_OF_A_HANG = 20_000  # in one that is known to take too long
MOST_NOTED = 1500  # values, and calls
_TOOL = 4  # an id in `sys.monitoring` that no debugger or profiler takes
_EVENTS = sys.monitoring.events
_ENDS = _EVENTS.PY_RETURN | _EVENTS.PY_YIELD | _EVENTS.PY_UNWIND
_STEPS = _EVENTS.LINE | _EVENTS.JUMP


class OutOfLines(BaseException):
    """It ran more lines than allowed. A count stops a loop at the same point on every machine."""


def as_effort(lines: int, library_calls: int = 0) -> int:
    """A long run that seldom calls a library loops over single numbers, and its lines are quick."""
    return min(lines, PLAIN_RUN + (lines - PLAIN_RUN) // 5 + library_calls)


def variables(frame: FrameType) -> dict[str, Any]:
    """A frame's local names, and a method's attributes as `self.NAME`."""
    found = dict(frame.f_locals)
    attributes = getattr(found.get("self"), "__dict__", {})
    if "_parameters" in attributes and "_buffers" in attributes:  # a torch.nn.Module
        public = {name: value for name, value in attributes.items() if not name.startswith("_")}
        attributes = {**public, **attributes["_parameters"], **attributes["_buffers"]}
    for name, value in attributes.items():
        found[f"self.{name}"] = value
    return found


class Watch:
    def __init__(self, files: Collection[str], most_lines: int, layers: Collection[str]) -> None:
        self.files, self.most_lines = files, most_lines
        self.layers = layers  # the functions and classes of which only the results are noted
        self.lines = 0
        self.values: list[Any] = []

    @property
    def ran_out(self) -> bool:
        return self.lines > self.most_lines

    def count_line(self, *where: object) -> None:
        self.lines += 1
        if self.lines > self.most_lines:
            raise OutOfLines

    def note_variables(self, frame: FrameType) -> None:
        if len(self.values) < MOST_NOTED:
            self.values += variables(frame).values()


class Counter(Watch):
    """The light watch, for each of many tries. Libraries run at full speed under it."""

    def __init__(self, files: Collection[str], most_lines: int, layers: Collection[str]) -> None:
        super().__init__(files, most_lines, layers)
        self.library_calls = 0
        self.entered: set[str] = set()  # the submission's functions

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The events stay on between runs: to switch them has Python rewrite all the code."""
        if sys.monitoring.get_tool(_TOOL) is None:
            sys.monitoring.use_tool_id(_TOOL, "grader")
            sys.monitoring.set_events(_TOOL, _EVENTS.PY_START)
        callbacks: dict[int, Callable[..., object]] = {
            _EVENTS.PY_START: self.enter,
            _EVENTS.LINE: self.count_line,
            _EVENTS.JUMP: self._jump,
            _EVENTS.PY_RETURN: self._leave,
            _EVENTS.PY_YIELD: self._leave,
            _EVENTS.PY_UNWIND: self._leave,
        }
        for event, callback in callbacks.items():
            sys.monitoring.register_callback(_TOOL, event, callback)
        try:
            yield
        finally:
            for event in callbacks:
                sys.monitoring.register_callback(_TOOL, event, None)

    def enter(self, code: CodeType, offset: int) -> None:
        if code.co_qualname in self.layers:
            self.lines += LINES_A_LAYER
            events = _ENDS
        elif code.co_filename in self.files or code.co_filename == EXECUTED:
            events = _ENDS | _STEPS
        else:
            self.library_calls += 1
            return
        self.entered.add(code.co_qualname)
        sys.monitoring.set_local_events(_TOOL, code, events)

    def _jump(self, code: CodeType, start: int, end: int) -> object:
        """A loop within one line begins no new line, so its rounds are counted here."""
        if end > start or not _is_one_line(code, start, end):
            return sys.monitoring.DISABLE
        self.count_line()
        return None

    def _leave(self, code: CodeType, offset: int, result: Any) -> None:
        if code.co_qualname not in self.layers:
            self.note_variables(sys._getframe(1))
        elif len(self.values) < MOST_NOTED:
            self.values.append(result[0] if type(result) is tuple and result else result)

    def digests(self) -> set[str]:
        distinct = {id(value): value for value in self.values}
        return set(map(digest, distinct.values()))


@lru_cache(maxsize=256)
def _is_one_line(code: CodeType, one: int, other: int) -> bool:
    lines = {
        line for start, end, line in code.co_lines() if start <= one < end or start <= other < end
    }
    return len(lines) == 1
