"""A student's own check: their files as saved, against the recorded key."""

from collections.abc import Callable, Collection
from pathlib import Path

from grader.errors import GraderError
from grader.intake.read import read_path
from grader.model.audience import for_student
from grader.model.result import Result
from grader.pipeline import Pipeline
from grader.student.handout import find_handout, handout_assignment


def self_check(
    path: Path,
    assignment_name: str | None = None,
    parts: Collection[str] | None = None,
    fork_self: bool = False,
    before_searching: Callable[[Result], None] | None = None,
) -> Result:
    handout = find_handout(path)
    assignment = handout_assignment(handout, assignment_name)
    submission = read_path(handout, assignment, answers=False)
    if submission.problem:
        raise GraderError(f"{handout}: {submission.problem}")
    with Pipeline.for_checking(assignment, fork_self) as pipeline:
        return for_student(pipeline.grade(submission, parts, before_searching), assignment.manifest)
