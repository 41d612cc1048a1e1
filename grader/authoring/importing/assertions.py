"""Turns a test's assertions into observations.

`assert f(2) == 4` becomes `see("f(2)", f(2))`. The 4 is gone: the judge has it from the solution.
"""

import ast
import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from grader.assignment.script import names_read, names_set

MOST_LABEL = 80
ROUGH = 1e-4  # a tolerance above this only places a value roughly
# By function, less `assert` and underscores: its parameters after the first two, with defaults.
_CLOSE: dict[str, dict[str, float]] = {
    "allclose": {"rtol": 1e-5, "atol": 1e-8},
    "isclose": {"rtol": 1e-5, "atol": 1e-8},
    "arrayequal": {},
    "equal": {},
}
_ASSERTS: dict[str, dict[str, float]] = {
    **{name: {} for name in ("equal", "equals", "eq", "arrayequal", "listequal", "dictequal")},
    **{name: {"rtol": 1e-5, "atol": 1e-8} for name in ("frameequal", "seriesequal")},
    "allclose": {"rtol": 1e-7, "atol": 0},
    "almostequal": {"places": 7},
    "numpyalmostequal": {"decimal": 7},
    "arrayalmostequal": {"decimal": 6},
}
_SYNONYMS = {"rel_tol": "rtol", "rel": "rtol", "abs_tol": "atol", "abs": "atol", "delta": "atol"}
_MESSAGES = ("msg", "err_msg", "verbose")


class Pair(NamedTuple):
    """Two things that an assertion says are equal."""

    left: ast.expr
    right: ast.expr
    limits: dict[str, float]  # rtol and atol, where it states them
    same_type: bool = False  # as with `==`, under which a list is no tuple


class Turned(NamedTuple):
    text: str
    inside: list[str]  # the assertions that are still decided beside the student's code


def turn(text: str, students: Collection[str], hidden: bool, truth_only: bool = False) -> Turned:
    """`students` are the names whose values depend on the student's work."""
    tree = ast.parse(text)
    turner = _Turner(dependent_names(tree.body, students), hidden, truth_only)
    tree = ast.fix_missing_locations(turner.visit(tree))
    tree = ast.parse(ast.unparse(tree))
    _drop_unused(tree, turner.expected_from)
    remaining = names_set(tree) - {n for s in tree.body if _is_import(s) for n in names_set(s)}
    held = sorted(turner.expected_from & remaining - turner.inputs - turner.tainted)
    return Turned(ast.unparse(tree), turner.inside + [f"{name} = ..." for name in held])


def dependent_names(body: list[ast.stmt], names: Collection[str]) -> set[str]:
    """These names, and those that the statements make from them."""
    found, size = set(names), -1
    nodes = [node for statement in body for node in ast.walk(statement)]
    found |= {node.arg for node in nodes if isinstance(node, ast.arg)} - _top_names(body)
    while size != len(found):
        size = len(found)
        for node in nodes:
            if isinstance(node, ast.For | ast.comprehension):
                found |= names_set(node.target) if names_read(node.iter) & found else set()
            elif isinstance(node, ast.Expr) and names_read(node) & found:
                match node.value:
                    case ast.Call(ast.Attribute(ast.Name(holder), "append" | "extend" | "add")):
                        found.add(holder)
                    case ast.Call(function, arguments) if names_read(function) & found:
                        found |= {a.id for a in arguments if isinstance(a, ast.Name)}  # in place
            elif isinstance(node, ast.stmt | ast.withitem) and names_read(node) & found:
                is_block = hasattr(node, "body") and not isinstance(node, ast.FunctionDef)
                found |= set() if is_block else names_set(node)
    return found


