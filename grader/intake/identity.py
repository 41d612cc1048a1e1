"""Tells which assignments a hand-in is for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from grader.assignment.public import Assignment
from grader.assignment.regions import definitions
from grader.intake.cells import read_cells
from grader.intake.listing import File, Listing
from grader.intake.placing import modules, text_of
from grader.intake.progress import code_lines, written
from grader.intake.storage import Route, Unreadable

MARKER = "grader.toml"
MAX_NOTEBOOKS = 20
_NAMED = re.compile(r"""^assignment *= *["']([\w-]{1,100})["']""", re.M)


def markers(files: list[File]) -> dict[Route, str]:
    """The assignment that each handout says it is, by the handout's folder."""
    found = ((file, _NAMED.search(text_of(file))) for file in files if file.name == MARKER)
    return {file.folder: named[1] for file, named in found if named}


def assignments_of(listing: Listing, known: Sequence[Assignment]) -> set[str]:
    """Those that its handouts name; failing that, those whose stubs it fills in."""
    if named := set(markers(listing.files).values()):
        return named
    if worked_on := _worked_on([text_of(file) for file in modules(listing)], known):
        return worked_on
    code = []
    for file in listing.notebooks()[:MAX_NOTEBOOKS]:
        with suppress(Unreadable):
            code += [cell.text for cell in read_cells(file) if cell.is_code]
    return _worked_on(code, known)


def _worked_on(texts: list[str], known: Sequence[Assignment]) -> set[str]:
    """What one handout has to do, a later one may give: that is no work on the first."""
    given = [code for each in known for text in each.starter.values() for code in _codes(text)]
    return {
        each.manifest.name
        for each in known
        if any(
            code not in given
            for text in texts
            for path in each.manifest.files
            for code in written(text, each, path).values()
        )
    }


@lru_cache(maxsize=256)
def _codes(starter: str) -> list[list[str]]:
    return [code_lines(definition.text) for definition in definitions(starter).values()]
