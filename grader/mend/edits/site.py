"""One expression in its surroundings, and the ways to put other text in its place."""

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from grader.mend.edits.scope import Scope
from grader.mend.edits.syntax import (
    ATOM,
    LOOSEST,
    POWER,
    SIGNED,
    Term,
    expressions,
    is_target,
    tightness,
)
from grader.mend.functions import Node, Statement
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place


class Site:
    def __init__(
        self, scope: Scope, statement: Statement, node: ast.expr, parent: ast.AST, terms: list[Term]
    ) -> None:
        self.scope, self.statement, self.node, self.parent = scope, statement, node, parent
        self.terms = terms  # what exists there
        self.term = scope.term(node)
        # Each site makes hundreds of edits, so what they share is worked out once.
        self._file, source = scope.function.file, scope.function.module.text
        self.start, self.end = start, end = scope.function.span(node)
        self._places = (Place(self._file, node.lineno),)
        in_brackets = source[start - 1] + source[end : end + 1] == "()"
        self.is_in_own_brackets = in_brackets and not isinstance(parent, ast.Call)
        self._loosest = LOOSEST if in_brackets else self._tightness_needed()

    def becomes(self, text: str, kind: Kind, surprise: float, tight: int = ATOM) -> Edit:
        """The edit that puts this text in the expression's place, in brackets if need be."""
        if tight < self._loosest:
            text = f"({text})"
        return Edit((Splice(self._file, self.start, self.end, text),), kind, surprise, self._places)

    def splice(self, start: int, end: int, text: str, kind: Kind, surprise: float) -> Edit:
        return Edit((Splice(self._file, start, end, text),), kind, surprise, self._places)

    def replace(self, inner: Node, text: str, kind: Kind, surprise: float) -> Edit:
        return self.splice(*self.scope.function.span(inner), text, kind, surprise)

    def _tightness_needed(self) -> int:
        match self.parent:
            case ast.BinOp(left, ast.Pow()):
                return ATOM if left is self.node else SIGNED
            case ast.BinOp(left):
                return tightness(self.parent) + (0 if left is self.node else 1)
            case ast.UnaryOp():
                return POWER
            case ast.Attribute(value) | ast.Subscript(value) | ast.Call(value):
                return ATOM if value is self.node else LOOSEST
        return LOOSEST


def sites(scope: Scope, statement: Statement) -> Iterator[Site]:
    terms = scope.terms(statement)
    roots = list(expressions(statement.node))
    if scope.stops_inside(statement):
        roots = [root for root in roots if not is_target(root)]
    waiting: list[tuple[ast.AST, ast.AST]] = [(root, statement.node) for root in roots]
    while waiting:
        node, parent = waiting.pop()
        if isinstance(node, ast.expr):
            yield Site(scope, statement, node, parent, terms)
        if isinstance(node, ast.JoinedStr | ast.TemplateStr):  # its plain text is no expression
            fields = (
                v for v in node.values if isinstance(v, ast.FormattedValue | ast.Interpolation)
            )
            waiting += [(field.value, field) for field in fields]
        else:
            waiting += [(child, node) for child in ast.iter_child_nodes(node)]


@lru_cache(maxsize=8192)
def likeness(one: str, other: str) -> float:
    """From 0 to 1: how easily one name is written for the other."""
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()
