"""A notebook's top-level statements, and which of them a test needs."""

import ast
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from grader.assignment.script import TOP_LEVEL, names_declared_global, names_read, names_set
from grader.sandbox.repair import Break, repair

NEEDS_ALL = {"random", "globals", "locals", "eval", "dir", "vars"}
_DRAWS = {"random", "seed", "sample", "shuffle", "manual_seed", "rand", "randn"}
_GENERATOR = "<generator>"  # the global random generators, as if they were a variable
_DEFINITION = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom


class Step(NamedTuple):
    """A top-level statement."""

    node: ast.stmt
    code: CodeType
    reads: set[str]
    sets: set[str]
    attributes: set[str]
    shares: set[str]  # the names that its functions set, with `global`


@lru_cache(maxsize=1024)
def steps_of(cell: str, first_line: int, file: str) -> tuple[list[Step], list[Break]]:
    breaks: list[Break] = []
    try:
        compile(cell, file, "exec", dont_inherit=True)
    except SyntaxError, ValueError, RecursionError:
        cell, breaks = repair(cell)
    shift, steps = first_line - 1, []
    with suppress(SyntaxError, ValueError, RecursionError):  # past repair: its names stay unset
        for node in ast.parse("\n" * shift + cell).body:
            code = compile(ast.Module([node], []), file, "exec", dont_inherit=True)
            code = code.replace(co_name=TOP_LEVEL, co_qualname=TOP_LEVEL)
            names = names_read(node), names_set(node)
            steps.append(Step(node, code, *names, attributes_in(node), names_declared_global(node)))
    moved = [
        b._replace(line=b.line + shift, first=b.first + shift, last=b.last + shift) for b in breaks
    ]
    return steps, moved


def attributes_in(node: ast.AST) -> set[str]:
    return {item.attr for item in ast.walk(node) if isinstance(item, ast.Attribute)}


def needed(steps: Sequence[Step], wanted: set[str]) -> Sequence[Step]:
    """Only the functions and imports that these names rest on, if they rest on nothing else."""
    wanted, size = wanted | {"*"}, 0
    while size != len(wanted):
        size = len(wanted)
        used = [step for step in steps if step.sets & wanted]
        wanted = wanted.union(*(step.reads | (step.attributes & NEEDS_ALL) for step in used))
    if wanted & NEEDS_ALL or any(step.shares & wanted for step in steps):
        return steps
    if not all(
        isinstance(step.node, ast.FunctionDef | ast.Import | ast.ImportFrom) for step in used
    ):
        return steps
    modules = {n for step in used if not isinstance(step.node, ast.FunctionDef) for n in step.sets}
    # A call that names only a library, such as `np.seterr(...)`, may be one of its settings.
    return [s for s in steps if s.sets & wanted or (not s.sets and s.reads and s.reads <= modules)]


def copied(value: Any) -> Any:
    with suppress(Exception):  # a module or a generator cannot be
        return deepcopy(value)
    return value


@lru_cache(maxsize=4096)
def _changed_by(node: ast.stmt) -> frozenset[str]:
    """What it sets, and what its calls may change in place."""
    found = names_set(node) | ({_GENERATOR} if attributes_in(node) & _DRAWS else set())
    for inner in ast.walk(node):
        match inner:
            case ast.Expr(ast.Call(ast.Attribute(holder))):
                found |= names_read(holder)
            case ast.Expr(ast.Call(ast.Name(name), arguments)) if name != "print":
                found |= {argument.id for argument in arguments if isinstance(argument, ast.Name)}
    return frozenset(found)


shape_of = lru_cache(maxsize=4096)(ast.dump)


class Shortcut:
    """Lets the search run little: only what feeds the test, and of that only what an edit changes.

    It may be wrong, since a call can change anything. A mend is proved by a whole run.
    """

    def __init__(self, script: str) -> None:
        self.script = script  # with no edit
        self.remembers = True
        self._results: dict[int, dict[str, Any]] = {}  # by a statement and all that went into it

    def run(
        self,
        steps: Sequence[Step],
        wanted: set[str],
        names: dict[str, Any],
        execute: Callable[[Step], bool],
        is_edited: bool,
    ) -> None:
        made_by: dict[str, int] = {}
        functions = {n: s for s in steps if isinstance(s.node, _DEFINITION) for n in s.sets}
        for step in _feeding(steps, wanted, functions):
            inputs = sorted(_reached(step.reads, functions) & made_by.keys())
            key = hash((shape_of(step.node), *(made_by[name] for name in inputs)))
            changed = _changed_by(step.node)
            made_by |= dict.fromkeys(changed, key)
            if isinstance(step.node, _DEFINITION) or _GENERATOR in changed or not self.remembers:
                execute(step)
            elif key in self._results:
                names.update({name: copied(value) for name, value in self._results[key].items()})
            elif execute(step) and not is_edited:
                self._results[key] = {name: copied(names[name]) for name in changed & names.keys()}


def _reached(names: Iterable[str], functions: dict[str, Step]) -> set[str]:
    """These, and all that the functions among them read."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += functions[name].reads if name in functions else ()
    return found


def _feeding(steps: Sequence[Step], wanted: set[str], functions: dict[str, Step]) -> Sequence[Step]:
    if wanted & NEEDS_ALL - {"random"}:
        return steps
    need = _reached(wanted, functions)
    if "random" in wanted and "seed" not in wanted:
        need.add(_GENERATOR)
    kept = []
    for step in reversed(steps):
        changed = _changed_by(step.node) - functions.keys()
        if isinstance(step.node, _DEFINITION):
            kept.append(step)
        elif changed & need or step.sets & need:
            kept.append(step)
            if isinstance(step.node, ast.Assign):
                need -= step.sets  # unless it reads them, as it does to store an item
            need |= _reached(step.reads, functions) | (changed & {_GENERATOR})
            if "seed" in step.attributes:
                need.discard(_GENERATOR)
    return kept[::-1]
