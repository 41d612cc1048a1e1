"""marks.csv and the sheets beside it: a way to write to the record from a spreadsheet.

A sheet only ever adds decisions. In marks.csv, the column `recorded` says which decisions each row
showed when we last wrote it. That tells an edit, whose author saw the mark, from a rival mark in a
copy that was opened earlier.
"""

import re
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook.book import Book
from grader.gradebook.marks import (
    EXTENSION,
    SWITCHES,
    checked_number,
    fingerprint,
    given_by,
    mark_value,
    needs_reason,
)
from grader.gradebook.names import fold
from grader.gradebook.record import Change, Decision, Key, Value
from grader.sheet import BOM, Row, Sheet, plain, read_sheet, to_number, to_text

MAIN = "marks.csv"
HEADER = ["student", "item", "out of", "answer is", "value", "comment", "recorded"]
BLANK, NOT_FOUND = "blank", "not found"  # what `answer is` can say
CLEAR, YES = "clear", "yes"
_YES, _NO = ("yes", "y", "x", "1", "true", "ok"), ("no", "n", "0", "false")
_STAMP = re.compile(r"#([0-9a-f.]+)/([0-9a-f]{6})/([0-9a-f]{6})\b")


class Cells(NamedTuple):
    """What a row says, in one spelling. An empty cell says nothing."""

    value: str
    comment: str


_cells = lru_cache(maxsize=256)(Cells)  # most rows say the same few things


class Entry(NamedTuple):
    row: Row
    cells: Cells
    typed: Cells  # without what we wrote there ourselves
    seen: tuple[str, ...]  # the decisions that the row showed


def stamp(version: str, cells: Cells) -> str:
    return f"#{version}/{fingerprint(cells.value)[:6]}/{fingerprint(cells.comment)[:6]}"


def cells_of(book: Book, decision: Decision) -> Cells:
    item = decision.key.item
    given = given_by(decision, book.rubrics.get(item, {}), book.limits[item])
    if given is None:
        return Cells("", "")
    return Cells(YES if item in SWITCHES else to_text(given.value), given.comment)


def sheets_in(folder: Path) -> list[Path]:
    named = (path for path in folder.iterdir() if re.fullmatch(r"(?is)marks.*\.csv", path.name))
    return sorted(named, key=lambda path: (path.name != MAIN, path.name))


