"""The result of one submission: plain JSON, from which every report is drawn."""

from typing import Literal, NotRequired, TypedDict

from grader.model.manifest import Manifest
from grader.model.signature import Signature
from grader.model.submission import Person, Submission

FORMAT = 1  # raised when a field changes or goes; a new field needs no more than a migration
Status = Literal["passed", "failed", "crashed", "timeout", "unimplemented", "blocked"]
Kind = Literal["value", "gradient", "shape", "state", "speed"]
Confinement = Literal["landlock", "bubblewrap", "seatbelt", "user", "none"]

MAY_RISE = "Grading runs this part with right versions of what it calls, so its score may rise."
STATUS_WORDS: dict[Status, str] = {
    "passed": "passed",
    "failed": "failed",
    "crashed": "crashed",
    "timeout": "timed out",
    "unimplemented": "not implemented yet",
    "blocked": "blocked",
}
KIND_WORDS: dict[Kind, str] = {
    "value": "values",
    "gradient": "gradient",
    "shape": "shape",
    "state": "running state",
    "speed": "speedup",
}


class Location(TypedDict):
    """A line of the student's own code."""

    file: str  # path in the handout
    line: int
    where: str  # as the student knows it: "lab/layers.py:12", or a notebook's cell
    function: str
    text: str


class Figure(TypedDict):
    """Data to draw. Numbers that are not finite are None.

    map:    `series` has a row a key; each cell is 0 (right), 1 (wrong) or None (not finite)
    series: "expected" and "yours", element by element
    bars:   one number a label; less is better, and "limit" is the most that passes
    curves: one line a label, step by step
    """

    type: Literal["map", "series", "bars", "curves"]
    title: str
    series: dict[str, list[float | None]]


class ValueResult(TypedDict):
    name: str
    ok: bool
    expected: str  # a short excerpt that holds the worst element
    observed: str


class CheckResult(TypedDict):
    name: str
    title: str
    kind: Kind
    status: Status
    score: float
    max_score: float
    message: str  # what happened; on a pass, empty or why the points were kept
    readings: list[str]  # what the evidence suggests
    values: list[ValueResult]
    trace: list[Location]  # outermost call first
    printed: str
    figures: list[Figure]


class Listing(TypedDict):
    """One function of the student's."""

    file: str  # path in the handout
    where: str
    function: str
    first_line: int
    text: str
    regions: list[tuple[int, int]]  # first and last line of what the student filled in


class PartResult(TypedDict):
    title: str
    status: Status
    score: float
    max_score: float
    message: str  # about the part as a whole, or empty
    mistakes: list[str]  # ids, explained in Result["diagnoses"]
    checks: list[CheckResult]
    functions: list[str]  # keys of Result["listings"]; one that was not found has none


class Diagnosis(TypedDict):
    """Prose, in which `backticks` mark code."""

    title: str
    saw: str
    why: str
    look: str


class ShownLine(TypedDict):
    """A line of the student's code in an excerpt."""

    number: int  # as the student's editor shows it
    text: str
    marked: bool  # it is one of the fault's `lines`


class Change(TypedDict):
    """One piece of a mend. For staff only: it gives the answer away."""

    where: str
    before: str  # whole lines of the student's text
    after: str


class FaultResult(TypedDict):
    """A place in one student's code, with its price."""

    part: str  # the one part that pays for it
    file: str  # path in the handout; empty if no place is known
    lines: list[int]  # at most three, best first, as the student's editor numbers them
    proved: bool  # a mend was found: one change there makes the part right
    mistake: str | None  # its name, explained in Result["diagnoses"]
    cost: float
    kind: str  # such as "a sign"; empty if not known
    message: str  # what else is known about it
    where: list[str]  # each of `lines` as the student knows it: "lab/layers.py:12", or a cell
    excerpt: list[ShownLine]  # the lines among their neighbours
    error: NotRequired[str]  # what it raises, if anything; `message` then starts with it
    timed_out: NotRequired[bool]  # it makes the code take too long
    checks: NotRequired[list[str]]  # those of its part that show it; `message` tells of the first
    mend: NotRequired[list[Change]]  # only in staff's results, and never in a student's report
    signature: NotRequired[Signature]  # for staff: tells who else has the same fault
    by_signature: NotRequired[bool]  # `mistake` was written for faults with just that signature


class Result(TypedDict):
    format: int
    student: str
    assignment: str
    title: str
    score: float | None  # None when it could not be graded, which is never a 0
    max_score: float
    problem: str | None  # why it could not be graded; `parts` is then empty
    parts: dict[str, PartResult]
    faults: list[FaultResult]  # in the order to fix; a part's costs add up to what it lost
    fix_first: str | None  # a part
    diagnoses: dict[str, Diagnosis]
    listings: dict[str, Listing]
    notes: list[str]
    attention: list[str]  # for the TA: never in the student's report
    held: list[str]  # why the grade stays out of uploads; each says how the TA settles it
    answers: dict[str, str]
    pictures: NotRequired[dict[str, str]]  # data URLs, by their address in `answers`
    people: list[Person]
    submitted: str | None
    late: bool
    lms: NotRequired[str]
    reply_to: NotRequired[str]
    sandbox: Confinement
    digests: NotRequired[dict[str, str]]  # what it was graded from, to tell what changed


def ungraded(
    submission: Submission, manifest: Manifest, sandbox: Confinement, problem: str | None
) -> Result:
    """A result with no score: final if there is a problem, else for the judge to fill in."""
    return Result(
        format=FORMAT,
        student=submission.student,
        assignment=manifest.name,
        title=manifest.title,
        score=None,
        max_score=manifest.max_score,
        problem=problem,
        parts={},
        faults=[],
        fix_first=None,
        diagnoses={},
        listings={},
        notes=list(submission.notes),
        attention=[*submission.attention, *([problem] if problem else [])],
        held=list(submission.held),
        answers=submission.answers,
        pictures=submission.pictures,
        people=submission.people,
        submitted=submission.submitted,
        late=submission.late,
        lms=submission.lms,
        reply_to=submission.reply_to,
        sandbox=sandbox,
    )
