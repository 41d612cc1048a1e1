"""From the output folder to the files that an LMS takes back."""

import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grader.batch.output import Output
from grader.batch.publish import publish
from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradebook.grades import COMPLETE
from grader.gradebook.upload import Upload
from grader.intake.submission import Person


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
    with output.locked():
        if output.settings.unfinished or not output.settings.manifest:
            raise GraderError(f"the last `grader grade` into {out} did not finish; run it again")
        output.settings.options |= options or {}
        output.remember("last-run", {})
        grades = publish(output)
        output.save_settings()
        lines = [*grades.summary(), f"Wrote {out / output.grades.name} and the reports."]
        ready = {name for name, grade in grades.by_student.items() if grade.status == COMPLETE}
        if gradebook:
            upload = Upload(gradebook, grades, column, scale)
            target = out / f"{upload.lms}-upload.csv"
            if target.exists() and target.samefile(gradebook):
                raise GraderError(f"{target} would be overwritten; pass a fresh download")
            write_atomically(target, upload.sheet.encode())
            count = f"{len(upload.filled)} of {len(upload.roster.members)}"
            lines += [f"Wrote {target}: {count} grades in {upload.title!r}.", *upload.summary()]
            ready = {member.students[0] for member in upload.filled}
        reports = {
            _moodle_folder(person): output.report(student)
            for student in sorted(ready)
            for person in grades.by_student[student].people
            if "moodle_id" in person
        }
        if reports:
            write_atomically(out / "moodle-feedback.zip", _feedback_zip(reports))
            lines.append(f"Wrote {out / 'moodle-feedback.zip'}: {len(reports)} reports.")
        return lines


def _moodle_folder(person: Person) -> str:
    """With the download's own id, a participant's or a team's. Moodle splits it at underscores."""
    name = re.sub(r"[\W_]+", " ", person.get("name", "")).strip() or "Participant"
    return f"{name}_{person['moodle_id']}_assignsubmission_file_"


def _feedback_zip(reports: Mapping[str, Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for folder, report in reports.items():
            archive.write(report, f"{folder}/feedback.html")
    return buffer.getvalue()
