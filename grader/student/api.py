"""`grader.check`, for a notebook cell or a Python prompt."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.model.result import Result
from grader.report import terminal
from grader.student.selfcheck import self_check
lazy from grader.report.html import fragment


@dataclass(frozen=True)
class Feedback:
    """A result that shows itself: as HTML in a notebook, as text elsewhere."""

    result: Result

    @property
    def passed(self) -> bool:
        return self.result["fix_first"] is None

    def __bool__(self) -> bool:
        return self.passed  # or `assert grader.check()` could never fail

    def __repr__(self) -> str:
        return terminal.describe(self.result)

    def _repr_html_(self) -> str:
        return fragment(self.result)


def check(
    *parts: str | Iterable[str], path: str | Path = ".", assignment: str | None = None
) -> Feedback:
    """Check the named parts, or all of them, of the handout at `path`, as last saved.

    Names may come one by one or in a list.
    """
    return Feedback(self_check(Path(path), assignment, list(_names(parts))))


def _names(given: Iterable[object]) -> Iterator[str]:
    for item in given:
        if isinstance(item, Iterable) and not isinstance(item, str):
            yield from map(str, item)
        else:
            yield str(item)  # what is no name is refused like a misspelt one
