"""The only way data crosses the sandbox's wall: one line of JSON, with arrays of numbers."""

import binascii
import json
from typing import Any

import numpy as np

MAX_MESSAGE = 4_000_000  # bytes
MAX_ELEMENTS = 200_000  # in one array
_DTYPES = ("float64", "float32", "float16", "int64", "int32", "bool")


class Malformed(Exception):
    """Not a message that honest code would send."""


def _write_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiub":
        raise TypeError(f"a {type(value).__name__} is not plain data")
    if value.size > MAX_ELEMENTS:
        raise ValueError(f"an array of shape {value.shape} is far too large")
    name = "float64" if value.dtype == np.float64 else value.dtype.name
    name = name if name in _DTYPES else "float64"
    data = binascii.b2a_base64(np.asarray(value, name).tobytes(), newline=False)
    return {"__array__": [name, value.shape, data.decode()]}


def _read_array(table: dict[str, Any]) -> Any:
    if "__array__" not in table:
        return table
    dtype, shape, data = table["__array__"]
    if dtype not in _DTYPES or len(shape) > 8 or not all(0 <= n <= MAX_ELEMENTS for n in shape):
        raise ValueError("not an array of numbers")
    return np.frombuffer(bytearray(binascii.a2b_base64(data)), dtype).reshape(tuple(shape))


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
