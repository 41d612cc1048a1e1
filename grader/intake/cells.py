"""A notebook's cells, whatever its version or the state of its metadata."""

import json
import re
from typing import NamedTuple

lazy import nbformat

from grader.assignment.script import tags_of
from grader.intake.listing import File
from grader.intake.pictures import split_pictures
from grader.intake.storage import MB, Unreadable, as_lines, reading

MAX_NOTEBOOK = 50 * MB
MAX_CELLS = 10_000
MAX_LINES = 100_000  # in its cells, outputs aside
MAX_TEXT = 16 * MB  # likewise; a pasted picture is text
MAX_VALUES = 2_000_000  # parsed, each takes up to about 70 bytes, however few it has in the file
# JSON has no line that starts like these, since its strings hold no line ends.
_CONFLICT = re.compile(rb"^(<{7}|\|{7}|={7}|>{7}).*\n?", re.M)


class Cell(NamedTuple):
    number: int  # from 1, counting every kind of cell
    is_code: bool
    text: str
    rival: bool = False  # from the second side of a merge conflict
    pictures: tuple[tuple[str, str], ...] = ()  # by their address in the text
    tags: tuple[str, ...] = ()


def read_cells(file: File) -> list[Cell]:
    data = file.read(MAX_NOTEBOOK)
    with reading(file.origin):
        return parse_cells(data)


def parse_cells(data: bytes) -> list[Cell]:
    """Of a notebook that git left in conflict: all of one side's, then all of the other's."""
    if len(data) > MAX_VALUES and sum(map(data.count, (b"{", b"[", b","))) > MAX_VALUES:
        raise Unreadable(f"holds more than the limit of {MAX_VALUES:,} values; clear its outputs")
    try:
        return _parse(data)
    except Unreadable:
        if b"<<<<<<<" not in data or not (conflict := _CONFLICT.search(data)):
            raise
    try:
        ours, theirs = _parse(_side(data, b"<")), _parse(_side(data, b"="))
    except Unreadable:
        line = data.count(b"\n", 0, conflict.start()) + 1
        raise Unreadable(f"has an unresolved merge conflict at line {line}") from None
    return ours + [cell._replace(rival=True) for cell in theirs]


def _side(data: bytes, wanted: bytes) -> bytes:
    """The text outside conflicts, and inside them what follows the wanted marker."""
    kept, start, keeping = bytearray(), 0, True
    for marker in _CONFLICT.finditer(data):
        if keeping:
            kept += data[start : marker.start()]
        start, keeping = marker.end(), marker[1][:1] in (wanted, b">")
    return bytes(kept + data[start:])


def _parse(data: bytes) -> list[Cell]:
    try:
        notebook = json.loads(data)
    except ValueError as error:
        raise Unreadable(f"is {'damaged' if data else 'empty'}: {error}") from None
    if isinstance(notebook, dict) and "worksheets" in notebook:
        old = nbformat.reader.reads(json.dumps(notebook))  # type: ignore[no-untyped-call]
        notebook = nbformat.convert(old, 4)  # type: ignore[no-untyped-call]
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise Unreadable("is not a notebook: it has no list of cells")
    if len(notebook["cells"]) > MAX_CELLS:
        raise Unreadable(f"has more than the limit of {MAX_CELLS:,} cells")
    cells = []
    for number, cell in enumerate(notebook["cells"], 1):
        source = cell.get("source") or ""
        text = as_lines(source if isinstance(source, str) else "".join(source))
        is_code = cell.get("cell_type") == "code"
        text, pictures = (text, {}) if is_code else split_pictures(text, cell.get("attachments"))
        cells.append(Cell(number, is_code, text, False, tuple(pictures.items()), tags_of(cell)))
    if sum(cell.text.count("\n") for cell in cells) > MAX_LINES:
        raise Unreadable(f"has more than the limit of {MAX_LINES:,} lines")
    if sum(len(cell.text) for cell in cells) > MAX_TEXT:
        raise Unreadable(f"has more than the limit of {MAX_TEXT // MB} MB in its cells")
    return cells
