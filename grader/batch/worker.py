"""What happens to one submission, whether on this machine or on a cluster."""

import json
import traceback
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from grader.assignment.public import Assignment
from grader.assignment.reference import Reference
from grader.batch.digests import FAILED, Digests, digest, still_holds, submission_digests
from grader.batch.drawing import render_report
from grader.errors import GraderError
from grader.gradebook.marks import Marks, fingerprint
from grader.gradebook.policy import Policy
from grader.gradebook.record import Value
from grader.gradebook.standing import standing_of
from grader.intake.read import describe_entry, read_entry
from grader.lms.download import Entry
from grader.model.result import Confinement, Result, ungraded
from grader.model.submission import ACCEPT_OR_CORRECT, Source, Submission
lazy from grader.batch.profiles import Profiles
lazy from grader.pipeline import Pipeline

GRADER_FAILED = "The grader itself failed, which says nothing about the work."


@dataclass(frozen=True, repr=False)  # a repr would put the seed in logs
class Batch:
    """What is the same for every submission."""

    assignment: Assignment
    reference: Reference
    seed: int
    confinement: Confinement
    hidden: tuple[Path, ...]
    policy: Policy
    digests: Digests
    download: Path
    others: tuple[Assignment, ...]  # that a hand-in might be for instead


@dataclass(frozen=True, repr=False)
class Task:
    source: Entry | Submission
    graded_from: Digests  # of the result that exists, if any
    marks: Marks
    name: str  # as the roster has it
    correction: Value | None = None  # files that staff put in place of the student's


class Graded(NamedTuple):
    """Ready to be written, so that the one process that writes has little else to do."""

    student: str
    failed: bool
    result: bytes
    report: bytes
    profile: bytes = b""  # for the search for similar work


def read(batch: Batch, task: Task) -> Task | Graded | None:
    """The task with its submission read; None if its result still holds."""
    if not isinstance(task.source, Submission):
        try:
            handed_in = read_entry(task.source, batch.assignment, batch.others)
            task = replace(task, source=_corrected(handed_in, task.correction))
        except Exception as error:
            return failure(batch, task, _cause(error))
    return None if still_holds(task.graded_from, _digests(batch, task)) else task


def _corrected(handed_in: Submission, correction: Value | None) -> Submission:
    if not correction:
        return handed_in
    sources = {
        path: Source(text, origin, tuple(map(tuple, cells)), base)
        for path, (text, origin, cells, base) in correction["sources"].items()
    }
    names = ", ".join(correction["names"])
    held: list[str] = []  # giving a corrected file settles which work counts
    if submission_digests(handed_in)["code"] != correction["replaces"]:
        held.append(f"Other code was handed in after staff corrected {names}, which still stands.")
    return replace(
        handed_in,
        sources=handed_in.sources | sources,
        answers=handed_in.answers | correction["answers"],
        notes=[*handed_in.notes, f"Staff graded a corrected {names} in place of yours."],
        held=held,
        problem=None if sources else handed_in.problem,
    )


def failure(batch: Batch, task: Task, cause: str) -> Graded:
    source = task.source
    submission = source if isinstance(source, Submission) else describe_entry(source)
    result = ungraded(submission, batch.assignment.manifest, batch.confinement, GRADER_FAILED)
    result["attention"].append(cause)  # for the TA alone: it may quote the reference
    return _finish(batch, task, result, _digests(batch, task) | {"grader": FAILED})


class Worker:
    """Grades one submission at a time, and starts its pipeline when the first needs it."""

    def __init__(self, batch: Batch) -> None:
        self.profiles = Profiles(batch.assignment)
        self.batch, self.stack = batch, ExitStack()
        self.pipeline: Pipeline | None = None

    def grade(self, unread: Task) -> Graded | None:
        batch = self.batch
        task = read(batch, unread)
        if not isinstance(task, Task):
            return task
        assert isinstance(task.source, Submission)
        self.pipeline = self.pipeline or self._start()
        try:
            result = self.pipeline.grade(task.source)
            if not task.correction:
                result["held"] += _better_versions(self.pipeline, task.source, result)
            graded = _finish(batch, task, result, _digests(batch, task))
            return graded._replace(profile=self.profiles.make(task.source, result))
        except Exception as error:
            self.close()  # it may be what broke
            return failure(batch, task, _cause(error))

    def _start(self) -> Pipeline:
        """Stops the run if it fails, or every result would be replaced by a failure."""
        batch = self.batch
        try:
            return self.stack.enter_context(
                Pipeline.for_grading(
                    batch.assignment, batch.reference, batch.seed, batch.confinement, batch.hidden
                )
            )
        except GraderError:
            raise
        except Exception as error:
            raise GraderError(f"a worker could not start: {_cause(error)}") from None

    def close(self) -> None:
        self.pipeline = None
        self.stack.close()


def _better_versions(pipeline: Pipeline, submission: Submission, result: Result) -> list[str]:
    """Choosing among versions can be wrong, and that matters only if another earns more."""
    reasons, score = [], result["score"] or 0
    for version in submission.passed_over if score < result["max_score"] else ():
        other = pipeline.grade(replace(submission, sources=version.sources))["score"] or 0
        if other > score:
            reasons.append(
                f"{version.origin} was passed over, and would score {other:g} instead of "
                f"{score:g}. {ACCEPT_OR_CORRECT}"
            )
    return reasons


def _cause(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{Path(place.filename).name}:{place.lineno}: {error!r}"


def _digests(batch: Batch, task: Task) -> Digests:
    known = submission_digests(task.source) if isinstance(task.source, Submission) else {}
    if task.correction:
        known["correction"] = fingerprint(task.correction)
    return known | batch.digests | {"download": digest(batch.download)}


def _finish(batch: Batch, task: Task, result: Result, digests: Digests) -> Graded:
    result["digests"] = digests
    manifest = batch.assignment.manifest
    standing = standing_of(result, manifest, batch.policy, task.marks, task.name)
    report = render_report(result, manifest, standing)
    stored = json.dumps(result, check_circular=False).encode()
    failed = digests["grader"] == FAILED
    return Graded(result["student"], failed, stored, report)
