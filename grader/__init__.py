"""An autograder for numerical Python coursework.

Students call `check`. Authors write checks with the other names.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.assignment.observe import (
        any_order,
        cases,
        curves,
        forbid,
        gradients,
        premise,
        raises,
        returned,
        same_groups,
        shapes,
        slopes,
        state,
        unchanged,
        up_to_sign,
        within,
    )
    from grader.assignment.parts import Check, Part
    from grader.assignment.tracing import work
    from grader.errors import GraderError
    from grader.student.api import check

__all__ = [
    "Check",
    "GraderError",
    "Part",
    "any_order",
    "cases",
    "check",
    "curves",
    "forbid",
    "gradients",
    "premise",
    "raises",
    "returned",
    "same_groups",
    "shapes",
    "slopes",
    "state",
    "unchanged",
    "up_to_sign",
    "within",
    "work",
]
_HOMES = {
    "Check": "assignment.parts",
    "Part": "assignment.parts",
    "GraderError": "errors",
    "check": "student.api",
    "work": "assignment.tracing",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `grader --help` and the pytest plugin never wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module("grader." + _HOMES.get(name, "assignment.observe")), name)
