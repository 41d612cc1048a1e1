"""Calls and loops that an exercise forbids are found in the text, at their line."""

import sys

import pytest
from courses import Course
from support import grader

from grader.assignment.public import find_assignment
from grader.mend.key import RecordedKey
from grader.report.faults import account_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
SOLUTION = """\
import numpy as np


def checked(items):
    for item in items:
        if item != item:
            raise ValueError("NaN has no place in an order")
    return list(items)


def sort(items):
    items = checked(items)
    # BEGIN SOLUTION
    if len(items) < 2:
        return items
    first, *rest = items
    return sort([x for x in rest if x < first]) + [first] + sort([x for x in rest if x >= first])
    # END SOLUTION


class Near:
    def slowly(self, x):
        # BEGIN SOLUTION
        return np.array([[abs(a - b) for b in x] for a in x])
        # END SOLUTION

    def quickly(self, x):
        checked(x)
        # BEGIN SOLUTION
        return np.abs(x[:, None] - x)
        # END SOLUTION
"""
CHECKS = '''\
from grader import Part, cases, forbid, raises

sorting = Part("sorting", "Sorting", ["sort"])
near = Part("near", "Distances", ["Near"])


@sorting.check(0)
def by_hand(code, rng):
    """It does the sorting itself."""
    return forbid("sorted", "sort", "np.argsort", "heapq")


@sorting.check(1, after=by_hand)
def in_order(code, rng):
    """It sorts numbers and words, and refuses NaN."""
    lists = {"none": [], "numbers": list(rng.randn(9)), "words": list(rng.permutation(list("abc")))}
    return {**cases(code.sort, lists), "NaN": raises(ValueError, code.sort, [float("nan")])}


@near.check(0)
def vectorised(code, rng):
    """`quickly` has no loop."""
    return forbid(loops=True, functions=["Near.quickly"])


@near.check(1, after=vectorised)
def distances(code, rng):
    """They are right."""
    return {"quickly": code.Near().quickly(rng.randn(4))}
'''
SORTS, QUICK = "first, *rest = items", "return np.abs(x[:, None] - x)"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("rules"), SOLUTION, CHECKS, ["sorting", "near"])
    course.run("build")
    return course


@pytest.mark.parametrize(
    ("old", "new", "below", "what"),
    [
        (SORTS, "return sorted(items)", "", "`sorted`"),
        (SORTS, "items.sort()", "", "`sort`"),
        (SORTS, "return quick(items)", "from numpy import sort as quick", "`sort`"),
        (SORTS, "return argsort(items)", "from numpy import *", "`np.argsort`"),
        (SORTS, "import heapq as h; h.heapify(items)", "", "`heapq`"),
        (SORTS, "return helper(items)", "def helper(x): return sorted(x)", "`sorted`"),
        (SORTS, "return alias(items)", "alias = sorted", "`sorted`"),
        (SORTS, "sorted = items; first, *rest = sorted  # not sorted()", "", None),
        (SORTS, SORTS, "def test(): assert sort([1]) == sorted([1])", None),
        (QUICK, "return self.slowly(x)", "", "a Python loop"),
        (QUICK, "return np.vectorize(abs)(x[:, None] - x)", "", "`vectorize`, which is"),
        (QUICK, QUICK, "def abs(x): return [a for a in x]", None),
    ],
)
def test_what_breaks_a_rule(course, old, new, below, what):
    key = RecordedKey(find_assignment(course.starter.parent))
    sources = {"lab.py": SOLUTION.replace(old, new) + below}
    found = [breach for check in key.checks for breach in key.breaches(check, sources).values()]
    assert [breach.what[: len(what)] for breach in found] == ([what] if what else [])


def test_a_broken_rule_costs_the_part_and_is_shown_at_its_line(course):
    with course.pipeline() as pipeline:
        result = pipeline.grade(course.edited(SORTS, "return sorted(items)"))
        slip = pipeline.grade(course.edited("x >= first", "x < first"))
    (fault,) = result["faults"]
    assert (result["score"], fault["lines"]) == (10, [course.line_of(SORTS)])
    assert "It uses `sorted`" in fault["message"]
    told = account_of(fault, result)
    assert (told.title, told.is_lead) == ("It breaks a rule of the exercise", False)
    assert slip["faults"][0]["proved"] and 10 < slip["score"] < 20


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (SORTS, "return sorted(items)", "line 16 of lab.py uses `sorted`"),
        ("raise ValueError", "print", "for `NaN`, the solution itself gives no error"),
    ],
)
def test_the_solution_must_do_what_it_asks(tmp_path, old, new, words):
    Course(tmp_path, SOLUTION.replace(old, new), CHECKS, ["sorting", "near"])
    assert words in grader("build", cwd=tmp_path).stderr
