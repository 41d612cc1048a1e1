"""Brightspace: `7001-4400 - NAME - Oct 3, 2026 905 PM`, as a folder or before each file's name."""

import re
from collections import defaultdict

from grader.intake.entry import Entry
from grader.intake.storage import Node, printable
from grader.lms.system import System
from grader.lms.table import Item, Table
from grader.lms.times import clock_time, latest
from grader.model.result import Result
from grader.model.submission import Person
from grader.sheet import Row, plain

# The time has lost its colon, which no file name may hold.
_NAME = re.compile(
    r"(?P<attempt>(?P<ids>(?P<user>\d+)-\d+) - (?P<name>.{1,200}?) - "
    r"(?P<day>(?:(?! - ).){0,30}\d{4}(?:(?! - ).){0,30}?)\s(?P<hour>\d\d?)[h_.]?(?P<minute>\d\d)"
    r"(?P<half>\s?[AaPp]\.? ?[Mm]\.?)?)(?: - (?P<file>.+))?"
)
_COLUMN = re.compile(r"((.*) Points Grade)(?: <Numeric MaxPoints: ?([\d.,]+).*>)?", re.S | re.I)
_LAST_TITLE = "End-of-Line Indicator"


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    attempts: dict[str, dict[str, Entry]] = defaultdict(dict)
    for match in filter(None, map(_NAME.fullmatch, folder)):
        # A group's name comes before that of the member who handed in.
        student = f"{match['name'].partition(' - ')[0]}_{match['user']}"
        person = Person(name=printable(match["name"]), brightspace_id=match["user"])
        half = re.sub(r"\W", "", match["half"] or "")
        time = clock_time(f"{match['day']} {match['hour']}:{match['minute']} {half}".strip())
        entry = Entry(student, {}, [person], time.isoformat() if time else None)
        entry = attempts[match["ids"]].setdefault(match["attempt"], entry)
        entry.items[match[0]] = match["file"] or match[0]
        entry.reply_to = match["attempt"] + (" - " if match["file"] else "/")
    return [latest(tries) for tries in attempts.values()]


def _feedback(result: Result, report: bytes) -> dict[str, bytes]:
    return {f"{result['reply_to']}feedback.html": report}


class Grades(Table):
    @staticmethod
    def fits(titles: list[str], below: list[str]) -> bool:
        has_item = any(_COLUMN.fullmatch(title.strip()) for title in titles)
        return has_item or plain(_LAST_TITLE) in map(plain, titles)

    def find_columns(self) -> None:
        self.ids = {key: self.sheet.column(plain(key)) for key in ("OrgDefinedId", "Username")}
        self.end = self.sheet.column(plain(_LAST_TITLE))
        if set(self.ids.values()) == {None}:
            raise self.sheet.error(
                self.sheet.header, "there is no OrgDefinedId or Username column; export it again"
            )

    def person(self, row: Row) -> dict[str, str]:
        """A row that somebody added below, such as a total, lacks the mark at its end."""
        return super().person(row) if self.end is None or row[self.end] else {}

    def items(self) -> list[Item]:
        header = self.sheet.header
        found = {column: _COLUMN.fullmatch(header[column]) for column in range(len(header.cells))}
        return [Item(column, m[2], plain(m[2]), m[3] or "") for column, m in found.items() if m]

    def upload(self, item: Item, grades: list[tuple[Row, str]]) -> list[list[str]]:
        ids = {title: column for title, column in self.ids.items() if column is not None}
        rows = [[*(row[column] for column in ids.values()), grade, "#"] for row, grade in grades]
        return [[*ids, f"{item.name} Points Grade", _LAST_TITLE], *rows]


SYSTEM = System(
    "brightspace",
    "Brightspace",
    "a Brightspace download",
    _entries,
    own_files=("index.html",),
    by_chance=True,
    id_key="brightspace_id",
    gradebook=Grades,
    grade_steps=(
        "If a bonus takes a total above the maximum, turn on Can Exceed for the grade item first.",
        "Under Grades, Enter Grades, choose Import and give {}. Let it create no new item.",
    ),
    feedback=_feedback,
    feedback_steps=(
        "On the assignment's submissions, choose Add Feedback Files and give {}.",
        "Select those students, and choose Publish Feedback.",
    ),
)
