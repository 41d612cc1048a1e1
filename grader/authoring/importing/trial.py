"""Runs each imported test on the solution, as written and as turned, before it is kept."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from grader.assignment.regions import solution_lines
from grader.assignment.script import names_read, names_set, python_of, tagged
from grader.assignment.values import Unusable, flatten
from grader.authoring.importing.assertions import Turned, dependent_names, turn
from grader.authoring.importing.source import Graded, Source, Test
from grader.model import wire
from grader.sandbox import libraries
from grader.sandbox.loader import Loader
from grader.sandbox.runner import capturing

_ONLY_HIDDEN = "It is written. Its tests are hidden."
_NOSE = {"eq_": "assert_equal", "ok_": "assert_true", "assert_equals": "assert_equal"}


class Check(NamedTuple):
    title: str
    hint: str
    text: str
    hidden: bool
    points: float


class Converted(NamedTuple):
    name: str
    title: str
    points: float
    names: list[str]  # of what students write for it
    checks: list[Check]


def imported_by(text: str) -> Iterator[str]:
    for one, several in re.findall(
        r"(?m)^[ \t]*(?:from (\w+)[\w.]* import |import ([\w., ]+))", text
    ):
        yield from [one] if one else re.findall(r"(?:^|,) *(\w+)", several)


def _statements(text: str) -> list[ast.stmt]:
    with suppress(SyntaxError):
        return ast.parse(python_of(text)).body
    return []


def _written_in(cell: Mapping[str, Any]) -> list[str]:
    """The names that a cell's solution regions make."""
    marked, found = solution_lines(cell["source"]), []
    for node in _statements(cell["source"]) if cell["cell_type"] == "code" else ():
        lines = range(node.lineno, (node.end_lineno or 0) + 1)
        if marked.intersection(lines) and not isinstance(node, ast.Import | ast.ImportFrom):
            found += sorted(names_set(node))
    return found


def _without_nose(body: list[ast.stmt], used: Collection[str]) -> list[ast.stmt]:
    """nose no longer installs. Its assertions were unittest's under other names."""
    kept = []
    for node in body:
        if not (isinstance(node, ast.ImportFrom) and (node.module or "").startswith("nose")):
            kept.append(node)
            continue
        names = {alias.asname or alias.name: alias.name for alias in node.names}
        if names.pop("*", None):
            names |= {name: name for name in used if name.startswith("assert_") or name in _NOSE}
        for own, name in names.items():
            method = re.sub(r"_(\w)", lambda letter: letter[1].upper(), _NOSE.get(name, name))
            kept += ast.parse(f"import unittest\n{own} = unittest.TestCase().{method}").body
    return kept


