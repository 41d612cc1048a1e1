"""Edits of a name that is spelt right, but out of reach: it lacks an import or its `self`."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site
from grader.mend.edits.statements import edit_of
from grader.mend.edits.syntax import is_target
from grader.model.edit import Edit, Kind

_USUAL_MODULES = ("collections", "copy", "functools", "itertools", "math", "operator")


def imported(scope: Scope, name: str) -> str:
    """An expression for one of the submission's functions, which needs no line of its own."""
    return _taken_from(scope.helpers[name].removesuffix(".py").replace("/", "."), name)


def _taken_from(module: str, name: str) -> str:
    return f"__import__({module!r}, fromlist=[{name!r}]).{name}"


@cache
def _usual_homes(name: str) -> list[str]:
    return [module for module in _USUAL_MODULES if hasattr(import_module(module), name)]


def not_in_reach(site: Site) -> Iterator[Edit]:
    scope, node = site.scope, site.node
    if not isinstance(node, ast.Name) or is_target(node):
        return
    name = node.id
    if name in scope.assigned:
        yield from _hidden(site, name)
    elif name not in scope.outer_names:
        if name in scope.helpers:
            yield site.becomes(imported(scope, name), Kind.IMPORT, 0.5)
        if name in sys.stdlib_module_names or name in scope.program.assignment.manifest.imports:
            yield site.becomes(f"__import__({name!r})", Kind.IMPORT, 0.5)
        for module in _usual_homes(name):
            yield site.becomes(_taken_from(module, name), Kind.IMPORT, 0.8)
        if name in scope.own_methods:
            yield site.becomes(f"self.{name}", Kind.MISSING, 0.5)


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
    for method in scope.relatives if scope.crashed else ():
        node = method.node
        takes_self = any(parameter.arg in ("self", "cls") for parameter in node.args.args)
        if "." in method.name and not (takes_self or node.decorator_list or method.broken):
            start = method.module.text.index("(", method.span(node)[0]) + 1
            yield edit_of(method, (start, start), "self, ", Kind.MISSING, -1, node.lineno)


RULES = (not_in_reach,)
