"""Export: a preview of what will change in the gradebook, and the files to take back to it."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file, url_for
from werkzeug.utils import secure_filename

from grader.batch.decisions import keep_worksheet
from grader.batch.export import export_class, next_steps
from grader.batch.output import Output
from grader.desk.web import desk, done, marker, page, typed
from grader.errors import GraderError
from grader.gradebook.column import Column, WhichColumn
from grader.gradebook.marks import fingerprint
from grader.gradebook.policy import Policy
from grader.gradebook.record import ChangedMeanwhile
from grader.gradebook.upload import OtherMaximum, Upload
from grader.sheet import to_number
from grader.zips import zip_into

views = Blueprint("export", __name__, url_prefix="/export")
_FRESH_FOR = 30 * 60  # seconds


def _gradebook() -> Path | None:
    """A desk may run for days, and an old download would undo what was done in the LMS since."""
    path = desk().gradebook
    return path if path and time.time() - path.parent.stat().st_mtime < _FRESH_FOR else None


def _column() -> str | None:
    return typed("column") or desk().output.settings.options.get("column")


def _plan(gradebook: Path) -> Upload:
    column = Column(gradebook, _column(), desk().book.manifest)
    return Upload(column, desk().grades, bool(typed("scale")))


def _version(upload: Upload) -> str:
    return fingerprint(upload.column.download, [cell[1:] for cell in upload.cells])


@views.get("")
def preview() -> bytes:
    gradebook, upload, error = _gradebook(), None, None
    try:
        upload = _plan(gradebook) if gradebook else None
    except GraderError as raised:
        error = raised
    return page(
        "export.html",
        gradebook=gradebook,
        lateness_version=fingerprint(desk().book.policy),
        charges_lateness=any(it.standing.penalty for it in desk().grades.by_student.values()),
        upload=upload,
        outdated=bool(desk().exported[1]) and not _ready(),
        version=_version(upload) if upload else "",
        columns=error.titles if isinstance(error, WhichColumn) else [],
        maxima=error if isinstance(error, OtherMaximum) else None,
        problem=str(error or "").replace(f"{gradebook.parent}{os.sep}", "") if gradebook else "",
    )


@views.post("/gradebook")
def give_gradebook() -> Response:
    file = request.files["gradebook"]
    name = secure_filename(file.filename or "") or "gradebook.csv"
    path = Path(tempfile.mkdtemp(dir=desk().scratch), name)
    file.save(path)
    if typed("modified").isdecimal():  # which tells one download from the next
        os.utime(path, ns=(int(typed("modified")[:15]) * 10**6,) * 2)
    with suppress(GraderError):  # the preview names what is wrong with the file
        keep_worksheet(desk().output, path)
    desk().gradebook = path
    return done(go=url_for(".preview"))


@views.post("/lateness")
def set_lateness() -> Response:
    grace = to_number(typed("grace") or "0")
    if grace is None:
        raise GraderError(f"The grace must be a number of minutes, not {typed('grace')!r}.")
    due, penalty = typed("due"), typed("penalty") or "0"
    try:
        Policy(due, grace, penalty)
    except GraderError as error:
        raise GraderError(f"Not saved: {str(error).removeprefix('--')}.") from None
    with Output(desk().output.folder).locked() as output:
        if typed("version") != fingerprint(output.settings.policy):
            raise ChangedMeanwhile("Not saved: somebody changed these settings meanwhile.")
        output.settings.options |= {"due": due, "grace": grace, "penalty": penalty}
        output.forget("last-run")
        output.save_settings()
    return done("Saved for the class.")


@views.post("")
def write() -> Response:
    gradebook = _gradebook() if typed("version") else None
    if typed("version") != (_version(_plan(gradebook)) if gradebook else ""):
        raise ChangedMeanwhile("Not written: something changed since this preview. Look again.")
    replace, column, scale = request.form.getlist("replace"), _column(), bool(typed("scale"))
    state, by = desk(), marker().name
    _, decisions = state.revision()
    output = state.output.twin()
    with state.aside():
        export_class(output, gradebook, column=column, scale=scale, replace=replace, by=by)
    state.refresh()
    system = _plan(gradebook).column.system if gradebook else None
    names = [system.upload_file, system.feedback_file] if system else []
    names = [name for name in names if (state.output.folder / name).exists()]
    state.gradebook = None
    state.exported = (state.revision()[0], decisions), [*names, "grades.csv", "reports.zip"]
    return done(go=url_for(".files"))


def _ready() -> list[str]:
    revision, names = desk().exported
    return names if revision == desk().revision() else []


@views.get("/files")
def files() -> bytes:
    return page("exported.html", names=_ready(), steps=next_steps(_ready(), desk().grades))


@views.get("/files/<name>")
def download(name: str) -> Response:
    output = desk().output
    if name not in _ready():
        abort(404, "Marks have changed since this was written. Export again.")
    if name != "reports.zip":
        return send_file(output.folder / name, "application/octet-stream", as_attachment=True)
    file = tempfile.TemporaryFile(dir=desk().scratch)  # noqa: SIM115 - the response closes it
    paths = map(output.report, desk().book.results)
    zip_into(file, ((path.name, path.read_bytes()) for path in paths))
    file.seek(0)
    return send_file(file, "application/octet-stream", as_attachment=True, download_name=name)