class Trial:
    def __init__(self, source: Source, sources: dict[str, str], imports: Collection[str]) -> None:
        self.source, self.loader = source, Loader(sources, imports)
        self.body = _statements(sources[source.name])
        self.written = list(dict.fromkeys(n for cell in source.cells for n in _written_in(cell)))
        outside = [node for node in self.body if not isinstance(node, ast.Import | ast.ImportFrom)]
        self.students = dependent_names(outside, self.written) & {
            name for node in outside for name in names_set(node)
        }
        self.earlier: list[tuple[ast.stmt, bool]] = []  # of the tests so far, and whether hidden
        self.nose = [
            n for n in self.body if isinstance(n, ast.ImportFrom) and "nose" in (n.module or "")
        ]

    def convert(self, part: Graded) -> Converted:
        bodies = [self._complete(test) for test in part.tests]
        self.earlier += [
            (node, test.hidden)
            for test in part.tests
            for node in _statements(test.text)
            if self.source.tests_share_names
        ]
        names = self._names(part, [node for body in bodies for node in body])
        checks: list[Check] = []
        for test, body in zip(part.tests, bodies, strict=True):
            text = self._turned(test, "\n".join(map(ast.unparse, body)), part.name, names)
            if text is not None:
                title = _title(test, 1 + sum(check.hidden for check in checks))
                checks.append(Check(title, test.hint, text, test.hidden, test.points))
        points = round(sum(check.points for check in checks), 6)
        if points < part.points:
            self.source.notes.append(
                f"So {part.name} has {points:g} of its {part.points:g} points."
            )
        if all(check.hidden for check in checks):
            checks.insert(0, Check(_ONLY_HIDDEN, "", "", False, 0))
        title = part.name if names in ([], [part.name]) else f"{part.name}: {', '.join(names[:3])}"
        return Converted(part.name, title, points, names, checks if points else [])

    def _complete(self, test: Test) -> list[ast.stmt]:
        """With the statements of earlier tests that make names which it uses."""
        try:
            body = ast.parse(test.text).body
        except SyntaxError as error:
            self.source.problems.append(f"{self.source.name}, cell {test.cell}: {error.msg}")
            self.source.problems.raise_any()
        body = [
            n for n in body if not (isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant))
        ]
        wanted: set[str] = set()
        for node in reversed(body):
            wanted = (
                wanted - names_set(node) if isinstance(node, ast.Assign) else wanted
            ) | names_read(node)
        used = set(wanted)
        for node, hidden in reversed(self.earlier):
            is_setup = isinstance(node, ast.Assign | ast.FunctionDef | ast.Import | ast.ImportFrom)
            made = names_set(node) - set(self.written)
            if is_setup and made & (wanted | {"*"}) and (test.hidden or not hidden):
                body.insert(0, node)
                wanted = (wanted - made) | names_read(node)
        return _without_nose([*self.nose, *body], used | wanted)

    def _names(self, part: Graded, body: list[ast.stmt]) -> list[str]:
        """What students write for it: what its tests use of its own cells, or else of any."""
        own = [name for cell in part.own_cells for name in _written_in(cell)]
        read = {name for node in body for name in names_read(node)}
        for names in (read.intersection(own), own, read.intersection(self.written)):
            if names:
                return [name for name in self.written if name in names]
        return []

    def _turned(self, test: Test, text: str, part: str, names: Sequence[str]) -> str | None:
        where, notes = f"Cell {test.cell}, in {part}", self.source.notes
        try:
            self._run(text, part, names)
        except Exception as error:
            why = f"{type(error).__name__}: {error}".removesuffix(": ")
            notes.append(f"{where}: left out, as the solution itself fails it ({why}).")
            return None
        turned = turn(text, self.students, test.hidden)
        if not self._is_steady(turned, part, names):
            turned = turn(text, self.students, test.hidden, truth_only=True)
            if not self._is_steady(turned, part, names):
                notes.append(f"{where}: left out, as what it shows varies, or is no plain value.")
                return None
        if test.hidden:
            notes += [
                f"{where}: `{line[:100]}` counts, but is decided beside the student's code, "
                "which could read it."
                for line in dict.fromkeys(turned.inside)
                if not self._is_public(line, test)
            ]
        return turned.text

    def _is_public(self, line: str, test: Test) -> bool:
        """Whether it stands in the public half of the same cell too."""
        others = [
            t for p in self.source.parts for t in p.tests if t.cell == test.cell and not t.hidden
        ]
        return any(
            line in turn(other.text, self.students, True, truth_only=True).inside
            for other in others
        )

    def _is_steady(self, turned: Turned, part: str, names: Sequence[str]) -> bool:
        """Whether what it observes can be compared, and is the same at every run."""
        runs = []
        for seed in (0, 1):
            try:
                seen = self._run(turned.text, part, names, seed)
            except Exception:
                return False
            values = {n: v.value for name in seen for n, v in flatten(name, seen[name]).items()}
            if any(isinstance(value, Unusable) for value in values.values()):
                return False
            runs.append(wire.encode(values))
        return runs[0] == runs[1]

    def _run(self, text: str, part: str, names: Sequence[str], seed: int = 0) -> dict[str, Any]:
        libraries.reset(seed)
        notebook = self.loader.notebook()
        assert notebook
        with capturing(), np.errstate(all="ignore"):
            return notebook.test(part, names, text)

    def tag_cells(self, parts: Sequence[Converted]) -> None:
        """Say what each exercise's cells are for, so that they leave the handout with it."""
        kept = {part.name for part in parts}
        for graded in self.source.parts:
            for cell in graded.own_cells if graded.name in kept else ():
                cell["metadata"]["tags"].append(f"for:{graded.name}")
        # A cell also stays for as long as a later one uses what it makes.
        tested = {part.name: _read_by(*(check.text for check in part.checks)) for part in parts}
        later: dict[str, set[str]] = {}
        for cell in reversed(self.source.cells):
            tags = cell["metadata"]["tags"]
            if cell["cell_type"] == "code" and tagged(tags, "for") and not tagged(tags, "test"):
                made = {name for node in _statements(cell["source"]) for name in names_set(node)}
                users = [f"for:{name}" for name, read in later.items() if read & made]
                tags += [tag for tag in users if tag not in tags]
                for name in tagged(tags, "for"):
                    later.setdefault(name, tested.get(name, set())).update(_read_by(cell["source"]))


def _read_by(*texts: str) -> set[str]:
    return {name for text in texts for node in _statements(text) for name in names_read(node)}


def _title(test: Test, hidden_number: int) -> str:
    if test.hidden:
        return f"Hidden test {hidden_number}."
    tree = ast.parse(test.text)
    if all(isinstance(node, ast.Expr) and not names_read(node) for node in tree.body):
        return _ONLY_HIDDEN
    lines = (ast.get_docstring(tree) or "").splitlines()
    lines += [ast.unparse(node.test) for node in ast.walk(tree) if isinstance(node, ast.Assert)]
    return next((line[:100] for line in lines if line.strip()), "It passes the notebook's test.")
