"""marks.csv, the one file in the output folder that belongs to a person."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradebook.sheet import Row, Sheet, plain, read_sheet, to_number, to_text
from grader.model.manifest import Manifest

EXTENSION, DAYS_LATE = "extension", "days late"
MAX_DAYS = 366
HEADER = ["student", "item", "out of", "answer is", "value", "comment"]
BLANK, NOT_FOUND = "blank", "not found"  # what `answer is` can say
# What a spreadsheet would turn into a formula, number, date or truth value.
_FRAGILE = re.compile(
    r"[\W\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d+$", re.I
)


class Given(NamedTuple):
    """One filled row."""

    value: float | None
    comment: str
    work: str | None = None  # digest of the work that it was given for


Marks = dict[str, Given]  # one student's, by item


class MarksSheet:
    def __init__(self, path: Path, manifest: Manifest, students: Collection[str]) -> None:
        if path.exists():
            self.sheet = read_sheet(
                path,
                lambda titles, _: {"student", "item", "value", "comment"} <= set(titles),
                "student, item, value and comment",
            )
        else:
            header = Row(1, HEADER, ",".join(HEADER) + "\r\n")
            self.sheet = Sheet(path, [header], header, ",")
        self.columns = [self.sheet.column(plain(title)) for title in HEADER]
        self.parts = manifest.parts
        self.limits = {question.id: question.points for question in manifest.questions}
        self.limits |= manifest.parts | {EXTENSION: MAX_DAYS, DAYS_LATE: MAX_DAYS}
        self.items = {plain(item): item for item in self.limits}
        self.students = {_fold(student): student for student in students}
        self.listed: dict[tuple[str, str], list[Row]] = {}
        self.filled: dict[tuple[str, str], Row] = {}
        self.marks: dict[str, Marks] = {}
        for row in self.sheet.rows:
            self._read(row)

    def _read(self, row: Row) -> None:
        name, title, _, answer, text, comment = (row[column] for column in self.columns)
        student, item = self.students.get(_fold(name)), self.items.get(plain(title))
        if student and item:
            self.listed.setdefault((student, item), []).append(row)
        if answer.lower() not in ("", BLANK, NOT_FOUND):
            raise self.sheet.error(row, f"move {answer!r} from `answer is` to `value` or `comment`")
        if not text and not comment:
            return
        if student is None:
            close = get_close_matches(_fold(name), self.students, 1)
            hint = f"did you mean {self.students[close[0]]!r}?" if close else "see grades.csv"
            raise self.sheet.error(row, f"there is no student {name!r}; {hint}")
        if item is None:
            raise self.sheet.error(row, f"item {title!r} is not one of {', '.join(self.limits)}")
        spilt = row.cells[len(self.sheet.header.cells) :]
        if "".join(spilt).strip() or (spilt and comment.isdecimal()):
            raise self.sheet.error(row, "more cells than the header; quote a cell with a comma")
        value = to_number(text)
        if text and (value is None or value > self.limits[item]):
            wanted = f"a number from 0 to {self.limits[item]:g}"
            raise self.sheet.error(row, f"the value of {item} must be {wanted}, not {text!r}")
        if item in self.parts and not (text and comment):
            raise self.sheet.error(row, f"an override of {item} needs a value and a comment")
        first = self.filled.setdefault((student, item), row)
        if first is not row:
            raise self.sheet.error(row, f"{item} of {student} is also given in row {first.number}")
        self.marks.setdefault(student, {})[item] = Given(value, comment.replace("\r\n", "\n"))

    def offer(
        self, wanted: Iterable[tuple[str, str]], blanks: Mapping[tuple[str, str], str]
    ) -> None:
        """Add an empty row for each (student, item) that has none, and keep `answer is` true."""
        before, column = self.sheet.encode(), self.sheet.column("answeris")
        for pair, rows in self.listed.items():
            for row in rows:
                if column is not None and row[column] != blanks.get(pair, ""):
                    self.sheet.set(row, column, blanks.get(pair, ""))
        for student, item in (pair for pair in wanted if pair not in self.listed):
            limit = "" if item == DAYS_LATE else to_text(self.limits[item])
            name = "'" + student if _FRAGILE.match(student) else student
            filled = name, item, limit, blanks.get((student, item), "")
            cells = dict(zip(self.columns, filled, strict=False))
            self.sheet.append([cells.get(i, "") for i in range(len(self.sheet.header.cells))])
        if self.sheet.encode() != before or not self.sheet.path.exists():
            try:
                write_atomically(self.sheet.path, self.sheet.encode())
            except PermissionError:
                raise GraderError(f"close {self.sheet.path}, so that it can be updated") from None


def _fold(name: str) -> str:
    return " ".join(normalize("NFC", name).lstrip("'").casefold().split())
