"""What intake hands to the rest of the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict

ACCEPT_OR_CORRECT = "Accept the grade as it is, or give a corrected file."


class Person(TypedDict, total=False):
    """Whatever the download says about one author of a submission."""

    name: str
    canvas_id: str
    brightspace_id: str
    moodle_id: str  # the participant id
    moodle_group: str  # a team's name, where the download names no member
    sis_id: str
    login: str
    email: str


class Source(NamedTuple):
    """One Python module, decoded, with \\n line ends."""

    text: str
    origin: str  # the file as the student knows it, relative to their submission
    cells: tuple[tuple[int, int], ...] = ()  # from a notebook: each line's (cell, line in it)
    base: str = ""  # the file behind lines of cell 0, which the notebook did not supply

    def describe(self, line: int) -> str:
        if 0 < line <= len(self.cells):
            cell, line = self.cells[line - 1]
            return f"{self.origin}, cell {cell}, line {line}" if cell else f"{self.base}:{line}"
        return f"{self.origin}:{line}"


class OtherWork(NamedTuple):
    """Other work that a student handed in beside what is graded."""

    origin: str  # the file that sets it apart
    sources: dict[str, Source]


@dataclass
class Submission:
    student: str  # unique in the class, and safe as a file name
    sources: dict[str, Source] = field(default_factory=dict)  # by path in the handout
    folder: Path | None = None  # the handout's root on disk, if it is this student's alone
    answers: dict[str, str] = field(default_factory=dict)  # by question id; "" is a blank
    pictures: dict[str, str] = field(default_factory=dict)  # data URLs, by address in `answers`
    people: list[Person] = field(default_factory=list)
    submitted: str | None = None  # ISO 8601, with an offset if the LMS gives one
    late: bool = False  # the LMS's own mark
    lms: str = ""  # the system that it was handed in to
    reply_to: str = ""  # what that system needs in a file's name to take it for their feedback
    attachment: int = 0  # Canvas's id of its newest file
    dated: float = 0  # its newest file's date in the download, as a Unix time; 0 if unknown
    passed_over: list[OtherWork] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the student
    attention: list[str] = field(default_factory=list)  # for the TA alone
    held: list[str] = field(default_factory=list)  # what the TA must settle before an upload
    problem: str | None = None  # why it cannot be graded at all

    def warn(self, text: str) -> None:
        """Something that both the student and the TA should know."""
        self.notes.append(text)
        self.attention.append(text)

    def hold(self, text: str) -> None:
        """Something that the student should know, and that may make the grade a wrong one."""
        if text not in self.notes:
            self.notes.append(text)
            self.held.append(f"{text} {ACCEPT_OR_CORRECT}")


def as_submission(sources: Mapping[str, str]) -> Submission:
    """Of files that are ours, such as a starter or a solution."""
    return Submission("staff", {file: Source(text, file) for file, text in sources.items()})
