"""Replays a record of numpy calls and counts its work.

The record is untrusted. Only the calls that grader.assignment.operations lists are made, on plain
numbers, and each is sized before it runs.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.assignment import operations
from grader.assignment.observe import Array
from grader.assignment.operations import extent, leaves
from grader.assignment.recorder import MAX_LIST, OPAQUE, PICK
from grader.assignment.tracing import MAX_STEPS
from grader.model.outcome import clean
from grader.model.wire import DTYPES

MAX_TOUCHED = 10_000_000  # elements, over a whole record
_NUMBERS = (int, float, np.generic, np.ndarray)
Line = tuple[str, int]


class FalseRecord(Exception):
    """No recorder wrote this."""


class _Refused(Exception):
    """A call that may be honest, but is not safe to make."""


@dataclass
class Replay:
    """As far as it got."""

    outputs: list[Array] | None = None  # None unless it got to the end
    passes: Counter[Line] = field(default_factory=Counter)  # in thousandths of the largest input
    factors: set[float] = field(default_factory=set)  # constants multiplied or divided by
    calls: int = 0  # that were counted

    @property
    def total(self) -> float:
        return self.passes.total() / 1000


def read_line(place: Any) -> Line:
    match place:
        case [str(file), int(line), *_] if 0 <= line < 10**7:
            return clean(file, 300), line
    raise FalseRecord


def replay(record: Any, inputs: Sequence[Array], late: Sequence[int] = ()) -> Replay:
    """The `late` inputs exist only once counting has begun, so no work on them is free."""
    match record:
        case {"steps": list(steps), "start": int(start)} if len(steps) <= MAX_STEPS:
            machine = _Machine(inputs, late)
        case _:
            raise FalseRecord
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            for step in steps:
                machine.run(step, start)
            machine.begin_counting()
            outputs = [machine.read(value) for value in record["outputs"]]
            if extent(outputs) <= MAX_TOUCHED:
                machine.found.outputs = [np.asarray(output, float) for output in outputs]
    except FalseRecord:
        raise
    except Exception:
        pass  # refused, or it works only on the inputs that it was recorded with
    return machine.found


class _Machine:
    def __init__(self, inputs: Sequence[Array], late: Sequence[int]) -> None:
        self.results: dict[int, Any] = {n: array.copy() for n, array in enumerate(inputs)}
        self.withheld = {number: self.results.pop(number) for number in late}
        self.unit = max(array.size for array in inputs)
        self.room: float = MAX_TOUCHED
        self.counting = False
        self.found = Replay()

    def begin_counting(self) -> None:
        if not self.counting:
            self.results |= self.withheld
        self.counting = True

    def run(self, step: Any, start: int) -> None:
        match step:
            case [int(number), str(name), list(written), dict(keywords), place]:
                line = read_line(place)
            case _:
                raise FalseRecord
        if number >= start:
            self.begin_counting()
        if len(written) + len(keywords) > MAX_LIST:
            raise _Refused
        args = [self.read(value, name) for value in written]
        kwargs = {key: self.read(value, name) for key, value in keywords.items()}
        self.results[number], cost = self._call(name, args, kwargs)
        if self.counting:
            self.found.calls += 1
            self.found.passes[line] += round(1000 * cost / self.unit)
            if name in ("multiply", "divide"):
                self.found.factors |= {abs(a) for a in args if isinstance(a, int | float)}

    def _call(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> tuple[Any, int]:
        if name == PICK:
            if not isinstance(args[0], tuple | list):
                raise FalseRecord
            return args[0][int(args[1])], 0
        if name == OPAQUE:
            return args[0], max(map(extent, args))
        if not operations.kind_of(name):
            raise FalseRecord
        operands = [*args, *kwargs.values()]
        if name.endswith(("item__", ".at")):
            del operands[1]  # an index may hold None and slices
        listed = leaves([operand for operand in operands if isinstance(operand, tuple | list)])
        if not all(isinstance(item, _NUMBERS) for item in listed):
            raise _Refused  # it would be an array of Python objects, whose arithmetic has no bound
        self._spend(operations.bound(name, args, kwargs))
        result = operations.function_of(name)(*args, **kwargs)
        arrays = [np.asarray(item) for item in leaves(result) if item is not None]
        if any(array.dtype.kind not in "fiub" for array in arrays) or extent(result) > self.room:
            raise _Refused
        if name.startswith("empty"):
            result.fill(0)  # never show this process's memory
        return result, operations.cost(name, args, kwargs, result)

    def _spend(self, elements: float) -> None:
        self.room -= elements
        if not self.room >= 0:
            raise _Refused

    def read(self, value: Any, name: str = "") -> Any:
        match value:
            case {"result": int(number)} if number in self.results:
                return self.results[number]
            case {"tuple": list(items)} | {"list": list(items)}:
                read = [self.read(item, name) for item in items]
                if len(leaves(read)) > MAX_LIST:
                    raise _Refused
                return tuple(read) if "tuple" in value else read
            case {"slice": list(items)}:
                return slice(*map(self.read, items))
            case {"ellipsis": None}:
                return ...
            case {"dtype": str(dtype)} if dtype in DTYPES:
                return np.dtype(dtype)
            case str() if operations.harmless_text(name, value):
                return value
            case int() if abs(value) >= 2**31:
                return float(value)  # arithmetic on Python's own integers has no bound
            case np.ndarray():
                return value.copy()
            case None | int() | float():
                return value
        raise FalseRecord
