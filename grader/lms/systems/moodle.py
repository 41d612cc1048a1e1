"""Moodle: NAME_PARTICIPANT_assignsubmission_file, as a folder or before each file's name."""

import math
import re

from grader.intake.entry import Entry
from grader.intake.storage import Node, printable
from grader.lms.system import System
from grader.lms.table import KNOWN_TITLES, HandIn, Item, Table
from grader.model.result import Result
from grader.model.submission import Person
from grader.sheet import Row, plain, to_number

_NAME = re.compile(r"(.*?)(?:_(\d*))?_assignsubmission_([a-z]+)(?:_(.*))?")
_PARTICIPANT = re.compile(r"[^\d,;|\t]*[^\W\d_][^\d,;|\t]*(\d+)")  # in any language
_STATUS = ("status", "statut", "estado", "stato", "estat", "durum", "статус", "状态", "ステータス")
_NO = {"no", "nein", "non", "nee", "não", "nie", "ne", "nej", "nei", "ei", "нет", "否", "いいえ"}
_DASH = re.compile(r"\s[-\N{EN DASH}\N{EM DASH}]\s")
_YEAR = re.compile(r"\d{4}")
_LATE = re.compile(r"(\d+) (year|day|hour|min|sec)s?(?: (\d+) (day|hour|min|sec)s?)? late")
_SECONDS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}
_NEXT_UNIT = {"year": "day", "day": "hour", "hour": "min", "min": "sec", "sec": "sec"}


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for name in folder:
        if match := _NAME.fullmatch(name):
            owner, number = printable(match[1]), match[2]
            # A team's name and id are spelt just like a person's; the worksheet tells them apart.
            person = Person(name=owner, moodle_id=number) if number else Person(moodle_group=owner)
            student = f"{match[1]}_{number}" if number else match[1]
            entry = entries.setdefault(student, Entry(student, {}, [person]))
            entry.items[name] = (match[4] or name) if match[3] == "file" else ""
            if match[3] != "file":
                entry.notes.append("Only uploaded files are graded, not text typed into Moodle.")
                entry.attention.append("Text was typed into Moodle too, and was not read.")
    return list(entries.values())


def _feedback(result: Result, report: bytes) -> dict[str, bytes]:
    """With the download's own id. Moodle splits the name at underscores."""
    (person,) = result["people"]
    if "moodle_id" not in person:
        return {}
    name = re.sub(r"[\W_]+", " ", person.get("name", "")).strip() or "Participant"
    return {f"{name}_{person['moodle_id']}_assignsubmission_file_/feedback.html": report}


