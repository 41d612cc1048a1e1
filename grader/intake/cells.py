"""A notebook's cells, whatever its version or the state of its metadata."""

import json
from typing import NamedTuple

from grader.intake.listing import File
from grader.intake.storage import MB, Unreadable, printable, reading

MAX_NOTEBOOK = 50 * MB
MAX_CELLS = 10_000


class Cell(NamedTuple):
    number: int  # from 1, counting every kind of cell
    is_code: bool
    text: str


def read_cells(file: File) -> list[Cell]:
    data = file.read(MAX_NOTEBOOK)
    with reading(file.origin):
        return parse_cells(data)


def parse_cells(data: bytes) -> list[Cell]:
    try:
        notebook = json.loads(data)
    except ValueError as error:
        raise Unreadable(f"is {'damaged' if data else 'empty'}: {error}") from None
    if isinstance(notebook, dict) and "worksheets" in notebook:
        import nbformat  # slow to import, so kept for the old format

        old = nbformat.reader.reads(json.dumps(notebook))  # type: ignore[no-untyped-call]
        notebook = nbformat.convert(old, 4)  # type: ignore[no-untyped-call]
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise Unreadable("is not a notebook: it has no list of cells")
    if len(notebook["cells"]) > MAX_CELLS:
        raise Unreadable(f"has more than the limit of {MAX_CELLS:,} cells")
    cells = []
    for number, cell in enumerate(notebook["cells"], 1):
        text = printable("".join(cell.get("source") or ""))
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        cells.append(Cell(number, cell.get("cell_type") == "code", text))
    return cells
