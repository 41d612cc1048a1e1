"""Tells written code from a starter's empty stubs, by text, so that it is quick."""

import re
from collections.abc import Iterator
from functools import lru_cache

from grader.assignment.public import Assignment
from grader.assignment.regions import Definition, definitions, regions
from grader.model.submission import Source

_NOT_CODE = re.compile(r"""("{3}|'{3}).*?\1|#[^\n]*""", re.S)
_FILLER = ("", "pass", "...", "raise NotImplementedError", "raise NotImplementedError()")


@lru_cache(maxsize=16)
def to_do(starter: str) -> dict[str, str]:
    """The stubs that students fill in, as opposed to the definitions that are given."""
    found = {name: definition.text for name, definition in definitions(starter).items()}
    return {name: text for name, text in found.items() if regions(text)} or found


def stubs(assignment: Assignment) -> dict[str, str]:
    starters = (assignment.starter.get(path, "") for path in assignment.manifest.files)
    return {name: text for starter in starters for name, text in to_do(starter).items()}


def code_lines(text: str) -> list[str]:
    lines = (line.strip() for line in _NOT_CODE.sub("", text).split("\n"))
    return [line for line in lines if line not in _FILLER]


def unwritten(text: str, stub: str) -> bool:
    """The same code as the stub, or another year's stub: empty regions and little else."""
    code, given, lines = code_lines(text), code_lines(stub), text.split("\n")
    filled = [code_lines("\n".join(lines[first - 1 : last])) for first, last in regions(text)]
    return code == given or (bool(filled) and not any(filled) and len(code) <= 1.5 * len(given))


@lru_cache(maxsize=64)
def defined_in(text: str) -> dict[str, Definition]:
    """Choosing among a submission's files asks about each several times."""
    return definitions(text)


def _stubs_in(text: str, assignment: Assignment, path: str) -> Iterator[tuple[str, str]]:
    """Each of that file's stubs which the text defines: its text there, and in the starter."""
    wanted = to_do(assignment.starter.get(path, ""))
    own = defined_in(text) if any(name in text for name in wanted) else {}
    return ((own[name].text, stub) for name, stub in wanted.items() if name in own)


def fills_in(text: str, assignment: Assignment, path: str) -> bool:
    """Whether the text fills in any of that file's stubs."""
    return not all(unwritten(own, stub) for own, stub in _stubs_in(text, assignment, path))


def edits(text: str, assignment: Assignment, path: str) -> bool:
    """Whether it has any of them with other code, be that another year's stub."""
    pairs = _stubs_in(text, assignment, path)
    return any(code_lines(own) != code_lines(stub) for own, stub in pairs)


def left_out(text: str, assignment: Assignment, path: str) -> list[str]:
    """That file's stubs which the text does not define at all."""
    own = defined_in(text)
    return [name for name in to_do(assignment.starter.get(path, "")) if name not in own]


def unfinished(sources: dict[str, Source], assignment: Assignment) -> bool:
    """Whether these modules leave any stub out or unwritten."""
    for path in assignment.manifest.files:
        text = sources[path].text if path in sources else ""
        pairs = _stubs_in(text, assignment, path)
        if left_out(text, assignment, path) or any(unwritten(own, stub) for own, stub in pairs):
            return True
    return False


def not_begun(sources: dict[str, Source], assignment: Assignment) -> bool:
    """Whether every graded file that is there still has all its stubs, and all unwritten."""
    texts = {path: sources[path].text for path in assignment.manifest.files if path in sources}
    return not any(
        fills_in(text, assignment, path) or (text.strip() and left_out(text, assignment, path))
        for path, text in texts.items()
    )


def same_text(one: str, other: str) -> bool:
    return one.strip() == other.strip()
