"""Reads a notebook that is itself the work: its script, and the answers in its marked cells."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
lazy from difflib import SequenceMatcher

from grader.assignment.public import Assignment
from grader.assignment.script import script_of, tagged
from grader.intake.cells import Cell, parse_cells
from grader.intake.listing import MAX_SOURCE
from grader.intake.progress import code_lines
from grader.intake.storage import MB, Unreadable
from grader.model.submission import Source

ALIKE = 0.75  # of its words, for a cell to pass as one of the handout's
MOST_WORDS = 200  # that are compared
_COMMENT = re.compile(r"<!--.{0,200}?-->", re.S)
_PLACEHOLDER = re.compile(r"YOUR ANSWER HERE|_?Type your answer here, replacing this text\._?")
_ENDS_AN_ANSWER = re.compile(r"<!-- (END|BEGIN) QUESTION -->|^grader\.(check|export)", re.M)


def source_from(cells: Sequence[Cell], origin: str) -> Source:
    code = [
        (cell.number, cell.text, cell.tags) for cell in cells if cell.is_code and not cell.rival
    ]
    if sum(len(text) for _, text, _ in code) > MAX_SOURCE:
        raise Unreadable(f"{origin} holds more code than the limit of {MAX_SOURCE // MB} MB")
    script = script_of(code)
    return Source(script.text, origin, script.cells)


def handout_cells(assignment: Assignment) -> list[Cell]:
    return _read(assignment.folder / "starter" / assignment.manifest.files[0])


@lru_cache(maxsize=4)
def _read(path: Path) -> list[Cell]:
    return parse_cells(path.read_bytes()) if path.is_file() else []


def _answer_cells(cells: Sequence[Cell], tags: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(cells) if set(cell.tags).intersection(tags)]


def _prompt(handout: Sequence[Cell], at: int) -> Cell | None:
    """The text that asks for the answer in the cell at that place."""
    above = (cell for cell in reversed(handout[:at]) if not cell.is_code)
    return next((cell for cell in above if not tagged(cell.tags, "answer")), None)


def wording_in(assignment: Assignment) -> dict[int, str]:
    handout, found = handout_cells(assignment), {}
    for question in assignment.manifest.questions:
        for at in _answer_cells(handout, [f"answer:{question.number}"])[:1]:
            prompt = _prompt(handout, at)
            found[question.number] = prompt.text if prompt else ""
    return found


def answers_in(cells: Sequence[Cell], assignment: Assignment) -> dict[str, str]:
    """By question id: from its answer cell, or else from its prompt, to the handout's next cell."""
    handout, found = handout_cells(assignment), {}
    fixed = [cell for cell in handout if not tagged(cell.tags, "answer")]
    for question in assignment.manifest.questions:
        tag = f"answer:{question.number}"
        given = [handout[at] for at in _answer_cells(handout, [tag])]
        if not given:
            continue
        tags = [tag, *(f"id:{name}" for cell in given for name in tagged(cell.tags, "id"))]
        start = _start(cells, tags, _prompt(handout, handout.index(given[0])))
        if start is None:
            continue
        texts = []
        for cell in cells[start : start + 50]:
            if not set(cell.tags).intersection(tags) and _ends_an_answer(cell, fixed):
                break
            texts.append(_written(cell, given))
        found[question.id] = "\n\n".join(filter(None, texts))
    return found


def _start(cells: Sequence[Cell], tags: Sequence[str], prompt: Cell | None) -> int | None:
    if own := _answer_cells(cells, tags):
        return own[0]
    likeness = [_likeness(cell, prompt) for cell in cells] if prompt else []
    best = max(likeness, default=0)
    return likeness.index(best) + 1 if best >= ALIKE else None


def _ends_an_answer(cell: Cell, fixed: Sequence[Cell]) -> bool:
    if any(tagged(cell.tags, role) for role in ("answer", "id", "task", "test")):
        return True
    is_given = any(_likeness(cell, other) >= ALIKE for other in fixed)
    return is_given or bool(_ENDS_AN_ANSWER.search(cell.text))


def _likeness(one: Cell, other: Cell) -> float:
    if one.is_code != other.is_code:
        return 0
    words = [_COMMENT.sub("", cell.text[:20_000]).split()[:MOST_WORDS] for cell in (one, other)]
    matcher = SequenceMatcher(None, words[0], words[1], autojunk=False)
    return matcher.ratio() if words[0] and matcher.quick_ratio() >= ALIKE else 0


def _written(cell: Cell, given: Sequence[Cell]) -> str:
    """Empty if it is still as in the handout."""
    if cell.is_code:
        code = code_lines(cell.text)
        is_new = code and all(code != code_lines(other.text) for other in given)
        return f"```python\n{cell.text.strip()}\n```" if is_new else ""
    if any(cell.text.split() == other.text.split() for other in given):
        return ""
    return _PLACEHOLDER.sub("", cell.text).strip()
