"""Sets one observation against what the reference gave."""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from grader.assignment.observe import Array, Role, Seen
from grader.assignment.parts import Check
from grader.judge.work import WorkRuling, judge_work
from grader.model.outcome import Outcome, clean
from grader.model.trail import Place

ZERO = 1e-6  # how far a true zero may be off, unless its check says otherwise
MOST_TEXT = 20_000  # characters kept of a text, to show where it differs
TOLERANCE = 1e-4  # unless a check asks for a wider one, whole numbers must be met
WHOLE = 0.01  # to within this much, however large they are
JUDGED: tuple[Role, ...] = ("equal", "within", "work", "forbid")
# Between these multiples of what is allowed, other inputs might give the other verdict.
CLOSE_CALL = {"equal": (0.01, 30), "within": (0.6, 2)}


class Breach(NamedTuple):
    """Of what a check forbids. Only the trusted side makes one, from the submission's text."""

    what: str
    places: tuple[Place, ...]

    @property
    def reading(self) -> str:
        return f"It uses {self.what}. This exercise is to be done without."


class Expectation:
    def __init__(self, seen: Seen, tolerance: float) -> None:
        self.role, self.value, self.limits = seen
        has_its_own = self.role == "equal" and len(self.limits) == 2  # absolute, then relative
        self.tolerance = self.limits[1] if has_its_own else tolerance

    @cached_property
    def slack(self) -> Array:
        """How far each element may be off: by its own size, and by that of the smaller ones."""
        size = np.where(np.isfinite(self.value), np.abs(self.value * 1.0), 0)
        absolute = self.limits[0] if self.limits else ZERO
        nonzero = np.sort(size[size > absolute], axis=None)
        small = nonzero[(nonzero.size - 1) // 4] if nonzero.size else 0
        relative = self.tolerance * (size + small)
        if self.value.dtype.kind == "i" and self.tolerance <= TOLERANCE:
            relative = np.minimum(relative, WHOLE)
        return np.asarray(np.maximum(relative + absolute, 1e-300))

    @cached_property
    def norm(self) -> float:
        return float(np.linalg.norm(self.value))

    @cached_property
    def needs_a_solution(self) -> bool:
        """Whether only real work could produce it. Any code can hit a shape, a range or zeros."""
        numbers = self.role == "equal" and isinstance(self.value, np.ndarray)
        return self.role == "work" or (numbers and bool(self.value.any()))


@dataclass(eq=False)
class Comparison:
    name: str
    expected: Expectation
    observed: Any  # None, text, or an array: in the expected shape wherever that is possible
    excess: float  # its error, as a multiple of what is allowed
    work: WorkRuling | None = None
    breach: Breach | None = None

    @property
    def ok(self) -> bool:
        return self.excess <= 1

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

    @property
    def error(self) -> float:
        """Relative to the expected value as a whole."""
        if not self.aligned:
            return math.inf
        off = self.observed - self.expected.value
        error = math.sqrt(np.vdot(off, off).real) / (self.expected.norm or ZERO)
        return error if math.isfinite(error) else math.inf


@dataclass(eq=False)
class Compared:
    """One check's outcome, value by value."""

    check: Check
    outcome: Outcome
    values: list[Comparison]
    on_public_inputs: bool = False  # the secret ones left it a close call
    over_stand_ins: bool = False  # it ran over right versions of what the part only calls
    lacks_stand_ins: bool = False  # it should have, but they could not stand in
    missing: Set[str] = frozenset()  # names that came with no value at all, not even None
    wrong: list[Comparison] = field(init=False)

    def __post_init__(self) -> None:
        self.wrong = [v for v in self.values if not v.ok and v.expected.role in JUDGED]

    def having(self, *roles: Role) -> list[Comparison]:
        return [value for value in self.values if value.expected.role in roles]

    @property
    def ok(self) -> bool:
        return not self.outcome.failure and not self.wrong

    @property
    def right(self) -> int:
        return len(self.values) - len(self.wrong)

    @property
    def distance(self) -> float:
        """From being right, for the search to rank edits by."""
        return math.fsum(math.log1p(1e3 * min(value.error, 1e6)) for value in self.wrong)

    @property
    def is_close_call(self) -> bool:
        close = False
        for value in self.having(*JUDGED):
            low, high = CLOSE_CALL.get(value.expected.role, (1, 1))
            if value.excess > high:
                return False
            close = close or value.excess > low
        return close

    @property
    def is_empty(self) -> bool:
        """Whether the code gave nothing at all, as a stub does."""
        if self.outcome.failure:
            return self.outcome.failure == "unimplemented"
        judged = self.having(*JUDGED)
        return not self.ok and all(value.observed is None and not value.work for value in judged)

    @property
    def premise_holds(self) -> bool:
        return all(value.ok or value.observed is None for value in self.having("premise"))


Observations = dict[Check, Compared]


def compare(check: Check, outcome: Outcome, expected: Mapping[str, Expectation]) -> Compared:
    if outcome.failure:
        return Compared(check, outcome, [])
    values = [_compare(name, wanted, outcome.values.get(name)) for name, wanted in expected.items()]
    missing = expected.keys() - outcome.values.keys()
    outcome = outcome._replace(values={})  # whatever else it sent is dropped
    return Compared(check, outcome, values, missing=missing)


def _compare(name: str, expected: Expectation, seen: Any) -> Comparison:
    are_arrays = expected.role == "equal" and type(seen) is type(expected.value) is np.ndarray
    if are_arrays and seen.dtype == np.float64 and seen.shape == expected.value.shape:
        return _by_element(name, expected, seen)  # as most are

    def verdict(ok: bool, work: WorkRuling | None = None) -> Comparison:
        return Comparison(name, expected, seen, 0 if ok else math.inf, work)

    wanted = expected.value
    if expected.role == "work":
        work = judge_work(Seen("work", wanted, expected.limits), seen)
        seen = None
        return verdict(work.ok, work)
    if expected.role == "forbid":
        if isinstance(seen, Breach):
            return Comparison(name, expected, seen.what, math.inf, breach=seen)
        return Comparison(name, expected, None, 0)
    if not isinstance(seen, np.ndarray):
        seen = seen if isinstance(seen, str) else None
        same = expected.role != "slopes" and not isinstance(wanted, np.ndarray) and seen == wanted
        seen = seen and clean(seen, MOST_TEXT)
        return verdict(same or expected.role == "note")
    is_complex = seen.dtype.kind == "c" and expected.role in ("equal", "premise")
    if seen.dtype.kind == "c" and not is_complex:
        seen = np.where(seen.imag == 0, seen.real, np.nan)
    seen = seen.astype(np.complex128 if is_complex else np.float64, copy=False)
    if expected.role == "curve":
        seen = seen.ravel()[:500]
        return verdict(True)
    if expected.role == "slopes":
        return verdict(seen.shape == (2,) and math.isclose(*seen, rel_tol=1e-3, abs_tol=ZERO))
    if expected.role == "within":
        return Comparison(name, expected, seen, _outside(seen, *expected.limits))
    if not isinstance(wanted, np.ndarray) or seen.squeeze().shape != wanted.squeeze().shape:
        return verdict(False)
    # A spare axis is for a shape check to charge.
    return _by_element(name, expected, seen.reshape(wanted.shape))


def _by_element(name: str, expected: Expectation, seen: Array) -> Comparison:
    errors = abs(seen - expected.value) / expected.slack
    excess = float(np.maximum.reduce(errors, axis=None, initial=0))
    comparison = Comparison(name, expected, seen, excess)
    if math.isnan(excess):  # which is right where the reference gives it too
        comparison.excess = math.inf if comparison.wrong.any() else 0
    return comparison


def _outside(seen: Array, low: float, high: float) -> float:
    """0 in the middle of the range and 1 at its ends. A range from zero is only a limit."""
    value = seen.item() if seen.size == 1 else math.nan
    inside = low <= value <= high
    if low == high or not math.isfinite(value + low + high):
        return 0 if inside else math.inf
    middle = 0 if low == 0 and value >= 0 else (low + high) / 2
    excess = abs(value - middle) / (high - middle)
    return min(excess, 1) if inside else max(excess, 1.001)
