"""Edits of a name that is spelt right, but out of reach: it lacks its `self`, or is hidden."""

import ast
from collections.abc import Iterator

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site
from grader.mend.edits.statements import edit_of
from grader.mend.edits.syntax import is_target
from grader.model.edit import Edit, Kind


def not_in_reach(site: Site) -> Iterator[Edit]:
    scope, node = site.scope, site.node
    if not isinstance(node, ast.Name) or is_target(node):
        return
    if node.id in scope.assigned:
        yield from _hidden(site, node.id)
    elif node.id not in scope.outer_names and node.id in scope.own_methods:
        yield site.becomes(f"self.{node.id}", Kind.MISSING, 0.5)


def _hidden(site: Site, name: str) -> Iterator[Edit]:
    """A variable has taken the name of the function that is called here, as `sum` often does."""
    scope = site.scope
    is_called = isinstance(site.parent, ast.Call) and site.parent.func is site.node
    if is_called and name in scope.outer_names and scope.stops_at(site.statement):
        edit = site.becomes(f"eval({name!r}, globals())", Kind.HIDDEN, 0.5)
        taken_at = edit.places[0]._replace(line=scope.assigned[name] or scope.function.lines.start)
        yield edit._replace(places=(taken_at, *edit.places))


def without_self(scope: Scope) -> Iterator[Edit]:
    """A method that lacks its first parameter stops as it is called, so none of its lines run."""
    for method in scope.relatives:
        node = method.node
        takes_self = any(parameter.arg in ("self", "cls") for parameter in node.args.args)
        if "." in method.name and not (takes_self or node.decorator_list or method.broken):
            start = method.module.text.index("(", method.span(node)[0]) + 1
            yield edit_of(method, (start, start), "self, ", Kind.MISSING, -1, node.lineno)


RULES = (not_in_reach,)
