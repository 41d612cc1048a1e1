"""Tells written code from a starter's empty stubs, by text, so that it is quick."""

import re
from functools import lru_cache

from grader.assignment.public import Assignment
from grader.assignment.regions import definitions, regions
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


def unfinished(sources: dict[str, Source], assignment: Assignment) -> bool:
    """Whether these modules leave any stub out or unwritten."""
    for path in assignment.manifest.files:
        own = definitions(sources[path].text) if path in sources else {}
        for name, stub in to_do(assignment.starter.get(path, "")).items():
            if name not in own or unwritten(own[name].text, stub):
                return True
    return False


def not_begun(sources: dict[str, Source], assignment: Assignment) -> bool:
    graded = sources.keys() & set(assignment.manifest.files)
    return all(same_text(sources[path].text, assignment.starter.get(path, "")) for path in graded)


def same_text(one: str, other: str) -> bool:
    return one.strip() == other.strip()
