"""Watches code as it runs: counts its lines, and notes the values that it makes."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np

from grader.assignment.values import untensored
from grader.model.trail import Call, Made, Place, Sort, Trail

EXECUTED = "<string>"  # the file of code that `exec` runs
LINES_A_LAYER = 5  # what a call of a layer counts as
PLAIN_RUN = 300  # lines
MOST_NOTED = 1500  # values, and calls
MOST_FIELDS = 20
SMALL = 1000  # elements
LARGE = 20_000  # elements, from which an array costs far more than the line that makes it
_SORTS: dict[type, Sort] = {
    int: "int",
    float: "float",
    np.float64: "float",
    np.float32: "float",
    np.int64: "int",
    str: "text",
    dict: "table",
    list: "list",
    tuple: "list",
    type(None): "none",
}


class OutOfLines(BaseException):
    """It ran more lines than allowed. A count stops a loop at the same point on every machine."""


def as_effort(lines: int, library_calls: int = 0) -> int:
    """A long run that seldom calls a library loops over single numbers, and its lines are quick."""
    return min(lines, PLAIN_RUN + (lines - PLAIN_RUN) // 5 + library_calls)


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def size_of(value: Any) -> int:
    """The elements of an array, a tensor or a data frame; else 0."""
    if type(value) is np.ndarray:
        return value.size
    if is_tensor(value):
        return int(value.numel())
    return int(value.size) if _is_pandas(value) else 0


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def digest(value: Any) -> str:
    """One number that tells values apart, whatever their shape or order. "" if it says nothing."""
    if type(value) is np.float64:
        return f"{value * abs(value + 0.37):.5e}" if value else ""
    if type(value) is np.ndarray:
        return _digest_array(value, 5)
    if _is_pandas(value):
        return _digest_array(value.to_numpy(), 5)
    if not is_tensor(value) or not value.is_floating_point() or value.is_meta:
        return ""
    try:
        array = untensored(value)
    except RuntimeError, TypeError:  # it has no storage, as inside torch.vmap
        return ""
    digits = 5 if array.dtype == np.float64 else 3  # single precision rounds the others away
    if array.size == 1:
        return f"{array.item() * abs(array.item() + 0.37):.{digits}e}" if array.item() else ""
    return _digest_array(array.astype(np.float64), digits)


def _digest_array(array: Any, digits: int) -> str:
    if array.dtype.kind != "f" or array.size < 2:
        return ""
    if array.size <= SMALL:  # most come up again in every try
        return _digest_bytes(array.tobytes(), array.dtype, digits)
    return _digest_flat(array.ravel(), digits)


@lru_cache(maxsize=512)
def _digest_bytes(data: bytes, dtype: np.dtype[Any], digits: int) -> str:
    return _digest_flat(np.frombuffer(data, dtype), digits)


def _digest_flat(flat: Any, digits: int) -> str:
    if flat[0] == flat[1] == flat[-1] and not (flat != flat[0]).any():
        return ""
    return f"{float(flat.dot(abs(flat + 0.37))) / flat.size:.{digits}e}"


def sort_of(value: Any) -> Sort:
    if isinstance(value, np.ndarray) or is_tensor(value) or _is_pandas(value):
        return "matrix" if value.ndim > 1 and min(value.shape[:2]) > 1 else "vector"
    return _SORTS.get(type(value), "other")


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


class Counter:
    """The light watch, for each of many tries: lines run, and what each call ended with."""

    def __init__(self, files: Collection[str], most_lines: int, layers: Collection[str]) -> None:
        self.files, self.most_lines = files, most_lines
        self.layers = layers  # the functions and classes of which only the results are noted
        self.lines = self.library_calls = 0
        self.values: list[Any] = []
        self.entered: set[str] = set()  # the submission's functions

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self.enter)
        try:
            yield
        finally:
            sys.settrace(before)

    def enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code.co_qualname in self.layers:
            frame.f_trace_lines = False
            self.lines += LINES_A_LAYER
            self.entered.add(code.co_qualname)
            return self.leave_layer
        if code.co_filename in self.files or code.co_filename == EXECUTED:
            self.entered.add(code.co_qualname)
            return self.step
        self.library_calls += 1
        return None

    def leave_layer(self, frame: FrameType, event: str, returned: Any) -> Any:
        if event == "return" and len(self.values) < MOST_NOTED:
            self.values.append(returned[0] if type(returned) is tuple and returned else returned)
        return self.leave_layer

    def step(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.lines += 1
            if self.lines > self.most_lines:
                raise OutOfLines
        elif event == "return" and len(self.values) < MOST_NOTED:
            self.values += variables(frame).values()
        return self.step

    def digests(self) -> set[str]:
        distinct = {id(value): value for value in self.values}
        return set(map(digest, distinct.values()))


class _Running:
    """One call that has not returned yet."""

    def __init__(self, number: int, held: dict[str, Any]) -> None:
        self.number, self.held = number, held
        self.place: Place | None = None


class Recorder(Counter):
    """The close watch, for one run: it makes a Trail."""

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
        elif event == "return":
            self.stack.pop()
            if running.place:  # a caller's line ends after those of the function that it calls
                self.ran[running.place] = self.ran.pop(running.place)
        return super().step(frame, event, argument)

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
        )
