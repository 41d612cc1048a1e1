"""Edits that follow the names which the student gave to a record's fields, or to parameters."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site, likeness
from grader.mend.edits.syntax import variable
from grader.model.edit import Edit, Kind


def other_field(site: Site) -> Iterator[Edit]:
    """`record.name`, where another of its fields was meant."""
    scope, node = site.scope, site.node
    if not isinstance(node, ast.Attribute):
        return
    fields = scope.fields_of(variable(node.value))
    base, kind = (2.6, Kind.VARIABLE) if node.attr in fields else (1, Kind.SPELLING)
    for other in fields:
        if other != node.attr:
            surprise = base - 1.5 * likeness(node.attr, other) ** 2
            yield site.splice(site.end - len(node.attr), site.end, other, kind, surprise)


def as_declared(site: Site) -> Iterator[Edit]:
    """Arguments that bear the parameters' own names, but come in another order."""
    if not isinstance(call := site.node, ast.Call) or not isinstance(call.func, ast.Name):
        return
    given = [variable(argument) for argument in call.args]
    declared = _parameters(site.scope, call.func.id)[: len(given)]
    if given != declared and sorted(given) == sorted(declared):
        span = site.scope.function.span
        start, end = span(call.args[0])[0], span(call.args[-1])[1]
        yield site.splice(start, end, ", ".join(declared), Kind.ORDER, 0.3)


def _parameters(scope: Scope, name: str) -> list[str]:
    for module in scope.modules:
        if declared := _declarations(module.parsed[0]).get(name):
            return declared
    return []


@lru_cache(maxsize=16)
def _declarations(tree: ast.Module) -> dict[str, list[str]]:
    """The parameters of each function, class and named tuple."""
    found = {}
    for top in tree.body:
        match top:
            case ast.FunctionDef(name, ast.arguments(args=arguments)):
                found[name] = [argument.arg for argument in arguments]
            case ast.ClassDef(name):
                found[name] = _fields_of_class(top)
            case ast.Assign([ast.Name(name)], ast.Call(_, [_, listed])):
                found[name] = re.findall(r"\w+", ast.unparse(listed))
    return found


def _fields_of_class(node: ast.ClassDef) -> list[str]:
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return [argument.arg for argument in member.args.args[1:]]
    return [variable(member.target) for member in node.body if isinstance(member, ast.AnnAssign)]


RULES = (other_field, as_declared)
