"""Edits of whole statements: one too many, or one in the wrong place."""

import ast
import re
from collections.abc import Iterator

from grader.mend.edits.arithmetic import MEANT
from grader.mend.edits.scope import Scope
from grader.mend.edits.syntax import (
    ARRAYS,
    NUMBERS,
    SYMBOLS,
    is_target,
    names_changed,
    names_in,
    variable,
)
from grader.mend.functions import Function, Statement
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place

GUARD = 5.5  # the surprise of a condition that is left out
_ASSIGNS = re.compile(r"[\s)]*([-+*/@]*=)")


def edit_of(
    function: Function, span: tuple[int, int], text: str, kind: Kind, surprise: float, *lines: int
) -> Edit:
    places = tuple(Place(function.file, line) for line in lines)
    return Edit((Splice(function.file, *span, text),), kind, surprise, places)


def is_simple(node: ast.stmt) -> bool:
    return not hasattr(node, "body")


def _whole_lines(function: Function, first: ast.stmt, last: ast.stmt) -> tuple[int, int]:
    starts = function.module.line_starts
    return starts[first.lineno - 1], starts[last.end_lineno or 0] - 1


def assignments(scope: Scope, statement: Statement) -> Iterator[Edit]:
    function, node, line = scope.function, statement.node, statement.node.lineno
    others: dict[str, float]
    match node:
        case ast.Assign([target]) if not isinstance(target, ast.Tuple):
            if scope.assigned.get(variable(target)) == line:
                return  # there is nothing yet to add to
            others = {
                "+=": 0.0 if _is_lost_each_round(scope, statement) else 2,
                "-=": 3.5,
                "*=": 3.5,
            }
            if scope.sort(target) == "table":
                others = {"|=": others["+="]}
        case ast.AugAssign(target, operator, value) if type(operator) in SYMBOLS:
            symbol, tight = SYMBOLS[type(operator)]
            others = {f"{s}=": surprise for s, surprise in MEANT[symbol].items()} | {"=": 1.5}
            name, operand = scope.text(target), scope.term(value).operand(tight + 1)
            text = f"{name} = {name} {symbol} {operand}"
            yield edit_of(function, function.span(node), text, Kind.IN_PLACE, 1.6, line)
        case _:
            return
    if written := _ASSIGNS.match(function.module.text, function.span(target)[1]):
        for symbol, surprise in others.items():
            kind = Kind.SIGN if {symbol, written[1]} == {"+=", "-="} else Kind.OPERATOR
            yield edit_of(function, written.span(1), symbol, kind, surprise, line)


