"""Finds where a fault with no mend shows again, in a later part that runs the same code."""

from collections.abc import Mapping

from grader.assignment.parts import Check
from grader.judge.departure import depart, depart_alike, mentions_every_layer
from grader.mend.key import Key
from grader.mend.program import Program
from grader.mend.version import Version
from grader.model.trail import Trail

LEAST_LENGTH = 0.5  # as a share of the solution's


def could_make_the_calls(check: Check, program: Program, key: Key) -> bool:
    if not check.part.over:
        return True
    mentioned = program.mentions(check.part.functions).intersection(check.part.layers)
    return mentions_every_layer(mentioned, key.public.landmarks(check))


def _is_long_enough(check: Check, program: Program, key: Key) -> bool:
    functions = program.functions_of(check.part)
    solved = sum(key.sizes.get(function.name, 0) for function in functions)
    return 0 < LEAST_LENGTH * solved <= sum(function.size for function in functions)


def earlier_like(
    check: Check, trail: Trail, trails: Mapping[Check, Trail], version: Version, key: Key
) -> Check | None:
    """A check of a part that this one follows, which goes wrong in the same way and place.

    Only a real attempt counts: it names all the layers, and its first call of one is right.
    If it stops before that call, it must be long enough to be a solution.
    """
    followed = [c for part in check.part.follows for c in part.checks if c in trails]
    if not followed or not could_make_the_calls(check, version.program, key):
        return None
    here = depart(trail, key.public.landmarks(check))
    stops_early = trail.crash and not trail.calls
    if not (_is_long_enough(check, version.program, key) if stops_early else here.right_calls):
        return None
    for earlier in followed:
        other = trails[earlier]
        there = depart(other, key.public.landmarks(earlier))
        if trail.crash and other.crash:
            same = trail.crash[-1] == other.crash[-1] or 0 < there.right_calls <= here.right_calls
        elif trail.crash or other.crash:
            same = False
        else:
            own, theirs = ({v.name for v in version.seen[c].wrong} for c in (check, earlier))
            same = depart_alike(here, there) and bool(here.differences or own & theirs)
        if same:
            return earlier
    return None
