"""Makes an assignment's generated files from its reference: starter, notebook and key."""

from dataclasses import replace
from typing import NamedTuple

from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.assignment.regions import definitions, strip_solution
from grader.assignment.script import read_notebook, script_in
from grader.authoring.cells import starter_notebook
from grader.authoring.dropping import dropped_functions, without_functions, without_passages
from grader.errors import GraderError, Problems
from grader.files import write_atomically
from grader.mend.key import PUBLIC_SEED
from grader.mend.live_key import LiveKey
from grader.mend.signing import stale
lazy from grader.assignment.notebook import build_notebook


class Built(NamedTuple):
    changed: list[str]  # files
    notes: list[str]  # what the author should know


def starter_files(assignment: Assignment, reference: Reference) -> dict[str, str]:
    """The generated part of starter/, by path in the handout."""
    problems = Problems()
    files = _starter_files(assignment, reference, problems)
    problems.raise_any()
    return files


def _starter_files(
    assignment: Assignment, reference: Reference, problems: Problems
) -> dict[str, str]:
    """A module with a problem is left solved, so that the checks can still be tried."""
    files = dict(reference.solution)
    if assignment.manifest.in_notebook:
        with problems.noting():
            return {
                file: starter_notebook(reference.own / "solution" / file, assignment)
                for file in files
            }
        return files
    for file, solution in reference.solution.items():
        with problems.noting():
            files[file] = strip_solution(solution, f"solution/{file}")
            if files[file] == solution:
                raise GraderError(
                    f"solution/{file} marks no region, so all of it would be published"
                )
    if not problems and (gone := dropped_functions(assignment, reference.solution.values())):
        files = {file: without_functions(text, gone) for file, text in files.items()}
        problems += [
            f"{part.name} needs {other.name}, which has no points. Set {part.name} to 0 too, "
            f"or take the markers out of `{other.functions[0]}` to give it to students"
            for part in assignment.parts.values()
            for other in part.dropped_needs
            if gone.intersection(other.functions)
        ]
    manifest, source = assignment.manifest, assignment.folder / "notebook.md"
    if manifest.notebook and source.exists():
        with problems.noting():
            text = without_passages(read_text(source), assignment)
            files[manifest.notebook] = build_notebook(text, manifest.dropped_questions)
    return files


def build(assignment: Assignment, reference: Reference) -> Built:
    """Nothing is written unless all of it can be, and every problem is told at once."""
    problems = Problems()
    starter = _starter_files(assignment, reference, problems)
    modules = reference.solution if problems else {f: starter[f] for f in reference.solution}
    if assignment.manifest.in_notebook and not problems:
        modules = {file: script_in(read_notebook(text, file)) for file, text in modules.items()}
    assignment = replace(assignment, starter=assignment.starter | modules)
    with problems.noting():
        problems += _unknown_functions(assignment, reference)
        graded = LiveKey(reference.with_staff_checks(assignment), reference, PUBLIC_SEED)
        for check in graded.checks:
            with problems.noting():
                graded.expected(check)
    problems.raise_any()

    key = LiveKey(assignment, reference, PUBLIC_SEED)
    key.lacks_staff_checks = any(check.is_staff_only for check in graded.checks)
    files = {f"starter/{file}": text.encode() for file, text in starter.items()} | key.record()
    changed = []
    for name, content in files.items():
        path = assignment.folder / name
        if not path.exists() or path.read_bytes() != content:
            write_atomically(path, content)
            changed.append(name)
    return Built(
        changed, [*_about_dropped(key), *reference.unfitting, *stale(graded, assignment.parts)]
    )


def _unknown_functions(assignment: Assignment, reference: Reference) -> list[str]:
    if assignment.manifest.in_notebook:  # a part may ask for a variable
        return []
    solved = {name for text in reference.solution.values() for name in definitions(text)}
    return [
        f"the part {part.name} lists `{name}`, which is no top-level function or class "
        "of the solution"
        for part in assignment.parts.values()
        for name in part.functions
        if name not in solved and name not in assignment.homes
    ]


def _about_dropped(key: LiveKey) -> list[str]:
    assignment = key.assignment
    dropped = [part.name for part in assignment.dropped_parts]
    dropped += [f"question {number}" for number in assignment.manifest.dropped_questions]
    notes = [f"Left out, with no points in the manifest: {', '.join(dropped)}."] if dropped else []
    for part in assignment.parts.values():
        checks = [c for c in part.checks if part.dropped_beneath and not key.counts_work(c)]
        called = {name for check in checks for name, _ in key.landmarks(check).calls}
        if missing := sorted(called.intersection(part.dropped_beneath) - assignment.homes.keys()):
            notes.append(
                f"The solution of {part.name} calls {', '.join(missing)}, which the handout no "
                "longer has. If students cannot do without, set that part to 0 too."
            )
    return notes
