"""Edits of calls, dicts, slices and conditions."""

import ast
from collections.abc import Iterator

import numpy as np

from grader.mend.edits.site import Site
from grader.mend.edits.syntax import (
    ATOM,
    LOOSEST,
    POWER,
    is_target,
    variable,
)
from grader.mend.edits.terms import may_be_a_number
from grader.model.edit import Edit, Kind

_MAKERS_OF_ARRAYS = ("np.array(", "np.full", "np.zeros_like(", "np.empty_like(", "np.arange(")
_USUAL_TYPES = (np.ndarray, str, list, dict)
_COMPARISONS: dict[type, tuple[str, ...]] = {
    ast.Lt: ("<=", ">", ">=", "!="),
    ast.LtE: ("<", ">=", ">", "=="),
    ast.Gt: (">=", "<", "<=", "!="),
    ast.GtE: (">", "<=", "<", "=="),
    ast.Eq: ("!=", "<", ">", "<=", ">="),
    ast.NotEq: ("==", "<", ">"),
    ast.Is: ("is not", "=="),
    ast.IsNot: ("is",),
    ast.In: ("not in",),
    ast.NotIn: ("in",),
}


def wrapped(site: Site) -> Iterator[Edit]:
    """A call or an index that was left out."""
    term, base = site.term, may_be_a_number(site)
    atom = term.operand(ATOM)
    if isinstance(site.node, ast.Constant) or is_target(site.node):
        return
    is_called = isinstance(site.parent, ast.Call) and site.parent.func is site.node
    if (
        isinstance(site.node, ast.Attribute)
        and not is_called
        and _is_a_method(site.node.attr, site)
    ):
        yield site.becomes(f"{term.text}()", Kind.BRACKETS, 0.5)
        for options in ("axis=0", "axis=1, keepdims=True"):
            yield site.becomes(f"{term.text}({options})", Kind.BRACKETS, 1)
    if term.sort == "table" and isinstance(site.parent, ast.Call):
        for entry in site.scope.quoted.given_entries:
            yield site.becomes(f"{{**{term.text}, {entry}}}", Kind.MISSING, 3)
    if isinstance(site.node, ast.Call) and isinstance(site.parent, ast.Assign):
        yield site.becomes(f"{atom}[0]", Kind.MISSING, 2.5)
    is_passed_on = isinstance(site.parent, ast.Call | ast.keyword | ast.Assign)
    if term.sort in ("list", "table") and variable(site.node) and is_passed_on:
        for index in (t.text for t in site.terms if t.sort == "int"):
            for step in ("", " - 1"):
                yield site.becomes(f"{atom}[{index}{step}]", Kind.INDEX, 2.8)
    if term.sort == "list" and isinstance(site.parent, ast.BinOp):
        yield site.becomes(f"list({term.text})", Kind.MISSING, 3)
    if term.sort == "int" and site.scope.sort(site.parent) == "list":
        yield site.becomes(f"[{term.text}]", Kind.BRACKETS, 2)
    if base is None or term.sort == "int":
        return
    whole = isinstance(site.parent, ast.stmt)
    yield site.becomes(f"np.sqrt({term.text})", Kind.MISSING, base + 2.6)
    is_compared = isinstance(site.parent, ast.Compare)
    yield site.becomes(f"abs({term.text})", Kind.MISSING, base + (2 if is_compared else 4.8))
    if isinstance(site.node, ast.Call) and whole and term.text.startswith(_MAKERS_OF_ARRAYS):
        yield site.becomes(f"{term.text}.astype(float)", Kind.MISSING, 2)
    if term.sort in ("vector", ""):
        for other in (t for t in site.terms if t.sort == "float" and t.tightness == ATOM):
            text = f"np.sqrt({term.text} + {other.text})"
            yield site.becomes(text, Kind.MISSING, base + 4)
    if term.sort == "float":
        return
    if term.sort != "vector":
        for call, surprise in (("sum", 2.8), ("mean", 3.4)):
            for options in ("axis=0", "axis=1, keepdims=True", ""):
                text = f"{atom}.{call}({options})"
                yield site.becomes(text, Kind.MISSING, base + surprise + (0 if whole else 0.5))


def _is_a_method(name: str, site: Site) -> bool:
    is_usual = any(callable(getattr(kind, name, None)) for kind in _USUAL_TYPES)
    return is_usual or name in site.scope.own_methods


