"""Reads an nbgrader source notebook, in which each cell's metadata says what it is."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from grader.assignment.regions import regions, solution_lines
from grader.assignment.script import as_name, python_of
from grader.authoring.importing.source import PLACEHOLDER, Graded, Source, Test, fenced

_REGION = r"(?ms)^[^\n]*BEGIN {0}[^\n]*\n(.*?)^[^\n]*END {0}[^\n]*$"
_HIDDEN, _SOLUTION, _SCHEME = (
    re.compile(_REGION.format(word)) for word in ("HIDDEN TESTS", "SOLUTION", "MARK SCHEME")
)
_AUTOTEST = re.compile(r"(?m)^([ \t]*)#+ *(?:HASHED )?AUTOTEST\b(.*)")


def _role(cell: Mapping[str, Any]) -> dict[str, Any]:
    return dict((cell.get("metadata") or {}).get("nbgrader") or {})


def is_nbgrader(cells: Sequence[Mapping[str, Any]]) -> bool:
    return any(_role(cell).get("grade") or _role(cell).get("solution") for cell in cells)


def read_nbgrader(cells: Sequence[Mapping[str, Any]], source: Source) -> None:
    source.tests_share_names = True
    exercise: list[dict[str, Any]] = []  # the latest prompt, and the solution cells after it
    tested = False
    for number, cell in enumerate(cells, 1):
        role, is_code = _role(cell), cell["cell_type"] == "code"
        label, points = str(role.get("grade_id", f"cell-{number}")), float(role.get("points") or 0)
        is_marked = regions(cell["source"]) or solution_lines(cell["source"])
        if is_code and role.get("solution") and not is_marked:
            cell = {**cell, "source": f"### BEGIN SOLUTION\n{cell['source']}\n### END SOLUTION"}
        if role.get("task"):
            prompt = _SCHEME.sub("", cell["source"])
            tags = source.ask(label, prompt, points, "\n".join(_SCHEME.findall(cell["source"])))
            source.copy(number, {**cell, "source": prompt}, tags[1:])
            source.add("markdown", PLACEHOLDER, tags)
        elif role.get("solution") and (role.get("grade") or not is_code):
            tags = [
                *source.ask(label, _prompt_before(cells, number), points, fenced(cell)),
                f"id:{as_name(label)}",
            ]
            if not points:
                tags = []  # asked, though never marked
            if source.cells and source.cells[-1]["cell_type"] == "markdown":
                source.cells[-1]["metadata"]["tags"] += tags[1:2]
            blank, blanked = _SOLUTION.subn(PLACEHOLDER, cell["source"])
            text = cell["source"] if is_code else blank if blanked else PLACEHOLDER
            source.copy(number, {**cell, "source": _SCHEME.sub("", text)}, tags)
        elif role.get("grade") and is_code and points:
            _read_test(number, cell["source"], source.part_name(label), points, exercise, source)
            tested = True
        elif role.get("grade") and is_code:
            source.add("code", _HIDDEN.sub("", cell["source"]))
            source.notes.append(f"Cell {number}: a test with no points, so only students run it.")
        else:
            if role.get("solution") and (tested or not exercise):
                exercise = [c for c in source.cells[-1:] if c["cell_type"] == "markdown"]
                tested = False
            added = source.copy(number, cell)
            if role.get("solution"):
                exercise.append(added)


def _prompt_before(cells: Sequence[Mapping[str, Any]], number: int) -> str:
    """The text just above a cell, unless that is an answer or a task: a title is public."""
    if number == 1:
        return ""
    above = cells[number - 2]
    role = _role(above)
    is_prompt = above["cell_type"] == "markdown" and not (role.get("solution") or role.get("task"))
    return str(above["source"]) if is_prompt else ""


def _read_test(
    number: int, text: str, name: str, points: float, exercise: list[dict[str, Any]], source: Source
) -> None:
    """The cell earns all or nothing, so with hidden tests its public ones earn nothing alone."""
    public = _HIDDEN.sub("", text).rstrip()
    if "HIDDEN TESTS" in public:
        source.problems.append(f"{source.name}, cell {number}: unbalanced HIDDEN TESTS marker")
    has_hidden = public != text.rstrip()
    tests = [Test(number, _python(public), False, 0 if has_hidden else points)]
    if has_hidden:
        tests.append(Test(number, _python(_HIDDEN.sub(r"\1", text)), True, points))
    source.parts.append(Graded(name, points, tests, list(exercise)))
    source.add("code", _AUTOTEST.sub("", public).strip("\n"), [f"test:{name}", f"for:{name}"])
    source.add("code", f'grader.check("{name}")', [f"for:{name}"])


def _python(text: str) -> str:
    """An AUTOTEST line compares each of its expressions with the solution's, as `see` does."""

    def see(line: re.Match[str]) -> str:
        expressions = filter(None, (piece.strip() for piece in line[2].split(";")))
        return line[1] + "; ".join(f"see({piece!r}, ({piece}), rtol=1e-6)" for piece in expressions)

    return python_of(_AUTOTEST.sub(see, text))
