"""From the output folder to the files that an LMS takes back."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from grader.batch.decisions import keep_worksheet, open_book, whoever_runs_this
from grader.batch.output import UPLOADS, Output
from grader.batch.publish import publish
from grader.errors import GraderError
from grader.gradebook.column import Column
from grader.gradebook.grades import COMPLETE, UNMARKED, Grades, listed
from grader.gradebook.upload import Upload
from grader.lms.system import System
from grader.lms.systems import SYSTEMS, system_of
from grader.zips import zip_into


def export_class(
    output: Output,
    gradebook: Path | None = None,
    *,
    column: str | None = None,
    scale: bool = False,
    replace: Collection[str] = (),
    options: Mapping[str, Any] | None = None,
    by: str = "",
) -> list[str]:
    """Refreshes the reports and grades.csv, fills in the gradebook, and says what it did."""
    out = output.folder
    output.require_results()
    if gradebook and any((out / n).exists() and gradebook.samefile(out / n) for n in UPLOADS):
        raise GraderError(f"{gradebook} would be overwritten; pass a fresh download")
    with output.locked():
        if output.settings.unfinished:
            raise GraderError(f"the last `grader grade` into {out} did not finish; run it again")
        output.settings.options |= options or {}
        output.forget("last-run")
        if gradebook:
            keep_worksheet(output, gradebook)
        book = open_book(output)
        grades = publish(output, book)
        output.save_settings()
        lines = [*grades.summary(), f"Wrote {output.grades} and the reports."]
        written = []
        ready = {name for name, grade in grades.by_student.items() if grade.status == COMPLETE}
        if gradebook:
            column = output.settings.options.get("column") if column is None else column
            target = Column(gradebook, column, book.manifest)
            upload = Upload(target, grades, scale, replace)
            _require_a_grade(upload)
            if upload.scaling != list(book.policy.scaled):
                output.settings.options["scaled"] = upload.scaling
                book.follow(output.settings.policy)
                grades = publish(output, book)  # a report gives the total that the gradebook gets
                upload = Upload(target, grades, scale, replace)
            lines += _write_upload(output, upload, by or whoever_runs_this())
            written += [upload.column.system.upload_file] if upload.filled else []
            output.settings.options["column"] = column  # only now is it known to be right
            output.save_settings()
            ready = {cell.student for cell in upload.filled if cell.student}
        else:
            lines.append("For grades to upload, give the LMS's gradebook after the folder.")
        for system in SYSTEMS:
            sent, unanswered = _write_feedback(output, grades, system, ready)
            if sent:
                written.append(system.feedback_file)
                lines.append(f"Wrote {out / system.feedback_file}: {sent} reports.")
            lines += listed(f"{system.title} takes no report for these; send it", unanswered)
        lines += output.outdated_uploads()
        for title, steps in next_steps(written, grades).items():
            lines += [f"In {title}:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))]
        return lines


def next_steps(written: list[str], grades: Grades) -> dict[str, list[str]]:
    """What to do with these files, by the title of the system."""
    charged = any(grade.standing.penalty for grade in grades.by_student.values())
    return {it.title: steps for it in SYSTEMS if (steps := it.steps(written, charged))}


def _require_a_grade(upload: Upload) -> None:
    if all(cell.outcome == "waiting" for cell in upload.cells):
        lines = [f"no grade is ready for {upload.column.sheet.path}", *upload.summary()]
        if any(cell.why == UNMARKED for cell in upload.cells):
            lines.append("Mark the answers, or pass --code-only to leave them out.")
        raise GraderError("\n".join(lines))


def _write_upload(output: Output, upload: Upload, by: str) -> list[str]:
    column, book = upload.column, upload.grades.book
    name = column.system.upload_file
    # Release 0.1.0 wrote uploads without recording them.
    unrecorded = any(output.folder.glob(f"{name}*")) and not book.record.keys("exported", column.id)
    book.decide(upload.changes(adopt=unrecorded), by, "export")
    with output.upload(name) as file:
        file.write(upload.encode())
    count = f"{len(upload.filled)} of {len(upload.cells)}"
    return [f"Wrote {output.folder / name}: {count} grades in {column.title!r}.", *upload.summary()]


def _write_feedback(
    output: Output, grades: Grades, system: System, ready: Collection[str]
) -> tuple[int, list[str]]:
    """How many files that system's zip holds, and its students to whom it can pass none."""
    names: set[str] = set()
    unanswered = []

    def files() -> Iterator[tuple[str, bytes]]:
        for student in sorted(ready):
            result = grades.book.results[student]
            if system.feedback and system_of(result) is system:
                own = system.feedback(result, output.report(student).read_bytes())
                if own and names.isdisjoint(own):
                    names.update(own)
                    yield from own.items()
                else:
                    unanswered.append(student)

    members = files()  # one at a time, since all together may not fit in memory
    if first := next(members, None):
        with output.upload(system.feedback_file) as file:
            zip_into(file, chain([first], members))
    return len(names), unanswered
