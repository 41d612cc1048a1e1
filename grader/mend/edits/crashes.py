"""Edits for code that raises. Most of them raise too, which a glance shows at little cost."""

import ast
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from grader.mend.edits.names import COMMON_FUNCTIONS
from grader.mend.edits.site import Site, likeness
from grader.mend.edits.syntax import ATOM, LOOSEST, NUMBERS, is_target, variable
from grader.model.edit import Edit, Kind

_EMPTY = ("[]", "{}", "0", "None")
_OWNERS = {"np.": np, "np.random.": np.random, "np.linalg.": np.linalg}


def of_site(site: Site) -> Iterator[Edit]:
    if site.scope.crashed:
        for rule in (_regrouped, _wrapped, _other_start):
            yield from rule(site)
    if site.scope.stops_at(site.statement):
        yield from _other_function(site)


def _regrouped(site: Site) -> Iterator[Edit]:
    """Some items become one tuple, or one item is spread out."""
    node, span = site.node, site.scope.function.span
    items = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
    if site.scope.stops_at(site.statement):
        for first, last in combinations(items[:8], 2):
            start, end = span(first)[0], span(last)[1]
            text = site.scope.function.module.text[start:end]
            yield site.splice(start, end, f"({text})", Kind.BRACKETS, 2)
    for item in items:
        if site.scope.sort(item) == "list" and not is_target(item):
            yield site.replace(item, f"*{site.scope.text(item)}", Kind.BRACKETS, 2)
    if isinstance(node, ast.List) and len(items) == 1:  # square brackets, as on paper
        yield site.becomes(site.scope.text(items[0]), Kind.BRACKETS, 2, LOOSEST)


def _wrapped(site: Site) -> Iterator[Edit]:
    """The value is of the wrong sort, for want of one call or one pair of brackets."""
    node, term = site.node, site.term
    if is_target(node) or getattr(site.parent, "func", None) is node:
        return
    atom = term.operand(ATOM)
    if term.sort == "list":
        for wrapper in ("len({})", "range(len({}))", "enumerate({})", "enumerate({}, 1)"):
            yield site.becomes(wrapper.format(term.text), Kind.MISSING, 2.5)
    if term.sort in ("list", "other"):
        yield site.becomes(f"np.array({term.text})", Kind.MISSING, 3)
    if term.sort == "int" and getattr(site.parent, "iter", None) is node:
        yield site.becomes(f"range({term.text})", Kind.MISSING, 1.5)
    if term.sort == "float":
        yield site.becomes(f"int({term.text})", Kind.MISSING, 3)
    if term.sort == "vector" and variable(node):
        for index in (other.text for other in site.terms if other.sort == "int"):
            yield site.becomes(f"{atom}[{index}]", Kind.INDEX, 3)
    may_be_called = term.text in site.scope.helpers or not isinstance(site.parent, ast.Attribute)
    if variable(node) and term.sort in ("other", "") and may_be_called:
        yield site.becomes(f"{atom}()", Kind.BRACKETS, 2.5)
    if variable(node) and term.sort == "other" and isinstance(site.parent, ast.BinOp):
        for argument in (other.text for other in site.terms if other.sort in NUMBERS):
            yield site.becomes(f"{atom}({argument})", Kind.MISSING, 3)
    if site.is_in_own_brackets:
        yield site.becomes(f"{term.text},", Kind.BRACKETS, 2)
    if isinstance(node, ast.Subscript) and site.scope.sort(node.value) == "table":
        table, key = site.scope.term(node.value).operand(ATOM), site.scope.text(node.slice)
        yield site.becomes(f"{table}.get({key})", Kind.FUNCTION, 2.5)
        for default in site.scope.quoted.defaults if site.scope.stops_at(site.statement) else ():
            yield site.becomes(f"{table}.get({key}, {default})", Kind.KEY, 2.5)


def _other_start(site: Site) -> Iterator[Edit]:
    """A variable starts as the wrong sort of empty thing."""
    if site.term.text not in _EMPTY or not isinstance(site.parent, ast.Assign | ast.Tuple):
        return
    for empty in _EMPTY:
        yield site.becomes(empty, Kind.CONSTANT, 2.5)
    for other in site.terms:
        if other.sort in ("matrix", "vector", "int"):
            zeros = "np.zeros" if other.sort == "int" else "np.zeros_like"
            yield site.becomes(f"{zeros}({other.text})", Kind.CONSTANT, 3.5)


def _other_function(site: Site) -> Iterator[Edit]:
    """A function or a method that does not exist, or not there, or not for these arguments."""
    scope, call = site.scope, site.node
    if not isinstance(call, ast.Call):
        return
    arguments = [scope.text(item) for item in (*call.args, *call.keywords)]  # type: ignore[arg-type]
    if variable(call.func) in scope.assigned:  # an object, called in place of one of its methods
        for method in scope.own_methods:
            yield site.replace(call.func, f"{scope.text(call.func)}.{method}", Kind.FUNCTION, 2.5)
    if not isinstance(call.func, ast.Attribute):
        return
    owner, name = scope.term(call.func.value), call.func.attr
    is_a_method = f"{owner.text}." not in _OWNERS and owner.text not in ("math", "torch")
    for other in dict.fromkeys([name, *COMMON_FUNCTIONS]):
        surprise = 3.5 - 2.5 * likeness(name, other)
        if is_a_method and any(hasattr(kind, other) for kind in (np.ndarray, list, dict)):
            yield site.replace(call.func, f"{owner.operand(ATOM)}.{other}", Kind.FUNCTION, surprise)
        elif other in COMMON_FUNCTIONS:
            given = ", ".join([owner.text, *arguments] if is_a_method else arguments)
            for home in [home for home, module in _OWNERS.items() if hasattr(module, other)][:1]:
                yield site.becomes(f"{home}{other}({given})", Kind.FUNCTION, surprise)
