"""The only way data crosses the sandbox's wall: one line of JSON, with arrays of numbers."""

import binascii
import json
import math
from typing import Any

import numpy as np

MAX_MESSAGE = 4_000_000  # bytes
MAX_ELEMENTS = 200_000  # in one array
DTYPES = ("float64", "float32", "float16", "int64", "int32", "bool", "complex128")
_NAMES = {np.dtype(name): name for name in DTYPES}


class Malformed(Exception):
    """Not a message that honest code would send."""


def _write_array(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiubc":
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"a {type(value).__name__} is not plain data")
    if value.size > MAX_ELEMENTS:
        raise ValueError(f"an array of shape {value.shape} is far too large")
    name = _NAMES.get(value.dtype, "complex128" if value.dtype.kind == "c" else "float64")
    data = binascii.b2a_base64(np.asarray(value, name).tobytes(), newline=False)
    return {"__array__": [name, value.shape, data.decode()]}


def _read_array(table: dict[str, Any]) -> Any:
    if "__array__" not in table:
        return table
    dtype, shape, data = table["__array__"]
    if dtype not in DTYPES or len(shape) > 8:
        raise ValueError("not an array of numbers")
    array = np.frombuffer(bytearray(binascii.a2b_base64(data)), dtype).reshape(tuple(shape))
    if not array.size and math.prod(max(length, 1) for length in shape) > MAX_ELEMENTS:
        raise ValueError("empty, but huge once summed")
    return array


_ENCODER = json.JSONEncoder(default=_write_array, separators=(",", ":"), check_circular=False)
_DECODER = json.JSONDecoder(object_hook=_read_array)


def encode(message: dict[str, Any]) -> bytes:
    return _ENCODER.encode(message).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    try:
        message = _DECODER.decode(line.decode())
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise Malformed(str(error)) from None
    if not isinstance(message, dict):
        raise Malformed("not a table")
    return message
