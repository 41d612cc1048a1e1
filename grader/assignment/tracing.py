"""Records the numpy operations that a function performs.

A count made beside the student's code could be forged. So the record is sent out, and the
judge replays it on fresh inputs: it counts only if it computes the right answer.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from grader.assignment.observe import Array, Seen
from grader.model.wire import DTYPES

MAX_STEPS = 200
MAX_COUNTED_STEPS = 70  # more than any whole-array code takes, fewer than a loop over rows
# These never ask their arguments how to proceed, so they are replaced while recording.
_UNHOOKED = (
    "array",
    "asarray",
    "asanyarray",
    "ascontiguousarray",
    "zeros",
    "ones",
    "empty",
    "full",
)


class Untraceable(Exception):
    """Work that cannot be written down as a short list of numpy calls."""


class Recorder:
    def __init__(self, inputs: Sequence[Array]) -> None:
        self.inputs = [Traced(self, number, array.copy()) for number, array in enumerate(inputs)]
        self.steps: list[list[Any]] = []
        self.limit = MAX_STEPS
        self.listening_to: int | None = None

    def call(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self.listening_to != threading.get_ident():  # numpy's own use, inside a step
            return function(*_unwrap(args), **_unwrap(kwargs))
        if len(self.steps) >= self.limit:
            raise Untraceable("it makes too many separate numpy calls, as a Python loop does")
        self.listening_to = None
        try:
            result = function(*_unwrap(args), **_unwrap(kwargs))
        finally:
            self.listening_to = threading.get_ident()
        if result is not None and not isinstance(result, np.ndarray | np.generic):
            return result  # a shape, a list: if it carried data, the replay will show it
        self.steps.append([name, [*map(_write, args)], {k: _write(v) for k, v in kwargs.items()}])
        return Traced(self, len(self.inputs) + len(self.steps) - 1, result)

    @contextmanager
    def listening(self) -> Iterator[None]:
        originals = {name: getattr(np, name) for name in _UNHOOKED}
        vars(np).update({name: partial(self.call, name, f) for name, f in originals.items()})
        self.listening_to = threading.get_ident()
        try:
            yield
        finally:
            self.listening_to = None
            vars(np).update(originals)


class Traced(NDArrayOperatorsMixin):
    """Stands in for an array, and tells the recorder whatever is done with it."""

    def __init__(self, recorder: Recorder, number: int, array: Any) -> None:
        self._recorder, self._number, self._array = recorder, number, array

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance(x, np.ndarray)
        return type(self._array)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if "out" in kwargs and np.isscalar(_unwrap(kwargs["out"][0])):
            del kwargs["out"]  # `total += x` makes a new scalar
        return self._recorder.call(name, getattr(ufunc, method), *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._recorder.call(function.__name__, function, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "T":
            return self.transpose()
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._array, name)
        return partial(self._method, name) if callable(found) else found

    def _method(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return self._recorder.call(f".{name}", getattr(self.__class__, name), self, *args, **kwargs)

    def __getitem__(self, index: Any) -> Any:
        return self._method("__getitem__", index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._method("__setitem__", index, value)

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self.copy()

    __copy__ = __deepcopy__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._array[...].astype(dtype or self._array.dtype)

    def __len__(self) -> int:
        return len(self._array)

    def __bool__(self) -> bool:
        return bool(self._array)

    def __float__(self) -> float:
        return float(self._array)

    def __format__(self, spec: str) -> str:
        return format(self._array, spec)


def _unwrap(value: Any) -> Any:
    if type(value) is Traced:
        return value._array
    if type(value) in (tuple, list):
        return type(value)(map(_unwrap, value))
    return {k: _unwrap(v) for k, v in value.items()} if type(value) is dict else value


def _write(value: Any) -> Any:
    """An argument as plain data; grader.judge.replay reads it back."""
    if type(value) is Traced:
        return {"result": value._number}
    if isinstance(value, tuple | list):
        return {"tuple" if isinstance(value, tuple) else "list": [*map(_write, value)]}
    if isinstance(value, slice):
        return {"slice": [*map(_write, (value.start, value.stop, value.step))]}
    if value is Ellipsis:
        return {"ellipsis": None}
    if isinstance(value, type | np.dtype) or (isinstance(value, str) and value in DTYPES):
        return {"dtype": np.dtype(value).name}
    if value is None or isinstance(value, str | int | float | np.generic | np.ndarray):
        return value
    raise Untraceable(f"it hands numpy a {type(value).__name__}")


def _trace(prepare: Callable[..., Any], run: Callable[..., Any], inputs: Sequence[Array]) -> Any:
    recorder = Recorder(inputs)
    try:
        with recorder.listening():
            arguments = prepare(*recorder.inputs)
            start = len(recorder.steps)
            recorder.limit = start + MAX_COUNTED_STEPS
            returned = run(*arguments)
        outputs = returned if type(returned) in (tuple, list) else [returned]
        return {"steps": recorder.steps, "start": start, "outputs": [*map(_write, outputs)]}
    except Exception as error:  # the same code ran on real arrays in the checks before
        return str(error) if isinstance(error, Untraceable) else "it takes values out of numpy"


def _seconds(run: Callable[..., Any], arguments: Sequence[Any]) -> float:
    start = time.perf_counter()
    run(*arguments)
    return time.perf_counter() - start


def work(
    prepare: Callable[..., Any],
    run: Callable[..., Any],
    inputs: Sequence[Array],
    *,
    under: float,
    baseline: Callable[..., Any] | None = None,
    ratio: float = 1.2,
    cancelling: Sequence[float] = (),
    timed_on: Sequence[Array] | None = None,
) -> dict[str, Seen]:
    """Count the work of `run(*prepare(*inputs))`, in passes over the largest input.

    It passes with fewer than `under`, or with `ratio` times fewer than `baseline` takes.
    Code that still multiplies by a `cancelling` constant, one that simplifying removes, can
    pass only in the second way. What `prepare` does is free. The time ratio on `timed_on`
    is shown, never judged.
    """
    traces = [_trace(prepare, function, inputs) for function in (run, baseline) if function]
    limits = (under, ratio, *cancelling)
    seen = {"work": Seen("work", {"traces": traces, "inputs": list(inputs)}, limits)}
    if baseline and timed_on:
        timed = "not timed"
        if not any(isinstance(trace, str) for trace in traces):  # loops would take too long
            with suppress(Exception):  # as when a backward pass uses its cache up
                arguments = prepare(*timed_on)
                rounds = [[_seconds(f, arguments) for f in (baseline, run)] for _ in range(3)]
                slow, fast = np.min(rounds, axis=0)
                timed = f"{slow / max(fast, 1e-9):.1f} times as fast"
        seen["measured time"] = Seen("note", timed)
    return seen
