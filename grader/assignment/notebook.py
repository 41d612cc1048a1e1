"""Turns notebook.md, which diffs well, into the notebook that students open."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any

lazy import nbformat

from grader.errors import GraderError

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def build_notebook(source: str, dropped_questions: Collection[int] = ()) -> str:
    """A ```python fence is a code cell, the rest is markdown, and a line of --- ends a cell."""
    v4: Any = nbformat.v4
    new_cell = {"code": v4.new_code_cell, "markdown": v4.new_markdown_cell}
    texts = [(kind, text) for kind, lines in _cells(source) if (text := "\n".join(lines).strip())]
    for number in dropped_questions:  # from its heading to the end of its cell
        question = re.compile(rf"^#+ *Inline Question {number}\b.*", re.M | re.S | re.I)
        texts = [(kind, rest) for kind, text in texts if (rest := question.sub("", text).strip())]
    cells = [new_cell[kind](text, id=f"cell-{n}") for n, (kind, text) in enumerate(texts, 1)]
    return f"{v4.writes(v4.new_notebook(cells=cells, metadata=_METADATA))}\n"


def _cells(source: str) -> Iterator[tuple[str, list[str]]]:
    lines = source.splitlines()
    markdown: list[str] = []
    at = 0
    while at < len(lines):
        first = lines[at].rstrip()
        block = _fenced(lines, at) if first.startswith("```") else [lines[at]]
        at += len(block)
        if first in ("```python", "---"):
            yield "markdown", markdown
            yield "code", block[1:-1]
            markdown = []
        else:
            markdown += block
    yield "markdown", markdown


def _fenced(lines: list[str], start: int) -> list[str]:
    """The block that opens at `start`, with both its fences."""
    body = list(takewhile(lambda line: not line.startswith("```"), lines[start + 1 :]))
    block = lines[start : start + len(body) + 2]
    if len(block) < len(body) + 2 or block[-1].rstrip() != "```":
        raise GraderError(f"notebook.md: the fence opened on line {start + 1} is not closed")
    return block
