"""Edits that put a statement outside every function: an import, or a function's right name."""

import ast
import sys
from collections.abc import Iterator
from importlib import import_module

from grader.assignment.script import is_notebook
from grader.mend.edits.scope import Scope
from grader.mend.edits.steps import put_before
from grader.mend.edits.syntax import names_in
from grader.mend.functions import Function, Module, Statement, given_module
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place

_USUAL_MODULES = ("collections", "copy", "functools", "itertools", "math", "operator")


def _put_outside(module: Module, step: str, kind: Kind, shown: int, after: int) -> Iterator[Edit]:
    """It takes the first blank line after that one, so that no line's number changes."""
    tops = module.parsed[0].body
    for line in range(after + 1, len(module.lines) + 1):
        is_inside = any(top.lineno <= line <= (top.end_lineno or 0) for top in tops)
        if not is_inside and not module.lines[line - 1].strip():
            start = module.line_starts[line - 1]
            splice = Splice(module.file, start, start, step)
            yield Edit((splice,), kind, 0.5, (Place(module.file, shown),))
            return


def not_imported(scope: Scope, statement: Statement) -> Iterator[Edit]:
    function, node = scope.function, statement.node
    for name in dict.fromkeys(names_in(node, ast.Load)) if scope.stops_at(statement) else ():
        if name in scope.assigned or name in scope.outer_names:
            continue
        for step in dict.fromkeys(_imports_of(name, scope)):
            if is_notebook(function.file):  # a check may run only some of its cells
                yield put_before(function, statement, step, Kind.IMPORT, 0.5)
            else:
                yield from _put_outside(function.module, step, Kind.IMPORT, node.lineno, after=0)


def _imports_of(name: str, scope: Scope) -> Iterator[str]:
    """As the starter has it, else from the submission's other files or from a library."""
    module = scope.function.module
    for top in given_module(module.file, module.starter).parsed[0].body:
        aliases = top.names if isinstance(top, ast.Import | ast.ImportFrom) else []
        if name in (alias.asname or alias.name for alias in aliases):
            yield ast.unparse(top)
    if name in scope.helpers:
        used = {word for function in module.functions.values() for word in function.words}
        wanted = [
            n for n in used - scope.outer_names if scope.helpers.get(n) == scope.helpers[name]
        ]
        yield f"from {scope.home_of(name)} import {', '.join(sorted(wanted))}"
    if name in sys.stdlib_module_names or name in scope.program.assignment.manifest.imports:
        yield f"import {name}"
    for usual in _USUAL_MODULES:
        if hasattr(import_module(usual), name):
            yield f"from {usual} import {name}"


def misnamed(function: Function, name: str) -> Iterator[Edit]:
    """It gets the name that was asked for as well, so that calls by either name work."""
    step, lines = f"{name} = {function.name}", function.lines
    yield from _put_outside(function.module, step, Kind.SPELLING, lines.start, after=lines[-1])
