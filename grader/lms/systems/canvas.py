"""Canvas: one flat folder of NAME[_LATE]_USER_FILE_layers.py."""

import re
from collections import Counter

from grader.intake.archives import is_archive
from grader.intake.entry import Entry
from grader.intake.listing import plain_name
from grader.intake.storage import Node, printable
from grader.lms.system import System
from grader.lms.table import Item, Table
from grader.lms.wrapping import SUFFIXES, suffix_of, wrapped
from grader.model.result import Result
from grader.model.submission import Person
from grader.sheet import Row, plain, to_number

# An attachment id has three digits or more, which keeps dates in plain names out.
_IDS = re.compile(r"_(?=(\d+)_(?:(\d{3,})_(.+)|((?:text|link)\.html)$))")
_ANONYMOUS = re.compile(r"(LATE_)?(anon_[A-Za-z0-9]+)_(\d{3,})_(.+)")
_COLUMN = re.compile(r"\s*(.*) \((\d+)\)\s*", re.S)  # an assignment's title and id
_TEST_STUDENT = ("Student, Test", "Test Student")


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    readings = {
        name: [m for m in _IDS.finditer(name) if _is_canvas_name(name[: m.start()])]
        for name in folder
    }
    widths = {len(found[0][2] or "") for found in readings.values() if len(found) == 1}
    entries: dict[str, Entry] = {}
    for name, found in readings.items():
        person, unclear = Person(), False
        if anonymous := _ANONYMOUS.fullmatch(name):
            late, (student, attachment, file) = bool(anonymous[1]), anonymous.groups()[1:]
        elif found:
            # In team_1_311_90210_a.py only the other files can tell which number is which.
            likely = [m for m in found if name[: m.start()].endswith("_LATE")]
            likely = likely or [m for m in found if len(m[2] or "") in widths] or found
            ids, owner = likely[0], name[: likely[0].start()]
            late, owner = owner.endswith("_LATE"), owner.removesuffix("_LATE")
            student, attachment, file = f"{owner}_{ids[1]}", ids[2] or "0", ids[3] or ids[4]
            person = Person(name=printable(owner), canvas_id=ids[1])
            unclear = len(likely) > 1
        else:
            continue
        entry = entries.setdefault(student, Entry(student, {}, [person] if person else []))
        entry.items[name], entry.uploads[name] = file, int(attachment)
        entry.late |= late
        if unclear:
            entry.held.append(
                f"The Canvas id in {printable(name)} is unclear, and was read as "
                f"{person['canvas_id']}. Accept the grade if that is right, or rename the file."
            )
    files = [file for entry in entries.values() for file in entry.items.values()]
    # Loose Python files are one person's work, whatever else came with them.
    names = set() if any(file.endswith(".py") for file in files) else set(map(plain_name, files))
    kinds = Counter("archive" if is_archive(name) else name.rpartition(".")[2] for name in names)
    if len(entries) == 1 and max(kinds["archive"], kinds["ipynb"]) > 1:
        return []  # hw_2_20471_mira.zip, hw_2_20533_omar.zip: a class, not one student
    for entry in entries.values():
        entry.reply_to = _reply_to(entry)
    return list(entries.values())


def _is_canvas_name(text: str) -> bool:
    return not re.search(r"[A-Z .-]", text.removesuffix("_LATE"))


def _reply_to(entry: Entry) -> str:
    """Canvas shows feedback under the name of the file that it answers, so choose that file."""
    suffixes = {item: suffix_of(file) for item, file in entry.items.items()}
    files = [item for item in entry.items if suffixes[item] and entry.uploads[item]]
    if not files:
        return ""
    best = min(files, key=lambda item: (SUFFIXES.index(suffixes[item]), -entry.uploads[item]))
    owner = f"report_{entry.people[0]['canvas_id']}" if entry.people else entry.student
    return f"{owner}_{entry.uploads[best]}_feedback{suffixes[best]}"


def _feedback(result: Result, report: bytes) -> dict[str, bytes]:
    name = result.get("reply_to")
    return {name: wrapped(report, suffix_of(name))} if name else {}


class Gradebook(Table):
    """Or a group set's export, which has no assignments."""

    @staticmethod
    def fits(titles: list[str], below: list[str]) -> bool:
        names = set(map(plain, titles))
        assignments = any(map(_COLUMN.fullmatch, titles))
        is_gradebook = {"id", "section"} <= names and (assignments or "sisloginid" in names)
        return is_gradebook or "canvasuserid" in names

    def find_columns(self) -> None:
        self.columns["canvas_id"] = self.sheet.column("canvasuserid", "id")
        self.columns["sis_id"] = self.sheet.column("sisuserid", "userid")
        self.section = self.sheet.column("section")

    def person(self, row: Row) -> dict[str, str]:
        """Points Possible and the posting policies are the rows without an id."""
        person = super().person(row)
        return person if "canvas_id" in person and person.get("name") not in _TEST_STUDENT else {}

    def items(self) -> list[Item]:
        above, items = [row for row in self.rows if not row[self.columns["canvas_id"]]], []
        for column, title in enumerate(self.sheet.header.cells):
            if match := _COLUMN.fullmatch(title):
                numbers = (row[column] for row in above if to_number(row[column]) is not None)
                items.append(Item(column, match[1], match[2], next(numbers, "")))
        return items

    def refusal(self, row: Row, item: Item, total: float | None) -> str:
        if row[item.column].upper() == "N/A":
            return "not assigned, or anonymous until posted"
        return super().refusal(row, item, total)

    def upload(self, item: Item, grades: list[tuple[Row, str]]) -> list[list[str]]:
        """The order of the columns is fixed. A Points Possible row would set the maximum."""
        ids = {"SIS User ID": self.columns["sis_id"], "SIS Login ID": self.columns["login"]}
        ids = {} if None in ids.values() else ids
        kept = {"ID": self.columns["canvas_id"], **ids, "Section": self.section}
        rows = [["Student", *kept, self.sheet.header[item.column]]]
        for row, grade in grades:
            name = self.person(row).get("name", "")
            rows.append([name, *(row[column] for column in kept.values()), grade])
        return rows


SYSTEM = System(
    "canvas",
    "Canvas",
    "a Canvas download",
    _entries,
    by_chance=True,
    id_key="canvas_id",
    lateness="mark",
    late_policy=(
        "If the course deducts for late work (Grades, Settings, Late Policies), Canvas would "
        "charge it again: in that case, set the penalty here to 0 (`--penalty 0`)."
    ),
    groups_advice="To credit its other members, pass the group set's export as `--groups`.",
    gradebook=Gradebook,
    grade_steps=("Under Grades, choose Import and give {}. Check the changes, and save them.",),
    feedback=_feedback,
    feedback_steps=("On the assignment's page, choose Re-Upload Submissions and give {}.",),
)
