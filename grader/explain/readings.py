"""Reads a wrong value as a TA would, whether or not the mistake has a name."""

import numpy as np

from grader.assignment.observe import Array
from grader.judge.compare import JUDGED, Compared, Comparison

MAX_READINGS = 4
MAX_TEXT = 200


def readings(compared: Compared) -> list[str]:
    wrong = compared.wrong
    found = [text for value in wrong[:MAX_READINGS] if (text := _read(value, compared))]
    judged = compared.having(*JUDGED)
    if wrong and len(judged) > 3 and (right := judged[: judged.index(wrong[0])]):
        found.append(
            f"Taken in order, all is right up to `{right[-1].name}`; "
            f"`{wrong[0].name}` is the first to differ."
        )
    for slope in compared.having("slopes") if wrong else ():
        if slope.ok:
            found.append("This is the true gradient of your own forward pass, so look there first.")
        elif np.shape(slope.observed) == (2,):
            found.append("It also disagrees with the numeric gradient of your own forward pass.")
    return found


def _read(value: Comparison, compared: Compared) -> str:
    name, seen, wanted = f"`{value.name}`", value.observed, value.expected.value
    if value.work:
        return value.work.reading
    if value.breach:
        return value.breach.reading
    if seen is None:
        given = "no value" if value.name in compared.missing else "None"
        return f"Your code gives {given} for what the check labels {name}."
    if isinstance(seen, str) and isinstance(wanted, str):
        start = first_difference(seen, wanted)
        return f"{name} should be {excerpt(wanted, start)}, and is {excerpt(seen, start)}."
    if not isinstance(seen, np.ndarray) or not isinstance(wanted, np.ndarray):
        return f"{name} should be {excerpt(wanted)}, and is {excerpt(seen)}."
    if not np.isfinite(seen).all():
        return (
            f"{name} holds NaN or infinity: look for a division by zero or the root of a negative."
        )
    if value.expected.role == "within":
        return f"{name} is {excerpt(seen)}, and should be {span(value)}."
    for other in compared.wrong:
        if other is not value and wanted.any() and _same(seen, other.expected.value):
            return f"{name} holds what `{other.name}` should: they are in the wrong order."
    if wanted.ndim == 2 and _same(seen.T, wanted):
        return f"{name} is transposed."
    if not value.aligned:
        return f"{name} has shape {seen.shape}, and should have {wanted.shape}."
    if wanted.dtype.kind in "ib" and wanted.size == 1:
        return f"{name} should be {excerpt(wanted)}, and is {excerpt(shown(value))}."
    if wanted.dtype.kind == "b":
        return f"{name} is wrong in {value.wrong.sum()} of {wanted.size} elements."
    return f"{name} {_pattern(seen, wanted, value.wrong)}."


def shown(value: Comparison) -> object:
    """What was observed, as True and False where those were expected."""
    seen, wanted = value.observed, value.expected.value
    if value.aligned and wanted.dtype.kind in "ib" and np.isfinite(seen).all():
        alike = seen.real.astype(wanted.dtype)
        return alike if (alike == seen).all() else seen
    return seen


def first_difference(one: str, other: str) -> int:
    """Where to start showing two texts so that the place where they part is seen."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    same = next(differing, min(len(one), len(other)))
    return same - MAX_TEXT // 4 if same > MAX_TEXT // 2 else 0


def _same(seen: Array, wanted: object) -> bool:
    if not isinstance(wanted, np.ndarray) or seen.squeeze().shape != wanted.squeeze().shape:
        return False
    scale = np.abs(wanted).max(initial=0)
    return bool(np.allclose(seen.squeeze(), wanted.squeeze(), rtol=1e-3, atol=1e-4 * scale + 1e-9))


def _pattern(seen: Array, wanted: Array, wrong: Array) -> str:
    if not seen.any():
        return "is zero" if seen.size == 1 else "is all zeros"
    if not wanted.any():
        return "should be zero, and is not"
    if _same(-seen, wanted):
        return "has the wrong sign"
    if np.iscomplexobj(wanted) and _same(seen.conj(), wanted):
        return "is the complex conjugate of what it should be"
    if np.iscomplexobj(wanted) and _same(seen, wanted.real):
        return "has lost its imaginary part"
    wanted = wanted * 1.0
    factor = np.real_if_close(np.vdot(wanted, seen) / np.vdot(wanted, wanted), 1e-9).item()
    if seen.size == 1:
        return f"is {excerpt(seen)}, {_times(factor)} the expected {excerpt(wanted)}"
    if _same(seen, factor * wanted) and abs(factor - 1) > 1e-3:
        return f"is off by a constant factor: {_times(factor)} what it should be"
    if _same(seen - wanted, np.full_like(seen, shift := (seen - wanted).mean())):
        return f"is off by a constant shift of {shift:+.4g}"
    if wrong.sum() == 1:
        return f"is wrong in one element only, at {[int(i) for i in np.argwhere(wrong)[0]]}"
    for axis, word in ((1, "row"), (0, "column")) if wanted.ndim == 2 else ():
        if len(lines := np.flatnonzero(wrong.any(axis))) == 1 < wanted.shape[1 - axis]:
            return f"is wrong in {word} {lines[0]} only"
    for axis, word in ((0, "column"), (1, "row")) if min(wanted.shape) > 2 == wanted.ndim else ():
        error = seen - wanted
        if _same(error, np.broadcast_to(error.mean(axis, keepdims=True), seen.shape)):
            return f"is shifted by one amount in each {word}"
        factors = (seen * wanted).sum(axis, keepdims=True) / (wanted**2).sum(axis, keepdims=True)
        if _same(error, (factors - 1) * wanted):
            return f"is scaled by one factor in each {word}"
    worst = np.abs(seen - wanted).max()
    return f"is wrong in {wrong.sum()} of {wrong.size} elements, by up to {worst:.3g}"


def _times(factor: complex) -> str:
    if factor.imag:
        return f"({factor:.4g}) times"
    factor = factor.real
    inverse = 1 / factor if factor else 0
    return (
        f"1/{inverse:.0f} of"
        if inverse > 1.5 and abs(inverse - round(inverse)) < 1e-2
        else f"{factor:.4g} times"
    )


def span(value: Comparison) -> str:
    low, high = value.expected.limits
    if low == high:
        return f"{low:g}"
    return f"at most {high:g}" if low == 0 else f"between {low:g} and {high:g}"


def excerpt(value: object, start: int = 0) -> str:
    if not isinstance(value, np.ndarray):
        text = str(value)
        before, after = "..." if start else "", "..." if len(text) > start + MAX_TEXT else ""
        return before + text[start : start + MAX_TEXT] + after
    numbers = value.flat[start : start + 3].tolist()
    text = ", ".join([str(n) if isinstance(n, int) else f"{n:.5g}" for n in numbers])
    return f"{'..., ' if start else ''}{text}{', ...' if value.size > start + 3 else ''}"
