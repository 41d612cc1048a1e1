"""The small edits that the search tries.

A rule is a function that yields edits, each with the kind of slip that it would undo and how
surprising that slip is. Rules know Python and its libraries, and nothing of any assignment.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from grader.mend.edits import (
    arithmetic,
    borrowing,
    brackets,
    calls,
    crashes,
    entries,
    fields,
    habits,
    handout,
    libraries,
    loops,
    names,
    options,
    outside,
    reach,
    shapes,
    statements,
    steps,
    terms,
)
from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site
from grader.mend.functions import Statement
from grader.model.edit import Edit

LIKELY_CHANCE, UNLIKELY_CHANCE = 1.5, 0.6


class Tier(NamedTuple):
    """Rules for an expression. Their edits are made only once the search has got to `least`."""

    rules: Sequence[Callable[[Site], Iterable[Edit]]]
    least: float  # about the lowest surprise that they give
    chance: float = LIKELY_CHANCE  # of all that one rule makes of one expression, at most
    changes_shape: bool = False  # so that it may be needed where the numbers look right

    def edits(self, sites: Iterable[Site]) -> list[Edit]:
        found = []
        for site in sites:
            for rule in self.rules:
                if made := list(rule(site)):
                    found += _shared(made, self.chance)
        return found


TIERS = (
    Tier((*arithmetic.RULES, *shapes.RULES, *fields.RULES, *habits.RULES), 0.5, changes_shape=True),
    Tier(
        (*brackets.RULES, *names.RULES, *reach.RULES, *calls.RULES, *options.RULES, *terms.RULES),
        0.5,
    ),
    Tier((crashes.of_site, borrowing.laid_out_as_elsewhere), 1.5, 3, changes_shape=True),
    # These bring in a variable from anywhere, so they are many, and each is unlikely.
    Tier((names.variables,), 1.1),
    Tier((terms.added_variables, calls.added_arguments), 3, UNLIKELY_CHANCE),
    Tier((terms.added_terms,), 5.5, UNLIKELY_CHANCE),
)


def of_function(scope: Scope) -> Iterator[Edit]:
    for rule in (handout.restored, reach.without_self, *habits.OF_FUNCTIONS):
        yield from rule(scope)


def of_statement(scope: Scope, statement: Statement) -> Iterator[Edit]:
    others = outside.not_imported, entries.not_stored, borrowing.like_another, libraries.own_ways
    for rule in (*statements.RULES, *steps.RULES, *loops.RULES, *others):
        yield from rule(scope, statement)


def _shared(edits: list[Edit], most: float) -> list[Edit]:
    """The more ways there are to mend one place in one manner, the less likely is each."""
    chance = sum([math.exp(-edit.surprise) for edit in edits])
    if chance <= most:
        return edits
    extra = math.log(chance / most)
    return [Edit(splices, kind, surprise + extra, at) for splices, kind, surprise, at in edits]
