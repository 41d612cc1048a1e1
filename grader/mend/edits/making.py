"""The statements that could give a name the value that it lacks."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import likeness
from grader.mend.edits.syntax import ATOM, NUMBERS, Term, names_in, nodes_in, variable
from grader.mend.functions import Function, Statement

MOST_RENAMED = 3  # items of one tuple
MOST_SPARE = 8  # variables that could be meant by them
MOST_PACKINGS = 30


def steps_that_make(scope: Scope, statement: Statement, name: str) -> Iterator[tuple[str, float]]:
    """Statements that could stand before this one, each with its surprise."""
    terms = [term for term in scope.terms(statement) if term.text != name]
    matrices = [term.text for term in terms if term.sort == "matrix" and term.tightness == ATOM]
    # As the student, or the starter, makes it elsewhere.
    functions = [f for module in scope.modules for f in module.functions.values()]
    for function in functions + [f.given for f in scope.relatives if f.given]:
        for other in (s.node for s in function.statements if isinstance(s.node, ast.Assign)):
            if name in names_in(other, ast.Store):
                step = ast.unparse(other)
                absent = {n for n in names_in(other, ast.Load) if scope.is_undefined(n, 10**9)}
                if not absent:  # a long line is more than a slip
                    yield step, 1.5 + len(step) / 30
                for stand_in in matrices if len(absent) == 1 else ():
                    yield re.sub(rf"\b{re.escape(min(absent))}\b", stand_in, step), 2.5
            elif variable(other.value) == name and isinstance(other.targets[0], ast.Tuple):
                for packed, renamed in _packings(other.targets[0], terms):
                    yield f"{name} = {packed}", 2 + renamed
    for _, listed in scope.tuples:
        if name in map(variable, listed.elts) and isinstance(listed.ctx, ast.Load):
            for source in (term.text for term in terms if term.sort == "list"):
                yield f"{ast.unparse(listed)} = {source}", 2.2
    for reader in functions:  # a dict of the variables that another function looks up in it
        keys = _keys_read(reader, name)
        if keys and set(keys) <= {term.text for term in terms}:
            yield f"{name} = dict({', '.join(f'{key}={key}' for key in keys)})", 2.2
    for empty in ("0", "[]", "{}"):
        yield f"{name} = {empty}", 3
    values = [term for term in terms if term.sort in (*NUMBERS, "") and term.tightness == ATOM]
    for term in values:
        yield f"{name} = {term.text}", 3.5
        for form in ("np.sqrt({})", "{}.sum(axis=0)", "{}.mean(axis=0)", "{}.var(axis=0)"):
            yield f"{name} = {form.format(term.text)}", 4 + term.surprise
    for matrix in matrices:
        yield from ((f"{name} = {matrix}.shape[{axis}]", 3.5) for axis in (0, 1))
    for left, right in permutations(values, 2):
        for symbol in "+-*/" if left.text < right.text else "-/":
            surprise = 5 + left.surprise + right.surprise
            yield f"{name} = {left.text} {symbol} {right.text}", surprise


def _keys_read(function: Function, table: str) -> list[str]:
    found = set()
    for node in nodes_in(function.node) if table in function.words else ():
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name == table:
                found.add(key)
    return sorted(found)


def _packings(unpacked: ast.Tuple, terms: Sequence[Term]) -> list[tuple[str, float]]:
    """The tuples that another function could unpack thus, though it has its own names for some."""
    wanted = [ast.unparse(item) for item in unpacked.elts]
    own = [term.text for term in terms if term.tightness == ATOM and term.sort]
    unknown = [name for name in dict.fromkeys(wanted) if name not in own]
    if len(unknown) > MOST_RENAMED:
        return []
    spare = [name for name in own if name not in wanted]
    spare.sort(key=lambda name: -max((likeness(name, other) for other in unknown), default=0))
    found = []
    for chosen in permutations(spare[:MOST_SPARE], len(unknown)):
        meant = dict(zip(unknown, chosen, strict=True))
        items = ", ".join(meant.get(name, name) for name in wanted)
        found.append((f"({items},)", sum(1 - likeness(*pair) for pair in meant.items())))
    return sorted(found, key=lambda packing: packing[1])[:MOST_PACKINGS]
