"""Grades one student again, in a process of its own and always in the sandbox."""

import os
import sys
from pathlib import Path

from grader.assignment.public import Assignment, find_assignment
from grader.assignment.reference import read_reference
from grader.batch.corrections import download_of
from grader.batch.output import Output
from grader.errors import GraderError
lazy from grader.batch.run import grade_class


def assignment_of(output: Output) -> Assignment:
    folder = output.settings.folders.get("assignment", "")
    return find_assignment(folder if os.path.isdir(folder) else output.settings.assignment)


def grade_again(out: Path, student: str) -> str:
    output = Output(out)
    output.read_settings()
    assignment, download = assignment_of(output), download_of(output, student)
    reference = read_reference(output.settings.folders.get("reference"), assignment)
    assert download
    summary = grade_class(download, out, assignment, reference, jobs=1, only=student)
    if summary.older:
        raise GraderError(f"{download} has an older attempt than the one that counts")
    if summary.failed or summary.graded + summary.unchanged == 0:
        raise GraderError(f"{student} could not be graded from {download}")
    said = summary.changes[0].splitlines()[0] if summary.changes else "Graded; no score moved."
    return "\n".join([said, *output.outdated_uploads()])


if __name__ == "__main__":
    try:
        print(grade_again(Path(sys.argv[1]), sys.argv[2]))
    except (GraderError, OSError) as error:
        print(error)
        sys.exit(2)
