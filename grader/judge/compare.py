"""Sets one observation against what the reference gave."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from grader.assignment.observe import Array, Role, Seen
from grader.assignment.parts import Check
from grader.judge.work import judge_work
from grader.model.outcome import Outcome, clean

ABSOLUTE = 1e-6  # some true gradients are zero
NEAR_COSINE = 0.9
MIN_NUMBERS = 10
JUDGED: tuple[Role, ...] = ("equal", "within", "work")


class Expectation:
    def __init__(self, seen: Seen, tolerance: float) -> None:
        self.role, self.value, self.limits = seen
        self.tolerance = tolerance

    @cached_property
    def slack(self) -> Array:
        """How far each element may be off."""
        size = np.abs(np.nan_to_num(self.value, posinf=0, neginf=0))
        return np.asarray(self.tolerance * (size + math.sqrt(np.mean(size**2))) + ABSOLUTE)

    @cached_property
    def anchors(self) -> bool:
        """Whether only a real solution could produce it."""
        numbers = self.role == "equal" and isinstance(self.value, np.ndarray)
        return self.role == "work" or (numbers and bool(self.value.any()))


@dataclass(eq=False)
class Comparison:
    name: str
    expected: Expectation
    observed: Any  # None, text, or an array: in the expected shape wherever that is possible
    ok: bool
    passes: list[float] = field(default_factory=list)  # of work: its own, then the baseline's
    work_limit: float = 0
    work_reading: str = ""

    @property
    def aligned(self) -> bool:
        wanted, seen = self.expected.value, self.observed
        arrays = isinstance(seen, np.ndarray) and isinstance(wanted, np.ndarray)
        return arrays and seen.shape == wanted.shape

    @cached_property
    def wrong(self) -> Array:
        """Which elements are off."""
        wanted, seen = self.expected.value, self.observed
        same = (seen == wanted) | (np.isnan(seen) & np.isnan(wanted))
        return np.asarray(~(same | (np.abs(seen - wanted) <= self.expected.slack)))

    @cached_property
    def error(self) -> float:
        return relative_error(self.observed, self.expected.value) if self.aligned else math.inf

    @property
    def near(self) -> bool:
        """Wrong at most by a slip: it is recognisably the quantity that was asked for."""
        if self.ok or not math.isfinite(self.error):
            return self.ok
        wanted, seen = self.expected.value, self.observed
        if wanted.size == 1:
            return self.error < 0.3
        lengths = np.linalg.norm(seen) * np.linalg.norm(wanted)
        return bool(abs(np.vdot(seen, wanted)) > NEAR_COSINE * lengths)


@dataclass
class Compared:
    """One check's outcome, value by value."""

    check: Check
    outcome: Outcome
    values: list[Comparison]
    wrong: list[Comparison] = field(init=False)

    def __post_init__(self) -> None:
        self.wrong = [v for v in self.values if not v.ok and v.expected.role in JUDGED]

    def having(self, *roles: Role) -> list[Comparison]:
        return [value for value in self.values if value.expected.role in roles]

    @property
    def ok(self) -> bool:
        return not self.outcome.failure and not self.wrong

    @property
    def near(self) -> bool:
        """Wrong at most by a slip, in enough numbers that it cannot be luck."""
        return self.numbers >= MIN_NUMBERS and all(
            v.near for v in self.wrong + self.having("premise")
        )

    @property
    def numbers(self) -> int:
        """How many it gave, zeros aside, where only a solution could give the right ones."""
        arrays = [v.observed for v in self.values if v.aligned and v.expected.anchors]
        return int(sum(map(np.count_nonzero, arrays)))


def relative_error(seen: Array, wanted: Array) -> float:
    error = float(np.linalg.norm(seen - wanted) / (np.linalg.norm(wanted) + ABSOLUTE))
    return error if math.isfinite(error) else math.inf


def compare(check: Check, outcome: Outcome, expected: Mapping[str, Expectation]) -> Compared:
    if outcome.failure:
        return Compared(check, outcome, [])
    values = [_compare(name, wanted, outcome.values.get(name)) for name, wanted in expected.items()]
    return Compared(check, outcome._replace(values={}), values)  # whatever else it sent is dropped


def _compare(name: str, expected: Expectation, seen: Any) -> Comparison:
    if expected.role == "work":
        return _compare_work(name, expected, seen)
    wanted = expected.value
    if not isinstance(seen, np.ndarray):
        seen = clean(seen, 200) if isinstance(seen, str) else None
        same = expected.role != "slopes" and not isinstance(wanted, np.ndarray) and seen == wanted
        return Comparison(name, expected, seen, same or expected.role == "note")
    seen = seen.astype(np.float64, copy=False)
    if expected.role == "curve":
        return Comparison(name, expected, seen.ravel()[:500], True)
    if expected.role == "slopes":
        agree = seen.shape == (2,) and math.isclose(*seen, rel_tol=1e-3, abs_tol=ABSOLUTE)
        return Comparison(name, expected, seen, agree)
    if expected.role == "within":
        low, high = expected.limits
        return Comparison(name, expected, seen, seen.size == 1 and bool(low <= seen.item() <= high))
    if not isinstance(wanted, np.ndarray):
        return Comparison(name, expected, seen, False)
    if seen.shape != wanted.shape:
        if seen.squeeze().shape != wanted.squeeze().shape:
            return Comparison(name, expected, seen, False)
        seen = seen.reshape(wanted.shape)  # a spare axis is for a shape check to charge
    comparison = Comparison(name, expected, seen, True)
    if np.count_nonzero(abs(seen - wanted) <= expected.slack) < wanted.size:
        comparison.ok = not comparison.wrong.any()
    return comparison


def _compare_work(name: str, expected: Expectation, seen: Any) -> Comparison:
    work = judge_work(Seen("work", expected.value, expected.limits), seen)
    doubt = None if work.counted else work.reading
    return Comparison(name, expected, doubt, work.ok, work.passes, work.limit, work.reading)
