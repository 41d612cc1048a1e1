"""What a source notebook holds, whichever tool it was written for."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grader.assignment.script import as_name
from grader.authoring.cells import starter_cell
from grader.errors import Problems

PLACEHOLDER = "YOUR ANSWER HERE"
TITLE_LENGTH = 80
_MARKER = re.compile(
    r"(?m)^[^\w\n]*(?:BEGIN|END) (?:SOLUTION|MARK SCHEME)[^\w\n]*$\n?"
    r"|[ \t]*# SOLUTION(?: NO PROMPT)?[ \t]*$"
)


@dataclass
class Test:
    cell: int  # its number in the source notebook
    text: str  # Python that raises if the work is wrong
    hidden: bool
    points: float
    hint: str = ""


@dataclass
class Graded:
    """A part."""

    name: str
    points: float
    tests: list[Test]
    own_cells: list[dict[str, Any]]  # those that ask for it and answer it


@dataclass
class Written:
    """A question for a person to mark."""

    number: int
    title: str
    points: float
    answer: str


@dataclass
class Source:
    name: str
    cells: list[dict[str, Any]] = field(default_factory=list)  # of the solution's notebook
    parts: list[Graded] = field(default_factory=list)
    questions: list[Written] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # that it says it needs
    notes: list[str] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    tests_share_names: bool = False  # whether a test sees what earlier ones made

    def add(
        self, kind: str, text: str, tags: Sequence[str] = (), like: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """A cell, with the pictures of the one that it is `like`."""
        cell: dict[str, Any] = {"cell_type": kind, "id": f"cell-{len(self.cells) + 1}"}
        cell |= {"metadata": {"tags": list(tags)}, "source": text}
        if kind == "code":
            cell |= {"outputs": [], "execution_count": None}
        elif like and like.get("attachments"):
            cell["attachments"] = {n: a for n, a in like["attachments"].items() if n in text}
        self.cells.append(cell)
        return cell

    def copy(
        self, number: int, cell: Mapping[str, Any], tags: Sequence[str] = ()
    ) -> dict[str, Any]:
        """A cell of the source notebook, whose faults are told by its number there."""
        kind, text = cell["cell_type"], cell["source"]
        with self.problems.noting():
            starter_cell(text, kind == "code", f"{self.name}, cell {number}")
        return self.add(kind, text, tags, cell)

    def part_name(self, label: object) -> str:
        name = as_name(str(label))
        if any(part.name == name for part in self.parts):
            self.problems.append(f"{self.name} has two parts called {name}")
        return name

    def ask(self, label: str, prompt: str, points: float, answer: str) -> list[str]:
        """Returns the tags of the cell for its answer."""
        title, answer = _title_in(prompt) or label, _MARKER.sub("", answer)
        number = len(self.questions) + 1
        self.questions.append(Written(number, title, points, answer.strip()))
        return [f"answer:{number}", f"for:question-{number}"]


def _title_in(prompt: str) -> str:
    """Its last heading, or else its first paragraph, as plain words."""
    prose = re.sub(r"(?s)```.*?```|<!--.*?-->|!\[[^]]*\]\([^)]*\)", "", prompt).strip()
    headings = re.findall(r"(?m)^#+ +(.+)", prose)
    text = headings[-1] if headings else prose.partition("\n\n")[0]
    text = re.sub(r"^\d+[.)] +", "", text.replace("**", ""))  # questions are numbered anew
    return textwrap.shorten(text, TITLE_LENGTH, placeholder="...").removeprefix("...")


def fenced(cell: Mapping[str, Any]) -> str:
    text: str = cell["source"]
    return f"```python\n{text}\n```" if cell["cell_type"] == "code" else text