class MarksSheet:
    def __init__(self, path: Path, book: Book) -> None:
        self.path, self.book, self.sheet = path, book, _open(path)
        self.columns = [self.sheet.column(plain(title)) for title in HEADER]
        self.entries: dict[Key, list[Entry]] = {}
        self.problems: list[str] = []
        self._items = {plain(item): item for item in book.limits}
        for row in self.sheet.rows:
            try:
                self._read(row)
            except GraderError as error:
                self.problems.append(str(self.sheet.error(row, str(error))))

    def _read(self, row: Row) -> None:
        name, title, _, answer, text, comment, recorded = (row[column] for column in self.columns)
        student, item = self.book.known_as(name.removeprefix("'")), self._items.get(plain(title))
        if answer.lower() not in ("", BLANK, NOT_FOUND):
            raise GraderError(f"move {answer!r} from `answer is` to `value` or `comment`")
        if item in SWITCHES and not text and not recorded:
            text = YES  # we never offer such a row, so somebody added it
        if item is None:
            if (text or comment) and not _STAMP.match(recorded):  # else it was taken out since
                raise GraderError(f"item {title!r} is not one of {', '.join(self.book.limits)}")
            return
        spilt = "".join(row.cells[len(self.sheet.header.cells) :]).strip()
        split_number = self.sheet.delimiter == "," and text.isdecimal() and comment.isdecimal()
        if spilt or recorded[:1] not in ("", "#") or (split_number and row.cells[-1] == ""):
            raise GraderError("more cells than expected; quote a cell with a comma")
        comment = re.sub(r"^'(?=\s*[=+@-])", "", comment.replace("\r\n", "\n"))
        entry = _entry(row, _cells(self._value(text, item), comment), recorded)
        key = Key("mark", student, item)
        if any(entry.typed) and not self.book.knows(student) and not self._in_record(key, entry):
            self._refuse_stranger(name, item)
        others = self.entries.get(key, [])
        for other in others:
            if any(other.typed) and any(entry.typed) and other.typed != entry.typed:
                raise GraderError(f"{item} of {student} is also given in row {other.row.number}")
        self.entries[key] = [*others, entry]

    def _value(self, text: str, item: str) -> str:
        word = text.lower()
        if word in ("", CLEAR):
            return word
        if item not in SWITCHES:
            number = to_number(text)
            return to_text(self._checked(text, item) if number is None else number)
        if word not in (*_YES, *_NO):
            raise GraderError(f"the value of {item} must be yes or no, not {text!r}")
        return YES if word in _YES else CLEAR

    def _checked(self, text: str, item: str) -> float:
        return checked_number(text, f"the value of {item}", self.book.limits[item])

    def _in_record(self, key: Key, entry: Entry) -> bool:
        return any(_row_of(it) == entry.cells for it in self.book.record.history(key))

    def _refuse_stranger(self, name: str, item: str) -> None:
        """Without a roster, an extension may be for somebody who has yet to hand in."""
        known = {fold(student): student for student in self.book.everyone()}
        close = get_close_matches(fold(name), known, 1, 0.75) if len(self.problems) < 20 else []
        if close or item != EXTENSION or self.book.roster or not name:
            hint = f"did you mean {known[close[0]]!r}?" if close else "see grades.csv"
            raise GraderError(f"there is no student {name!r}; {hint}")

    def changes(self) -> list[Change]:
        """What the sheet says that the record has not heard."""
        one_author = self._has_one_author()
        changes = []
        for key, entries in self.entries.items():
            entry = max(entries, key=lambda entry: any(entry.typed))
            seen = sorted({id for other in entries for id in other.seen})
            try:
                if change := self._change(key, entry, seen, one_author):
                    changes.append(change)
            except GraderError as error:
                self.problems.append(str(self.sheet.error(entry.row, str(error))))
        return changes

    def _has_one_author(self) -> bool:
        """Whether this save can be taken to go on from the last one that we read."""
        if self.path.name != MAIN:
            return True
        if self.columns[-1] is not None:
            return False  # `recorded` tells, row by row
        earlier = (it for it in self.book.record.decisions.values() if it.action.via == MAIN)
        keys = {self.book.record.key_of(decision) for decision in earlier}
        return all(any(any(entry.cells) for entry in self.entries.get(key, [])) for key in keys)

    def _change(self, key: Key, entry: Entry, seen: list[str], one_author: bool) -> Change | None:
        record, name, said = self.book.record, self.path.name, entry.typed
        alike = [it for it in record.history(key) if it.about.get("seen") == seen]
        own = [it for it in alike if it.action.via == name and one_author][-1:]
        if own:
            said = _differing(entry.cells, _row_of(own[0]))
        elif any(_row_of(it) == entry.cells for it in alike):
            return None
        if not any(said):
            return None
        known = own + [record.decisions[id] for id in seen if id in record.decisions]
        values = [decision.value for decision in known]
        over = [it for it in record.current(key) if it.value in values or self._agrees(it, said)]
        change = self.book.mark(key.subject, key.item, self._merged(key, said, over))
        return change._replace(
            about={**(change.about or {}), "row": list(entry.cells), "seen": seen},
            over=[decision.id for decision in over],
            id=fingerprint(key, entry.cells, seen, [decision.id for decision in own]),
        )

    def _agrees(self, decision: Decision, said: Cells) -> bool:
        shown = cells_of(self.book, decision)
        return all(not new or not old or new == old for new, old in zip(said, shown, strict=True))

    def _merged(self, key: Key, said: Cells, over: list[Decision]) -> Value | None:
        if said.value == CLEAR:
            return None
        value = dict((over[-1].value if over else None) or mark_value(None))
        if said.value and (not over or said.value != cells_of(self.book, over[-1]).value):
            points = 1 if said.value == YES else self._checked(said.value, key.item)
            value = mark_value(points, value["comment"])
        value = mark_value(value["points"], said.comment or value["comment"], value["rubric"])
        if not said.value and len({cells_of(self.book, it).value for it in over} - {""}) > 1:
            raise GraderError(f"{key.item} is in conflict; give it a value")
        unexplained = value["points"] is None or not value["comment"]
        if needs_reason(key.item, self.book.manifest) and unexplained:
            raise GraderError(f"{key.item} needs a value and a comment")
        return value

    def author(self) -> str:
        """Who marks-alice.csv is named after, else who owns the file."""
        if name := self.path.stem[len("marks") :].strip(" -_.()"):
            return name
        try:
            return self.path.owner()
        except KeyError, NotImplementedError, OSError:
            return self.path.name

    def students(self) -> set[str]:
        return {key.subject for key in self.entries}


def _open(path: Path) -> Sheet:
    """A sheet that is gone or has been cut off within its header is as good as new."""
    line = ",".join(HEADER) + "\r\n"
    if path.is_symlink() and not path.exists():
        raise GraderError(f"{path} is a link to {path.readlink()}, which is not there")
    saved = path.read_bytes() if path.exists() and path.stat().st_size < 2 * len(line) else None
    if not path.exists() or (saved is not None and (BOM + line).encode().startswith(saved)):
        header = Row(1, list(HEADER), line)
        return Sheet(path, [header], header, ",", saved=saved or b"")
    wanted = {"student", "item", "value", "comment"}
    return read_sheet(
        path, lambda row, _: wanted <= set(map(plain, row)), "student, item, value and comment"
    )


def _entry(row: Row, cells: Cells, recorded: str) -> Entry:
    stamped = _STAMP.match(recorded)
    if not stamped:
        return Entry(row, cells, cells, ())
    digests = zip(cells, stamped.groups()[1:], strict=True)
    typed = ("" if fingerprint(cell).startswith(ours) else cell for cell, ours in digests)
    return Entry(row, cells, _cells(*typed), tuple(stamped[1].split(".")))


def _row_of(decision: Decision) -> Cells:
    return Cells(*decision.about.get("row", ("", "")))


def _differing(now: Cells, before: Cells) -> Cells:
    return Cells(*(new if new != old else "" for new, old in zip(now, before, strict=True)))
