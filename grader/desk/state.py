"""What one desk knows of its output folder, kept up to date with what others do to it."""

import csv
import gc
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grader.batch.decisions import grades_of, open_book, read_sheets
from grader.batch.digests import state_of
from grader.batch.output import Output
from grader.desk.claims import Claims
from grader.desk.piles import Piles
from grader.desk.regrade import assignment_of
from grader.errors import GraderError
from grader.gradebook.attention import Line
from grader.gradebook.book import Book
from grader.gradebook.column import Column
from grader.gradebook.grades import COMPLETE, MISSING, Grades
from grader.gradebook.marks import TOTAL, fingerprint
from grader.gradebook.marksheet import sheets_in
from grader.gradebook.record import Key
from grader.intake.answers import wording_of
from grader.sheet import Sheet

Stamp = dict[str, object]  # by file name


class Desk:
    """Requests take turns, under `lock`."""

    def __init__(self, out: Path, scratch: Path) -> None:
        self.output, self.scratch, self.lock = Output(out), scratch, threading.Lock()
        self.output.require_results()
        self.claims = Claims(self.output.record / ".claims")
        self.gradebook: Path | None = None  # given for an export that is yet to be written
        self.exported: tuple[object, list[str]] = None, []  # at which `revision`, which files
        self._refusals: tuple[object, dict[str, str]] = None, {}  # for which `book.people`
        self._sheets_read: Stamp = {}
        self._sheets_seen: Stamp = {}
        self._open()
        self._read_sheets()
        self._count(None)

    def close(self) -> None:
        """Lets go of the class, so that it can be read again without being in memory twice."""
        self.claims.release_all()
        del self.book, self.grades, self.piles
        gc.collect()

    def _open(self) -> None:
        stamp = self._folder_stamp()
        self.output.read_settings()
        self.book = open_book(self.output)
        self.similar = _pairs_in(self.output.similar[0])
        self.similar_key = Key("noted", "", fingerprint(self.similar))
        self.wording: dict[int, str] = {}
        with suppress(GraderError):  # a colleague may have the folder without the assignment
            self.wording = wording_of(assignment_of(self.output))
        self._opened = stamp

    def _count(self, earlier: Grades | None) -> None:
        if not earlier or earlier.by_student.keys() != self.book.results.keys():
            self.piles = {q.id: Piles(self.book, q.id) for q in self.book.manifest.questions}
        self.grades: Grades = grades_of(self.output, self.book, earlier)
        self.attention: list[Line] = self.grades.attention()
        book = self.book
        self.absent = [  # those who did not submit, and of whom nothing is decided
            name
            for name in book.missing
            if not book.given(name, TOTAL) and not book.record.value(Key("noted", name, MISSING))
        ]
        self._counted = len(self.book.record.decisions)

    @property
    def similar_unseen(self) -> bool:
        return bool(self.similar) and not self.book.record.value(self.similar_key)

    @property
    def to_settle(self) -> int:
        lines = len(self.sheet_problems) + len(self.attention)
        return lines + (1 if self.absent else 0) + (1 if self.similar_unseen else 0)

    @property
    def refusals(self) -> dict[str, str]:
        """Why the gradebook takes no grade that is ready, if the roster is one and says so."""
        if self._refusals[0] is not self.book.people:
            self._refusals = self.book.people, _refusals(self.output, self.book)
        grades, reasons = self.grades.by_student, self._refusals[1]
        return {it: why for it, why in reasons.items() if grades[it].status == COMPLETE}

    def refresh(self) -> None:
        now = self._folder_stamp()
        # While a run is storing results, wait for it to save its settings at the end.
        same_settings = now.get("settings.json") == self._opened.get("settings.json")
        if now != self._opened and not (same_settings and self.output.settings.unfinished):
            gc.collect()  # an export leaves a copy of the class behind
            self._open()
            self._count(None)
        self.book.refresh()
        if len(self.book.record.decisions) != self._counted:
            self._count(self.grades)

    def _folder_stamp(self) -> Stamp:
        output = self.output
        settings = output.record / "settings.json"
        return _stamp([settings, output.results, output.worksheet, output.similar[0]])

    def revision(self) -> tuple[Stamp, int]:
        """Changes whenever a total could."""
        decisions = self.book.record.decisions.values()
        return self._opened, sum(decision.key.kind != "exported" for decision in decisions)

    def watch_sheets(self) -> None:
        """Takes in a sheet once it has stayed the same between two calls: it is then whole."""
        now = _stamp(sheets_in(self.output.folder))
        if now != self._sheets_read and now == self._sheets_seen:
            self.refresh()
            self._read_sheets()
            self._count(self.grades)
        self._sheets_seen = now

    def _read_sheets(self) -> None:
        self._sheets_read = self._sheets_seen = _stamp(sheets_in(self.output.folder))
        sheets = read_sheets(self.output, self.book)
        self.sheet_problems = sheets.problems
        sheets.write_back()
        if sheets.main:
            self._pass_over_own_save(sheets.main.sheet)

    def _pass_over_own_save(self, sheet: Sheet) -> None:
        """Else it is read and saved again and again while marks come in, and each time all wait."""
        stamp = _stamp([sheet.path])  # first, so that a save after the comparison is noticed
        if stamp and sheet.path.read_bytes() == sheet.encode():
            self._sheets_read = self._sheets_read | stamp

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Lets other requests go on, during slow work that touches nothing of the desk's."""
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()

    def run(self, module: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        """What runs the reference or a student's code does so in a process of its own."""
        command = [sys.executable, "-P", "-m", module, *arguments]
        with self.aside():
            return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def _refusals(output: Output, book: Book) -> dict[str, str]:
    if not book.roster:
        return {}
    try:
        wanted = output.settings.options.get("column")
        column = Column(output.record / "roster.csv", wanted, book.manifest)
    except GraderError:
        return {}
    column.roster.match({student: book.people[student] for student in book.results})
    alone = [member for member in column.roster.members if len(member.students) == 1]
    teams = Counter(member.students[0] for member in alone)
    reasons = {member.students[0]: column.refusal(member, None) for member in alone}
    return {student: why for student, why in reasons.items() if why and teams[student] == 1}


def _pairs_in(path: Path) -> list[list[str]]:
    """The names of each pair in similar.csv."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [row for row in csv.reader(file) if any(row)]
    return sorted(row[:2] for row in rows[1:])


def _stamp(paths: Iterable[Path]) -> Stamp:
    stamp: Stamp = {}
    for path in paths:
        with suppress(FileNotFoundError):
            stamp[path.name] = state_of(path.stat())
    return stamp
