"""Turns whatever code returns into plain values: None, text, and arrays of numbers.

A nested value becomes several, each named by the way to it, such as `params['W1']`.
"""

import datetime
import math
import numbers
import sys
from collections.abc import Collection, Iterator, Mapping, Set
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.model.wire import MAX_ELEMENTS

Array = NDArray[Any]
Role = Literal["equal", "within", "premise", "slopes", "curve", "note", "work", "forbid"]
MOST_VALUES = 5000  # that one nested value is taken apart into
MOST_DEPTH = 20
MOST_NAMED_KEYS = 100  # the values of a larger dict are compared as one list
_DTYPES = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_, "c": np.complex128}
_LARGEST_EXACT = 2**53  # of the whole numbers that a float can tell apart


class Seen(NamedTuple):
    """Only `value` leaves the sandbox. The judge takes role and limits from the reference."""

    role: Role
    value: Any
    limits: tuple[float, ...] = ()


class Unusable(str):
    """Describes a value that cannot be compared."""


class Unmet(str):
    """Says that the code did not do what a check demands, as the solution must."""


def _is_a(value: Any, library: str, kind: str) -> bool:
    """Without importing the library."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind, ()))


def untensored(value: Any) -> Any:
    """A PyTorch tensor as an array, which may share its memory. Anything else as it is."""
    if not _is_a(value, "torch", "Tensor"):
        return value
    if value.dtype is sys.modules["torch"].bfloat16:  # which numpy lacks
        value = value.float()
    return (value.to_dense() if value.is_sparse else value).numpy(force=True)


def as_numbers(value: Any) -> Array | None:
    """The value as one array of numbers, if that is all it is."""
    if type(value) is not np.ndarray:
        if _is_a(value, "scipy.sparse", "sparray") or _is_a(value, "scipy.sparse", "spmatrix"):
            return value.toarray() if math.prod(value.shape) <= MAX_ELEMENTS else None
        if isinstance(value, list | tuple) and "torch" in sys.modules:
            value = [untensored(item) for item in value]
        try:
            value = np.asarray(untensored(value))
        except ValueError, TypeError, RuntimeError:  # ragged, or with tensors further down
            return None
    if value.dtype.kind == "O" and value.size:
        if not all(isinstance(item, numbers.Number) for item in value.flat):
            return None
        value = np.array(value.tolist())
        if value.dtype.kind == "O" and not any(isinstance(item, int) for item in value.flat):
            value = value.astype(np.float64)  # fractions and decimals
    dtype = _DTYPES.get(value.dtype.kind)
    return value.astype(dtype, copy=False) if dtype else None


def flatten(name: str, value: Any) -> dict[str, Seen]:
    if type(value) is np.ndarray and value.dtype == np.float64 and value.size <= MAX_ELEMENTS:
        return {name: Seen("equal", value)}  # as most are, in each of the search's many runs
    if type(value) is str:
        return {name: Seen("equal", value)}
    found = {}
    for path, seen in _walk(name, value, Seen("equal", None), MOST_DEPTH):
        found[path] = seen
        if len(found) > MOST_VALUES:
            return {name: Seen("equal", Unusable(f"more than {MOST_VALUES} nested values"))}
    return found


def _walk(name: str, value: Any, like: Seen, depth: int) -> Iterator[tuple[str, Seen]]:
    if isinstance(value, Seen):
        if value.role in ("work", "forbid"):
            yield name, value
            return
        like, value = value, value.value
    plain, inner = _take_apart(value) if depth else (Unusable("a value nested too deeply"), {})
    # A range is for the numbers inside, not for the words that say what holds them.
    is_outline = bool(inner) and isinstance(plain, str) and like.role == "within"
    yield name, Seen("equal", plain) if is_outline else Seen(like.role, plain, like.limits)
    for step, item in inner.items():
        role = Seen("equal", None) if like.role == "within" and step.startswith(".") else like
        yield from _walk(name + step, item, role, depth - 1)


def _take_apart(value: Any) -> tuple[Any, dict[str, Any]]:
    """A plain value, and whatever else there is to compare, by the step that leads to it."""
    if value is None or isinstance(value, str):
        return value, {}
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT:
        return str(value), {}
    if isinstance(value, Mapping):
        return _take_dict_apart(value)
    if _is_a(value, "pandas", "DataFrame"):
        return _take_frame_apart(value)
    if _is_a(value, "pandas", "Series"):
        plain, inner = _take_apart(_column(value))
        return plain, {**inner, ".index": _column(value.index)}
    if isinstance(value, Set):
        return f"a set of {len(value)}", {" in order": in_order(value)}
    if (array := as_numbers(value)) is not None:
        if array.size > MAX_ELEMENTS:
            return Unusable(f"a huge array of shape {array.shape}"), {}
        return array, {}
    if isinstance(value, bytes | datetime.date | datetime.time | datetime.timedelta):
        return str(value), {}
    if isinstance(value, np.ndarray | np.generic):
        return _take_apart((value.astype(str) if value.dtype.kind in "Mm" else value).tolist())
    if isinstance(value, Collection):
        return _take_list_apart(list(value))
    return Unusable(f"an object of the type {type(value).__name__}"), {}


def _take_list_apart(items: list[Any]) -> tuple[Any, dict[str, Any]]:
    if items and all(item is None or isinstance(item, str) for item in items):
        return repr([_native(item) for item in items]), {}
    arrays = [as_numbers(item) for item in items[: MOST_VALUES + 1]]
    if len(arrays) == len(items) and (stacked := as_numbers(arrays)) is not None:
        return _take_apart(stacked)
    return f"a list of {len(items)}", {f"[{i}]": item for i, item in enumerate(items)}


def _take_dict_apart(table: Mapping[Any, Any]) -> tuple[Any, dict[str, Any]]:
    items = {repr(_native(key)): item for key, item in table.items()}
    keys = sorted(items)
    outline = f"a dict with the keys {', '.join(keys)}" if keys else "an empty dict"
    if len(keys) > MOST_NAMED_KEYS:
        return outline, {" by key": [items[key] for key in keys]}
    return outline, {f"[{key}]": items[key] for key in keys}


def _take_frame_apart(frame: Any) -> tuple[Any, dict[str, Any]]:
    labels = {".columns": _column(frame.columns), ".index": _column(frame.index)}
    if as_numbers(frame.to_numpy()) is not None:
        return _take_apart(frame.to_numpy())[0], labels
    columns = {}
    for position, (label, column) in enumerate(frame.items()):
        step = f"[{_native(label)!r}]" if frame.columns.is_unique else f".iloc[:, {position}]"
        columns[step] = _column(column)
    return f"a data frame of {len(frame)} rows", labels | columns


def _column(column: Any) -> Any:
    """A pandas column or index as numbers, or else as texts with None for what is missing."""
    is_missing = sys.modules["pandas"].isna
    items = [None if is_missing(item) is True else item for item in column.tolist()]
    array = as_numbers([math.nan if item is None else item for item in items])
    if array is not None:
        return array
    return [None if item is None else str(_native(item)) for item in items]


def _native(key: Any) -> Any:
    """The same whether it was made with numpy or without."""
    if isinstance(key, tuple):
        return tuple(map(_native, key))
    key = key.item() if isinstance(key, np.generic) else key
    return int(key) if isinstance(key, float) and key.is_integer() else key


@lru_cache(maxsize=64)
def direction(size: int) -> Array:
    """Fixed, positive, and in line with no data, so that only equal vectors tie along it."""
    return np.asarray(np.random.RandomState(0).uniform(1, 2, size))


def in_order(items: Collection[Any]) -> list[Any]:
    """Sorted by what they hold: first by their texts, then by their numbers."""

    def rank(item: Any) -> tuple[list[str], float]:
        values = [seen.value for seen in flatten("", item).values()]
        arrays = [value.ravel() for value in values if isinstance(value, np.ndarray)]
        joined = np.concatenate([np.zeros(0), *arrays])
        place = joined @ direction(joined.size)
        place = place.real + math.pi * place.imag  # conjugates share their real part
        texts = [str(value) for value in values if not isinstance(value, np.ndarray)]
        return texts, math.inf if math.isnan(place) else place

    return sorted(items, key=rank)
