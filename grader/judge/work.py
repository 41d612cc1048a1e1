"""Rules on the work that a function took, from its record of numpy calls."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from grader.assignment.observe import Array, Seen
from grader.assignment.tracing import Untraceable
from grader.errors import GraderError
from grader.judge.replay import multiplies_by, replay
from grader.model.outcome import clean

TOLERANCE = 0.08  # other checks grade accuracy; this only has to be the same function


class WorkRuling(NamedTuple):
    ok: bool
    counted: bool  # False with `ok`: the points are kept, and the TA should see `reading`
    passes: list[float]  # its own, then the baseline's; empty unless counted
    limit: float
    reading: str
    costly: list[tuple[str, int]]  # file and line, costliest first


def fresh_problem(seen: Seen, rng: np.random.RandomState) -> Seen:
    """Swap the reference's record of work, which spells out the solution, for a fresh problem."""
    inputs = [array * rng.uniform(0.7, 1.3, array.shape) for array in seen.value["inputs"]]
    trace, late = seen.value["traces"][0], []
    try:
        outputs, _ = replay(trace, inputs)
    except Untraceable as reason:
        raise GraderError(f"its work cannot be counted: {reason}") from None
    for index in range(len(inputs)):
        with suppress(Untraceable):
            replay(trace, inputs, [index])
            late.append(index)  # the reference needs it only in the counted part
    return seen._replace(value={"inputs": inputs, "late": late, "outputs": outputs})


def judge_work(expected: Seen, observed: Any) -> WorkRuling:
    """`expected` is a fresh problem; `observed` is whatever the sandbox sent."""
    under, ratio, *factors = expected.limits
    traces = observed.get("traces") if isinstance(observed, dict) else None
    replays = []
    for trace in traces[:2] if isinstance(traces, list) and traces else [None]:
        try:
            replays.append(replay(trace, expected.value["inputs"], expected.value["late"]))
        except Untraceable as reason:
            if not replays:
                return _uncounted(clean(str(reason), 200), under)
    if not _same(replays[0][0], expected.value["outputs"]):
        return _uncounted("its numpy calls, repeated on other inputs, give a wrong answer", under)
    passes = [count for _, count in replays]
    # A padded baseline proves nothing, so it stretches the limit only so far.
    limit = min(passes[1] / ratio if len(passes) > 1 else 0, under * ratio)
    reading = f"It takes {passes[0]:.1f} passes over the array"
    if len(passes) == 1 or not multiplies_by(observed["traces"][0], factors):
        limit = max(limit, under)
    if limit < under:
        reading += (
            ", and still has constant factors that cancel on paper. Such code must take "
            f"{ratio:g} times fewer passes than your baseline, which takes {passes[1]:.1f}"
        )
    return WorkRuling(passes[0] < limit, True, passes, limit, f"{reading}.", [])


def _uncounted(reason: str, limit: float) -> WorkRuling:
    return WorkRuling(False, False, [], limit, f"The work could not be counted: {reason}.", [])


def _same(outputs: list[Array], wanted: list[Array]) -> bool:
    return len(outputs) == len(wanted) and all(
        got.size == right.size
        and np.linalg.norm(got.ravel() - right.ravel()) < TOLERANCE * (np.linalg.norm(right) + 1e-6)
        for got, right in zip(outputs, wanted, strict=True)
    )
