"""Makes an assignment's generated files from its reference: starter, notebook and key."""

from dataclasses import replace

from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.assignment.regions import strip_solution
from grader.errors import GraderError
from grader.files import write_atomically
from grader.mend.key import PUBLIC_SEED, LiveKey


def starter_files(assignment: Assignment, reference: Reference) -> dict[str, str]:
    """The generated part of starter/, by path in the handout."""
    files = {}
    for file, solution in reference.solution.items():
        files[file] = strip_solution(solution, f"solution/{file}")
        if files[file] == solution:
            raise GraderError(f"solution/{file} marks no region, so all of it would be published")
    source = assignment.folder / "notebook.md"
    if assignment.manifest.notebook and source.exists():
        from grader.assignment.notebook import build_notebook

        files[assignment.manifest.notebook] = build_notebook(read_text(source))
    return files


def build(assignment: Assignment, reference: Reference) -> list[str]:
    """Returns the files that changed. Nothing is written unless all of it can be."""
    starter = starter_files(assignment, reference)
    modules = {file: starter[file] for file in reference.solution}
    assignment = replace(assignment, starter=assignment.starter | modules)
    files = {f"starter/{file}": text.encode() for file, text in starter.items()}
    if reference.checks:
        LiveKey(reference.with_staff_checks(assignment), reference, PUBLIC_SEED)  # they must run
    files |= LiveKey(assignment, reference, PUBLIC_SEED).record()
    changed = []
    for name, content in files.items():
        path = assignment.folder / name
        if not path.exists() or path.read_bytes() != content:
            write_atomically(path, content)
            changed.append(name)
    return changed
