"""A result together with a person's marks and any late penalty."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Mark(NamedTuple):
    points: float | None  # None: not marked yet
    comment: str = ""
    stale: bool = False  # the student's work changed after it was marked


@dataclass
class Standing:
    code: float | None  # after overrides; None if it could not be graded
    total: float | None  # None until everything is marked
    max_total: float
    answers: dict[str, Mark] = field(default_factory=dict)  # by question id
    overrides: dict[str, Mark] = field(default_factory=dict)  # by part
    penalty: float = 0  # points taken for lateness
    lateness: str = ""  # in words, for the student
    attention: list[str] = field(default_factory=list)  # for the TA alone
