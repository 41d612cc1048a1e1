"""An autograder for numerical Python coursework.

Students call `check`. Authors write checks with the other names.
"""

# Lazy, so that `grader --help` and the pytest plugin never wait for numpy.
lazy from grader.assignment.observe import (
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
lazy from grader.assignment.parts import Check, Part
lazy from grader.assignment.tracing import work
lazy from grader.errors import GraderError
lazy from grader.student.api import check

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
