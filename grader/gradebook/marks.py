"""Marks: what a person has decided about one student, item by item."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook.record import Decision, Value
from grader.model.manifest import Manifest
from grader.model.result import Result
from grader.sheet import to_number

# An item is a question's id, a part's name, or one of these.
EXTENSION, DAYS_LATE, BONUS, TOTAL = "extension", "days late", "bonus", "total"
ACCEPT, DROP = "accept", "drop"
SWITCHES = (ACCEPT, DROP)  # either given or not; their points are 1
MAX_DAYS = 366
MAX_COMMENT = 20_000  # characters


class RubricItem(NamedTuple):
    id: str
    cost: float
    comment: str


Rubric = Mapping[str, RubricItem]  # one question's, by id


class Given(NamedTuple):
    """One mark, out of the points that the assignment itself gives the item."""

    value: float | None
    comment: str
    work: str | None = None  # digest of the work that it was given for
    rubric: tuple[RubricItem, ...] = ()
    raised: bool = False  # it was an appeal: no lower than what the student had without it


Marks = dict[str, Given]  # one student's, by item


def mark_value(points: float | None, comment: str = "", rubric: list[str] | None = None) -> Value:
    """As the record keeps it. A mark has points or rubric items, never both."""
    if len(comment) > MAX_COMMENT:
        raise GraderError(f"a comment may have up to {MAX_COMMENT:,} characters")
    return {"points": points, "comment": comment, "rubric": sorted(rubric or [])}


def given_by(decision: Decision, rubric: Rubric, out_of: float) -> Given | None:
    if decision.value is None:
        return None
    points, ids = decision.value["points"], decision.value["rubric"]
    items = tuple(item for item in rubric.values() if item.id in ids) if ids else ()
    if items:
        points = round(max(0, out_of - sum(item.cost for item in items)), 2)
    about = decision.about
    return Given(points, decision.value["comment"], about.get("work"), items, "raised" in about)


def limits_of(manifest: Manifest) -> dict[str, float]:
    """Every item, with the most that it can be given."""
    points = {question.id: question.points for question in manifest.questions} | manifest.parts
    full = sum(points.values())
    others = {EXTENSION: MAX_DAYS, DAYS_LATE: MAX_DAYS, BONUS: full, TOTAL: 2 * full}
    return points | others | dict.fromkeys(SWITCHES, 1)


def needs_reason(item: str, manifest: Manifest) -> bool:
    return item in manifest.parts or item in (BONUS, TOTAL)


def checked_number(text: str, what: str, most: float) -> float:
    number = to_number(text)
    if number is None or number > most:
        raise GraderError(f"{what} must be a number from 0 to {most:g}, not {text!r}")
    return round(number, 2)


def work_behind(item: str, result: Result, manifest: Manifest) -> str | None:
    """A digest of what a mark on this item is about. Once that changes, the mark is stale."""
    digests = result.get("digests", {})
    code = digests.get("code", "")
    if item in (EXTENSION, BONUS, DROP):
        return None
    if item in manifest.parts:
        return fingerprint(code)
    if item == ACCEPT:
        return fingerprint(code, digests.get("details"), result["held"])
    if item in (DAYS_LATE, TOTAL):
        answers = sorted(result["answers"].items())
        return fingerprint(code, answers, result["submitted"], digests.get("attachment"))
    return fingerprint(" ".join(result["answers"].get(item, "").split()))


def fingerprint(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]


NO_WORK = fingerprint("")  # behind a mark for a blank, or for nothing handed in
