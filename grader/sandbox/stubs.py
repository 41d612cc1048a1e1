"""Tells what a notebook still leaves as the starter had it."""

import ast
from collections.abc import Sequence
from copy import copy
from functools import lru_cache

from grader.assignment.regions import regions
from grader.assignment.script import cells_in, names_read
from grader.sandbox.steps import Step, shape_of, steps_of


class Starter:
    """Its statements, known by their syntax, so that comments and places do not matter."""

    def __init__(self, file: str, script: str) -> None:
        self._given: set[str] = set()
        self._stubs: set[str] = set()  # the definitions that hold a region
        self._open_cells: list[list[Step]] = []  # those with a region outside any definition
        for first_line, text in cells_in(script):
            steps, _ = steps_of(text, first_line, file)
            self._given.update(shape_of(step.node) for step in steps)
            for first, _ in regions(text, first_line):
                holders = [step.node for step in steps if _defines_around(step.node, first)]
                self._stubs.update(map(shape_of, holders))
                if not holders:
                    self._open_cells.append(steps)

    def has_stub(self, node: ast.stmt) -> bool:
        return shape_of(node) in self._stubs

    def left_untouched(self, name: str, cells: Sequence[Sequence[Step]]) -> bool:
        """Whether a variable has only what the given code around its region makes of it."""
        for given in self._open_cells:
            if any(name in step.sets for step in given) and _shapes(given) in map(_shapes, cells):
                inputs = {read for step in given for read in step.reads}
                own = [s for cell in cells for s in cell if shape_of(s.node) not in self._given]
                return not any(
                    name in step.reads | step.sets | step.shares or step.sets & inputs
                    for step in own
                )
        return False


@lru_cache(maxsize=4)
def read_starter(file: str, script: str) -> Starter:
    return Starter(file, script)


def _shapes(steps: Sequence[Step]) -> list[str]:
    return [shape_of(step.node) for step in steps]


def _defines_around(node: ast.stmt, line: int) -> bool:
    is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
    return is_definition and node.lineno < line <= (node.end_lineno or 0)


def refusing(function: ast.FunctionDef) -> ast.Module:
    """The same function, but that a call says that it is not written."""
    refusal = ast.parse(f"raise NotImplementedError('`{function.name}` is not written yet.')")
    changed = copy(function)
    changed.body = ast.increment_lineno(refusal, function.lineno - 1).body
    return ast.Module([changed], [])


def is_placeholder(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Assign(value=ast.Constant()):
            return True
    return isinstance(node, ast.Raise) and "NotImplementedError" in names_read(node)


def is_bare(node: ast.stmt) -> bool:
    """A function with a gap, and no more around it than a starter gives."""
    if not isinstance(node, ast.FunctionDef):
        return False
    *body, last = node.body
    if is_placeholder(last):
        return all(map(is_placeholder, body)) and not isinstance(last, ast.Assign)
    unset = [item.value for item in body if isinstance(item, ast.Assign)]
    return (
        isinstance(last, ast.Return)
        and isinstance(last.value, ast.Name)
        and any(isinstance(value, ast.Constant) and value.value is None for value in unset)
        and all(map(is_placeholder, body))
        and isinstance(body[-1], ast.Pass)
    )
