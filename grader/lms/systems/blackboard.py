"""Blackboard: TITLE_USERNAME_attempt_TIME_layers.py, and a receipt for each attempt."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from grader.intake.entry import Entry
from grader.intake.storage import MB, Node, Unreadable, printable, reading
from grader.lms.system import System
from grader.lms.table import Item, Table
from grader.lms.times import clock_time, latest
from grader.model.submission import Person
from grader.sheet import Row

# The word `attempt` is translated.
_NAME = re.compile(r"(([^_]+_.+?)_([^\W\d_]+)_(\d{4}(?:-\d\d){5}))(?:\.txt|_(.+))")
_COLUMN = re.compile(r"(.*) \[([^\[\]:]*): *(up to )?([\d.,]+) *([^\[\]]*)\] *\|(\d+)", re.S | re.I)
_NEEDS_GRADING = re.compile(r"needs (?:grading|marking) *(?:\((.*)\))?", re.I)


class _Receipt(NamedTuple):
    name: str = ""  # a person's or a group's
    username: str = ""
    time: datetime | None = None


def _read_receipt(node: Node | None) -> _Receipt:
    """In any language it begins `Name: Mira Voss (mvoss)`, the assignment, the date."""
    head = b""
    with suppress(Unreadable), reading("the receipt"):
        head = node.read(MB)[:2000] if node else b""
    lines = head.decode("utf-8-sig", "replace").splitlines()[:3]
    who, _, when, *_ = [line.partition(":")[2].strip() for line in lines] + ["", "", ""]
    person = re.fullmatch(r"(.*) \((\S+)\)", who)
    name, username = person.groups() if person else (who, "")
    return _Receipt(name, username, clock_time(when.partition(" o'clock")[0]))


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    files: dict[str, list[re.Match[str]]] = defaultdict(list)  # by attempt
    for match in filter(None, map(_NAME.fullmatch, folder)):
        if match[3] == "attempt" or f"{match[1]}.txt" in folder:
            files[match[1]].append(match)
    receipts = {attempt: _read_receipt(folder.get(f"{attempt}.txt")) for attempt in files}
    owners = {attempt: files[attempt][0][2] for attempt in files}  # the title and the username
    titles = _titles(owners, receipts)
    if len(titles) > 1:
        names = ", ".join(printable(title[:-1]) for title in sorted(titles))
        raise Unreadable(f"holds attempts at several assignments ({names}); download one alone")
    attempts: dict[str, dict[str, Entry]] = defaultdict(dict)
    for attempt, matches in files.items():
        student, receipt = owners[attempt].removeprefix(*titles), receipts[attempt]
        person = Person(login=printable(student))
        if receipt.username == student and receipt.name:
            person["name"] = printable(receipt.name)
        # The name's time can be when a draft was first saved.
        time = receipt.time or _time_in_name(matches[0][4])
        items = {match[0]: match[5] or "" for match in matches}
        submitted = time.isoformat() if time else None
        attempts[student][attempt] = Entry(student, items, [person], submitted)
    return [latest(tries) for tries in attempts.values()]


def _titles(owners: dict[str, str], receipts: dict[str, _Receipt]) -> set[str]:
    """With the underscore after them. Both a title and a username can hold underscores."""
    titles = set()
    for attempt, owner in owners.items():
        who = receipts[attempt].username or receipts[attempt].name
        if owner.endswith(f"_{who}"):
            titles.add(owner.removesuffix(who))
    if titles or not owners:
        return titles
    shared = min(owners.values())
    while not all(owner.startswith(shared) and owner != shared for owner in owners.values()):
        shared = shared[: shared.rfind("_", 0, -1) + 1]
    return {shared}


def _time_in_name(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None


class GradeCenter(Table):
    @staticmethod
    def fits(titles: list[str], below: list[str]) -> bool:
        return any(_COLUMN.fullmatch(title.strip()) for title in titles)

    def find_columns(self) -> None:
        """Where the titles are translated, their order tells."""
        header = self.sheet.header
        if self.columns["login"] is None:
            is_english = self.columns["last"] is not None
            if is_english or any(
                not header[at] or _COLUMN.fullmatch(header[at]) for at in range(4)
            ):
                raise self.sheet.error(header, "there is no Username column; download it again")
            self.columns |= {"last": 0, "first": 1, "login": 2, "sis_id": 3}

    def person(self, row: Row) -> dict[str, str]:
        return super().person(row) if row[self.columns["login"]] else {}

    def items(self) -> list[Item]:
        """Those that show points: not totals, and not percentages, letters or text."""
        header, items = self.sheet.header, []
        for column in range(len(header.cells)):
            match = _COLUMN.fullmatch(header[column])
            if not match or match[3] or any(row[column].endswith("%") for row in self.rows):
                continue
            if match[2].lower() != "total pts" or match[5].lower() in ("score", ""):
                items.append(Item(column, match[1], match[6], match[4]))
        return items

    def grade(self, row: Row, item: Item) -> str:
        waiting = _NEEDS_GRADING.fullmatch(row[item.column])
        return (waiting[1] or "") if waiting else row[item.column]

    def upload(self, item: Item, grades: list[tuple[Row, str]]) -> list[list[str]]:
        found = (self.columns[key] for key in ("last", "first", "login", "sis_id"))
        kept = [column for column in found if column is not None]
        rows = [(self.sheet.header, self.sheet.header[item.column]), *grades]
        return [[*(row[column] for column in kept), grade] for row, grade in rows]


SYSTEM = System(
    "blackboard",
    "Blackboard",
    "a Blackboard download",
    _entries,
    by_chance=True,
    gradebook=GradeCenter,
    grade_steps=(
        "In the Grade Center, choose Work Offline, Upload (in Ultra: Gradebook, Upload), and "
        "give {}, with commas as the delimiter.",
        "Tick the one column that it lists, and submit.",
        "Blackboard takes no feedback files in bulk: send each student their own report.",
    ),
)
