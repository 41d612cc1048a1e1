"""Serves the reference's functions to a submission, without their code ever reaching it."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from grader.model import wire
from grader.sandbox.loader import Code

MAX_CALLS = 3000  # for one part
MAX_ELEMENTS = 20_000  # were the arguments broadcast together
MAX_TOTAL_ELEMENTS = 2_000_000
_PLAIN = (np.ndarray, np.generic, str, int, float, type(None))


class _Table(dict[str, Any]):
    """The caller's own dict, which is sent back with any changes."""


class Service:
    def __init__(self, reference: Code, names: Collection[str]) -> None:
        self._reference, self._names = reference, names
        self._held: list[Any] = []
        self._calls = self._elements = 0

    def answer(self, request: dict[str, Any]) -> bytes:
        self._calls += 1
        name = request["call"]
        if not isinstance(name, str) or name not in self._names or self._calls > MAX_CALLS:
            raise wire.Malformed("not a call that is served")
        try:
            arguments = {key: self._inward(value) for key, value in request["arguments"]}
            self._require_small(list(arguments.values()))
            with np.errstate(all="ignore"):
                returned = getattr(self._reference, name)(
                    *(value for key, value in arguments.items() if isinstance(key, int)),
                    **{key: value for key, value in arguments.items() if isinstance(key, str)},
                )
            results = returned if isinstance(returned, tuple) else (returned,)
            tables = [
                [key, {name: item for name, item in value.items() if isinstance(item, _PLAIN)}]
                for key, value in arguments.items()
                if isinstance(value, _Table)
            ]
            outward = [self._outward(result) for result in results]
            is_tuple = isinstance(returned, tuple)
            return wire.encode({"results": outward, "tuple": is_tuple, "tables": tables})
        except Exception as error:
            return wire.encode({"error": type(error).__name__})  # its text may quote the reference

    def _inward(self, value: Any) -> Any:
        match value:
            case {"held": int(number)}:
                return self._held[number]
            case {"table": dict(table)} if len(table) < 50:
                return _Table({key: self._inward(item) for key, item in table.items()})
            case str() | int() if len(str(value)) < 12:  # "text" * 10**9 would be a bomb
                return value if isinstance(value, str) or abs(value) < 1000 else float(value)
            case np.ndarray() | float() | None:
                return value
            case list() if (array := np.array(value)).dtype.kind in "fi":
                return array
        raise TypeError("not plain data")

    def _require_small(self, values: list[Any]) -> None:
        values += [item for value in values if isinstance(value, dict) for item in value.values()]
        shapes = [value.shape[::-1] for value in values if isinstance(value, np.ndarray)]
        axes = range(max(map(len, shapes), default=0))
        size = math.prod(max(max(s[i], 1) for s in shapes if i < len(s)) for i in axes)
        self._elements += size
        if size > MAX_ELEMENTS or self._elements > MAX_TOTAL_ELEMENTS:
            raise MemoryError

    def _outward(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return value
        self._held.append(value)
        return {"held": len(self._held) - 1}
