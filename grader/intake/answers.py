"""Takes the written answers out of a notebook's cells."""

import re
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from grader.assignment.public import Assignment
from grader.intake.cells import Cell, parse_cells

MAX_ANSWER = 20_000  # characters
# Marked up or first in its cell, so that a sentence about another question is not a heading.
_QUESTION = re.compile(
    r"(?:\A\s{0,20}|^ {0,3}(?:[#*_]|<\w{1,6}>)[#*_ \t]{0,9})inline\s?question\s?#?(\d{1,3})\b"
    r"[:\uff1a.*_]{0,4}",
    re.I | re.M,
)
_ANSWER = re.compile(
    r"^[#*_> \t]{0,9}(?:your |my )?answers?[*_ \t]{0,4}(?:[:\uff1a](?:[*_]{1,3}(?!\w))?|$)",
    re.I | re.M,
)
_PLACEHOLDER = re.compile(r"[*_]{0,2}\\?\[ ?fill this in ?\\?\][*_]{0,2}|(?-i:FILL THIS IN)", re.I)
_SECTION = re.compile(r"\s*#{1,6}\s")
_COMMENTS = re.compile(r"#[^\n]*|\"\"\".*?\"\"\"|'''.*?'''", re.S)
_IMAGE = re.compile(r"data:image/[\w+]{1,20};base64,[\w+/=]+")


def find_answers(cells: list[Cell], assignment: Assignment) -> dict[str, str]:
    """By question id. A question that appears twice keeps every different answer."""
    handout = _openings(assignment.folder / "starter" / (assignment.manifest.notebook or ""))
    found: dict[int, dict[str, None]] = {}
    for index, cell in enumerate(cells):
        if not _asks(cell):
            continue
        _, *pieces = _QUESTION.split(cell.text)
        for at in range(0, len(pieces), 2):
            after = cells[index + 1 : index + 21] if at + 2 == len(pieces) else []
            own = takewhile(lambda cell: cell.text.strip()[:60] not in handout, after)
            found.setdefault(int(pieces[at]), {})[_answer(pieces[at + 1], list(own))] = None
    return {
        question.id: _shortened("\n\n".join(filter(None, found[question.number])))
        for question in assignment.manifest.questions
        if question.number in found
    }


@lru_cache(maxsize=4)
def _openings(handout: Path) -> set[str]:
    """How the handout's own cells begin: its prose after a question is nobody's answer."""
    cells = parse_cells(handout.read_bytes()) if handout.is_file() else []
    texts = (cell.text.strip() for cell in cells)
    return {t[:60] for t in texts if t and not _ANSWER.match(t) and not _PLACEHOLDER.search(t)}


def _asks(cell: Cell) -> bool:
    if cell.is_code:  # only a text cell whose type was changed by accident
        return bool(_QUESTION.match(cell.text))
    return "inline" in cell.text.lower() and bool(_QUESTION.search(cell.text))


def _answer(text: str, following: list[Cell]) -> str:
    """An answer runs on through text cells, up to the next heading or code."""
    for cell in following:
        if _asks(cell):
            break
        if cell.is_code and not _ANSWER.match(cell.text):
            if _after_marker(text) or _COMMENTS.sub("", cell.text).strip():
                break
        elif _SECTION.match(cell.text) and not _ANSWER.match(cell.text.lstrip()):
            break
        text += "\n\n" + cell.text
    return _after_marker(text)


def _after_marker(text: str) -> str:
    """With no `Answer:` left, the question is kept too: better than losing the answer."""
    marks = list(_ANSWER.finditer(text))
    if marks:
        text = text[marks[0].end() :]
    text = _PLACEHOLDER.sub("", text).strip().removeprefix("\\\n").strip()
    if again := _ANSWER.match(text):
        text = text[again.end() :].strip()
    if text.startswith("[") and text.find("]") == len(text) - 1:
        text = text[1:-1].strip()
    return text if text.strip("*_-\\ \n") else ""


def _shortened(answer: str) -> str:
    answer = _IMAGE.sub("see the notebook", answer)
    if len(answer) > MAX_ANSWER:
        return answer[:MAX_ANSWER] + "\n\n[The rest is in the notebook.]"
    return answer
