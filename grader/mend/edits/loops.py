"""Edits that put in a statement that a loop lacks."""

import ast
from collections.abc import Iterator

from grader.mend.edits.scope import Scope
from grader.mend.edits.statements import edit_of, is_simple
from grader.mend.edits.steps import put_before
from grader.mend.edits.syntax import NUMBERS, names_changed, names_in, variable
from grader.mend.functions import Function, Statement
from grader.model.edit import Edit, Kind
from grader.model.trail import Place


def not_renewed(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A loop reads a name that it should have set anew in each round."""
    loop, function = statement.node, scope.function
    if not isinstance(loop, ast.For | ast.While):
        return
    inside = [
        s for s in function.statements if loop.lineno < s.node.lineno <= (loop.end_lineno or 0)
    ]
    assigned = {name for s in [statement, *inside] for name in names_in(s.node, ast.Store)}
    repeated = [statement, *inside] if isinstance(loop, ast.While) else inside
    stale = {name for s in repeated for name in names_in(s.node, ast.Load)} - assigned
    filled = {name for s in inside for name in names_changed(s.node)}
    summed = {variable(s.node.target) for s in inside if isinstance(s.node, ast.AugAssign)}
    first = next((s for s in inside if is_simple(s.node) and s.parent is loop), None)
    for other in function.statements if first else ():
        names = names_in(other.node, ast.Store)
        is_start = other.node.lineno < loop.lineno and summed.issuperset(names)
        could_recur = names and (is_start or stale.issuperset(names))
        if first and isinstance(other.node, ast.Assign) and could_recur:
            step = ast.unparse(other.node)
            edit = put_before(function, first, step, Kind.STEP, 3.5)
            if filled.intersection(names) and first.node is not loop.body[0]:
                edit = _at_the_end(function, loop, step, 3.5)  # an inner loop has filled it by then
            at = Place(function.file, loop.lineno)
            if is_start or filled.intersection(names):  # one total or list for all the rounds
                at, edit = Place(function.file, other.node.lineno), edit._replace(surprise=2)
            yield edit._replace(places=(at, *edit.places))
    for name in sorted(stale & scope.assigned.keys() - {"self"}):
        for term in scope.terms(inside[-1]) if inside and scope.assigned[name] else ():
            if term.text in assigned and term.sort == scope.sorts.get(name):
                steps = {f"{name} = {term.text}": 3.2} | (
                    {f"{name} += 1": 3} if term.sort == "int" else {}
                )
                for step, surprise in steps.items():
                    yield _at_the_end(function, loop, step, surprise)
        counter = variable(loop.target) if isinstance(loop, ast.For) else ""
        for term in scope.terms(statement) if counter and scope.assigned[name] else ():
            for index in (counter, f"{counter} - 1") if term.sort in ("table", "list") else ():
                if first and term.text != name and scope.sorts.get(name) not in NUMBERS:
                    yield put_before(
                        function, first, f"{name} = {term.text}[{index}]", Kind.STEP, 3.5
                    )
        if isinstance(loop, ast.While):
            onward = [f"{name} = {name}.{field}" for field in scope.fields_of(name)]
            counted = [f"{name} += 1", f"{name} -= 1"] if scope.sorts.get(name) == "int" else []
            for step in onward + counted:
                yield _at_the_end(function, loop, step, 2)


def not_restarted(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A `while` begins with the count at which an earlier one ended."""
    if not isinstance(loop := statement.node, ast.While):
        return
    earlier = (s.node for s in scope.function.statements if s.node.lineno < loop.lineno)
    tested = {n for it in earlier if isinstance(it, ast.While) for n in names_in(it, ast.Load)}
    for name in sorted(tested.intersection(names_in(loop, ast.Load))):
        for start in (0, 1) if scope.sorts.get(name) == "int" else ():
            yield put_before(scope.function, statement, f"{name} = {start}", Kind.STEP, 2.5)


def _at_the_end(function: Function, loop: ast.For | ast.While, step: str, surprise: float) -> Edit:
    """After the loop's last statement that is not itself a block."""
    last = next((node for node in reversed(loop.body) if is_simple(node)), loop.body[-1])
    end = function.span(last)[1]
    lines = loop.end_lineno or last.lineno, last.lineno, loop.lineno
    return edit_of(function, (end, end), f"; {step}", Kind.STEP, surprise, *lines)


RULES = (not_renewed, not_restarted)
