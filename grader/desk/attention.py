"""The list of what needs attention, and the ways to settle each line."""

from flask import Blueprint, Response, request

from grader.desk.web import decide, desk, done, handle, page, require_unchanged, student_in, typed
from grader.errors import GraderError
from grader.gradebook.attention import Concern, noted_key
from grader.gradebook.grades import MISSING
from grader.gradebook.marks import ACCEPT, TOTAL, mark_value
from grader.gradebook.record import Change, ChangedMeanwhile, Key

views = Blueprint("attention", __name__, url_prefix="/attention")


def _named() -> list[str]:
    return [student_in(name) for name in request.form.getlist("who")]


@views.get("")
def lines() -> bytes:
    return page("attention.html")


@views.post("/choose")
def choose() -> Response:
    """Keeps one side of a conflict, or confirms a mark for the work as it is now."""
    book = desk().book
    decision = book.record.decisions.get(typed("decision"))
    if decision is None:
        raise GraderError("There is no such decision.")
    key = book.record.key_of(decision)
    require_unchanged(key)
    if key.kind == "mark":
        decide([book.mark(key.subject, key.item, decision.value)])
    else:
        decide([Change(key, decision.value, decision.about)])
    return done("Settled.")


@views.post("/accept")
def accept() -> Response:
    decide([desk().book.mark(student, ACCEPT, mark_value(1)) for student in _named()])
    return done("Accepted as graded.")


@views.post("/noted")
def noted() -> Response:
    book, concern = desk().book, Concern("note", request.form["text"].replace("\r\n", "\n"))
    students = [student for student in _named() if student in book.results] or [""]
    decide([Change(noted_key(book, it, concern), {"text": concern.text}) for it in students])
    return done("Noted.")


@views.post("/whose")
def whose() -> Response:
    book, student = desk().book, student_in(typed("who"))
    members = book.roster.members if book.roster else []
    chosen = [member for member in members if handle(member.row.text) == typed("person")]
    if not chosen:
        raise ChangedMeanwhile("Choose a person from the roster as it is now.")
    decide([Change(Key("person", student), dict(chosen[0].person))])
    return done(f"{student} is now {chosen[0].name}'s.")


@views.post("/similar")
def similar() -> Response:
    if typed("pairs") != desk().similar_key.item:
        raise ChangedMeanwhile("Not saved: other pairs have been found meanwhile.")
    decide([Change(desk().similar_key, {"text": "Similar submissions"})])
    return done("Noted.")


@views.post("/leave")
def leave() -> Response:
    decide([Change(Key("noted", name, MISSING), {"text": MISSING}) for name in _named()])
    return done("Noted.")


@views.post("/zero")
def zero() -> Response:
    book, value = desk().book, mark_value(0, "Nothing was handed in.")
    absent = [name for name in _named() if name in book.missing and not book.given(name, TOTAL)]
    decide([book.mark(name, TOTAL, value) for name in absent])
    who = book.name_of(absent[0]) if len(absent) == 1 else f"{len(absent)} students"
    return done(f"Gave a total of 0 to {who}.")
