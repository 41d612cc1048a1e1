"""Replays a record of numpy operations and counts its work.

The record is untrusted. Only the operations listed here run, on plain numbers, and each
is sized before it runs.
"""

import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.assignment.observe import Array
from grader.assignment.tracing import MAX_COUNTED_STEPS, MAX_STEPS, Untraceable
from grader.model.wire import DTYPES

MAX_PASSES = 1000
MAX_PICKED = 2_000_000  # elements that indexing with arrays could give
VIEWS = {
    *("reshape", "transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "ravel"),
    *("broadcast_to", "atleast_2d", "asarray", "asanyarray", "ascontiguousarray", "__getitem__"),
}
# Passes that one call makes over its operands.
PASSES = {"var": 4, "std": 4, "norm": 2} | dict.fromkeys(
    (
        *("sum", "mean", "average", "nansum", "nanmean", "max", "min", "amax", "amin", "any"),
        *("all", "where", "clip", "copy", "astype", "array", "flatten", "fill", "__setitem__"),
        *("copyto", "nan_to_num"),
    ),
    1,
)
MAKERS = {"zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like"}
GROWERS = {"tile", "repeat", "diag", "outer"}
PRODUCTS = {"dot", "matmul", "vdot", "inner", "tensordot", "einsum"}
KEYWORDS = {
    *("axis", "axes", "keepdims", "dtype", "out", "ddof", "copy", "optimize", "shape"),
    *("newshape", "fill_value", "reps", "repeats", "a_min", "a_max", "min", "max"),
}


@np.errstate(all="ignore")
def replay(
    trace: Any, inputs: Sequence[Array], late: Sequence[int] = ()
) -> tuple[list[Array], float]:
    """The outputs, and the counted work in passes over the largest input.

    The `late` inputs exist only once counting has begun, so no work on them is free.
    """
    if isinstance(trace, str):
        raise Untraceable(trace[:200])
    unit = max(array.size for array in inputs)
    results: list[Any] = [None if i in late else array.copy() for i, array in enumerate(inputs)]
    budget, counted = MAX_PASSES * unit, 0
    try:
        steps, start = list(trace["steps"]), operator.index(trace["start"])
        if len(steps) > min(MAX_STEPS, start) + MAX_COUNTED_STEPS:
            raise Untraceable("it makes too many separate numpy calls")
        for number, (name, written, keywords) in enumerate(steps):
            for index in late if number == max(start, 0) else ():
                results[index] = inputs[index].copy()
            args = [_read(value, results, text=name == "einsum") for value in written]
            kwargs = {key: _read(value, results) for key, value in keywords.items()}
            function, touched = _look_up(name, args, kwargs)
            budget -= touched
            if budget < 0:
                raise Untraceable(f"it makes more than {MAX_PASSES} passes")
            result = function(*args, **kwargs)
            if result is not None and (
                result.size > MAX_PASSES * unit or result.dtype.kind not in "fiub"
            ):
                raise Untraceable("it builds a very large array, or one that is not of numbers")
            if name.startswith("empty"):
                result.fill(0)  # never show this process's memory
            if name.lstrip(".") in VIEWS and not np.may_share_memory(result, args[0]):
                touched = np.size(result)  # it had to copy
                budget -= touched
            results.append(result)
            counted += touched if number >= start else 0
        outputs = [np.asarray(_read(value, results), float) for value in trace["outputs"][:20]]
    except Untraceable:
        raise
    except Exception:
        raise Untraceable("its operations do not work on other inputs") from None
    return outputs, counted / unit


def multiplies_by(trace: Any, factors: Sequence[float]) -> bool:
    """Whether the counted steps of a trace that replays use one of these constant factors."""
    return any(
        name in ("multiply", "divide") and type(value) in (int, float) and abs(value) in factors
        for name, written, _ in trace["steps"][trace["start"] :]
        for value in written
    )


def _read(value: Any, results: list[Any], text: bool = False) -> Any:
    match value:
        case {"result": int(number)}:
            return results[number]
        case {"tuple": list(items)} | {"list": list(items)} if len(items) <= 8:
            read = [_read(item, results) for item in items]
            if len(_leaves(read, object)) > 8:
                raise Untraceable("it passes numpy a long list")
            return tuple(read) if "tuple" in value else read
        case {"slice": list(items)}:
            return slice(*(_read(item, results) for item in items))
        case {"ellipsis": None}:
            return ...
        case {"dtype": name} if name in DTYPES:
            return np.dtype(name)
        case str() if text and re.fullmatch(r"[A-Za-z, ]{1,40}(->[A-Za-z ]{0,9})?", value):
            return value
        case int() if abs(value) < 2**31:
            return value
        case None | float() | np.ndarray():
            return value
    raise Untraceable("it passes numpy an argument that cannot be counted")


def _look_up(name: str, args: list[Any], kwargs: dict[str, Any]) -> tuple[Callable[..., Any], int]:
    """The function, and how many elements it will touch."""
    bare = name.lstrip(".")
    ufunc_name, _, method = bare.partition(".")
    ufunc = vars(np).get(ufunc_name)
    operands = [np.asarray(a) for a in _leaves([*args, *kwargs.values()], np.ndarray, np.generic)]
    size = max((array.size for array in operands), default=1)
    if not kwargs.keys() <= KEYWORDS:
        raise Untraceable(f"it calls `{bare[:40]}` with options that cannot be counted")

    if bare in PRODUCTS:
        touched = _multiplications(bare, args, kwargs)
    elif isinstance(ufunc, np.ufunc) and not ufunc.signature and method in ("", "reduce"):
        operands = [np.asarray(arg) for arg in (args[:1] if method else args)] + operands
        if any(array.dtype.kind not in "fiub" for array in operands):
            raise TypeError("arithmetic on Python objects has no bound")
        return getattr(ufunc, method or "__call__"), size if method else _broadcast(operands)
    elif bare == "__getitem__" or bare == "__setitem__":
        picks = [np.asarray(i) for i in (args[1] if type(args[1]) is tuple else args[1:2])]
        if _broadcast(picks) * np.size(args[0]) > MAX_PICKED:
            raise Untraceable("it indexes with large arrays")
        touched = size if bare == "__setitem__" else 0
    elif bare in VIEWS:
        touched = 0
    elif bare in PASSES:
        touched = PASSES[bare] * _broadcast(operands)
    elif bare in MAKERS or bare in GROWERS:
        touched = _made(bare, args, kwargs)
    else:
        raise Untraceable(f"it uses `{bare[:40]}`, whose work cannot be counted")

    if name.startswith("."):
        return lambda first, *rest, **more: getattr(np.asarray(first), bare)(*rest, **more), touched
    return getattr(np.linalg if bare == "norm" else np, bare), touched


def _leaves(values: Any, *types: type) -> list[Any]:
    if isinstance(values, tuple | list):
        return [leaf for value in values for leaf in _leaves(value, *types)]
    return [values] if isinstance(values, types) else []


def _broadcast(arrays: list[Array]) -> int:
    return np.broadcast(*arrays).size


def _made(name: str, args: list[Any], kwargs: dict[str, Any]) -> int:
    """The size of a new array, from the arguments that decide it."""
    if name in ("outer", "diag"):
        return int(np.size(args[0]) * np.size(args[name == "outer"]))
    like = name.endswith("_like")
    source = np.size(args[0]) if like or name in GROWERS else 1
    positional = args[4:] if like else args[1:2] if name in GROWERS else args[:1]
    counts = _leaves([positional, [kwargs.get(k, 1) for k in ("shape", "reps", "repeats")]], object)
    if not all(type(count) is int for count in counts):
        raise Untraceable(f"it calls `{name}` with a computed size")
    return int(source) * math.prod(max(count, 1) for count in counts)


def _multiplications(name: str, args: list[Any], kwargs: dict[str, Any]) -> int:
    if name == "einsum":
        terms = args[0].partition("->")[0].replace(" ", "").split(",")
        lengths: dict[str, int] = {}
        for term, array in zip(terms, args[1:], strict=True):
            for letter, length in zip(term, np.shape(array), strict=True):
                lengths[letter] = max(lengths.get(letter, 1), length)
        return math.prod(lengths.values()) * max(len(terms) - 1, 1)
    left, right = map(np.asarray, args[:2])
    if name == "vdot":
        return left.size
    shared = left.shape[-1] if left.ndim and right.ndim else 1
    if name == "tensordot":
        axes = kwargs.get("axes", args[2] if len(args) > 2 else 2)
        summed = range(-axes, 0) if isinstance(axes, int) else np.ravel(axes[0])
        shared = math.prod(left.shape[axis] for axis in summed)
    return left.size * right.size // max(shared, 1)
