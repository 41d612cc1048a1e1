"""What came of running one check."""

import re
from typing import Any, NamedTuple

from grader.model.result import Status

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Remark(NamedTuple):
    """Something to tell about a line, at no cost."""

    file: str
    line: int
    text: str


class Outcome(NamedTuple):
    """An observation (`values`), or why there is none (`failure`)."""

    values: dict[str, Any]
    failure: Status | None = None
    message: str = ""
    trace: tuple[Frame, ...] = ()
    printed: str = ""
    fatal: bool = False  # the process did not survive it
    error: str = ""  # the type of the exception, if one was raised
    outside: bool = False  # the machine ended or held the process, which its code could not do

    @property
    def ran_away(self) -> bool:
        """Whether it was stopped for its time or its memory, as an endless loop is."""
        return self.failure == "timeout" or self.error == "MemoryError"


def clean(text: str, limit: int) -> str:
    """Bounded, and with nothing that a terminal would obey."""
    return _CONTROL.sub("?", text[:limit]) + ("..." if len(text) > limit else "")
