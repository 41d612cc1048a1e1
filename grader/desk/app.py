"""The web application, and the door in front of it."""

import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from flask import Flask, Response, g, redirect, request
from jinja2 import FileSystemLoader, StrictUndefined
from werkzeug.exceptions import Forbidden, HTTPException
from werkzeug.wrappers import Request

from grader.desk import attention, export, groups, overview, questions, students, terms
from grader.desk.claims import Marker
from grader.desk.state import Desk
from grader.desk.web import done, handle, page, typed
from grader.errors import GraderError
from grader.gradebook.attention import WAITING, in_words, subject_of
from grader.gradebook.record import ChangedMeanwhile, Key
from grader.report import pages
from grader.sheet import MAX_MEGABYTES

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIEnvironment

_TEMPLATES = Path(__file__).with_name("templates")
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_YEAR = 365 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Door:
    """Lets in only holders of the link, whose secret is the first step of every path.

    A cookie would not do: browsers send it to every port of this machine.
    """

    def __init__(self, desk: Desk) -> None:
        self.secret = secrets.token_urlsafe(24)
        self.ticket = secrets.token_urlsafe(24)  # good for one visit: `ps` shows a browser's link
        self._desk, self._app = desk, _application(desk)

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        asked = Request(environ, populate_request=False)
        given, slash, path = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        if asked.host.rsplit(":", 1)[0] not in _LOOPBACK or _from_another_site(asked):
            return Forbidden("The desk answers only its own pages.")(environ, start)
        if self.ticket and secrets.compare_digest(given.encode(), self.ticket.encode()):
            self.ticket = ""
            return redirect(f"/{self.secret}/")(environ, start)
        if not secrets.compare_digest(given.encode(), self.secret.encode()):
            return Forbidden("Open the link that `grader mark` printed last.")(environ, start)
        environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{self.secret}", slash + path
        with self._desk.lock:
            return self._app(environ, start)


def _from_another_site(asked: Request) -> bool:
    own = f"http://{asked.host}"
    return asked.method not in ("GET", "HEAD") and asked.headers.get("Origin", own) != own


def _application(desk: Desk) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["desk"] = desk
    app.config.update(MAX_CONTENT_LENGTH=MAX_MEGABYTES * 2**20, MAX_FORM_PARTS=50_000)
    app.jinja_env = pages.ENVIRONMENT.overlay(  # type: ignore[assignment]
        loader=FileSystemLoader([_TEMPLATES, pages.TEMPLATES]), undefined=StrictUndefined
    )
    for views in (overview, questions, students, attention, terms, groups, export):
        app.register_blueprint(views.views)

    @app.context_processor
    def names() -> dict[str, object]:
        words = {"in_words": in_words, "subject_of": subject_of, "WAITING": WAITING}
        return words | {"url": app.url_for, "handle": handle, "Key": Key, "request": request}

    @app.before_request
    def greet() -> bytes | None:
        id, name = (request.cookies.get(key, "") for key in ("marker-id", "marker"))
        g.marker = Marker(id, unquote(name)) if id.isalnum() and name else None
        if request.endpoint in ("asset", "sign_in"):
            return None
        desk.refresh()
        if g.marker is None and request.method == "POST":
            raise GraderError("Not saved: reload the page and give your name.")
        return None if g.marker else page("name.html")

    @app.route("/name", methods=["GET", "POST"])
    def sign_in() -> Response | bytes:
        if request.method == "GET":
            return page("name.html")
        name = " ".join("".join(filter(str.isprintable, typed("name"))).split())[:40]
        if not name:
            raise GraderError("Give your name, or your initials.")
        response = done(go=app.url_for("overview.home") if g.marker else "")
        id = g.marker.id if g.marker else secrets.token_hex(8)
        for key, value in (("marker-id", id), ("marker", quote(name))):
            response.set_cookie(key, value, _YEAR, httponly=True, samesite="Lax")
        return response

    @app.get("/desk.<any(css, js):kind>")
    def asset(kind: str) -> Response:
        shared = [pages.TEMPLATES / "feedback.css", pages.TEMPLATES / "page.css"]
        paths = [*shared, _TEMPLATES / "desk.css"] if kind == "css" else [_TEMPLATES / "desk.js"]
        text = "".join(path.read_text(encoding="utf-8") for path in paths)
        return Response(text, mimetype="text/css" if kind == "css" else "text/javascript")

    @app.after_request
    def guard(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers["Cache-Control"] = "no-store"
        return response

    for kind in (GraderError, OSError, HTTPException):
        app.register_error_handler(kind, _refusal)
    return app


def _refusal(error: Exception) -> Response:
    text, status = str(error), 409 if isinstance(error, ChangedMeanwhile) else 400
    if isinstance(error, HTTPException):
        text, status = error.description or error.name, error.code or 400
    if isinstance(error, OSError):
        text, status = f"Not saved: {error}", 500
    return Response(text.encode(errors="backslashreplace"), status, mimetype="text/plain")
