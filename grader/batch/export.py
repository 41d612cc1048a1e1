"""From the output folder to the files that an LMS takes back."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from grader.batch.decisions import whoever_runs_this
from grader.batch.digests import attachment
from grader.batch.output import UPLOADS, Output
from grader.batch.publish import publish
from grader.errors import GraderError
from grader.gradebook.grades import COMPLETE, UNMARKED, Grades
from grader.gradebook.lms import Column
from grader.gradebook.upload import Upload
from grader.model.submission import Person
from grader.zips import zipped


def export_class(
    out: Path,
    gradebook: Path | None = None,
    *,
    column: str | None = None,
    scale: bool = False,
    replace: Collection[str] = (),
    options: Mapping[str, Any] | None = None,
    by: str = "",
) -> list[str]:
    """Refreshes the reports and grades.csv, fills in the gradebook, and says what it did."""
    output = Output(out)
    output.require_results()
    if gradebook and any((out / n).exists() and gradebook.samefile(out / n) for n in UPLOADS):
        raise GraderError(f"{gradebook} would be overwritten; pass a fresh download")
    with output.locked():
        if output.settings.unfinished:
            raise GraderError(f"the last `grader grade` into {out} did not finish; run it again")
        output.settings.options |= options or {}
        output.forget("last-run")
        grades = publish(output)
        output.save_settings()
        lines = [*grades.summary(), f"Wrote {output.grades} and the reports."]
        ready = {name for name, grade in grades.by_student.items() if grade.status == COMPLETE}
        if gradebook:
            column = output.settings.options.get("column") if column is None else column
            upload = Upload(Column(gradebook, column, grades.book.manifest), grades, scale, replace)
            lines += _write_upload(output, upload, by or whoever_runs_this())
            output.settings.options["column"] = column  # only now is it known to be right
            output.save_settings()
            ready = {cell.student for cell in upload.filled if cell.student}
        return lines + _write_feedback(output, grades, ready) + output.outdated_uploads()


def _write_upload(output: Output, upload: Upload, by: str) -> list[str]:
    column, book = upload.column, upload.grades.book
    if all(cell.outcome == "waiting" for cell in upload.cells):
        lines = [f"no grade is ready for {column.sheet.path}", *upload.summary()]
        if any(cell.why == UNMARKED for cell in upload.cells):
            lines.append("Mark the answers, or pass --code-only to leave them out.")
        raise GraderError("\n".join(lines))
    name = f"{column.lms}-upload.csv"
    # Release 0.1.0 wrote uploads without recording them.
    unrecorded = any(output.folder.glob(f"{name}*")) and not book.record.keys("exported", column.id)
    book.decide(upload.fill(adopt=unrecorded), by, "export")
    output.store_upload(name, column.sheet.encode())
    count = f"{len(upload.filled)} of {len(upload.cells)}"
    return [f"Wrote {output.folder / name}: {count} grades in {column.title!r}.", *upload.summary()]


def _write_feedback(output: Output, grades: Grades, ready: Collection[str]) -> list[str]:
    lines = []
    for lms in ("canvas", "moodle"):
        reports = {
            _feedback_name(person, output, student): output.report(student)
            for student in sorted(ready)
            for person in grades.book.results[student]["people"]
            if f"{lms}_id" in person
        }
        if files := {name: path.read_bytes() for name, path in reports.items() if name}:
            output.store_upload(f"{lms}-feedback.zip", zipped(files))
            lines.append(f"Wrote {output.folder / lms}-feedback.zip: {len(files)} reports.")
    return lines


def _feedback_name(person: Person, output: Output, student: str) -> str:
    """With the download's own ids. Both systems split the name at underscores."""
    if "moodle_id" in person:
        name = re.sub(r"[\W_]+", " ", person.get("name", "")).strip() or "Participant"
        return f"{name}_{person['moodle_id']}_assignsubmission_file_/feedback.html"
    result = output.load(student)
    if result and attachment(result):  # a text entry has no file to answer
        return f"report_{person['canvas_id']}_{attachment(result)}_feedback.html"
    return ""
