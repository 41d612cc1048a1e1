"""CSV files as spreadsheets save them, and text that stays text in one."""

import csv
import io
import logging
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

lazy from bs4.dammit import UnicodeDammit

from grader.errors import GraderError

MAX_MEGABYTES = 50
HEADER_WITHIN = 20  # rows
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte-order mark names another
BOM = "\ufeff"  # without it, Excel does not take a file for UTF-8
Cell = str | float | None


@dataclass(slots=True)
class Row:
    number: int  # as a spreadsheet shows it
    cells: list[str]
    text: str  # as it was saved, with its line end

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""


@dataclass
class Sheet:
    """Keeps every row's own text, so that saving changes only the rows that were set."""

    path: Path
    lines: list[Row]
    header: Row
    delimiter: str
    encoding: str = "utf-8"
    bom: bool = True
    saved: bytes = b""

    @property
    def rows(self) -> list[Row]:
        below = self.lines[self.header.number :]
        return [row for row in below if "".join(row.cells).strip() and row.text != self.header.text]

    def column(self, *titles: str) -> int | None:
        """Where the first of these plain titles stands."""
        present = [plain(cell) for cell in self.header.cells]
        title = next((title for title in titles if title in present), None)
        if title and present.count(title) > 1:
            raise self.error(self.header, f"two columns are called {title!r}; rename one")
        return present.index(title) if title else None

    def error(self, row: Row, problem: str) -> GraderError:
        return GraderError(f"{self.path}, row {row.number}: {problem}")

    def set(self, row: Row, column: int, value: str) -> None:
        row.cells += [""] * (column + 1 - len(row.cells))
        row.cells[column] = value
        row.text = _line(row.cells, self.delimiter) + _line_end(row)

    def append(self, cells: list[str]) -> None:
        end = _line_end(self.header) or "\r\n"
        if not _line_end(self.lines[-1]):
            self.lines[-1].text += end
        self.lines.append(Row(len(self.lines) + 1, cells, _line(cells, self.delimiter) + end))

    def encode(self) -> bytes:
        text = "".join(row.text for row in self.lines)
        try:
            return (BOM if self.bom else "").encode(self.encoding) + text.encode(self.encoding)
        except UnicodeEncodeError:  # a new row has a letter that the old code page lacks
            return (BOM + text).encode()


def read_sheet(path: Path, is_header: Callable[[list[str], list[str]], bool], wanted: str) -> Sheet:
    """`is_header` sees a row's cells and those below; it also settles the delimiter."""
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise GraderError(f"{path} is over {MAX_MEGABYTES} MB, too large for a sheet")
    saved = path.read_bytes()
    if not saved:
        raise GraderError(f"{path} is empty")
    logging.getLogger("bs4.dammit").disabled = True  # the error below says it, with the file
    found = UnicodeDammit(saved, user_encodings=ENCODINGS)
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    if "\0" in text or found.contains_replacement_characters:
        raise GraderError(f"{path} is not CSV text; in the spreadsheet, save it as CSV UTF-8")
    lines = list(io.StringIO(text, newline=""))
    tops = {delimiter: _split(lines, delimiter, 2 * HEADER_WITHIN)[0] for delimiter in ",;\t|"}
    headers = [
        (len(row.cells), delimiter, row.number)
        for delimiter, rows in tops.items()
        for row in rows[:HEADER_WITHIN]
        if is_header(row.cells, _first_filled(rows, row.number))
    ]
    if not headers:
        raise GraderError(f"{path} has no header row with {wanted}")
    _, delimiter, number = max(headers, key=lambda candidate: candidate[0])
    rows, fault = _split(lines, delimiter)
    if fault:
        raise GraderError(f"{path}, row {len(rows) + 1}: {fault}; check its quotation marks")
    return Sheet(path, rows, rows[number - 1], delimiter, encoding, found.markup != saved, saved)


def _split(
    lines: list[str], delimiter: str, most: int | None = None
) -> tuple[list[Row], csv.Error | None]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    start = 0
    try:
        for cells in islice(reader, most):
            text = "".join(lines[start : reader.line_num])
            rows.append(Row(len(rows) + 1, [*map(sys.intern, cells)], text))  # most cells repeat
            start = reader.line_num
    except csv.Error as fault:
        return rows, fault
    return rows, None


def _first_filled(lines: list[Row], start: int) -> list[str]:
    return next((row.cells for row in lines[start : start + HEADER_WITHIN] if any(row.cells)), [])


def _line(cells: Iterable[str], delimiter: str = ",") -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerow(cells)
    return buffer.getvalue().removesuffix("\r\n")


def _line_end(row: Row) -> str:
    return row.text[len(row.text.rstrip("\r\n")) :]


def plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def to_number(text: str) -> float | None:
    """Either `.` or `,` is the decimal point: no mark is large enough to group thousands."""
    match = re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d\d?)?", text.strip())
    return float(match[0].replace(",", ".")) if match else None


def to_text(value: Cell) -> str:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    if isinstance(value, str):
        return "'" + value if re.match(r"\s*[=+@-]", value) else value
    return "" if value is None else f"{round(value, 2):g}"


def as_written(rows: Iterable[Sequence[str]], bom: bool) -> bytes:
    """For a program to read: in UTF-8 with commas, and with no cell changed."""
    return "".join(_line(row) + "\r\n" for row in rows).encode("utf-8-sig" if bom else "utf-8")


def to_csv(rows: Iterable[Sequence[Cell]]) -> str:
    return BOM + "".join(_line(map(to_text, row)) + "\r\n" for row in rows)
