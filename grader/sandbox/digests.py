"""What the search notes of a value: its size, its sort, and a digest of its numbers."""

import sys
from functools import lru_cache
from typing import Any

import numpy as np

from grader.assignment.values import untensored
from grader.model.trail import Sort

SMALL = 1000  # elements
LARGE = 20_000  # elements, from which an array costs far more than the line that makes it
_SORTS: dict[type, Sort] = {
    int: "int",
    float: "float",
    np.float64: "float",
    np.float32: "float",
    np.int64: "int",
    str: "text",
    dict: "table",
    list: "list",
    tuple: "list",
    type(None): "none",
}


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def size_of(value: Any) -> int:
    """The elements of an array, a tensor or a data frame; else 0."""
    if type(value) is np.ndarray:
        return value.size
    if is_tensor(value):
        return int(value.numel())
    return int(value.size) if _is_pandas(value) else 0


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def digest(value: Any) -> str:
    """One number that tells values apart, whatever their shape or order. "" if it says nothing."""
    if type(value) is np.float64:
        return f"{value * abs(value + 0.37):.5e}" if value else ""
    if type(value) is np.ndarray:
        return _digest_array(value, 5)
    if _is_pandas(value):
        return _digest_array(value.to_numpy(), 5)
    if not is_tensor(value) or not value.is_floating_point() or value.is_meta:
        return ""
    try:
        array = untensored(value)
    except RuntimeError, TypeError:  # it has no storage, as inside torch.vmap
        return ""
    digits = 5 if array.dtype == np.float64 else 3  # single precision rounds the others away
    if array.size == 1:
        return f"{array.item() * abs(array.item() + 0.37):.{digits}e}" if array.item() else ""
    return _digest_array(array.astype(np.float64), digits)


def _digest_array(array: Any, digits: int) -> str:
    if array.dtype.kind != "f" or array.size < 2:
        return ""
    if array.size <= SMALL:  # most come up again in every try
        return _digest_bytes(array.tobytes(), array.dtype, digits)
    return _digest_flat(array.ravel(), digits)


@lru_cache(maxsize=512)
def _digest_bytes(data: bytes, dtype: np.dtype[Any], digits: int) -> str:
    return _digest_flat(np.frombuffer(data, dtype), digits)


def _digest_flat(flat: Any, digits: int) -> str:
    if flat[0] == flat[1] == flat[-1] and not (flat != flat[0]).any():
        return ""
    return f"{float(flat.dot(abs(flat + 0.37))) / flat.size:.{digits}e}"


def sort_of(value: Any) -> Sort:
    if isinstance(value, np.ndarray) or is_tensor(value) or _is_pandas(value):
        return "matrix" if value.ndim > 1 and min(value.shape[:2]) > 1 else "vector"
    return _SORTS.get(type(value), "other")
