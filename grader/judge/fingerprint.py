"""A few numbers that say how a value is wrong, and nothing of what is right."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from grader.assignment.observe import Array
from grader.judge.compare import Compared, Comparison

# Words ("zeros", "too high") fit many mistakes. Numbers fit one: how close a match must be,
# then three projections of the error.
Sketch = str | list[float]
Fingerprint = dict[str, Sketch]  # by "check/value", for the values that are wrong
CRASHED = "crashed"


@lru_cache(maxsize=128)
def _directions(size: int) -> Array:
    return np.asarray(np.random.RandomState(size).standard_normal((3, size)))


def _sketch(value: Comparison) -> Sketch:
    seen, expected = value.observed, value.expected
    if work := value.work:
        return "too much" if work.passes and work.passes[0] >= work.limit else "not counted"
    if not isinstance(seen, np.ndarray):
        return str(seen)[:200]
    if not np.isfinite(seen).all():
        return "not finite"
    if expected.role == "within":
        return "too high" if (seen > expected.limits[1]).all() else "too low"
    if not seen.any():
        return "zeros"
    error = (seen - expected.value if value.aligned else seen).ravel()
    close = min(expected.tolerance * 5 * np.linalg.norm(seen), 0.02 * np.linalg.norm(error))
    if error.dtype.kind == "c":
        error = np.concatenate([error.real, error.imag])
    if error.size > 10_000:
        return "too large"
    return [float(f"{number:.6g}") for number in (close, *_directions(error.size) @ error)]


def fingerprint(checks: Iterable[Compared]) -> Fingerprint:
    found: Fingerprint = {}
    for compared in checks:
        if compared.outcome.failure == "crashed":
            found[f"{compared.check.name}/"] = CRASHED
        found |= {f"{compared.check.name}/{value.name}": _sketch(value) for value in compared.wrong}
    return found


def matches(seen: Sketch | None, known: Sketch) -> bool:
    if not isinstance(seen, list) or isinstance(known, str):
        return seen == known
    return all(abs(a - b) <= known[0] for a, b in zip(seen[1:], known[1:], strict=True))


def check_of(place: str) -> str:
    return place.partition("/")[0]
