"""Where code that calls layers first leaves the solution's way."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from grader.model.trail import Call, Landmarks, Trail


class Departure(NamedTuple):
    call: Call | None  # the first that is not the solution's; None if all that it made are
    previous: Call | None  # the right one before it
    right_calls: int
    due: str  # the function that the solution calls there; empty at its end
    step_differs: bool  # the solution calls another function there, or one more
    differences: frozenset[str]  # the functions that it calls too often, too seldom or elsewhere


def depart(trail: Trail, landmarks: Landmarks) -> Departure:
    calls = [call for call in trail.calls if call.digest]
    wanted = [(function, digest) for function, digest in landmarks.calls if digest]
    digests = [digest for _, digest in wanted]
    right = next((i for i, call in enumerate(calls) if call.digest not in digests), len(calls))
    previous = calls[right - 1] if right else None
    call = calls[right] if right < len(calls) else None

    wanted_names = [function for function, _ in wanted]
    names = _as_the_solution_names_them([call.function for call in calls], wanted_names)
    differences: set[str] = set()
    for tag, start, end, low, high in SequenceMatcher(
        None, names, wanted_names, False
    ).get_opcodes():
        if tag != "equal":
            differences.update(names[start:end], wanted_names[low:high])
    step_differs = names[right : right + 1] != wanted_names[right : right + 1]
    return Departure(
        call,
        previous,
        right,
        "".join(wanted_names[right : right + 1]),
        step_differs,
        frozenset(differences),
    )


def depart_alike(here: Departure, there: Departure) -> bool:
    """Whether two runs that did not crash leave the solution's way through one fault."""
    if there.step_differs and here.step_differs:
        made = [side.call.function if side.call else "" for side in (here, there)]
        same_point = here.due == there.due or made[0] == made[1]
        return same_point and there.differences <= here.differences
    lines = [side.call.callers[-1:] if side.call else () for side in (here, there)]
    return lines[0] == lines[1] and here.differences == there.differences


def _as_the_solution_names_them(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Two functions may do the same job. One that the solution lacks stands for one it has."""
    own = [name for name in dict.fromkeys(names) if name not in wanted]
    theirs = [name for name in dict.fromkeys(wanted) if name not in names]
    standing_for = dict(zip(own, theirs, strict=True)) if len(own) == len(theirs) == 1 else {}
    return [standing_for.get(name, name) for name in names]


def mentions_every_layer(mentioned: Collection[str], landmarks: Landmarks) -> bool:
    """Whether code that names these layers could make the solution's calls."""
    wanted = {function.partition(".")[0] for function, _ in landmarks.calls}
    absent, others = wanted - set(mentioned), set(mentioned) - wanted
    return not absent or (len(absent) == 1 and bool(others))
