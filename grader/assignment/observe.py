"""Helpers for checks. A plain value is compared with the reference's; these give it a role."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Role = Literal["equal", "within", "premise", "slopes", "curve", "note", "work"]
STEP = 1e-6
UNCHANGED = "unchanged"


class Seen(NamedTuple):
    """Only `value` leaves the sandbox. The judge takes role and limits from the reference."""

    role: Role
    value: Any
    limits: tuple[float, ...] = ()


class Draws(np.random.RandomState):
    """The random source that a check is given."""

    numeric = True  # fingerprints have no use for numeric gradients, which take most of the time


def returned(result: Any, *names: str) -> tuple[Any, ...]:
    """What a function returned, if it is one value for each name."""
    if result is None:
        raise NotImplementedError("It returns None.")
    count = len(result) if isinstance(result, tuple | list) else 1
    if count != len(names):
        wanted = ", ".join(f"`{name}`" for name in names)
        raise ValueError(
            f"It returned {count} of the {len(names)} values {wanted}."
            if count < len(names)
            else f"It returned {count} values, not just {wanted}."
        )
    return tuple(result)


def unchanged(run: Callable[[], object], **things: Any) -> dict[str, str]:
    """Call `run`, and say of each thing whether it is still as it was."""
    before = {name: _contents(thing) for name, thing in things.items()}
    run()
    return {
        name.replace("_", " "): UNCHANGED if _contents(thing) == before[name] else "changed"
        for name, thing in things.items()
    }


def _contents(thing: Any, depth: int = 5) -> Any:
    """Something to compare, made of all the numbers and texts in a thing."""
    if isinstance(thing, np.ndarray):
        return thing.shape, thing.tobytes()
    if isinstance(thing, str | int | float):
        return repr(thing)
    if depth and isinstance(thing, Mapping):
        return [(key, _contents(item, depth - 1)) for key, item in thing.items()]
    if depth and isinstance(thing, tuple | list):
        return [_contents(item, depth - 1) for item in thing]
    return None if callable(thing) or not depth else _contents(getattr(thing, "__dict__", {}), 1)


def within(value: Any, low: float, high: float) -> Seen:
    """A number that must lie in a range: for random draws and training runs."""
    return Seen("within", value, (low, high))


def premise(value: Any) -> Seen:
    """An earlier stage's output, graded elsewhere. If it is off, this check is read leniently."""
    return Seen("premise", value)


def curves(**lines: Sequence[float]) -> dict[str, Seen]:
    """Lines to draw in the report, never judged."""
    return {name.replace("_", " "): Seen("curve", line) for name, line in lines.items()}


def shapes(**arrays: Any) -> dict[str, str | None]:
    """Each array's exact shape and dtype. Plain values forgive (1, D) for (D,)."""
    return {
        name: None if array is None else f"{np.shape(array)} {np.asarray(array).dtype}"
        for name, array in arrays.items()
    }


def state(holder: Any, *names: str) -> dict[str, Any]:
    """Copies of a dict's entries or an object's attributes, as they are now."""
    found = {
        name: holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
        for name in names
    }
    return {name: deepcopy(value) for name, value in found.items()}


def slopes(
    function: Callable[..., Any],
    inputs: Sequence[Array],
    grads: Sequence[Any],
    rng: np.random.RandomState,
) -> Seen:
    """A scalar function's slope along a random direction: from `grads`, and numerically."""
    directions = [rng.standard_normal(np.shape(array)) for array in inputs]
    pairs = list(zip(grads, directions, strict=True))
    if not getattr(rng, "numeric", True) or any(
        grad is None or np.size(grad) != direction.size for grad, direction in pairs
    ):
        return Seen("slopes", None)
    above, below = (
        np.asarray(function(*(a + step * d for a, d in zip(inputs, directions, strict=True)))).sum()
        for step in (STEP, -STEP)
    )
    claimed = sum(np.vdot(np.asarray(grad), direction) for grad, direction in pairs)
    return Seen("slopes", [claimed, (above - below) / (2 * STEP)])


def gradients(
    forward: Callable[..., Any],
    backward: Callable[..., Any],
    inputs: Mapping[str, Any],
    dout: Array | float,
    rng: np.random.RandomState,
    of: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Observe `backward(dout, cache)` after `out, cache = forward(*inputs.values())`.

    Gives dNAME for each input in `of` (all by default), with the forward output as its
    premise and the slopes of the student's own forward pass. `backward` returns a gradient
    for each input, or for just those.
    """
    out, cache = returned(forward(*map(copy, inputs.values())), "out", "cache")
    seen: dict[str, Any] = {"forward output": premise(copy(out))}
    results, wanted = backward(copy(dout), cache), list(of or inputs)
    if not isinstance(results, tuple | list):
        results = [results] * (len(wanted) if results is None else 1)
    names = wanted if len(results) == len(wanted) != len(inputs) else list(inputs)
    results = returned(results, *(f"d{name}" for name in names))
    grads = {name: copy(g) for name, g in zip(names, results, strict=True) if name in wanted}
    seen |= {f"d{name}": grad for name, grad in grads.items()}

    def weighted(*moved: Array) -> Any:
        arrays = {**inputs, **dict(zip(grads, moved, strict=True))}
        result = forward(*map(copy, arrays.values()))[0]
        return np.vdot(np.asarray(result), dout) if np.size(result) == np.size(dout) else np.nan

    seen["numeric gradient"] = slopes(weighted, [inputs[n] for n in grads], [*grads.values()], rng)
    return seen
