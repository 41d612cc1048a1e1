"""The class as one table: grades.csv, and the lines that sum it up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.gradebook.attention import WAITING, Concern, Line, as_lines, class_concerns, concerns_of
from grader.gradebook.book import Book
from grader.gradebook.marks import TOTAL
from grader.gradebook.standing import Standing, part_scores
from grader.model.submission import Person
from grader.sheet import Cell, to_csv

IDENTITY = ("name", "sis_id", "login", "email")
COMPLETE, UNMARKED = "complete", "not marked yet"
UNGRADED, MISSING = "could not be graded", "did not submit"
UNTIMED, HELD, IN_CONFLICT = "days late not given", "held for your decision", "marks in conflict"
NAMES_SHOWN = 10


class Grade(NamedTuple):
    people: list[Person]
    standing: Standing
    concerns: list[Concern]
    status: str

    @property
    def total(self) -> float | None:
        """None unless it may be uploaded."""
        return self.standing.total if self.status == COMPLETE else None


class Grades:
    """Where everyone stands at one moment. Given the moment before, it reuses what still holds."""

    def __init__(
        self,
        book: Book,
        digests: Mapping[str, str] | None = None,  # of the last run
        remarks: Sequence[str] = (),  # about the class as such
        earlier: Grades | None = None,
    ) -> None:
        self.book, self._remarks, self._digests = book, remarks, digests or {}
        self._standings = {student: book.standing(student) for student in book.results}
        self.by_student: dict[str, Grade] = {}
        for student, standing in self._standings.items():
            if earlier and earlier._standings.get(student) is standing:
                self.by_student[student] = earlier.by_student[student]
            else:
                self.by_student[student] = self._grade(student)

    def _grade(self, student: str) -> Grade:
        book, standing = self.book, self.book.standing(student)
        concerns = concerns_of(book, student, self._digests)
        kinds = {concern.kind for concern in concerns}
        if "conflict" in kinds or book.disputed:
            status = IN_CONFLICT
        elif kinds & {"ungraded", "pending"}:
            status = UNGRADED
        elif kinds & {"held", "excess", "lapsed"}:
            status = HELD
        elif not standing.by_hand and None in (mark.points for mark in standing.answers.values()):
            status = UNMARKED
        else:
            status = UNTIMED if "untimed" in kinds else COMPLETE
        held = bool(kinds.intersection(WAITING) or book.disputed)
        standing = replace(standing, attention=[it.text for it in concerns], held=held)
        return Grade(book.people[student], standing, concerns, status)

    def given_without_work(self) -> dict[str, float]:
        """Totals that were set by hand for those who did not submit."""
        totals = {name: self.book.given(name, TOTAL) for name in self.book.missing}
        return {name: it.value for name, it in totals.items() if it and it.value is not None}

    def attention(self) -> list[Line]:
        concerns = {student: grade.concerns for student, grade in self.by_student.items()}
        for name in self.book.missing:
            if found := concerns_of(self.book, name, self._digests):
                concerns[name] = found
        lines = [Line(it) for it in class_concerns(self.book, self._remarks)] + as_lines(concerns)
        return sorted(lines, key=lambda line: line.concern.kind not in WAITING)

    def to_csv(self) -> str:
        return to_csv(self._rows())

    def _rows(self) -> Iterator[Sequence[Cell]]:
        book = self.book
        parts, questions = list(book.manifest.parts), [q.id for q in book.manifest.questions]
        figures = [*parts, "code", *questions, "penalty"]
        yield ["student", *IDENTITY, *figures, "total", "out of", "status", "attention", "bonus"]
        members: dict[str, list[Mapping[str, object]]] = defaultdict(list)
        for member in book.roster.members if book.roster else []:
            for student in member.students:
                members[student].append(member.person)
        for student, grade in self.by_student.items():
            standing = grade.standing
            scores = part_scores(book.terms.result(book.results[student], book.manifest), standing)
            scores |= {id: mark.points for id, mark in standing.answers.items()}
            cells: list[Cell] = [*map(scores.get, parts), standing.code]
            cells += [*map(scores.get, questions), standing.penalty, grade.total]
            cells += [standing.max_total, grade.status, " ".join(standing.attention)]
            cells.append(standing.bonus.points if standing.bonus else None)
            # The roster knows more about a person, unless it lacks one of a group.
            people: Sequence[Mapping[str, object]] = max(members[student], grade.people, key=len)
            for person in people or [{}]:
                yield [student, *_identity(person), *cells]
        by_hand = self.given_without_work()
        for name, member in book.missing.items():
            total = [by_hand[name], book.max_total] if name in by_hand else [None, None]
            yield ["", *_identity(member.person), *[None] * len(figures), *total, MISSING, "", None]

    def summary(self) -> list[str]:
        book, grades = self.book, self.by_student
        code = [grade.standing.code for grade in grades.values() if grade.standing.code is not None]
        lines = []
        if code:
            most = book.terms.manifest(book.manifest).max_score
            mean = f"{sum(code) / len(code):.1f} of {most:g}"
            lines.append(f"Submissions: {len(grades)}. Mean for the code: {mean}.")
        if unmarked := sum(grade.status == UNMARKED for grade in grades.values()):
            lines.append(f"{UNMARKED.capitalize()} ({unmarked}): run `grader mark`, then export.")
        for status in (UNGRADED, HELD, IN_CONFLICT):
            lines += listed(status, [name for name in grades if grades[name].status == status])
        if not book.policy.points_a_day(1):
            late = [name for name in grades if grades[name].standing.late]
            lines += listed("late, at no cost until you set --penalty", late)
        lines += listed(MISSING, [member.name for member in book.missing.values()])
        lines += listed("dropped from the class", book.dropped)
        notes = [_in_one_line(line) for line in self.attention()]
        return lines + listed("needs your attention", notes, "\n  ")


def _in_one_line(line: Line) -> str:
    count, text = len(line.students), line.concern.text
    if count > 1:
        return f"{count} students: {text}"
    return f"{line.students[0]}: {text}" if count else text


def listed(title: str, names: Sequence[str], gap: str = " ", most: int = NAMES_SHOWN) -> list[str]:
    if not names:
        return []
    shown = list(names[:most])
    if len(names) > most:
        shown.append(f"and {len(names) - most} more")
    joint = "; " if gap == " " else gap
    return [f"{title[0].upper()}{title[1:]} ({len(names)}):{gap}{joint.join(shown)}"]


def _identity(person: Mapping[str, object]) -> list[str]:
    return [str(person.get(key, "")) for key in IDENTITY]