class Worksheet(Table):
    """Moodle translates its titles, but not their order.

    Identifier, [name], ..., status, [group], grade, maximum, [workflow], can be changed, time.
    """

    @staticmethod
    def fits(titles: list[str], below: list[str]) -> bool:
        names = list(map(plain, titles))
        return {"identifier", "maximumgrade"} <= {*names} or (
            sum(map(bool, names)) >= 6
            and len(below) >= 6
            and bool(_PARTICIPANT.fullmatch(below[0].strip()))
            and names[0] not in KNOWN_TITLES
            and any(re.fullmatch(r"\d+([.,]\d+)?", cell.strip()) for cell in below)
        )

    def find_columns(self) -> None:
        sheet, columns = self.sheet, range(len(self.sheet.header.cells))
        self.identifier = self.columns["moodle_id"] = sheet.column("identifier") or 0
        rows = self.rows = [row for row in self.rows if re.search(r"\d", row[self.identifier])]
        same = (c for c in columns if len({row[c] for row in rows}) == 1 and to_number(rows[0][c]))
        self.maximum = sheet.column("maximumgrade") or max(same, default=0)
        self.status = sheet.column(*_STATUS)
        if self.status is None and self.maximum > 2:
            self.status = (self.columns["group"] or self.maximum - 1) - 1
        self.is_blind = self.columns["name"] is None and self.status == self.identifier + 1
        if self.columns["name"] is None:
            self.columns["name"] = self.identifier if self.is_blind else self.identifier + 1
        changeable = sheet.column("gradecanbechanged")
        self.changeable = [changeable] if changeable else [self.maximum + 1, self.maximum + 2]
        after = set(columns[self.maximum + 1 :]) - {sheet.column("lastmodifiedgrade")}
        dated = (c for c in sorted(after) if any(_YEAR.search(row[c]) for row in rows))
        self.time = sheet.column("lastmodifiedsubmission") or next(dated, None)
        self.own_due_dates = sheet.column("duedate") is not None  # it has overrides
        self.has_due_date = self.own_due_dates or any(map(self._durations, rows))

    def person(self, row: Row) -> dict[str, str]:
        return super().person(row) | {"moodle_id": re.sub(r"\D", "", row[self.identifier])}

    def may_be_called(self, row: Row, name: str) -> bool:
        """The id may be a team's. Up to Moodle 4.0, each member is named after `TEAM-`."""
        if self.is_blind and self.columns["group"] is None:
            return True
        identifier = plain(row[self.identifier])
        own = {plain(row[self.columns["name"]]), identifier, identifier.rstrip("0123456789")}
        parts = name.split("-")
        return any(plain("".join(parts[start:])) in own for start in range(len(parts)))

    def hand_in(self, row: Row) -> HandIn:
        """From a status such as `Submitted for grading - 2 days 3 hours late - Graded`."""
        state, *remarks = _DASH.split(row[self.status])
        extended = any(_YEAR.search(remark) for remark in remarks)
        late_by: tuple[float, float] | None = (0, 0) if extended or self.has_due_date else None
        if durations := self._durations(row):
            late_by = _seconds(durations[0])
        # `Draft (not submitted)` has its brackets in translations too, and no other state has.
        draft = bool(re.search(r"[(\N{FULLWIDTH LEFT PARENTHESIS}]|^draft", state, re.I))
        return HandIn(row[self.time], late_by, extended or self.own_due_dates, draft)

    def _durations(self, row: Row) -> list[str]:
        """The status's remarks that hold a number but no date: how late or overdue it is."""
        remarks = _DASH.split(row[self.status])
        return [it.strip() for it in remarks if re.search(r"\d", it) and not _YEAR.search(it)]

    def choose(self, wanted: str | None, our_names: tuple[str, ...]) -> list[Item]:
        column = self.sheet.column(plain(wanted or "grade"))
        if column is None and not wanted and self.maximum:
            column = self.maximum - 1
        limit = self.sheet.column("maximumgrade") or (column or 0) + 1
        maximum = next((row[limit] for row in self.rows if to_number(row[limit])), "")
        if column is None or not maximum:
            raise self.sheet.error(
                self.sheet.header,
                "found no grade column with a maximum in points after it; name it with --column",
            )
        return [Item(column, self.sheet.header[column], "", maximum)]

    def grade(self, row: Row, item: Item) -> str:
        return "" if row[item.column] == "-" else row[item.column]

    def refusal(self, row: Row, item: Item, total: float | None) -> str:
        if any(plain(row[column]) in _NO for column in self.changeable):
            return "locked in Moodle"
        if total is not None and total > (to_number(item.maximum) or 0):
            return "above the maximum, which Moodle refuses"
        return ""

    def upload(self, item: Item, grades: list[tuple[Row, str]]) -> list[list[str]]:
        """Every column stays, since Moodle looks for some by their translated titles."""
        header = self.sheet.header
        columns = [column for column in range(len(header.cells)) if header[column]]
        rows = [(header, header[item.column]), *grades]
        return [[grade if c == item.column else row[c] for c in columns] for row, grade in rows]


def _seconds(lateness: str) -> tuple[float, float]:
    """The least and the most. Moodle shows the largest unit and the next, and drops the rest."""
    match = _LATE.fullmatch(" ".join(lateness.lower().split()))
    if not match:
        return 1, math.inf
    least = int(match[1]) * _SECONDS[match[2]] + int(match[3] or 0) * _SECONDS[match[4] or "sec"]
    return least, least + _SECONDS[_NEXT_UNIT[match[2]]] - 1


SYSTEM = System(
    "moodle",
    "Moodle",
    "a Moodle download",
    _entries,
    id_key="moodle_id",
    lateness="gradebook",
    gradebook=Worksheet,
    grade_steps=(
        "On the assignment's submissions, choose Upload grading worksheet and give {}, as UTF-8 "
        "with commas.",
        'Tick "Allow updating records that have been modified more recently in Moodle than in '
        'the spreadsheet", or Moodle may skip grades. Upload, and confirm.',
    ),
    feedback=_feedback,
    feedback_steps=(
        "Only after the grades are in, choose Upload multiple feedback files in a zip and give {}.",
    ),
)
