"""Everything that a person should look at, each with its reason."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from grader.gradebook.book import Book
from grader.gradebook.marks import (
    ACCEPT,
    DAYS_LATE,
    EXTENSION,
    NO_WORK,
    SWITCHES,
    TOTAL,
    fingerprint,
    given_by,
    work_behind,
)
from grader.gradebook.naming import lapsed
from grader.gradebook.record import Decision, Key
from grader.gradebook.standing import is_stale
from grader.lms.systems import system_of
from grader.sheet import to_text

OUTDATED = "Not in the last download, so graded with earlier checks, reference, seed or grader."
DRAFT = "This is a draft, which was never submitted. Accept the grade, or give a total by hand."
# Each kind has its own way of being settled. The waiting ones keep a grade out of uploads.
Waiting = Literal["conflict", "held", "untimed", "ungraded", "pending", "excess", "lapsed"]
Kind = Literal[Waiting, "stale", "whose", "note"]
WAITING: tuple[Kind, ...] = get_args(Waiting)
MANY = 4  # students with the same note, from which on it is one line


class Concern(NamedTuple):
    kind: Kind
    text: str
    key: Key | None = None  # the decision that it is about


@dataclass
class Line:
    """A concern with all whom it concerns: nobody, if it is about the class as such."""

    concern: Concern
    students: list[str] = field(default_factory=list)


def concerns_of(book: Book, student: str, digests: Mapping[str, str]) -> list[Concern]:
    """`digests` are those of the last run."""
    found = [_conflict(book, key) for key in book.conflicts(student)]
    found += _of_the_work(book, student) if student in book.results else []
    for concern in _notes(book, student, digests) if student in book.results else ():
        if concern.text not in (it.text for it in found) and not is_noted(book, student, concern):
            found.append(concern)
    return found


def _of_the_work(book: Book, student: str) -> Iterator[Concern]:
    result, standing, marks = book.results[student], book.standing(student), book.marks_of(student)
    stale = [item for item in marks if is_stale(item, marks[item], result, book.manifest)]
    correction = book.correction(student)
    if result.get("digests", {}).get("correction") != (correction and fingerprint(correction)):
        yield Concern("pending", "The corrected files have changed since this was graded.")
    if standing.by_hand is None or TOTAL in stale:
        if standing.code is None:
            yield Concern("ungraded", result["problem"] or "It has no score.")
        if standing.untimed:
            yield _untimed(book, student)
        if ACCEPT not in marks or marks[ACCEPT].work != work_behind(ACCEPT, result, book.manifest):
            yield from (Concern("held", reason) for reason in result["held"])
            if any(hand_in.draft for hand_in in book.hand_ins.get(student, ())):
                yield Concern("held", DRAFT)
            for other in sorted(book.shared.get(student, ())):
                yield Concern("held", f"Somebody named here is also named in {other}.")
    for item in (*standing.answers, *standing.overrides):
        if item in marks and (marks[item].value or 0) > book.limits[item]:
            text = f"{item} is now out of {book.limits[item]:g}, which is less than its mark."
            yield Concern("excess", text, Key("mark", student, item))
    for item in stale:
        key = Key("mark", student, item)
        if item == DAYS_LATE and book.policy.points_a_day(1) and not standing.by_hand:
            text = f"Handed in again after its `{DAYS_LATE}` was given: confirm or change that."
            yield Concern("untimed", text, key)
        elif item in (TOTAL, *standing.answers, *standing.overrides):
            text = f"The work changed after {item} was marked: confirm or change the mark."
            # Such a mark says nothing at all about the work that there is now.
            lapsed = item == TOTAL or (item in standing.answers and marks[item].work == NO_WORK)
            yield Concern("lapsed" if lapsed else "stale", text, key)


def is_in_question(book: Book, student: str) -> bool:
    """Whether other work may yet take the place of what was read."""
    return any(it.kind in ("held", "ungraded", "pending") for it in _of_the_work(book, student))


def _untimed(book: Book, student: str) -> Concern:
    doubt, extension = book.standing(student).untimed, book.given(student, EXTENSION)
    if not book.tells_lateness:
        return Concern("untimed", f"{doubt}. With a `--penalty`, the total has to wait.")
    text = f"{doubt}: give its `{DAYS_LATE}`."
    if extension and extension.value:
        text += " Count from the class's due date: "
        text += f"the days of its extension ({extension.value:g}) are then taken off."
    return Concern("untimed", text, Key("mark", student, DAYS_LATE))


def _notes(book: Book, student: str, digests: Mapping[str, str]) -> Iterator[Concern]:
    result = book.results[student]
    if student in book.doubts:
        yield Concern("whose", book.doubts[student])
    for text in result["attention"]:
        if text not in result["held"] and text != result["problem"]:
            yield Concern("note", text)
    if not result["problem"]:
        if book.standing(student).answers and not result["answers"]:
            yield Concern("note", "No notebook with the written answers was found.")
        if not digests.items() <= result.get("digests", {}).items():
            yield Concern("note", OUTDATED)


def class_concerns(book: Book, remarks: Sequence[str] = ()) -> list[Concern]:
    found = [_conflict(book, key) for key in book.disputed]
    notes = [*remarks, *_about_times(book), *lapsed(book)]
    if book.roster and book.missing:
        notes += book.roster.about_groups({s: book.people[s] for s in book.results})
    for subject in book.record.subjects("mark"):
        if not book.knows(subject) and not book.is_dropped(subject) and book.marks_of(subject):
            items = ", ".join(book.marks_of(subject))
            notes.append(f"Nobody is called {subject!r} yet, so this waits for them: {items}.")
    concerns = [Concern("note", text) for text in notes]
    return found + [concern for concern in concerns if not is_noted(book, "", concern)]


def _about_times(book: Book) -> Iterator[str]:
    def is_timeless(student: str) -> bool:
        result, system = book.results[student], system_of(book.results[student])
        told = result["submitted"] or student in book.hand_ins or book.standing(student).untimed
        return not told and not (system and system.lateness == "mark")

    if book.policy.due and any(map(is_timeless, book.results)):
        yield (
            "The download gives no times, so `--due` cannot tell who was late. "
            f"Everyone counts as on time until you give their `{DAYS_LATE}`."
        )
    untimed = (result for s, result in book.results.items() if book.standing(s).untimed)
    systems = filter(None, map(system_of, untimed))
    for warning in sorted({system.late_policy for system in systems if system.late_policy}):
        yield f"Lateness costs {book.policy.penalty} a day here. {warning}"
    has_times = any(result["submitted"] for result in book.results.values())
    if has_times and book.policy.points_a_day(1) and not book.policy.due:
        yield "Nobody is late until you give `--due`, so the `--penalty` takes nothing."


def noted_key(book: Book, student: str, concern: Concern) -> Key:
    """A note that was read comes back if the code changes."""
    code = book.results[student].get("digests", {}).get("code") if student else ""
    return Key("noted", student, fingerprint(concern.text, code))


def is_noted(book: Book, student: str, concern: Concern) -> bool:
    return bool(book.record.value(noted_key(book, student, concern)))


def as_lines(by_student: Mapping[str, Sequence[Concern]]) -> list[Line]:
    """What keeps a grade back comes first, and what many share is one line."""
    sharing: dict[Concern, list[str]] = defaultdict(list)
    for student, concerns in by_student.items():
        for concern in concerns:
            sharing[concern].append(student)
    lines = []
    for concern, students in sharing.items():
        if len(students) >= MANY or len(students) == len(by_student):
            lines.append(Line(concern, students))
        else:
            lines += [Line(concern, [student]) for student in students]
    return sorted(lines, key=lambda line: (line.concern.kind not in WAITING, -len(line.students)))


def _conflict(book: Book, key: Key) -> Concern:
    sides = " or ".join(f"{in_words(book, it)} ({it.action.by})" for it in book.record.rivals(key))
    return Concern("conflict", f"Conflict over {subject_of(book, key)}: {sides}.", key)


def subject_of(book: Book, key: Key) -> str:
    return {
        "mark": key.item,
        "person": "whose work it is",
        "correction": "the corrected files",
        "noted": "noted",
        "rubric": f"a rubric item of {key.subject}",
        "group": f"the words for {key.item}",
        "price": f"the price of {key.item}",
        "weight": f"the worth of {key.item}",
        "exported": "an upload",
    }[key.kind]


def in_words(book: Book, decision: Decision) -> str:
    (kind, _, item), value = decision.key, decision.value
    if value is None:
        return "nothing"
    if kind == "mark":
        given = given_by(decision, book.rubrics.get(item, {}), book.limits.get(item, 0))
        assert given
        points = "yes" if item in SWITCHES else to_text(given.value) or "no points yet"
        comments = [*(it.comment for it in given.rubric), given.comment]
        return ", ".join([points, *(f"“{comment}”" for comment in comments if comment)])
    if kind == "rubric":
        return f"\N{MINUS SIGN}{to_text(value['cost'])}, “{value['comment']}”"
    if kind == "group":
        return f"“{value['title']}”, “{value['sentence']}”"
    if kind == "person":
        return str(value.get("name") or next(iter(value.values())))
    if kind == "correction":
        return ", ".join(value["names"])
    return f"“{value['text']}”" if kind == "noted" else to_text(value.get("points"))
