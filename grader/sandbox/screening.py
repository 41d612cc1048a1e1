"""Most edits put nothing right. A run with no watch on it shows that in half the time."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

MOMENT = 0.02  # seconds of CPU
NEARER = 0.85  # of the error, for an edit to count as a help


class Standard(NamedTuple):
    """How a check went with no edit."""

    right: int  # values
    error: float
    lines: int

    def is_beaten_by(self, right: int, error: float) -> bool:
        return right > self.right or (right == self.right and error < NEARER * self.error)


class TooLong(BaseException):
    """It says nothing about the edit, since a clock decided it. A watched run has to tell."""


def _interrupt(*arguments: object) -> NoReturn:
    raise TooLong


@contextmanager
def for_a_moment() -> Iterator[None]:
    if sys.platform == "win32":  # which has no such timer
        raise TooLong
    signal.signal(signal.SIGVTALRM, _interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOMENT)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
