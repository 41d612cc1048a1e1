"""What a report shows of a check: rows of expected beside observed, and data to draw."""

import math

import numpy as np

from grader.assignment.observe import Array
from grader.judge.compare import Compared, Comparison
from grader.judge.evidence import excerpt, span
from grader.judge.result import Figure, ValueResult

MAX_SIDE = 32  # of a map, in cells
MAX_POINTS = 48
SAMPLE_ROWS = 2  # from each end of a check that passes


def rows(compared: Compared) -> list[ValueResult]:
    shown = compared.having("equal", "within", "work", "slopes", "note")
    shown += [value for value in compared.having("premise") if not value.ok]
    if compared.ok and len(shown) > 2 * SAMPLE_ROWS:
        del shown[SAMPLE_ROWS:-SAMPLE_ROWS]  # nobody reads them all, and they cost time
    return [
        ValueResult(name=value.name, ok=value.ok, expected=expected, observed=observed)
        for value in shown
        for expected, observed in [_texts(value)]
    ]


def _texts(value: Comparison) -> tuple[str, str]:
    seen, expected = value.observed, value.expected
    match expected.role:
        case "within":
            return span(value), excerpt(seen)
        case "note":
            return "not graded", excerpt(seen)
        case "slopes":
            return (
                (excerpt(seen[1:]), excerpt(seen[:1])) if np.shape(seen) == (2,) else ("", "None")
            )
        case "work":
            counted = f"{value.passes[0]:.1f} passes" if not seen else "not counted"
            return f"under {value.work_limit or expected.limits[0]:.1f} passes", counted
    if value.ok or not isinstance(seen, np.ndarray) or not isinstance(expected.value, np.ndarray):
        return excerpt(expected.value), excerpt(seen)
    if not value.aligned:
        return f"shape {expected.value.shape}", f"shape {seen.shape}"
    worst = int(np.argmax(np.nan_to_num(np.abs(seen - expected.value), nan=np.inf)))
    start = max(min(worst, seen.size - 3), 0)
    return excerpt(expected.value, start), excerpt(seen, start)


def _numbers(array: Array) -> list[float | None]:
    return [float(f"{n:.5g}") if math.isfinite(n) else None for n in array.ravel().tolist()]


def figures(compared: Compared) -> list[Figure]:
    found = []
    for value in compared.having("work"):
        if not value.observed:
            bars = {**dict(zip(("yours", "your baseline"), value.passes, strict=False))}
            series = {
                n: _numbers(np.array(p)) for n, p in {**bars, "limit": value.work_limit}.items()
            }
            found.append(Figure(type="bars", title="Passes over the array", series=series))
    lines = [value for value in compared.having("curve") if isinstance(value.observed, np.ndarray)]
    if lines:
        series = {value.name: _numbers(value.observed) for value in lines}
        found.append(Figure(type="curves", title="Loss, step by step", series=series))
    arrays = [
        value for value in compared.having("equal") if value.aligned and value.observed.size > 1
    ]
    is_state = compared.check.kind == "state"
    drawn = [v for v in arrays if not v.ok and (v.observed.ndim == 1 or not v.wrong.all())]
    if not drawn and is_state and not compared.check.builds_on:
        drawn = [v for v in arrays if v.observed.ndim == 1]
    return found + [_draw(value) for value in drawn[:2]]


def _draw(value: Comparison) -> Figure:
    seen, wanted = value.observed, value.expected.value
    if seen.ndim == 1:
        series = {"expected": _numbers(wanted[:MAX_POINTS]), "yours": _numbers(seen[:MAX_POINTS])}
        return Figure(type="series", title=value.name, series=series)
    cells = np.where(np.isfinite(seen), value.wrong, np.nan).reshape(len(seen), -1)
    series = {str(i): _numbers(row) for i, row in enumerate(cells[:MAX_SIDE, :MAX_SIDE])}
    return Figure(type="map", title=f"Where {value.name} is wrong", series=series)
