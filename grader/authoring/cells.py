"""Makes the notebook that students work in from the solution's."""

import json
import re
from pathlib import Path
from typing import Any

from grader.assignment.public import Assignment, read_text
from grader.assignment.regions import solution_lines, strip_solution, without_solution
from grader.assignment.script import python_of, read_notebook, tagged, tags_of
from grader.errors import GraderError, Problems

_PROMPT = re.compile(r"(?m)^.*# (BEGIN|END) PROMPT[ \t]*$\n?")  # the lines between are given
_SECRET = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")


def starter_cell(text: str, is_code: bool, where: str) -> str:
    if not is_code:
        if secret := _SECRET.search(text):
            raise GraderError(f"{where} is text that would be published, and holds {secret[0]}")
        return text
    starter = without_solution(text, where)
    if starter != text:
        strip_solution(python_of(text), where)  # it must be Python, with and without the solution
    if _PROMPT.search(starter):  # it takes the place of the gap
        starter = re.sub(r"(?m)^pass\n", "", starter)
    return _PROMPT.sub("", starter)


def starter_notebook(solution: Path, assignment: Assignment) -> str:
    """Less the solution, the outputs, and the cells whose `for:NAME` tags have no points."""
    notebook, manifest = read_notebook(read_text(solution), str(solution)), assignment.manifest
    kept = {*manifest.parts, *(f"question-{question.number}" for question in manifest.questions)}
    code = [cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
    problems, cells = Problems(), []
    if not any(map(solution_lines, code)):
        problems.append(
            f"solution/{solution.name} marks no region, so all of it would be published"
        )
    for number, cell in enumerate(notebook["cells"], 1):
        owners, is_code = tagged(tags_of(cell), "for"), cell["cell_type"] == "code"
        if not owners or kept.intersection(owners):
            with problems.noting():
                where = f"solution/{solution.name}, cell {number}"
                cleared: dict[str, Any] = (
                    {"outputs": [], "execution_count": None} if is_code else {}
                )
                cells.append(
                    cell | cleared | {"source": starter_cell(cell["source"], is_code, where)}
                )
    problems.raise_any()
    metadata = notebook.get("metadata", {})  # saved widgets, for one, can hold results
    language = {key: metadata[key] for key in ("kernelspec", "language_info") if key in metadata}
    return notebook_text(notebook | {"cells": cells, "metadata": language})


def notebook_text(notebook: dict[str, Any]) -> str:
    cells = [cell | {"source": cell["source"].splitlines(True)} for cell in notebook["cells"]]
    return json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False) + "\n"
