"""Picks a submission's notebook, and takes code and answers from it."""

import re
from collections.abc import Callable
from functools import cache

from grader.assignment.public import Assignment
from grader.intake.cells import read_cells
from grader.intake.listing import File, plain_name
from grader.intake.placing import listed, prefer, root_of
from grader.intake.progress import not_begun, stubs, unfinished
from grader.intake.storage import Route, Unreadable
from grader.model.submission import Submission

MAX_NOTEBOOKS = 20


def read_notebook(
    files: list[File],
    roots: set[Route],
    assignment: Assignment,
    submission: Submission,
    answers: bool,
) -> None:
    """`roots` are the folders that the graded files came from."""
    manifest = assignment.manifest
    if answers and not files:
        submission.notes.append(f"{manifest.notebook} was not handed in.")
    if not files or not (answers or unfinished(submission.sources, assignment)):
        return
    name = plain_name(manifest.notebook or "")
    near = prefer(files, lambda file: root_of(file, manifest.files[0]) in roots)
    named = prefer(files, lambda file: name.removesuffix(".ipynb") in file.plain_name)
    named = prefer(named, lambda file: root_of(file, manifest.files[0]) in roots)
    if len(named) > MAX_NOTEBOOKS:
        raise Unreadable(f"over {MAX_NOTEBOOKS} notebooks could be the one: {listed(named)}")
    cells, graded = cache(read_cells), "|".join(stubs(assignment))

    def code(file: File) -> str:
        """Empty for the usual notebook, which defines nothing that is graded."""
        text = "\n".join(cell.text for cell in cells(file) if cell.is_code)
        found = any(re.search(rf"{word} +(?:{graded})\b", text) for word in ("def", "class"))
        return text if found else ""

    def only(options: list[File], work: Callable[[File], object], what: str) -> File:
        best = prefer(options, lambda file: file.name == manifest.notebook)
        if any(work(file) != work(best[0]) for file in best[1:]):
            raise Unreadable(f"it is unclear which notebook holds the {what}: {listed(best)}")
        if others := [f for f in options if f is not best[0] and work(f) != work(best[0])]:
            submission.warn(f"Read the {what} in {best[0].origin}, not in {listed(others)}.")
        return best[0]

    coded = list(filter(code, named))
    if not coded and near != named and not_begun(submission.sources, assignment):
        coded = list(filter(code, near[:MAX_NOTEBOOKS]))
    if coded:
        from grader.intake.modules import add_code

        file = only(coded, code, "code")
        add_code(cells(file), file.origin, assignment, submission)
    if answers:
        from grader.intake.answers import find_answers

        said = {file: find_answers(cells(file), assignment) for file in named}
        answered = prefer(prefer(named, said.get), lambda file: any(said[file].values()))
        file = only(answered, said.get, "answers")
        submission.answers = said[file]
        if file.plain_name != name and said[file]:
            submission.notes.append(f"Took the written answers from {file.origin}.")
