"""Tells which assignments a hand-in is for."""

import re
from collections.abc import Sequence
from contextlib import suppress

from grader.assignment.public import Assignment
from grader.intake.cells import read_cells
from grader.intake.listing import MAX_SOURCE, File, Listing
from grader.intake.placing import modules, text_of
from grader.intake.progress import code_lines, defined_in, stubs
from grader.intake.storage import Route, Unreadable

MARKER = "grader.toml"
MAX_NOTEBOOKS = 20
_NAMED = re.compile(r"""^assignment *= *["']([\w-]{1,100})["']""", re.M)


def markers(files: list[File]) -> dict[Route, str]:
    """The assignment that each handout says it is, by the handout's folder."""
    found = ((file, _NAMED.search(text_of(file))) for file in files if file.name == MARKER)
    return {file.folder: named[1] for file, named in found if named}


def assignments_of(listing: Listing, known: Sequence[Assignment]) -> set[str]:
    """Those that its handouts name; failing that, those whose handout its code fits."""
    if named := set(markers(listing.files).values()):
        return named
    if fitting := _fitting([text_of(file) for file in modules(listing)], known):
        return fitting
    code = []
    for file in listing.notebooks()[:MAX_NOTEBOOKS]:
        with suppress(Unreadable):
            texts = [cell.text for cell in read_cells(file) if cell.is_code]
            if sum(map(len, texts)) <= MAX_SOURCE:
                code += texts
    return _fitting(code, known)


def _fitting(texts: list[str], known: Sequence[Assignment]) -> set[str]:
    """Assignments share functions, so what counts is what only one of two has."""
    to_fill = {name for each in known for name in stubs(each)}
    texts = [text for text in texts if any(name in text for name in to_fill)]
    defined = [item for text in texts for item in defined_in(text).items()]
    names = {name for name, _ in defined}
    own = {
        name
        for name, definition in defined
        if name in to_fill and not any(_gives(each, name, definition.text) for each in known)
    }
    possible = {each.manifest.name: _names(each) for each in known if own & stubs(each).keys()}

    def loses(one: set[str], other: set[str]) -> bool:
        return bool(one - other) and not names & (one - other) and bool(names & (other - one))

    return {
        name
        for name, one in possible.items()
        if not any(loses(one, other) for other in possible.values())
    }


def _names(assignment: Assignment) -> set[str]:
    """All that its graded files define."""
    starters = (assignment.starter.get(path, "") for path in assignment.manifest.files)
    return {name for starter in starters for name in defined_in(starter)}


def _gives(assignment: Assignment, name: str, text: str) -> bool:
    """What one handout has to do, a later one may give: that is no work on the first."""
    home = assignment.homes.get(name)
    if home is None or name in stubs(assignment):
        return False
    return code_lines(defined_in(assignment.starter[home])[name].text) == code_lines(text)
