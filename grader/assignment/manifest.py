"""Reads assignment.toml."""

import math
import re
import tomllib
from collections.abc import Callable, Collection
from typing import Any, cast

from grader.assignment.script import is_notebook
from grader.errors import GraderError, Problems
from grader.model.manifest import Faults, Limits, Manifest, Question

MANIFEST = "assignment.toml"
NAME_PATTERN = r"[A-Za-z][\w-]*"
_MODULE_PATH = r"([A-Za-z_]\w*/)*[A-Za-z_]\w*\.py"
_NOTEBOOK = r"[^/\\]+\.ipynb"
_FILES = 'importable paths such as "lab/layers.py", or the notebook'


class Table:
    """A TOML table whose errors name the file and the key."""

    def __init__(self, values: Any, file: str, keys: Collection[str] | None, path: str = ""):
        self.values, self.file, self.path = values, file, path
        if not isinstance(values, dict):
            raise GraderError(f"{file}: `{path.rstrip('.')}` must be a table")
        for key in values:
            if keys is not None and key not in keys:
                raise self.error(key, f"is not a known key; use {', '.join(keys)}")

    @classmethod
    def parse(cls, text: str, file: str, keys: Collection[str] | None) -> Table:
        try:
            return cls(tomllib.loads(text), file, keys)
        except tomllib.TOMLDecodeError as error:
            raise GraderError(f"{file}: {error}") from None

    def error(self, key: str, problem: str) -> GraderError:
        return GraderError(f"{self.file}: `{self.path}{key}` {problem}")

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self.values and default is None:
            raise self.error(key, "is missing")
        return self.values.get(key, default)

    def table(self, key: str, keys: Collection[str] | None, default: Any = None) -> Table:
        return Table(self.get(key, default), self.file, keys, f"{self.path}{key}.")

    def text(self, key: str, pattern: str = r"(?s).*\S.*", wanted: str = "text in quotes") -> str:
        value = self.get(key)
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise self.error(key, f"must be {wanted}, not {value!r}")
        return value

    def texts(self, key: str, pattern: str, wanted: str, default: Any = None) -> tuple[str, ...]:
        values = self.get(key, default)
        if not isinstance(values, list) or not all(
            isinstance(value, str) and re.fullmatch(pattern, value) for value in values
        ):
            raise self.error(key, f"must be a list of {wanted}, not {values!r}")
        return tuple(values)

    def number(self, key: str) -> float:
        value: float = self.get(key)
        if type(value) not in (int, float) or not 0 < value < math.inf:
            raise self.error(key, f"must be a number above zero, not {value!r}")
        return value

    def points(self, key: str) -> float:
        value: float = self.get(key)
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise self.error(key, f"must be a number, 0 or more, not {value!r}")
        return value

    def share(self, key: str) -> float:
        if (value := self.number(key)) > 1:
            raise self.error(key, "must be at most 1")
        return value


def parse_manifest(text: str, file: str = MANIFEST) -> Manifest:
    """Parts and questions with 0 points are left out. Every bad key is told at once."""
    top = Table.parse(text, file, [k for k in Manifest.__annotations__ if k != "dropped_questions"])
    problems = Problems()

    def read[T](reader: Callable[..., T], *args: Any) -> T:
        with problems.noting():
            return reader(*args)
        return cast(T, None)  # never used: the problem is raised first

    parts, limits = top.table("parts", None), top.table("limits", Limits._fields, {})
    questions = top.table("questions", None, {})
    points = {name: read(_points, parts, name) for name in parts.values}
    asked = [read(_question, questions, number) for number in questions.values]
    manifest = Manifest(
        name=read(top.text, "name", NAME_PATTERN, "a name of letters, digits, _ and -"),
        title=read(top.text, "title"),
        files=read(top.texts, "files", f"{_MODULE_PATH}|{_NOTEBOOK}", _FILES),
        parts={name: worth for name, worth in points.items() if worth},
        notebook=read(top.text, "notebook", _NOTEBOOK, "a file name ending in .ipynb")
        if "notebook" in top.values
        else None,
        imports=read(top.texts, "imports", r"\w+", "package names", ["numpy"]),
        limits=Limits(**{key: read(limits.number, key) for key in limits.values}),
        questions=tuple(question for question in asked if question and question.points),
        faults=read(_faults, top.table("faults", Faults._fields, {})),
        dropped_questions=tuple(q.number for q in asked if q and not q.points),
    )
    problems.raise_any()
    if not manifest.files:
        raise top.error("files", "is empty")
    if any(map(is_notebook, manifest.files)) and manifest.files != (manifest.notebook,):
        raise top.error("files", "may hold a notebook only alone, and it must be `notebook`")
    if not manifest.parts:
        raise top.error("parts", "is empty, or has no points")
    if manifest.questions and not manifest.notebook:
        raise top.error("notebook", "is missing, and the questions are answered in it")
    return manifest


def _points(parts: Table, name: str) -> float:
    if not re.fullmatch(NAME_PATTERN, name):
        raise parts.error(name, "must be named with letters, digits, _ and -")
    return parts.points(name)


def _faults(table: Table) -> Faults:
    faults = Faults(**table.values)
    if not isinstance(faults.lines, bool):
        raise table.error("lines", f"must be true or false, not {faults.lines!r}")
    if "pricing" in table.values:
        table.text("pricing", "slips|checks", '"slips" or "checks"')
    if "share" in table.values:
        table.share("share")
    return faults


def _question(questions: Table, number: str) -> Question:
    if not number.isdecimal():
        raise questions.error(number, "must be the question's number")
    if questions.values[number] == 0:
        return Question(int(number), "", 0)
    table = questions.table(number, ("title", "points"))
    return Question(int(number), table.text("title"), table.points("points"))
