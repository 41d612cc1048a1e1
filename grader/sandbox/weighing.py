"""Estimates the work that counting lines misses: in libraries, on large arrays, on data files.

The unit is a line of plain numpy code under watch. No clock is read, so every machine agrees.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any

from grader.assignment.parts import CHECK_FILES
from grader.sandbox.digests import LARGE, is_tensor, size_of
from grader.sandbox.watching import Watch, variables

A_CALL = 0.3  # of a Python function or a built-in, with what it takes to watch it
A_TENSOR = 1.5  # made by a line, and its share of the backward pass
ELEMENTS_A_LINE, BYTES_A_LINE = 600, 500
MOST_PARSED = 10_000_000  # bytes; a larger file that fits in a check's time is binary, or mapped


class Reads:
    """Counts the bytes of the data files that this process opens."""

    def __init__(self) -> None:
        self.bytes = 0

    def listen(self, folder: os.PathLike[str]) -> None:
        def note(event: str, arguments: tuple[Any, ...]) -> None:
            if event == "open" and not isinstance(arguments[0], int):
                path = os.path.abspath(os.fsdecode(arguments[0]))
                if path.startswith(str(folder)):
                    with suppress(OSError):
                        self.bytes += min(os.stat(path).st_size, MOST_PARSED)

        sys.addaudithook(note)


class Scale:
    """Weighs one run, beside the counter that watches it."""

    def __init__(self, counter: Watch, reads: Reads) -> None:
        self._counter, self._reads = counter, reads
        self._lines_at_entry: list[int] = []  # of each call of the submission's that is running
        self._last = 0  # the identity of the array last returned, which wrappers hand on
        self.weight = 0.0

    @contextmanager
    def weighing(self) -> Iterator[None]:
        before, read = sys.getprofile(), self._reads.bytes
        sys.setprofile(self._note)
        try:
            yield
        finally:
            sys.setprofile(before)
            self.weight += (self._reads.bytes - read) / BYTES_A_LINE

    def _note(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "c_call":
            self.weight += A_CALL
        elif event == "call":
            self.weight += A_CALL
            if frame.f_code.co_filename in self._counter.files:
                self._lines_at_entry.append(self._counter.lines)
        elif event == "return":
            file = frame.f_code.co_filename
            if file in self._counter.files and self._lines_at_entry:
                self._weigh_variables(frame, self._rounds(frame.f_code))
            elif file in CHECK_FILES:
                self._weigh_variables(frame, 1)
            elif argument is not None and id(argument) != self._last and size_of(argument):
                self._last = id(argument)
                self._weigh(argument, 1)

    def _rounds(self, code: CodeType) -> float:
        """About how often each line of a call that is ending has run."""
        lines = self._counter.lines - self._lines_at_entry.pop()
        if self._lines_at_entry:
            self._lines_at_entry[-1] += lines  # they are not its caller's own
        return max(lines / len({line for _, _, line in code.co_lines()}), 1)

    def _weigh_variables(self, frame: FrameType, rounds: float) -> None:
        for value in variables(frame).values():
            self._weigh(value, rounds)

    def _weigh(self, value: Any, rounds: float) -> None:
        size = size_of(value)
        if size >= LARGE:
            self.weight += rounds * size / ELEMENTS_A_LINE
        if is_tensor(value):
            self.weight += rounds * A_TENSOR
