"""The class as one table: grades.csv, and the lines that sum it up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.gradebook.roster import Member, Roster
from grader.gradebook.sheet import Cell, to_csv
from grader.gradebook.standing import Standing
from grader.model.manifest import Manifest
from grader.model.result import Result
from grader.model.submission import Person

IDENTITY = ("name", "sis_id", "login", "email")
COMPLETE, UNMARKED = "complete", "not marked yet"
UNGRADED, MISSING = "could not be graded", "did not submit"
UNTIMED = "days late not given"
NAMES_SHOWN = 10


class Grade(NamedTuple):
    """All that the gradebook needs of one result."""

    people: list[Person]
    scores: dict[str, float | None]  # by part and question
    standing: Standing
    attention: list[str]

    @classmethod
    def of(cls, result: Result, standing: Standing) -> "Grade":
        scores: dict[str, float | None] = {n: p["score"] for n, p in result["parts"].items()}
        scores |= {n: mark.points for n, mark in (standing.overrides | standing.answers).items()}
        return cls(result["people"], scores, standing, result["attention"] + standing.attention)

    @property
    def status(self) -> str:
        if self.standing.code is None:
            return UNGRADED
        if any(mark.points is None for mark in self.standing.answers.values()):
            return UNMARKED
        return UNTIMED if self.standing.total is None else COMPLETE


@dataclass
class Grades:
    manifest: Manifest
    roster: Roster | None
    by_student: dict[str, Grade] = field(default_factory=dict)
    unpenalised: list[str] = field(default_factory=list)  # late, in a course with no penalty

    @property
    def missing(self) -> list[Member]:
        return self.roster.missing if self.roster else []

    def to_csv(self) -> str:
        return to_csv(self._rows())

    def _rows(self) -> Iterator[Sequence[Cell]]:
        parts, questions = list(self.manifest.parts), [q.id for q in self.manifest.questions]
        figures = [*parts, "code", *questions, "penalty", "total", "out of"]
        yield ["student", *IDENTITY, *figures, "status", "attention"]
        members: dict[str, list[Mapping[str, object]]] = defaultdict(list)
        for member in self.roster.members if self.roster else []:
            for student in member.students:
                members[student].append(member.person)
        for student, grade in self.by_student.items():
            standing = grade.standing
            scores = [*map(grade.scores.get, parts), standing.code]
            scores += [*map(grade.scores.get, questions), standing.penalty]
            scores += [standing.total, standing.max_total]
            # The roster knows more about a person, unless it lacks one of a group.
            people: Sequence[Mapping[str, object]] = max(members[student], grade.people, key=len)
            for person in people or [{}]:
                yield [
                    student,
                    *_identity(person),
                    *scores,
                    grade.status,
                    " ".join(grade.attention),
                ]
        for member in self.missing:
            yield ["", *_identity(member.person), *[None] * len(figures), MISSING, ""]

    def summary(self) -> list[str]:
        grades = self.by_student
        code = [grade.standing.code for grade in grades.values() if grade.standing.code is not None]
        lines = []
        if code:
            mean = f"{sum(code) / len(code):.1f} of {self.manifest.max_score:g}"
            lines.append(f"Submissions: {len(grades)}. Mean for the code: {mean}.")
        if unmarked := sum(grade.status == UNMARKED for grade in grades.values()):
            lines.append(f"{UNMARKED.capitalize()} ({unmarked}): fill in marks.csv, then export.")
        lines += listed(UNGRADED, [name for name in grades if grades[name].status == UNGRADED])
        lines += listed("late, at no cost until you set --penalty", self.unpenalised)
        lines += listed(MISSING, [member.name for member in self.missing])
        notes = [f"{name}: {note}" for name, grade in grades.items() for note in grade.attention]
        return lines + listed("needs your attention", notes, "\n  ")


def listed(title: str, names: Sequence[str], gap: str = " ") -> list[str]:
    more = [f"and {len(names) - NAMES_SHOWN} more"] * (len(names) > NAMES_SHOWN)
    shown = ("; " if gap == " " else gap).join([*names[:NAMES_SHOWN], *more])
    return [f"{title[0].upper()}{title[1:]} ({len(names)}):{gap}{shown}"] * bool(names)


def _identity(person: Mapping[str, object]) -> list[str]:
    return [str(person.get(key, "")) for key in IDENTITY]
