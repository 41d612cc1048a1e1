"""Gives back the names and keywords that numpy has removed, and notes where each is used.

Work that is right on the student's numpy must not lose points on ours.
"""

import sys
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import numpy as np

_BUILT_IN = {"float": float, "int": int, "complex": complex, "object": object, "str": str}
_RENAMED = {
    "inf": "Inf Infinity PINF infty",
    "nan": "NaN NAN",
    "float64": "float_",
    "complex128": "complex_ cfloat",
    "longdouble": "longfloat",
    "bool_": "bool8",
    "intp": "int0",
    "str_": "unicode_",
    "bytes_": "string_",
    "prod": "product",
    "cumprod": "cumproduct",
    "all": "alltrue",
    "any": "sometrue",
    "round": "round_",
    "vstack": "row_stack",
    "trapezoid": "trapz",
    "asmatrix": "mat",
}
_GONE: dict[str, tuple[str, Any]] = {
    "NINF": ("-np.inf", -np.inf),
    "PZERO": ("0.0", 0.0),
    "NZERO": ("-0.0", -0.0),
    "asscalar": ("a.item()", lambda a: a.item()),
    "alen": ("len(a)", len),
    "msort": ("np.sort(a, axis=0)", lambda a: np.sort(a, axis=0)),
    "in1d": ("np.isin", lambda a, b, **options: np.isin(a, b, **options).ravel()),
    "asfarray": ("np.asarray(a, float)", lambda a, dtype=float: np.asarray(a, dtype)),
    "math": ("the module math", sys.modules["math"]),
}
_KEYWORDS = {
    ("newshape", "shape"): ("reshape",),
    ("interpolation", "method"): ("percentile", "quantile", "nanpercentile", "nanquantile"),
}
Notes = dict[str, list[Any]]  # by what was used: file, line and advice


def restore_removed(sources: Mapping[str, str], notes: Notes) -> None:
    def note(used: str, instead: str) -> None:
        frame = sys._getframe(2)
        advice = f"numpy {np.__version__} no longer has `{used}`; use `{instead}`"
        notes.setdefault(used, [frame.f_code.co_filename, frame.f_lineno, advice])

    known = {name: (name, value) for name, value in _BUILT_IN.items()} | _GONE
    for name, former in _RENAMED.items():
        known |= dict.fromkeys(former.split(), (f"np.{name}", getattr(np, name)))
    numpy_lookup = vars(np)["__getattr__"]

    def lookup(name: str) -> Any:
        if name not in known or sys._getframe(1).f_code.co_filename not in sources:
            return numpy_lookup(name)
        note(f"np.{name}", known[name][0])
        return known[name][1]

    def accepting(function: Callable[..., Any], old: str, new: str) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except TypeError:
                if old not in kwargs:
                    raise
            note(f"{old}=", f"{new}=")
            kwargs[new] = kwargs.pop(old)
            return function(*args, **kwargs)

        return call

    vars(np)["__getattr__"] = lookup
    for (old, new), names in _KEYWORDS.items():
        if any(old in text for text in sources.values()):
            vars(np).update({name: accepting(getattr(np, name), old, new) for name in names})
