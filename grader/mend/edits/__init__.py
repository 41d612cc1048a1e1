"""The small edits that the search tries.

A rule is a function that yields edits, each with the kind of slip that it would undo and how
surprising that slip is. Rules know Python and its libraries, and nothing of any assignment.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from grader.mend.edits import (
    arithmetic,
    brackets,
    calls,
    libraries,
    names,
    statements,
    steps,
    terms,
)
from grader.mend.edits.scope import Scope
from grader.mend.edits.site import sites
from grader.mend.functions import Statement
from grader.model.edit import Edit, Kind, Sources

LIKELY_RULES = (
    *arithmetic.RULES,
    terms.added_constants,
    *brackets.RULES,
    *names.RULES,
    *calls.RULES,
)
# These bring in a variable from anywhere, so they are many, and each is unlikely.
UNLIKELY_RULES = (terms.added_variables, terms.added_terms, calls.added_arguments)
UNLIKELY_FROM, REPEATED_FROM = 2.8, 2.5  # the least surprise of such an edit
REPEATED_UNDER = 3.6  # only a likely slip is made twice
LIKELY_CHANCE, UNLIKELY_CHANCE = 1.5, 0.6  # of all that one rule makes of one expression
MOST_REPEATS = 8
_WORD = re.compile(r"[\w.]+|\S")


def likely(scope: Scope, statement: Statement) -> Iterator[Edit]:
    for rule in (*statements.RULES, steps.in_place, steps.in_loops, libraries.own_ways):
        yield from rule(scope, statement)
    for site in sites(scope, statement):
        for expression_rule in LIKELY_RULES:
            yield from _shared(expression_rule(site), LIKELY_CHANCE)


def unlikely(scope: Scope, statement: Statement) -> Iterator[Edit]:
    yield from statements.guarded(scope, statement)
    for site in sites(scope, statement):
        for rule in UNLIKELY_RULES:
            yield from _shared(rule(site), UNLIKELY_CHANCE)


def _shared(edits: Iterable[Edit], most: float) -> list[Edit]:
    """The more ways there are to mend one place in one manner, the less likely is each."""
    found = list(edits)
    chance = sum(math.exp(-edit.surprise) for edit in found)
    if chance <= most:
        return found
    extra = math.log(chance / most)
    return [Edit(splices, kind, surprise + extra, at) for splices, kind, surprise, at in found]


def repeated(by_statement: Sequence[tuple[str, list[Edit]]], sources: Sources) -> Iterator[Edit]:
    """One edit made at several places: in a statement, in a function or everywhere.

    `by_statement` has each statement's function and edits.
    """
    alike: dict[object, list[Edit]] = defaultdict(list)
    for number, (function, edits) in enumerate(by_statement):
        for edit in edits:
            if edit.surprise < REPEATED_UNDER and len(edit.splices) == 1:
                change = difference(edit, sources)
                for within in (number, function, None):
                    alike[change, within].append(edit)
    for group in alike.values():
        group = _apart(sorted(group))
        if not 1 < len(group) <= MOST_REPEATS:
            continue
        chosen = [(group, 1.0)]
        if len(group) <= 4:
            chosen += [(list(pair), 2) for pair in combinations(group, 2)]
        else:
            chosen += [(group[i : i + n], 2.5) for n in (2, 3) for i in range(len(group) - n + 1)]
        for members, extra in chosen:
            splices = tuple(edit.splices[0] for edit in members)
            places = tuple(dict.fromkeys(edit.places[0] for edit in members))
            surprise = max(edit.surprise for edit in members) + extra
            yield Edit(splices, members[0].kind, max(surprise, REPEATED_FROM), places)


def difference(edit: Edit, sources: Sources) -> tuple[Kind, str, str]:
    """What an edit takes out and puts in, without the words that it leaves as they are."""
    file, start, stop, new = edit.splices[0]
    taken, put = _WORD.findall(sources[file][start:stop]), _WORD.findall(new)
    for end in (0, -1):
        while taken and put and taken[end] == put[end]:
            del taken[end], put[end]
    return edit.kind, " ".join(taken), " ".join(put)


def _apart(edits: list[Edit]) -> list[Edit]:
    """Without those that overlap an earlier one."""
    kept: list[Edit] = []
    for edit in edits:
        last = kept[-1].splices[0] if kept else None
        if last is None or last.file != edit.splices[0].file or last.end <= edit.splices[0].start:
            kept.append(edit)
    return kept
