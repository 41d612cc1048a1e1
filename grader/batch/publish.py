"""Brings reports, class pages and grades.csv up to date with the results and the marks."""

from grader.batch.decisions import grades_of, read_sheets
from grader.batch.digests import digest
from grader.batch.drawing import drawn_from, ends_with, footer_of, render_report, render_staff_page
from grader.batch.output import Output
from grader.files import replacing, write_atomically
from grader.gradebook.book import Book
from grader.gradebook.grades import Grades
lazy from grader.report.classpage import ClassPages
lazy from grader.report.pages import render_into


def publish(output: Output, book: Book) -> Grades:
    """Runs no student code, and reads a whole result only to draw one of its pages again."""
    _update_sheets(output, book)
    grades = grades_of(output, book)
    footers = _publish_reports(output, grades)
    statuses = [grade.status for grade in grades.by_student.values()]
    published = {"reports": digest(footers, statuses, grades.given_without_work())}
    if output.recall("published") != published:
        output.set_uploads_aside()
        output.remember("published", published)
    _publish_class_pages(output, grades)
    write_atomically(output.grades, grades.to_csv())
    return grades


def _update_sheets(output: Output, book: Book) -> None:
    sheets = read_sheets(output, book)
    sheets.require_sound()
    sheets.write_back()


def _publish_reports(output: Output, grades: Grades) -> list[str]:
    """Returns their footers."""
    book, footers = grades.book, []
    manifest = book.terms.manifest(book.manifest)
    for student in output.students():
        report, staff_page = output.report(student), output.staff_page(student)
        if student not in grades.by_student:  # dropped, or handed in again under another name
            output.whole(student)  # or damaged, which is an error
            report.unlink(missing_ok=True)
            staff_page.unlink(missing_ok=True)
            continue
        standing = grades.by_student[student].standing
        outline = book.terms.result(book.results[student], book.manifest)
        footers.append(footer_of(outline, manifest, standing))
        pages = {report: render_report, staff_page: render_staff_page}
        if not outline["faults"]:
            staff_page.unlink(missing_ok=True)
            del pages[staff_page]
        if stale := [path for path in pages if not ends_with(path, footers[-1])]:
            result = book.terms.result(output.whole(student), book.manifest)
            for path in stale:
                write_atomically(path, pages[path](result, manifest, standing))
    return footers


def _publish_class_pages(output: Output, grades: Grades) -> None:
    book, pages = grades.book, class_pages(output, grades)
    write_atomically(output.index, render_index(pages, output, grades))
    for question in book.terms.manifest(book.manifest).questions:
        path, shown = output.folder / f"{question.id}.html", pages.question(question)
        if not ends_with(path, footer := drawn_from(shown)):
            with replacing(path) as file:
                render_into(file, "question.html", **shown)
                file.write(footer.encode())


def class_pages(output: Output, grades: Grades) -> ClassPages:
    book = grades.book
    pages = ClassPages(book.terms.manifest(book.manifest), output.settings.model_answers)
    for student, grade in grades.by_student.items():
        pages.add(book.terms.result(book.results[student], book.manifest), grade.standing)
    return pages


def render_index(pages: ClassPages, output: Output, grades: Grades) -> str:
    missing = [member.name for member in grades.book.missing.values()]
    # `grade` compares the class after it has published, and notes its download before.
    compared = bool(output.settings.downloads) or output.similar[1].exists()
    return pages.index(missing, grades.attention(), compared)
