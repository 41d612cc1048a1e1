"""Edits that put back what the starter had."""

import ast
from collections.abc import Iterator

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import likeness
from grader.mend.edits.statements import edit_of, is_simple
from grader.mend.edits.steps import put_before
from grader.mend.functions import Function, Node, TopLevel
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place
from grader.sandbox.steps import shape_of


def restored(scope: Scope) -> Iterator[Edit]:
    """A line of the starter that was changed or removed, put back."""
    function, given = scope.function, scope.function.given
    if given is None or isinstance(function, TopLevel):
        return
    if scope.text(function.node).partition(":\n")[0] != given.text(given.node).partition(":\n")[0]:
        yield from _signature(function, given)
    own = {shape_of(s.node) for s in function.statements if is_simple(s.node)}
    for lost in (s.node for s in given.statements if is_simple(s.node)):
        if shape_of(lost) in own or isinstance(lost, ast.Pass | ast.Raise):
            continue
        text, last = ast.unparse(lost), function.statements[-1:]
        for statement in function.statements:
            node = statement.node
            alike = likeness(text, ast.unparse(node)) if type(node) is type(lost) else 0
            if alike > 0.6:
                yield edit_of(
                    function, function.span(node), text, Kind.GIVEN, 2 - alike, node.lineno
                )
            if isinstance(node, ast.Return) or statement is function.statements[0]:
                yield put_before(function, statement, text, Kind.GIVEN, 3)
        for statement in last if isinstance(lost, ast.Return) else ():
            end = function.span(statement.node)[1]
            yield edit_of(function, (end, end), f"; {text}", Kind.GIVEN, 2, statement.node.lineno)


def _signature(function: Function, given: Function) -> Iterator[Edit]:
    """Parameters under other names, in another order or with other defaults."""
    own, stated = function.node.args, given.node.args
    names = {parameter.arg for parameter in stated.args}
    splices, lines = [], []
    for parameter, meant in zip(own.args, stated.args, strict=False):
        if parameter.arg == meant.arg:
            continue
        lines.append(parameter.lineno)
        uses = [n for n in ast.walk(function.node) if isinstance(n, ast.Name)]
        uses = [n for n in uses if n.id == parameter.arg and parameter.arg not in names]
        nodes: list[Node] = [parameter, *uses]
        splices += [Splice(function.file, *function.span(n), meant.arg) for n in nodes]
    if splices:
        yield Edit(tuple(splices), Kind.GIVEN, 1.5, tuple(Place(function.file, n) for n in lines))
    for default, other in zip(own.defaults[::-1], stated.defaults[::-1], strict=False):
        if ast.dump(default) != ast.dump(other):
            text = ast.unparse(other)
            yield edit_of(function, function.span(default), text, Kind.GIVEN, 1.5, default.lineno)
