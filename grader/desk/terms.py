"""Decisions for the whole class, each shown with whose totals it would move."""

from dataclasses import replace
from typing import NamedTuple

from flask import Blueprint, Response, url_for

from grader.desk.web import decide, desk, done, page, require_unchanged, typed
from grader.errors import GraderError
from grader.gradebook.marks import checked_number
from grader.gradebook.naming import shared_in
from grader.gradebook.record import Change, Key
from grader.gradebook.shared import Shared
from grader.gradebook.standing import Standing
from grader.gradebook.terms import Terms

views = Blueprint("terms", __name__, url_prefix="/prices")
_MOST_WEIGHT = 1000


class Move(NamedTuple):
    student: str
    before: float
    after: float
    complete: bool  # else these are of what is marked so far


def _mistakes() -> dict[str, Shared]:
    """Those with a name: a group gets its price together with one."""
    return {id: it for id, it in shared_in(desk().book).items() if not it.signature}


def _titles() -> dict[str, str]:
    book = desk().book
    parts = next((result["parts"] for result in book.results.values() if result["parts"]), {})
    titles = {name: parts[name]["title"] if name in parts else name for name in book.manifest.parts}
    return titles | {it.id: f"Question {it.number}: {it.title}" for it in book.manifest.questions}


@views.get("")
def table() -> bytes:
    return page("prices.html", mistakes=shared_in(desk().book), titles=_titles())


def _proposal() -> tuple[Key, float | None]:
    """No points means as the assignment has it."""
    id, text = typed("id"), typed("points")
    if typed("kind") == "price" and id in (mistakes := _mistakes()):
        key, most = Key("price", "", id), mistakes[id].most
    elif typed("kind") == "weight" and id in _titles():
        key, most = Key("weight", "", id), _MOST_WEIGHT
    else:
        raise GraderError(f"Nobody in the class has {id!r}.")
    return key, checked_number(text, "The points", most) if text else None


def _with(terms: Terms, key: Key, points: float | None) -> Terms:
    values = dict(terms.prices if key.kind == "price" else terms.weights)
    values.pop(key.item, None)
    if points is not None:
        values[key.item] = points
    return replace(terms, prices=values) if key.kind == "price" else replace(terms, weights=values)


def _so_far(standing: Standing) -> float:
    if standing.total is not None:
        return standing.total
    return round((standing.code or 0) + sum(it.points or 0 for it in standing.answers.values()), 2)


@views.get("/preview")
def preview() -> bytes:
    book, (key, points) = desk().book, _proposal()
    terms, moves, out_of = _with(book.terms, key, points), [], book.max_total
    for student in book.results:
        before, after = book.standing(student), book.standing_under(terms, student)
        out_of = after.max_total
        if _so_far(before) != _so_far(after):
            moves.append(Move(student, _so_far(before), _so_far(after), after.total is not None))
    mistake = _mistakes()[key.item] if key.kind == "price" else None
    return page(
        "preview.html",
        key=key,
        points=points,
        title=mistake.title if mistake else _titles()[key.item],
        mistake=mistake,
        moves=sorted(moves, key=lambda move: move.after - move.before),
        out_of=out_of,
    )


@views.post("")
def apply() -> Response:
    key, points = _proposal()
    require_unchanged(key)
    decide([Change(key, None if points is None else {"points": points})])
    return done("Changed for the class.", url_for(".table"))
