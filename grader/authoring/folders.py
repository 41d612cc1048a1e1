"""Where an assignment's secret files lie."""

from pathlib import Path

from grader.assignment.public import Assignment
from grader.assignment.reference import Reference


def secret_folder(assignment: Assignment, reference: Reference) -> Path:
    """`--reference` may have named reference/NAME itself."""
    inner = reference.folder / assignment.manifest.name
    return inner if inner.is_dir() else reference.folder
