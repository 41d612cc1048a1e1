"""Stand-ins for arrays that write down each numpy call made on them."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from grader.assignment.observe import Array
from grader.assignment.operations import extent, harmless_text, kind_of, leaves
from grader.model.wire import DTYPES

MAX_CALLS = 4000  # before counting begins, and again after; whether or not they feed an output
MAX_LIST = 200  # items in the arguments of one call
OPAQUE = "opaque"  # a step that cannot be replayed: its result, then its operands
PICK = "pick"  # a step that takes one of several results
Place = tuple[str, int, int]  # file, line, and which instruction of its function


class Endless(BaseException):
    """More calls than can be recorded. No `except Exception` in the loop may swallow it."""


class Step(NamedTuple):
    number: int
    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    place: Place
    reads: list[Traced]
    changes: list[Array]


@lru_cache(maxsize=512)
def is_submitted(file: str) -> bool:
    """Libraries have absolute paths; what the loader compiles has its path in the handout."""
    return not os.path.isabs(file) and not file.startswith("<")


def current_place() -> Place:
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_submitted(frame.f_code.co_filename):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno, frame.f_lasti) if frame else ("", 0, 0)


class Recorder:
    def __init__(self, inputs: Sequence[Array]) -> None:
        self.inputs = [Traced(self, number, array.copy()) for number, array in enumerate(inputs)]
        self.steps: list[Step] = []
        self.room = MAX_CALLS
        self.listening_to: int | None = None  # a thread; none inside a step, which is numpy's
        self.taken_out: Counter[Place] = Counter()  # elements that became Python's numbers

    def call(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self.listening_to != threading.get_ident():
            return function(*unwrap(args), **unwrap(kwargs))
        self.listening_to = None
        try:
            return self._record(name, function, args, kwargs)
        finally:
            self.listening_to = threading.get_ident()

    def _record(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        given = leaves([*args, *kwargs.values()])
        reads = [value for value in given if type(value) is Traced and value._recorder is self]
        # Written first, since the call may change a constant.
        written = self._written(name, args, kwargs) if len(given) <= MAX_LIST else None
        result = function(*unwrap(args), **unwrap(kwargs))
        results = leaves(result)
        arrays = all(isinstance(item, np.ndarray | np.generic) for item in results)
        if result is not None and not (results and arrays):
            return result  # a shape, a truth, a text: if it carried data, the replay will show it
        if result is None:
            changes = [unwrap(value) for value in args[:1]]
        else:
            changes = [v._array for v in reads if any(v._array is item for item in results)]
        if written is None:
            name, written = (
                OPAQUE,
                ([_as_numbers(result), *map(self.write, reads[: MAX_LIST - 1])], {}),
            )
        whole = self._add(name, written[0], written[1], reads, changes, result)
        if not isinstance(result, tuple | list):
            return None if result is None else whole
        picked = [
            self._add(PICK, [self.write(whole), index], {}, [whole], [], item)
            for index, item in enumerate(result)
        ]
        return type(result)(*picked) if hasattr(result, "_fields") else type(result)(picked)

    def _written(self, name: str, args: Any, kwargs: Any) -> tuple[Any, Any] | None:
        """The arguments as plain data; None if the call cannot be replayed."""
        if not kind_of(name):
            return None
        try:
            keywords = {key: self.write(value, name) for key, value in kwargs.items()}
            return [self.write(value, name) for value in args], keywords
        except TypeError:
            return None

    def _add(
        self, name: str, args: Any, kwargs: Any, reads: Any, changes: Any, result: Any
    ) -> Traced:
        self.room -= 1
        if self.room < 0:
            raise Endless(current_place())
        number = len(self.inputs) + len(self.steps)
        self.steps.append(Step(number, name, args, kwargs, current_place(), reads, changes))
        return Traced(self, number, result)

    def write(self, value: Any, name: str = "") -> Any:
        """An argument as plain data; grader.judge.replay reads it back."""
        if type(value) is Traced and value._recorder is self:
            return {"result": value._number}
        if type(value) is Traced:
            value = value._array  # kept from an earlier recording
        if isinstance(value, tuple | list | range):
            items = [self.write(item, name) for item in value]
            return {"tuple" if isinstance(value, tuple) else "list": items}
        if isinstance(value, slice):
            return {"slice": [*map(self.write, (value.start, value.stop, value.step))]}
        if value is Ellipsis:
            return {"ellipsis": None}
        if isinstance(value, str) and harmless_text(name, value):
            return value
        if isinstance(value, str | type | np.dtype) and np.dtype(value).kind in "fiub":
            return {"dtype": np.dtype(value).name if np.dtype(value).name in DTYPES else "float64"}
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub":
            return value.copy()
        if value is None or isinstance(value, int | float):
            return value
        raise TypeError(f"numpy is handed a {type(value).__name__}")

    def feeding(self, outputs: Sequence[Any]) -> list[Step]:
        """The steps that the outputs depend on: not those of a debug print or an assert."""
        wanted = [value for value in leaves(outputs) if type(value) is Traced]
        numbers: set[int] = set()
        memory: set[int] = set()
        found = []
        for step in reversed(self.steps):
            numbers.update(value._number for value in wanted)
            memory.update(_owner(value._array) for value in wanted)
            wanted = []
            if step.number in numbers or not memory.isdisjoint(map(_owner, step.changes)):
                found.append(step)
                wanted = step.reads
        return found[::-1]


def _as_numbers(result: Any) -> Any:
    """What stands in a record for the result of a call that is not replayed."""
    if isinstance(result, tuple | list):
        return {"tuple": [*map(_as_numbers, result)]}
    return result.copy() if result is not None and result.dtype.kind in "fiub" else None


def _owner(array: Any) -> int:
    """The same for every view of one piece of memory."""
    while isinstance(getattr(array, "base", None), np.ndarray):
        array = array.base
    return id(array)


class Traced(NDArrayOperatorsMixin):
    """Stands in for an array, and tells the recorder whatever is done with it."""

    __slots__ = ("_array", "_number", "_recorder")

    def __init__(self, recorder: Recorder, number: int, array: Any) -> None:
        self._recorder, self._number, self._array = recorder, number, array

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance(x, np.ndarray)
        return type(self._array)

    def _call(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # One that was kept from an earlier recording leaves the call to the present one.
        traced = [v for v in leaves([*args, *kwargs.values()]) if type(v) is Traced]
        recorder = next((v._recorder for v in traced if v._recorder.listening_to), self._recorder)
        return recorder.call(name, function, *args, **kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if "out" in kwargs and np.isscalar(unwrap(kwargs["out"][0])):
            del kwargs["out"]  # `total += x` makes a new scalar
        return self._call(name, getattr(ufunc, method), *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._call(function.__name__, function, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _PROPERTIES:
            return _PROPERTIES[name](self)
        if name in ("tolist", "item", "flat"):
            self._take_out(1 if name == "item" else extent(self._array))
        found = getattr(self._array, name)
        return partial(self._method, name) if callable(found) else found

    def _method(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return self._call(f".{name}", getattr(self.__class__, name), self, *args, **kwargs)

    def _take_out(self, elements: int) -> None:
        self._recorder.taken_out[current_place()] += elements

    def __getitem__(self, index: Any) -> Any:
        return self._method("__getitem__", index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._method("__setitem__", index, value)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self.copy()

    __copy__ = __deepcopy__

    def __round__(self, digits: int | None = None) -> Any:
        return round(float(self)) if digits is None else np.round(self, digits)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._array[...].astype(dtype or self._array.dtype)

    def __len__(self) -> int:
        return len(self._array)

    def __bool__(self) -> bool:
        return bool(self._array)

    def __float__(self) -> float:
        self._take_out(1)
        return float(self._array)

    def __int__(self) -> int:
        return int(self._array)

    def __index__(self) -> int:
        return int(self._array.__index__())

    def __format__(self, spec: str) -> str:
        return format(self._array, spec)

    def __str__(self) -> str:
        return str(self._array)

    def __repr__(self) -> str:
        return repr(self._array)


_PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "T": np.transpose,
    "mT": np.matrix_transpose,
    "real": np.real,
    "imag": np.imag,
}


def unwrap(value: Any) -> Any:
    if type(value) is Traced:
        return value._array
    if type(value) in (tuple, list):
        return type(value)(map(unwrap, value))
    return {k: unwrap(v) for k, v in value.items()} if type(value) is dict else value
