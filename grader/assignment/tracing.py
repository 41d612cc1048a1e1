"""Records the numpy calls that a function makes.

A count made beside the student's code could be forged. So the record is sent out, and the
judge replays it on fresh inputs to count it.
"""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any

import numpy as np

from grader.assignment.observe import IN_DETAIL, Array, Seen
from grader.assignment.operations import extent
from grader.assignment.recorder import (
    MAX_CALLS,
    Endless,
    Place,
    Recorder,
    Step,
    Traced,
    is_submitted,
    unwrap,
)
from grader.model.wire import MAX_ELEMENTS, encode

MAX_STEPS = 1000  # in a record
MAX_REPEATS = 10  # of one call in the code; more is a loop over rows or elements
_MAX_BYTES, _MAX_PIECES = 1_200_000, 20_000  # of a record, so that two fit in a reply
# These never ask their arguments how to proceed, so they are replaced while recording.
_UNHOOKED = """
    array asarray asanyarray ascontiguousarray asfortranarray asarray_chkfinite require
    zeros ones empty full eye identity
"""
_ABSENT = sentinel("_ABSENT")
Function = Callable[..., Any]
Record = dict[str, Any]


def _stand_in(recorder: Recorder, name: str, function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        if is_submitted(sys._getframe(1).f_code.co_filename):
            return recorder.call(name, function, *args, **kwargs)
        return function(*unwrap(args), **unwrap(kwargs))  # a library, as under an assert

    return call


def _sum(values: Any, /, start: Any = 0) -> Any:
    """Python's `sum` of an array is a sum over its first axis."""
    if type(values) is not Traced:
        return sum(values, start)
    total = values.sum(axis=0)
    return total if type(start) is int and not start else start + total


@contextmanager
def _listening(recorder: Recorder) -> Iterator[Counter[CodeType]]:
    """Gives how often each function of the submission has been entered."""
    originals = {name: getattr(np, name) for name in _UNHOOKED.split()}
    stand_ins = {id(f): _stand_in(recorder, name, f) for name, f in originals.items()}
    replaced: list[tuple[dict[str, Any], str, Any]] = []
    entered: Counter[CodeType] = Counter()

    def replace(namespace: dict[str, Any], name: str, value: Any) -> None:
        replaced.append((namespace, name, namespace.get(name, _ABSENT)))
        namespace[name] = value

    def on_event(frame: FrameType, event: str, argument: Any) -> None:
        if event != "call" or not is_submitted(frame.f_code.co_filename):
            return
        entered[frame.f_code] += 1
        for name in frame.f_code.co_names:  # as after `from numpy import asarray`
            value = frame.f_globals.get(name, _ABSENT)
            if id(value) in stand_ins:
                replace(frame.f_globals, name, stand_ins[id(value)])
            elif name == "sum" and value is _ABSENT:
                replace(frame.f_globals, name, _sum)

    for name, function in originals.items():
        replace(vars(np), name, stand_ins[id(function)])
    # A trace function is told of far fewer events, but a debugger may have taken its place.
    listen: Callable[[Any], None] = sys.setprofile if sys.gettrace() else sys.settrace
    before = sys.getprofile() if sys.gettrace() else None
    recorder.listening_to = threading.get_ident()
    listen(on_event)
    try:
        yield entered
    finally:
        listen(before if callable(before) else None)
        recorder.listening_to = None
        for namespace, name, value in reversed(replaced):
            if value is _ABSENT:
                del namespace[name]
            else:
                namespace[name] = value


def _prepared(prepare: Function, inputs: Sequence[Array]) -> tuple[Recorder, Sequence[Any]]:
    """What `prepare` does is free, so if it cannot be recorded, what follows it still is."""
    recorder = Recorder(inputs)
    with suppress(Exception, Endless), _listening(recorder):
        return recorder, prepare(*recorder.inputs)
    recorder = Recorder(inputs)
    traced = {id(unwrap(value)): value for value in recorder.inputs}
    return recorder, [traced.get(id(value), value) for value in prepare(*unwrap(recorder.inputs))]


def _outputs(returned: Any) -> list[Any]:
    return list(returned) if isinstance(returned, tuple | list) else [returned]


def _values(returned: Any) -> list[Array]:
    with suppress(TypeError, ValueError):
        values = [np.asarray(unwrap(value), float) for value in _outputs(returned)]
        return values if extent(values) <= MAX_ELEMENTS // 2 else []
    return []


def _repeated(counts: Counter[Place]) -> Place | None:
    return next((place for place, count in counts.most_common(1) if count > MAX_REPEATS), None)


def _trace(prepare: Function, run: Function, inputs: Sequence[Array]) -> tuple[Record, set[Any]]:
    """The record, and the functions that ran.

    steps     [number, name, arguments, keywords, [file, line]]; the inputs have the first numbers
    start     the number of the first step that counts
    late      the inputs that `prepare` did no work on, not even work that feeds no output
    outputs   which of the steps' results it returned; absent if it could not be recorded
    returned  the values that it returned
    loop      where Python repeats a numpy call that feeds an output
    by_hand   where Python handles the elements one by one, which may be only to print them
    """
    recorder, arguments = _prepared(prepare, inputs)
    start = len(inputs) + len(recorder.steps)
    recorder.room = MAX_CALLS
    recorder.taken_out.clear()
    read = {value._number for step in recorder.steps for value in step.reads}
    untouched = [number for number in range(len(inputs)) if number not in read]
    record: Record = {"start": start, "steps": [], "late": untouched}
    try:
        with _listening(recorder) as entered:
            returned = run(*arguments)
        record["returned"] = _values(returned)
        steps = recorder.feeding(_outputs(returned))
        record["loop"] = _repeated(Counter(s.place for s in steps if s.number >= start))
        if not record["loop"]:
            record |= _written(steps, [recorder.write(value) for value in _outputs(returned)])
    except Endless as endless:
        record["loop"] = endless.args[0]
    except Exception:  # if the stand-ins are not the cause, this raises it again
        arguments = prepare(*(array.copy() for array in inputs))
        with _listening(recorder) as entered:
            recorder.listening_to = None
            record["returned"] = _values(run(*arguments))
    calls = Counter({(code.co_filename, code.co_firstlineno, 0): n for code, n in entered.items()})
    record["by_hand"] = _repeated(recorder.taken_out) or _repeated(calls)
    return record, set(entered)


def _written(steps: list[Step], outputs: list[Any]) -> Record:
    listed = [[s.number, s.name, s.args, s.kwargs, s.place[:2]] for s in steps]
    record = {"steps": listed, "outputs": outputs}
    line = encode(record)
    pieces = line.count(b",") + line.count(b"[")
    if len(steps) > MAX_STEPS or len(line) > _MAX_BYTES or pieces > _MAX_PIECES:
        return {}
    return record


def _times_as_fast(
    prepare: Function, run: Function, baseline: Function, inputs: Sequence[Array]
) -> str:
    def seconds(function: Function) -> float:
        start = time.perf_counter()
        function(*arguments)
        return time.perf_counter() - start

    with suppress(Exception):  # as when a backward pass uses its cache up
        arguments = prepare(*inputs)
        slow, fast = np.min([[seconds(baseline), seconds(run)] for _ in range(3)], axis=0)
        return f"{slow / max(fast, 1e-9):.1f} times as fast"
    return "not timed"


def work(
    prepare: Function,
    run: Function,
    inputs: Sequence[Array],
    *,
    under: float,
    baseline: Function | None = None,
    ratio: float = 1.2,
    cancelling: Sequence[float] = (),
    timed_on: Sequence[Array] | None = None,
) -> dict[str, Seen]:
    """Count the work of `run(*prepare(*inputs))`, in passes over the largest input.

    It passes with fewer than `under`, or with `ratio` times fewer than `baseline` takes.
    Code that still multiplies by a `cancelling` constant, one that simplifying removes, needs
    fewer than two thirds of `under`, or the second way. A Python loop over rows or elements
    fails. What `prepare` does is free, and so is work that feeds no output. Right code whose
    work cannot be counted passes, and the TA is told. The time ratio on `timed_on` is shown,
    never judged. When a class is graded, work that passes whatever the baseline takes is not
    compared with it.
    """
    own, functions = _trace(prepare, run, inputs)
    traces = [own]
    if baseline and IN_DETAIL.get():
        with suppress(Exception):  # another check charges for it
            other, its_functions = _trace(prepare, baseline, inputs)
            traces.append(other)
            checks = sys._getframe(1).f_code.co_filename
            called = {code for code in its_functions if code.co_filename != checks}
            own["calls_baseline"] = bool(called) and called < functions
    limits = (under, ratio, *cancelling)
    seen = {"work": Seen("work", {"traces": traces, "inputs": list(inputs)}, limits)}
    if baseline and timed_on:
        timed = None
        if IN_DETAIL.get():
            quick = all("outputs" in trace and not trace["by_hand"] for trace in traces)
            timed = _times_as_fast(prepare, run, baseline, timed_on) if quick else "not timed"
        seen["measured time"] = Seen("note", timed)
    return seen
