"""Reads assignment.toml."""

import math
import re
import tomllib
from collections.abc import Collection
from typing import Any

from grader.errors import GraderError
from grader.model.manifest import Faults, Limits, Manifest, Question

MANIFEST = "assignment.toml"
NAME_PATTERN = r"[A-Za-z][\w-]*"
_MODULE_PATH = r"([A-Za-z_]\w*/)*[A-Za-z_]\w*\.py"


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
    def parse(cls, text: str, file: str, keys: Collection[str] | None) -> "Table":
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

    def table(self, key: str, keys: Collection[str] | None, default: Any = None) -> "Table":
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

    def share(self, key: str) -> float:
        if (value := self.number(key)) > 1:
            raise self.error(key, "must be at most 1")
        return value


def parse_manifest(text: str, file: str = MANIFEST) -> Manifest:
    top = Table.parse(text, file, list(Manifest.__annotations__))
    parts, limits = top.table("parts", None), top.table("limits", Limits._fields, {})
    questions = top.table("questions", None, {})
    for name in parts.values:
        if not re.fullmatch(NAME_PATTERN, name):
            raise parts.error(name, "must be named with letters, digits, _ and -")
    manifest = Manifest(
        name=top.text("name", NAME_PATTERN, "a name of letters, digits, _ and -"),
        title=top.text("title"),
        files=top.texts("files", _MODULE_PATH, 'importable paths such as "lab/layers.py"'),
        parts={name: parts.number(name) for name in parts.values},
        notebook=top.text("notebook", r"[^/\\]+\.ipynb", "a file name ending in .ipynb")
        if "notebook" in top.values
        else None,
        imports=top.texts("imports", r"\w+", "package names", ["numpy"]),
        limits=Limits(**{key: limits.number(key) for key in limits.values}),
        questions=tuple(_question(questions, number) for number in questions.values),
        faults=_faults(top.table("faults", Faults._fields, {})),
    )
    for key in ("files", "parts"):
        if not getattr(manifest, key):
            raise top.error(key, "is empty")
    if manifest.questions and not manifest.notebook:
        raise top.error("notebook", "is missing, and the questions are answered in it")
    return manifest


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
    table = questions.table(number, ("title", "points"))
    return Question(int(number), table.text("title"), table.number("points"))
