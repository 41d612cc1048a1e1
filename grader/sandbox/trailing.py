"""Follows one run closely: the lines that it runs, the values that they make, the calls."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from types import FrameType, SimpleNamespace, TracebackType
from typing import Any

import numpy as np

from grader.assignment.parts import Check
from grader.model.trail import Call, Made, Place, Sort, Trail
from grader.sandbox.digests import digest, size_of, sort_of
from grader.sandbox.loader import Code
from grader.sandbox.runner import entries_in, observe
from grader.sandbox.watching import MOST_LINES, MOST_NOTED, Watch, variables

MOST_FIELDS = 20


def follow(check: Check, code: Code, seed: int, files: Collection[str]) -> Trail:
    """Run a check under close watch."""
    return follow_with(check, code, seed, Recorder(files, MOST_LINES, check.part.layers))


def follow_with(check: Check, code: Code, seed: int, recorder: Recorder) -> Trail:
    try:
        with recorder.watching():
            observe(check, code, seed)
    except BaseException as error:
        return recorder.trail(list(recorder.way_to_stop(entries_in(error, recorder.files)))[-8:])
    return recorder.trail([])


class _Running:
    """One call that has not returned yet."""

    def __init__(self, number: int, held: dict[str, Any]) -> None:
        self.number, self.held = number, held
        self.place: Place | None = None


class Recorder(Watch):
    """The close watch, for one run: it makes a Trail.

    It uses a trace function, which sees one thread alone, since it also watches the solution.
    """

    def __init__(self, files: Collection[str], most_lines: int, layers: Collection[str]) -> None:
        super().__init__(files, most_lines, layers)
        self.ran: dict[Place, int] = {}
        self.first_ran: dict[Place, int] = {}
        self.settings: dict[str, str] = {}
        self.made: list[Made] = []
        self.calls: list[Call] = []
        self.sorts: dict[str, dict[str, Sort]] = {}
        self.stack: list[_Running] = []
        self.layer_frame: FrameType | None = None
        self.count = self.elements = self.largest = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self.enter)
        try:
            yield
        finally:
            sys.settrace(before)

    def enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self.layer_frame:
            return None
        if self.stack and self._layer(frame):
            self.layer_frame = frame
            return self.leave_layer
        if frame.f_code.co_filename not in self.files or frame.f_code.co_name == "<module>":
            return None
        self.count += 1
        self.stack.append(_Running(self.count, variables(frame)))
        for name, value in self.stack[-1].held.items():
            self._note_sort(frame, name, value)
        return self.step

    def _layer(self, frame: FrameType) -> str:
        name = frame.f_code.co_qualname
        return name if name.partition(".")[0] in self.layers else ""

    def leave_layer(self, frame: FrameType, event: str, returned: Any) -> Any:
        if event == "return":
            self.layer_frame = None
            results = returned if type(returned) is tuple else (returned,)
            first = next(filter(None, map(digest, results)), "")
            callers = tuple(call.place for call in self.stack[-6:] if call.place)
            if len(self.calls) < MOST_NOTED:
                self.calls.append(Call(self._layer(frame), first, callers, self.lines))
        return self.leave_layer

    def step(self, frame: FrameType, event: str, argument: Any) -> Any:
        running = self.stack[-1]
        if running.place and len(self.made) < MOST_NOTED and self.lines < 20 * MOST_NOTED:
            self._note_values(frame, running, running.place)
        if event == "line":
            running.place = Place(frame.f_code.co_filename, frame.f_lineno)
            self.first_ran.setdefault(running.place, self.lines)
            self.ran.pop(running.place, None)
            self.ran[running.place] = self.lines
            self.count_line()
        elif event == "return":
            self.stack.pop()
            if running.place:  # a caller's line ends after those of the function that it calls
                self.ran[running.place] = self.ran.pop(running.place)
            self.note_variables(frame)
        return self.step

    def _note_values(self, frame: FrameType, running: _Running, place: Place) -> None:
        before, running.held = running.held, variables(frame)
        for name, value in running.held.items():
            if name not in before or before[name] is not value:
                self._note_sort(frame, name, value)
                self.made.append(Made(place, running.number, name, digest(value)))
                self.elements += value.size if type(value) is np.ndarray else 0

    def _note_sort(self, frame: FrameType, name: str, value: Any) -> None:
        self.largest = max(self.largest, size_of(value))
        code = frame.f_code
        function = code.co_qualname.partition(".<locals>")[0]
        sorts = self.sorts.setdefault(f"{code.co_filename}:{function}", {})
        if value is not None or name not in sorts:
            sorts[name] = sort_of(value)
        if sorts[name] == "other" and "." not in name and name != "self":
            sorts |= {f"{name}.{field}": sort_of(item) for field, item in self._fields(value)}
        if type(value) in (float, str, bool) or value is None:
            self.settings.setdefault(name, repr(value)[:40])

    def _fields(self, value: Any) -> Iterator[tuple[str, Any]]:
        """Of a named tuple, a namespace, or an object of a class that is no library's."""
        kind = type(value)
        if isinstance(value, tuple):
            yield from zip(getattr(kind, "_fields", ()), value, strict=False)
        elif kind is SimpleNamespace or self._is_own(kind):
            yield from islice(getattr(value, "__dict__", {}).items(), MOST_FIELDS)

    def _is_own(self, kind: type) -> bool:
        return f"{kind.__module__.replace('.', '/')}.py" in self.files

    def way_to_stop(self, entries: Iterable[TracebackType]) -> Iterator[Place]:
        """Outermost first. An endless run is cut off anywhere, so the head of its loop counts."""
        for entry in entries:
            code = entry.tb_frame.f_code
            own = (Place(code.co_filename, line or 0) for _, _, line in code.co_lines())
            looping = [place for place in own if self.ran.get(place, 0) > self.most_lines / 2]
            if self.ran_out and looping:
                yield min(looping)
                return
            yield Place(code.co_filename, entry.tb_lineno or 0)

    def trail(self, crash: list[Place]) -> Trail:
        tables = {id(value): value for value in self.values if type(value) is dict}
        stored = islice((item for table in tables.values() for item in table.values()), MOST_NOTED)
        return Trail(
            self.ran,
            self.made,
            self.calls,
            self.sorts,
            self.settings,
            crash,
            self.elements,
            self.lines,
            self.first_ran,
            sorted(set(map(digest, stored))),
            self.ran_out,
        )
