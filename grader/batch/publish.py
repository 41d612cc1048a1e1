"""Brings reports, class pages and grades.csv up to date with the results and the marks."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from grader.assignment.manifest import parse_manifest
from grader.batch.digests import digest, grader_digest
from grader.batch.output import Output
from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.marks import BLANK, DAYS_LATE, NOT_FOUND, MarksSheet
from grader.gradebook.roster import Roster
from grader.gradebook.standing import Standing, standing_of, work_behind
from grader.model.manifest import Manifest
from grader.model.result import Result

OUTDATED = "Not in the last download, so graded with earlier checks, reference, seed or grader."


def render_report(result: Result, manifest: Manifest, standing: Standing) -> bytes:
    from grader.report.html import student_report

    page = student_report(result, manifest, standing) + _footer(result, manifest, standing)
    return page.encode(errors="backslashreplace")


def _footer(result: Result, manifest: Manifest, standing: Standing) -> str:
    """A report ends with a digest of what it was drawn from, to tell whether it still holds."""
    shown = replace(standing, attention=[])
    return f"<!-- {digest(result.get('digests'), manifest, shown, grader_digest())} -->\n"


def _ends_with(path: Path, footer: str) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(-len(footer), 2)
            return file.read() == footer.encode()
    except OSError:
        return False


def read_roster(output: Output) -> Roster | None:
    name = output.settings.options.get("roster")
    if name and not Path(name).is_file():
        raise GraderError(f"the roster {name} is missing; pass --roster FILE, or --roster ''")
    return Roster(Path(name)) if name else None


def read_marks(
    output: Output, manifest: Manifest, roster: Roster | None, expected: Iterable[str] = ()
) -> MarksSheet:
    """Notes the work behind each new mark, so call it before any result is replaced."""
    awaited = roster.missing if roster else []  # they may have an extension
    names = [name for member in awaited for name in member.person.values()]
    sheet = MarksSheet(output.marks, manifest, [*names, *output.students(), *expected])
    noted = output.recall("marked")
    before = dict(noted)
    for student, marks in sheet.marks.items():
        result = None
        for item, given in marks.items():
            key = f"{student}/{item}"
            if noted.get(key, [])[:2] != [given.value, given.comment]:
                result = result or output.load(student)
                if result is None:
                    continue
                noted[key] = [given.value, given.comment, work_behind(item, result, manifest)]
            marks[item] = given._replace(work=noted[key][2])
    if noted != before:
        output.remember("marked", noted)
    return sheet


def publish(output: Output) -> Grades:
    """Runs no student code, and holds one result at a time."""
    from grader.report.classpage import ClassPages

    settings = output.settings
    manifest, policy = parse_manifest(settings.manifest), settings.policy
    roster = read_roster(output)
    doubts = roster.match({r["student"]: r["people"] for r in output}) if roster else {}
    sheet = read_marks(output, manifest, roster)
    pages, grades = ClassPages(manifest, settings.model_answers), Grades(manifest, roster)
    names = roster.names if roster else {}
    untimed, blanks, footers = [], {}, []
    for result in output:
        student = result["student"]
        marks = sheet.marks.get(student, {})
        standing = standing_of(result, manifest, policy, marks, names.get(student, ""))
        footers.append(_footer(result, manifest, standing))
        if not _ends_with(output.report(student), footers[-1]):
            write_atomically(output.report(student), render_report(result, manifest, standing))
        if student in doubts:
            standing.attention.append(doubts[student])
        if not result["problem"] and not settings.digests.items() <= result["digests"].items():
            standing.attention.append(OUTDATED)
        if result["late"] and not (result["submitted"] and policy.due):
            untimed.append((student, DAYS_LATE))
        if standing.late and not policy.points_a_day(1):
            grades.unpenalised.append(student)
        for question in manifest.questions:
            if not (answer := result["answers"].get(question.id)):
                blanks[student, question.id] = NOT_FOUND if answer is None else BLANK
        pages.add(result, standing)
        grades.by_student[student] = Grade.of(result, standing)
    published = {"reports": digest(footers)}  # which show every total that an upload holds
    if output.recall("published") != published:
        output.set_uploads_aside()
        output.remember("published", published)
    for name, html in pages.render([m.name for m in grades.missing], settings.strays).items():
        write_atomically(output.folder / name, html)
    write_atomically(output.grades, grades.to_csv())
    wanted = [(student, q.id) for q in manifest.questions for student in grades.by_student]
    if output.marks.exists() and output.marks.read_bytes() != sheet.sheet.saved:
        return publish(output)  # a person saved the sheet meanwhile
    sheet.offer(wanted * (not policy.code_only) + untimed * bool(policy.points_a_day(1)), blanks)
    return grades