def added_arguments(site: Site) -> Iterator[Edit]:
    call, scope = site.node, site.scope
    if isinstance(call, ast.Call) and scope.is_own(scope.text(call.func).rpartition(".")[2]):
        items = [scope.text(item) for item in (*call.args, *call.keywords)]  # type: ignore[arg-type]
        for position in range(len(call.args) + 1):
            for term in site.terms:
                longer = ", ".join([*items[:position], term.text, *items[position:]])
                surprise = term.surprise + (4 if position == len(call.args) else 5)
                yield site.becomes(f"{scope.text(call.func)}({longer})", Kind.MISSING, surprise)


def tables(site: Site) -> Iterator[Edit]:
    """An entry that is left out of a dict."""
    match site.node:
        case ast.Dict(keys):
            start, entry = site.start + len("{"), '"{0}": {0}, '
            present = {key.value for key in keys if isinstance(key, ast.Constant)}
        case ast.Call(ast.Name("dict"), [], keywords):
            start, entry = site.start + len("dict("), "{0}={0}, "
            present = {keyword.arg for keyword in keywords}
        case _:
            return
    for term in site.terms:
        if term.text in site.scope.quoted.strings and term.text not in present:
            yield site.splice(start, start, entry.format(term.text), Kind.MISSING, 2)


def slices(site: Site) -> Iterator[Edit]:
    """A bound or a step too many, or one that is left out, or the wrong end."""
    if not isinstance(node := site.node, ast.Slice):
        return
    written = [
        site.scope.text(part) if part else "" for part in (node.lower, node.upper, node.step)
    ]
    for position, usual in enumerate(("1", "-1", "-1")):
        parts = list(written)
        parts[position] = "" if written[position] else usual
        surprise = 2 if written[position] else 3
        yield site.becomes(":".join(parts).removesuffix(":"), Kind.INDEX, surprise)
    if not node.lower and bool(node.upper) != bool(node.step):  # a colon too few, or too many
        moved = f"::{written[1]}" if node.upper else f":{written[2]}"
        yield site.becomes(moved, Kind.INDEX, 1.5)
    if not node.step and (only := node.lower or node.upper) and not (node.lower and node.upper):
        bound = site.scope.term(only)
        negated = bound.text[1:] if isinstance(only, ast.UnaryOp) else f"-{bound.operand(POWER)}"
        for other in (bound.text, negated):  # counted from the other end
            yield site.becomes(f":{other}" if node.lower else f"{other}:", Kind.INDEX, 2.5)


def conditions(site: Site) -> Iterator[Edit]:
    scope, node = site.scope, site.node
    match node:
        case ast.Compare(left, [operator], [right]):
            first, second = (scope.term(side).operand(LOOSEST + 1) for side in (left, right))
            for rank, symbol in enumerate(_COMPARISONS[type(operator)]):
                is_text = "text" in (scope.sort(left), scope.sort(right))
                if not is_text or symbol[0] not in "<>":
                    text = f"{first} {symbol} {second}"
                    yield site.becomes(text, Kind.CONDITION, 1.5 + 0.4 * rank, LOOSEST)
            if isinstance(right, ast.Constant):
                yield site.becomes(first, Kind.CONDITION, 1.4, LOOSEST)
        case ast.BoolOp(operator, values):
            texts = [scope.text(value) for value in values]
            other = " or " if isinstance(operator, ast.And) else " and "
            yield site.becomes(other.join(texts), Kind.CONDITION, 1.8, LOOSEST)
            for text in texts:
                yield site.becomes(text, Kind.CONDITION, 2.5, LOOSEST)
        case ast.UnaryOp(ast.Not(), operand):
            yield site.becomes(scope.text(operand), Kind.CONDITION, 1.8, LOOSEST)
        case ast.IfExp(test, chosen, otherwise):
            text = f"{scope.text(otherwise)} if {scope.text(test)} else {scope.text(chosen)}"
            yield site.becomes(text, Kind.CONDITION, 2, LOOSEST)
    if getattr(site.parent, "test", None) is node:
        text = site.term.operand(LOOSEST + 1)
        yield site.becomes(f"not {text}", Kind.CONDITION, 2.5, LOOSEST)
        for truth in ("True", "False"):
            yield site.becomes(truth, Kind.CONDITION, 3.5)
        for other in scope.conditions(site.terms):
            yield site.becomes(other, Kind.CONDITION, 3.8, LOOSEST)
            for word in ("and", "or"):
                yield site.becomes(f"{text} {word} {other}", Kind.CONDITION, 4.5, LOOSEST)


RULES = (wrapped, tables, slices, conditions)