def discarded(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement works a value out, and keeps nothing of it."""
    node = statement.node
    if not isinstance(node, ast.Expr):
        return
    text = scope.text(node)

    def becomes(new: str, kind: Kind, surprise: float) -> Edit:
        return edit_of(scope.function, scope.function.span(node), new, kind, surprise, node.lineno)

    if isinstance(node.value, ast.Compare):
        yield becomes(text.replace("==", "=", 1), Kind.OPERATOR, 0.5)
    if node is statement.block[-1]:
        yield becomes(f"return {text}", Kind.RETURN, 1.2)
    if text.startswith("print(") and node is statement.block[-1]:
        yield becomes("return " + text.removeprefix("print"), Kind.RETURN, 0.5)
    position = statement.block.index(node)
    if position and text[0] in "+-":  # it was to continue the line above
        for name in names_in(statement.block[position - 1], ast.Store)[:1]:
            yield becomes(f"{name} = {name} {text}", Kind.BRACKETS, -1)
    called = text.partition("(")[0]
    surprise = 0.5 if called in scope.helpers or called.startswith("np.") else 2.5
    if isinstance(node.value, ast.BinOp) or scope.sorts.get(called.rpartition(".")[0]) in ARRAYS:
        surprise = -0.5  # it can have been written only for its value
    for name in dict.fromkeys(names_in(node, ast.Load)):
        for target in (name, f"{name}, _") if name in scope.assigned else ():
            yield becomes(f"{target} = {text}", Kind.DISCARDED, surprise)


def _is_lost_each_round(scope: Scope, statement: Statement) -> bool:
    """Whether a loop sets a name that it never reads, and that had a value before the loop."""
    loop, names = statement.parent, names_in(statement.node, ast.Store)
    if not isinstance(loop, ast.For | ast.While) or len(names) != 1:
        return False
    is_read = any(variable(node) == names[0] and not is_target(node) for node in ast.walk(loop))
    return scope.assigned.get(names[0], loop.lineno) < loop.lineno and not is_read


def surplus(scope: Scope, statement: Statement) -> Iterator[Edit]:
    function, node = scope.function, statement.node
    if not scope.indispensable.isdisjoint(names_in(node, ast.Store)) and is_simple(node):
        return
    if not isinstance(node, ast.Pass) and not scope.text(node).startswith("elif"):
        surprise = 2.6 if is_simple(node) else 4
        yield edit_of(function, function.span(node), "pass", Kind.SURPLUS, surprise, node.lineno)


def branches(scope: Scope, statement: Statement) -> Iterator[Edit]:
    function, node = scope.function, statement.node
    start = function.span(node)[0]
    if isinstance(node, ast.If):
        written = "elif" if scope.text(node).startswith("elif") else "if"
        other = "if" if written == "elif" else "elif"
        yield edit_of(
            function, (start, start + len(written)), other, Kind.CONDITION, 2.2, node.lineno
        )
    if isinstance(node, ast.Break | ast.Continue):
        other = "break" if isinstance(node, ast.Continue) else "continue"
        yield edit_of(function, function.span(node), other, Kind.CONDITION, 2, node.lineno)


def guarded(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement runs only under a condition."""
    function, node = scope.function, statement.node
    if is_simple(node) and node.lineno == node.end_lineno:
        for condition in scope.conditions(scope.terms(statement)):
            text = f"if {condition}: {scope.text(node)}"
            yield edit_of(function, function.span(node), text, Kind.CONDITION, GUARD, node.lineno)


def order(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement moved down past a few of its neighbours, or up."""
    function, node, block = scope.function, statement.node, statement.block
    source, position = function.module.text, block.index(node)
    for distance in (1, 2, 3, -2, -3):
        if not 0 <= position + distance < len(block):
            continue
        other = block[position + distance]
        first, last = (node, other) if distance > 0 else (other, node)
        if _is_no_use_to_exchange(scope, first, last):
            continue
        start, end = _whole_lines(function, first, last)
        own_start, own_end = _whole_lines(function, node, node)
        if distance > 0:
            text = f"{source[own_end + 1 : end]}\n{source[own_start:own_end]}"
        else:
            text = f"{source[own_start:own_end]}\n{source[start : own_start - 1]}"
        if other.lineno in function.written and other.lineno != node.lineno:
            surprise = 2 + 0.6 * abs(distance)
            yield edit_of(
                function, (start, end), text, Kind.ORDER, surprise, node.lineno, other.lineno
            )


def _is_no_use_to_exchange(scope: Scope, first: ast.stmt, last: ast.stmt) -> bool:
    """The last needs what only the first makes, or the two have nothing to do with each other."""
    if not all(isinstance(node, ast.Assign | ast.AugAssign) for node in (first, last)):
        return False
    reads, later_reads = (set(names_in(node, ast.Load)) for node in (first, last))
    sets, later_sets = ({*names_in(n, ast.Store), *names_changed(n)} for n in (first, last))
    if sets & later_reads & scope.indispensable.intersection(names_in(first, ast.Store)):
        return True
    may_change = {name for name in reads & later_reads if scope.sorts.get(name) not in NUMBERS}
    shared = may_change.intersection(scope.sorts) - {"self"}
    return not (sets & (later_reads | later_sets) or later_sets & reads or shared)


def indentation(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement joins the block above it, or leaves its own, with some that follow it."""
    function, node, block = scope.function, statement.node, statement.block
    position, moves = block.index(node), []
    above = block[position - 1] if position else None
    while above is not None and not is_simple(above):
        above = (getattr(above, "orelse", None) or above.body)[-1]  # type: ignore[attr-defined]
        moves += [(last, above.col_offset) for last in block[position : position + 4]]
    if position and statement.parent is not function.node:
        moves.append((block[-1], statement.parent.col_offset))
    for last, column in moves:
        start, end = _whole_lines(function, node, last)
        indent = function.module.text[start] * column
        text = re.sub(rf"(?m)^[ \t]{{{node.col_offset}}}", indent, function.module.text[start:end])
        surprise = 1.8 if last is node else 3
        yield edit_of(function, (start, end), text, Kind.INDENTATION, surprise, node.lineno)


RULES = (assignments, discarded, surplus, branches, order, indentation)
