"""From the output folder to the files that an LMS takes back."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grader.batch.digests import attachment
from grader.batch.output import UPLOADS, Output
from grader.batch.publish import publish
from grader.errors import GraderError
from grader.gradebook.grades import COMPLETE
from grader.gradebook.upload import Upload
from grader.model.submission import Person
from grader.zips import zipped


def export_class(
    out: Path,
    gradebook: Path | None = None,
    *,
    column: str | None = None,
    scale: bool = False,
    options: Mapping[str, Any] | None = None,
) -> list[str]:
    """Refreshes the reports and grades.csv, fills in the gradebook, and says what it did."""
    output = Output(out.resolve())
    if not output.private.is_dir() or not output.results.is_dir():
        raise GraderError(f"{out} holds no results; pass the --out folder of `grader grade`")
    if gradebook and any((out / n).exists() and gradebook.samefile(out / n) for n in UPLOADS):
        raise GraderError(f"{gradebook} would be overwritten; pass a fresh download")
    with output.locked():
        if output.settings.unfinished or not output.settings.manifest:
            raise GraderError(f"the last `grader grade` into {out} did not finish; run it again")
        output.settings.options |= options or {}
        output.forget("last-run")
        grades = publish(output)
        output.save_settings()
        lines = [*grades.summary(), f"Wrote {out / output.grades.name} and the reports."]
        ready = {name for name, grade in grades.by_student.items() if grade.status == COMPLETE}
        if gradebook:
            column = output.settings.options.get("column") if column is None else column
            upload = Upload(gradebook, grades, column, scale)
            output.settings.options["column"] = column  # only now is it known to be right
            output.save_settings()
            target = out / f"{upload.lms}-upload.csv"
            output.store_upload(target.name, upload.sheet.encode())
            count = f"{len(upload.filled)} of {len(upload.roster.members)}"
            lines += [f"Wrote {target}: {count} grades in {upload.title!r}.", *upload.summary()]
            ready = {member.students[0] for member in upload.filled}
        for lms in ("canvas", "moodle"):
            reports = {
                _feedback_name(person, output, student): output.report(student)
                for student in sorted(ready)
                for person in grades.by_student[student].people
                if f"{lms}_id" in person
            }
            if files := {name: path.read_bytes() for name, path in reports.items() if name}:
                output.store_upload(f"{lms}-feedback.zip", zipped(files))
                lines.append(f"Wrote {out / lms}-feedback.zip: {len(files)} reports.")
        return lines + output.outdated_uploads()


def _feedback_name(person: Person, output: Output, student: str) -> str:
    """With the download's own ids. Both systems split the name at underscores."""
    if "moodle_id" in person:
        name = re.sub(r"[\W_]+", " ", person.get("name", "")).strip() or "Participant"
        return f"{name}_{person['moodle_id']}_assignsubmission_file_/feedback.html"
    result = output.load(student)
    if result and attachment(result):  # a text entry has no file to answer
        return f"report_{person['canvas_id']}_{attachment(result)}_feedback.html"
    return ""
