"""What every view of the desk needs."""

from collections.abc import Iterable
from functools import cache
from typing import Any, cast

from flask import Response, abort, current_app, g, jsonify, render_template, request

from grader.desk.claims import Marker
from grader.desk.state import Desk
from grader.gradebook.marks import fingerprint
from grader.gradebook.record import Change, ChangedMeanwhile, Key


def desk() -> Desk:
    return cast(Desk, current_app.extensions["desk"])


def marker() -> Marker:
    return cast(Marker, g.marker)


def page(template: str, **context: Any) -> bytes:
    html = render_template(template, desk=desk(), book=desk().book, marker=g.marker, **context)
    return html.encode(errors="backslashreplace")  # students can print lone surrogates


def done(say: str = "", go: str = "") -> Response:
    """The answer to a form. The page's script then loads `go`, or the same page again."""
    return jsonify(say=say, go=go)


def decide(changes: Iterable[Change]) -> None:
    desk().book.decide(changes, marker().name)


def typed(name: str) -> str:
    return request.values.get(name, "").replace("\r\n", "\n").strip()


def require_unchanged(key: Key, version: str | None = None) -> None:
    """Nobody overrules a decision that they have not seen."""
    record = desk().book.record
    if typed("version") != (record.version(key) if version is None else version):
        who = record.current(key)[-1].action.by if record.current(key) else "Somebody"
        raise ChangedMeanwhile(f"Not saved: {who} changed this meanwhile. Here it is as it stands.")


@cache
def handle(student: str) -> str:
    """Stands for a student in the address of a page that hides names."""
    return fingerprint("handle", student)


def student_in(name: str) -> str:
    if not desk().book.knows(name):
        abort(404, "There is no such student.")
    return name
