"""Opens an output folder's gradebook, and takes in the decisions that arrive as files."""

import getpass
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from grader.assignment.manifest import parse_manifest
from grader.batch.output import Output
from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradebook.book import Book
from grader.gradebook.grades import Grades, listed
from grader.gradebook.marks import DAYS_LATE, DROP, fingerprint, mark_value
from grader.gradebook.marksheet import MAIN, MarksSheet, sheets_in
from grader.gradebook.mirror import mirror
from grader.gradebook.record import Change, Key, Record
from grader.gradebook.roster import Roster
from grader.intake.entry import Entry


def whoever_runs_this() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return "staff"


def open_book(output: Output, expected: Collection[Entry] = ()) -> Book:
    """A result that cannot be read is left out, since `grade` makes it again."""
    settings = output.settings
    book = Book(
        parse_manifest(settings.manifest),
        settings.policy,
        Record(output.record),
        output.outlines().values(),
        read_roster(output),
        settings.seen,
        {entry.student: entry.people for entry in expected},
        read_roster(output, "groups"),
        Roster(output.worksheet) if output.worksheet.exists() else None,
    )
    for change in list(_rubric_changes(output, book)):  # one by one, which keeps their order
        book.decide([change], "the author", "answers.toml")
    return book


def grades_of(output: Output, book: Book, earlier: Grades | None = None) -> Grades:
    remarks = [f"A file belongs to nobody: {stray}" for stray in output.settings.strays]
    for path in sorted(output.folder.glob("[Mm]arks*")):
        if path.suffix in (".xlsx", ".xls", ".ods", ".numbers"):
            remarks.append(f"{path.name} is not read. For its marks to count, save it as CSV.")
    return Grades(book, output.settings.digests, remarks, earlier)


def read_roster(output: Output, option: str = "roster") -> Roster | None:
    """The folder keeps a copy, for when it is sent on or the download is tidied away."""
    name, copy = output.settings.options.get(option), output.record / f"{option}.csv"
    if not name:
        return None
    if os.path.isfile(name) and os.access(name, os.R_OK):
        roster = Roster(Path(name))
        if option == "groups" and not any(member.group for member in roster.members):
            raise GraderError(f"{name} puts nobody in a group; it needs a column called Group")
        if not copy.exists() or copy.read_bytes() != roster.sheet.saved:
            write_atomically(copy, roster.sheet.saved)
        return roster
    if copy.exists() and output.recall("settings").get("options", {}).get(option) == name:
        return Roster(copy)
    raise GraderError(f"the {option} {name} is missing; pass --{option} FILE, or --{option} ''")


def keep_worksheet(output: Output, gradebook: Path) -> None:
    """The first gradebook that tells of this class's late work and drafts.

    A later one may tell of hand-ins that were not graded, so it does not take its place.
    """
    if output.worksheet.exists() or not (sheet := Roster(gradebook)).tells_of_hand_ins:
        return
    sheet.match({student: result["people"] for student, result in output.outlines().items()})
    if any(member.students for member in sheet.members):
        write_atomically(output.worksheet, sheet.sheet.saved)


def _rubric_changes(output: Output, book: Book) -> Iterator[Change]:
    """An item of answers.toml counts when it is new or edited there, and not again."""
    for question, items in output.settings.rubrics.items():
        for name, item in items.items():
            key = Key("rubric", question, name)
            before = [it for it in book.record.history(key) if it.action.via == "answers.toml"]
            if not before or before[-1].value != item:
                yield Change(key, item, id=fingerprint(key, item, len(before)))


@dataclass
class Sheets:
    main: MarksSheet | None = None
    problems: list[str] = field(default_factory=list)

    def require_sound(self) -> None:
        if len(self.problems) > 1:
            raise GraderError(listed("rows to put right", self.problems, "\n  ")[0])
        if self.problems:
            raise GraderError(self.problems[0])

    def write_back(self) -> None:
        if self.main and not self.main.problems:
            mirror(self.main)


def read_sheets(output: Output, book: Book) -> Sheets:
    """Records every sound row, with the work behind it: so call it before results are replaced."""
    sheets = Sheets()
    for path in dict.fromkeys([output.folder / MAIN, *sheets_in(output.folder)]):
        try:
            sheet = MarksSheet(path, book)
        except GraderError as error:
            way_out = "" if path.name == MAIN else ". If it holds no marks, rename it"
            sheets.problems.append(f"{error}{way_out}")
            continue
        changes = sheet.changes()
        if path.name == MAIN:
            sheets.main = sheet
            changes = _as_first_given(changes, output, book) + _deleted(output, book, sheet)
        book.decide(changes, sheet.author(), path.name)
        sheets.problems += sheet.problems
    return sheets


def _deleted(output: Output, book: Book, sheet: MarksSheet) -> list[Change]:
    """Deleting a student's result, report and rows drops them. Deleting everyone's does not."""
    if output.settings.unfinished or not book.results or not sheet.path.exists():
        return []
    gone = output.settings.seen.keys() - set(output.students()) - sheet.students()
    return [
        book.mark(student, DROP, mark_value(1, "Their result, report and rows were deleted."))
        for student in sorted(gone)
        if not output.report(student).exists()
        and book.known_as(student) == student
        and not book.record.history(Key("mark", student, DROP))
    ]


def _as_first_given(changes: list[Change], output: Output, book: Book) -> list[Change]:
    """Release 0.1.0 noted the work behind each mark apart. What was stale there stays so."""
    noted, kept = output.recall("marked") if changes else {}, []
    for change in changes:
        _, student, item = change.key
        *given, work = noted.get(f"{student}/{item}", [""])
        value, about = change.value, dict(change.about or {})
        if value and given == [value["points"], value["comment"]] and not change.over:
            result = book.results.get(student)
            same_code = result and result.get("digests", {}).get("code") == work
            if about.get("work") and not (item == DAYS_LATE and same_code):
                about["work"] = fingerprint(work)
        kept.append(change._replace(about=about))
    return kept
