"""Brings reports, class pages and grades.csv up to date with the results and the marks."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.batch.decisions import grades_of, open_book, read_sheets
from grader.batch.digests import digest, grader_digest
from grader.batch.output import Output
from grader.files import write_atomically
from grader.gradebook.grades import Grades
from grader.gradebook.standing import Standing
from grader.model.manifest import Manifest
from grader.model.result import Result

if TYPE_CHECKING:
    from grader.report.classpage import ClassPages


def render_report(result: Result, manifest: Manifest, standing: Standing) -> bytes:
    from grader.report.html import student_report

    page = student_report(result, manifest, standing) + _footer(result, manifest, standing)
    return page.encode(errors="backslashreplace")


def render_staff_page(result: Result, manifest: Manifest, standing: Standing) -> bytes:
    from grader.report.html import staff_page

    page = staff_page(result, manifest, standing) + _footer(result, manifest, standing)
    return page.encode(errors="backslashreplace")


def _footer(result: Result, manifest: Manifest, standing: Standing) -> str:
    """A report ends with a digest of what it was drawn from, to tell whether it still holds."""
    shown = replace(standing, attention=[], held=False)
    faults = [(fault["mistake"], fault["cost"]) for fault in result["faults"]], result["diagnoses"]
    return f"<!-- {digest(result.get('digests'), faults, manifest, shown, grader_digest())} -->\n"


def _ends_with(path: Path, footer: str) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(-len(footer), 2)
            return file.read() == footer.encode()
    except OSError:
        return False


def publish(output: Output) -> Grades:
    """Runs no student code, and holds one whole result at a time."""
    book = open_book(output)
    sheets = read_sheets(output, book)
    sheets.require_sound()
    grades = grades_of(output, book)
    manifest, pages, footers = book.terms.manifest(book.manifest), _empty_pages(output, grades), []
    staff_pages = set()
    for stored in output:
        student = stored["student"]
        if student not in grades.by_student:  # dropped, or handed in again under another name
            output.report(student).unlink(missing_ok=True)
            continue
        result, grade = book.terms.result(stored, book.manifest), grades.by_student[student]
        footers.append(_footer(result, manifest, grade.standing))
        if not _ends_with(output.report(student), footers[-1]):
            report = render_report(result, manifest, grade.standing)
            write_atomically(output.report(student), report)
        if result["faults"]:
            staff_pages.add(path := output.staff_page(student))
            if not _ends_with(path, footers[-1]):
                write_atomically(path, render_staff_page(result, manifest, grade.standing))
        pages.add(result, grade.standing)
    for path in set(map(output.staff_page, output.students())) - staff_pages:
        path.unlink(missing_ok=True)
    statuses = [grade.status for grade in grades.by_student.values()]
    published = {"reports": digest(footers, statuses, grades.given_without_work())}
    if output.recall("published") != published:
        output.set_uploads_aside()
        output.remember("published", published)
    for name, html in _rendered(pages, output, grades).items():
        write_atomically(output.folder / name, html)
    write_atomically(output.grades, grades.to_csv())
    sheets.write_back()
    return grades


def class_pages(output: Output, grades: Grades) -> dict[str, str]:
    """As `publish` would write them."""
    book, pages = grades.book, _empty_pages(output, grades)
    for stored in output:
        if grade := grades.by_student.get(stored["student"]):
            pages.add(book.terms.result(stored, book.manifest), grade.standing)
    return _rendered(pages, output, grades)


def _empty_pages(output: Output, grades: Grades) -> "ClassPages":
    from grader.report.classpage import ClassPages

    book = grades.book
    return ClassPages(book.terms.manifest(book.manifest), output.settings.model_answers)


def _rendered(pages: "ClassPages", output: Output, grades: Grades) -> dict[str, str]:
    missing = [member.name for member in grades.book.missing.values()]
    # `grade` compares the class after it has published, and notes its download before.
    compared = bool(output.settings.downloads) or output.similar[1].exists()
    return pages.render(missing, grades.attention(), compared)
