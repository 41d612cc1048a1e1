"""A result together with a person's marks and any late penalty."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.gradebook.marks import DAYS_LATE, EXTENSION, Marks
from grader.gradebook.policy import Policy
from grader.model.manifest import Manifest
from grader.model.result import Result


class Mark(NamedTuple):
    points: float | None  # None: not marked yet
    comment: str = ""
    stale: bool = False  # the student's work changed after it was marked


@dataclass
class Standing:
    code: float | None  # after overrides; None if it could not be graded
    total: float | None  # None until everything is marked
    max_total: float
    answers: dict[str, Mark] = field(default_factory=dict)  # by question id
    overrides: dict[str, Mark] = field(default_factory=dict)  # by part
    penalty: float = 0  # points taken for lateness
    lateness: str = ""  # in words, for the student
    attention: list[str] = field(default_factory=list)  # for the TA alone
    late: bool = False
    name: str = ""  # as the roster has it


def work_behind(item: str, result: Result, manifest: Manifest) -> str:
    """What a mark on this item is about. Once that changes, the mark is stale."""
    if item == EXTENSION:
        return ""
    if item in manifest.parts or item == DAYS_LATE:
        return result.get("digests", {}).get("code", "")
    return " ".join(result["answers"].get(item, "").split())


def code_score(result: Result, manifest: Manifest, marks: Marks) -> float | None:
    """After overrides."""
    overrides = {part: marks[part].value for part in manifest.parts if part in marks}
    scores: dict[str, float | None] = dict.fromkeys(manifest.parts, None)
    scores |= {name: part["score"] for name, part in result["parts"].items()}
    return _sum(*(scores | overrides).values()) if overrides else result["score"]


def standing_of(
    result: Result, manifest: Manifest, policy: Policy, marks: Marks, name: str = ""
) -> Standing:
    questions = () if policy.code_only else manifest.questions
    max_total = manifest.max_score + sum(question.points for question in questions)
    standing = Standing(code_score(result, manifest, marks), None, max_total, name=name)
    marked = {
        item: Mark(value, comment, work not in (None, work_behind(item, result, manifest)))
        for item, (value, comment, work) in marks.items()
    }
    standing.attention = [
        f"The work changed after {item} was marked. To confirm the mark, edit its comment."
        for item, mark in marked.items()
        if mark.stale
    ]
    if questions and not result["answers"] and not result["problem"]:
        standing.attention.append("No notebook with the written answers was found.")
    standing.answers = {q.id: marked.get(q.id, Mark(None)) for q in questions}
    standing.overrides = {part: marked[part] for part in manifest.parts if part in marked}
    earned = _sum(standing.code, *(mark.points for mark in standing.answers.values()))

    rate = policy.points_a_day(standing.max_total)
    extension = marked.get(EXTENSION, Mark(None)).points or 0
    days = marked.get(DAYS_LATE, Mark(None)).points
    if days is not None:
        days = max(0, math.ceil(days - extension))
    elif result["submitted"] and policy.due:
        days = policy.days_late(result["submitted"], extension)
    elif result["late"]:
        standing.late, standing.lateness = True, "Handed in late"
        if rate:
            standing.attention.append(f"Late by an unknown time: give `{DAYS_LATE}` in marks.csv.")
            return standing
    elif policy.due and rate and not any("canvas_id" in person for person in result["people"]):
        standing.attention.append("The download gives no time, so it counts as on time.")
    if days:
        standing.late, standing.lateness = True, f"{_days(days)} late"
        standing.penalty = round(min(days * rate, earned if earned is not None else math.inf), 2)
    if extension and days is not None:
        standing.lateness = f"{standing.lateness or 'On time'}, extended by {_days(extension)}"
    standing.total = _sum(earned, -standing.penalty)
    return standing


def _sum(*points: float | None) -> float | None:
    return None if None in points else round(sum(filter(None, points)), 2)


def _days(count: float) -> str:
    return f"{count:g} day" + "s" * (count != 1)