def _top_names(body: list[ast.stmt]) -> set[str]:
    return {name for statement in body for name in names_set(statement)}


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _called(node: ast.AST) -> str:
    """The last word of the name of the function that it calls."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name
    return ""


class _Turner(ast.NodeTransformer):
    def __init__(self, tainted: set[str], hidden: bool, truth_only: bool) -> None:
        self.hidden = hidden
        self.tainted, self.truth_only = tainted | {"globals"}, truth_only
        self.inside: list[str] = []
        self.expected_from: set[str] = set()  # the names in what was expected
        self.inputs: set[str] = set()  # and in what is observed

    def visit_Try(self, node: ast.Try) -> ast.AST:
        caught = [names_read(h.type) if h.type else {"Exception"} for h in node.handlers]
        if any(names & {"AssertionError", "Exception"} for names in caught):
            return self._left_alone(node)  # here a failed assertion steers the test
        return self.generic_visit(node)

    def visit_With(self, node: ast.With) -> ast.AST:
        if any("AssertionError" in names_read(item) for item in node.items):
            return self._left_alone(node)
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        if any(isinstance(statement, ast.Raise) for statement in node.body + node.orelse):
            self.inside.append(f"if {ast.unparse(node.test)}: ...")
        return self.generic_visit(node)

    def _left_alone(self, node: ast.stmt) -> ast.stmt:
        asserts = (n for n in ast.walk(node) if isinstance(n, ast.Assert) or "assert" in _called(n))
        self.inside += map(ast.unparse, asserts)
        return node

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        return [self._claim(claim) for claim in _claims(node.test)]

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        name, call = _called(node.value), node.value
        if not isinstance(call, ast.Call):
            return node
        if not re.match(r"assert|(eq|ok)_$", name):
            theirs = {bool(names_read(argument) & self.tainted) for argument in call.args}
            is_ours = name not in ("see", "print") and not names_read(call.func) & self.tainted
            if is_ours and theirs == {True, False}:  # a helper may compare the two
                self.inside.append(ast.unparse(node))
            return node
        word = name.removeprefix("assert").replace("_", "").lower()
        if word in ("true", "ok", "") and call.args:
            return self._claim(call.args[0])
        if word == "almostequal" and ("testing" in ast.unparse(call.func)):
            word = "numpyalmostequal"  # numpy's counts decimals, unittest's places
        pair = _pair_of_call(call, _ASSERTS[word]) if word in _ASSERTS else None
        if seen := pair and self._observation(pair):
            return seen
        if "raises" not in word:
            self.inside.append(ast.unparse(node))
        return node

    def _claim(self, claim: ast.expr) -> ast.stmt:
        if seen := (pair := _pair(claim)) and self._observation(pair):
            return seen
        text = ast.unparse(claim)
        asked = claim.left if isinstance(claim, ast.Compare) else claim
        if _called(asked) not in ("isinstance", "callable", "type"):  # a type gives nothing away
            self.inside.append(f"assert {text}")
        return ast.parse(f"see({text[:MOST_LABEL]!r}, bool({text}))").body[0]

    def _observation(self, pair: Pair) -> ast.stmt | None:
        sides = [side for side in pair[:2] if names_read(side) & self.tainted]
        if self.truth_only or len(sides) != 1 or _called(sides[0]) == "type":
            return None
        if not self.hidden and max(pair.limits.values(), default=0) > ROUGH:
            return None  # the public key would hold the value more exactly than the test gives it
        observed = sides[0]
        expected = pair.right if observed is pair.left else pair.left
        self.expected_from |= names_read(expected)
        self.inputs |= names_read(observed)
        text = ast.unparse(observed)
        options = "".join(f", {name}={value!r}" for name, value in pair.limits.items())
        if pair.same_type and isinstance(expected, ast.List | ast.Tuple):
            options += f", kind={type(expected).__name__.lower()}"
        return ast.parse(f"see({text[:MOST_LABEL]!r}, ({text}){options})").body[0]


def is_equality(claim: ast.expr) -> bool:
    return any(map(_pair, _claims(claim)))


def _claims(test: ast.expr) -> Iterator[ast.expr]:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        for value in test.values:
            yield from _claims(value)
    else:
        yield test


def _pair(claim: ast.expr) -> Pair | None:
    match claim:
        case ast.Compare(left, [ast.Eq()], [ast.Call(_, [right]) as call]) if (
            _called(call) == "approx"
        ):
            limits = _limits(call, [], {"rtol": 1e-6, "atol": 1e-12})
            return Pair(left, right, limits) if limits else None
        case ast.Compare(left, [ast.Eq()], [right]):
            return Pair(left, right, {}, same_type=True)
        case ast.Compare(error, [ast.Lt() | ast.LtE()], [ast.Constant(int(most) | float(most))]):
            return _difference(error, most)
        case ast.Call(ast.Attribute(inner, "all"), []) | ast.Call(_, [inner], []) if (
            _called(claim) == "all"
        ):
            pair = _pair(inner)
            return pair and pair._replace(same_type=False)
        case ast.Call(ast.Attribute(left, "equals"), [right], []):
            return Pair(left, right, {})
        case ast.Call(function) if (word := _called(claim).replace("_", "")) in _CLOSE:
            is_maths = word == "isclose" and ast.unparse(function) in ("math.isclose", "isclose")
            return _pair_of_call(claim, {"rtol": 1e-9, "atol": 0} if is_maths else _CLOSE[word])
    return None


def _difference(error: ast.expr, most: float) -> Pair | None:
    """`abs(a - b)`, or the largest of that."""
    match error:
        case ast.Call(_, [ast.BinOp(left, ast.Sub(), right)], []) if _called(error) in (
            "abs",
            "fabs",
        ):
            return Pair(left, right, {"rtol": 0, "atol": most})
        case ast.Call(ast.Attribute(inner, "max"), []) | ast.Call(_, [inner], []) if (
            _called(error) == "max"
        ):
            return _difference(inner, most)
    return None


def _pair_of_call(call: ast.Call, defaults: dict[str, float]) -> Pair | None:
    limits = _limits(call, call.args[2:] if defaults else [], defaults)
    return (
        Pair(call.args[0], call.args[1], limits) if limits is not None and call.args[1:] else None
    )


def _limits(
    call: ast.Call, positional: list[ast.expr], defaults: dict[str, float]
) -> dict[str, float] | None:
    """None if it has an option that an observation cannot follow."""
    given = dict(zip(defaults, positional, strict=False))
    given |= {_SYNONYMS.get(k.arg or "", k.arg or ""): k.value for k in call.keywords}
    with suppress(ValueError, TypeError):
        stated = {n: float(ast.literal_eval(v)) for n, v in given.items() if n not in _MESSAGES}
        limits = defaults | stated
        places, decimal = limits.pop("places", None), limits.pop("decimal", None)
        if decimal is not None:
            limits = {"rtol": 0, "atol": 1.5 * math.pow(10, -decimal)} | limits
        elif places is not None:
            limits = {"rtol": 0, "atol": 0.5 * math.pow(10, -places)} | limits
        if limits.keys() <= {"rtol", "atol"}:
            return limits
    return None


def _drop_unused(tree: ast.Module, expected_from: set[str]) -> None:
    """Take out what only made expected values: assignments, imports and columns of tables."""
    before = None
    while before != (now := ast.dump(tree)):
        before, read = now, names_read(tree)
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.For) and isinstance(node.target, ast.Tuple):
                _drop_columns(node, node.target, tree, read, expected_from)
            for block in (getattr(node, name, []) for name in ("body", "orelse", "finalbody")):
                for statement in list(block) if isinstance(block, list) else ():
                    made = names_set(statement)
                    is_plain = isinstance(statement, ast.Assign | ast.FunctionDef)
                    unwanted = made <= expected_from if is_plain else _is_import(statement)
                    if made and unwanted and not made & (read | {"*"}):
                        expected_from |= names_read(statement)
                        block.remove(statement)
                        block[:] = block or [ast.Pass()]


def _drop_columns(
    loop: ast.For, target: ast.Tuple, tree: ast.Module, read: set[str], expected_from: set[str]
) -> None:
    table = loop.iter
    if isinstance(table, ast.Name):
        uses = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == table.id]
        made = [s for s in tree.body if isinstance(s, ast.Assign) and names_set(s) == {table.id}]
        table = made[0].value if len(uses) == 2 and made else table
    rows = table.elts if isinstance(table, ast.List | ast.Tuple) else []
    columns = [row.elts for row in rows if isinstance(row, ast.List | ast.Tuple)]
    if isinstance(table, ast.Call) and _called(table) == "zip":
        rows, columns = [table], [table.args]
    if not rows or [len(row) for row in columns] != [len(target.elts)] * len(rows):
        return
    for at, name in enumerate(target.elts):
        if isinstance(name, ast.Name) and name.id in expected_from - read and len(target.elts) > 1:
            for row in (target.elts, *columns):
                expected_from |= names_read(row.pop(at))
            return
