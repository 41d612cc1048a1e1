"""Edits that put in a statement that was left out."""

import ast
from collections.abc import Iterator
from itertools import product, takewhile

from grader.mend.edits.making import steps_that_make
from grader.mend.edits.scope import Scope
from grader.mend.edits.site import likeness
from grader.mend.edits.statements import edit_of, is_simple
from grader.mend.edits.syntax import (
    ARRAYS,
    names_changed,
    names_in,
    variable,
)
from grader.mend.functions import Function, Statement
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place

FEEDS_THE_CRASH = 1  # off the surprise
EVERY_USE = 4.5  # onto it: so much that only a further check that passes makes up for it


def put_before(
    function: Function, statement: Statement, step: str, kind: Kind, surprise: float
) -> Edit:
    """A new statement, on a line that exists, so that no line's number changes."""
    node, position = statement.node, statement.block.index(statement.node)
    above = statement.block[position - 1] if position else None
    if is_simple(node):
        at, text = function.span(node)[0], f"{step}; "
    elif above and is_simple(above):
        at, text = function.span(above)[1], f"; {step}"
    else:
        at, text = _on_a_free_line(function, range(node.lineno - 1, 0, -1), node, step)
    lines = [node.lineno]
    if kind is Kind.STEP and above:  # the gap lies between two lines
        last = above.lineno if is_simple(above) else above.end_lineno or above.lineno
        lines.insert(1 if node.lineno in function.written else 0, last)
    return edit_of(function, (at, at), text, kind, surprise, *lines)


def _on_a_free_line(
    function: Function, lines: range, neighbour: ast.stmt, step: str
) -> tuple[int, str]:
    """A block shares no line, so the step takes one that holds no code: a blank one first.

    Where there is none, it changes nothing, and the search drops it.
    """
    texts = function.module.lines
    free = takewhile(lambda line: texts[line - 1].lstrip()[:1] in ("", "#"), lines)
    line = min(free, key=lambda line: bool(texts[line - 1].strip()), default=None)
    if line is None:
        return function.span(neighbour)[0], ""
    indent = texts[neighbour.lineno - 1][: neighbour.col_offset]
    return function.module.line_starts[line - 1], indent + step


def put_after(function: Function, node: ast.stmt, step: str, surprise: float, *also: int) -> Edit:
    at, text, shown = function.span(node)[1], f"; {step}", node.lineno
    if not is_simple(node):
        shown = node.end_lineno or shown
        below = range(shown + 1, len(function.module.lines) + 1)
        at, text = _on_a_free_line(function, below, node, step)
    return edit_of(function, (at, at), text, Kind.STEP, surprise, shown, *also)


def _last_written_before(scope: Scope, statement: Statement) -> Statement | None:
    """The student's last statement that ran before it."""
    own = scope.function.written & scope.ran
    earlier = [s for s in scope.function.statements if s.node.lineno < statement.node.lineno]
    last = next((s for s in reversed(earlier) if s.node.lineno in own), None)
    return last if last and is_simple(last.node) else None


def _is_in_a_loop(statement: Statement) -> bool:
    return isinstance(statement.parent, ast.For | ast.While)


def missing_steps(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement reads a name that nothing has given its value."""
    node = statement.node
    if isinstance(node, ast.Return):
        yield from _turned_back(scope, statement)
    yield from _not_called(scope, statement)
    yield from _not_left_behind(scope, statement)
    yield from _given_defaults(scope, statement)
    for name in dict.fromkeys(names_in(node, ast.Load)):
        left_none = scope.sorts.get(name) == "none" and isinstance(node, ast.Return)
        is_none = scope.sorts.get(name) == "none" and scope.stops_at(statement)
        is_added_to = isinstance(node, ast.AugAssign) and variable(node.target) == name
        if is_none and (is_added_to or name in names_changed(node)):  # nothing was made to fill
            yield from _allocated(scope, statement, name)
        if scope.is_undefined(name, node.lineno) or left_none:
            last = _last_written_before(scope, statement) if left_none else None
            for step, surprise in steps_that_make(scope, statement, name):
                if last:  # in the branch that ran, since the others may lack what it reads
                    yield put_after(scope.function, last.node, step, surprise, node.lineno)
                if not last or _is_in_a_loop(last):
                    yield put_before(scope.function, statement, step, Kind.STEP, surprise)
                    if left_none and (outer := _in_own_body(scope, statement)) is not statement:
                        yield put_before(scope.function, outer, step, Kind.STEP, surprise)
            if name not in scope.assigned:
                yield from _through_the_cache(scope, name, node.lineno)


def _not_left_behind(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A method ends without setting an attribute, for want of which another one stops."""
    node, function = statement.node, scope.function
    if node is not function.node.body[-1] or not is_simple(node):
        return
    others = (s for f in scope.relatives if f is not function for s in f.statements)
    read = {name for s in others if scope.stops_at(s) for name in names_in(s.node, ast.Load)}
    for name in sorted(read):
        if name.startswith("self.") and scope.sorts.get(name, "none") == "none":
            for step, surprise in steps_that_make(scope, statement, name):
                surprise -= FEEDS_THE_CRASH
                if isinstance(node, ast.Return):
                    yield put_before(function, statement, step, Kind.STEP, surprise)
                else:
                    yield put_after(function, node, step, surprise)


def _turned_back(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """Code that works on a transpose returns its result as it is."""
    last = _last_written_before(scope, statement)
    if not last or _is_in_a_loop(last) or "T" not in scope.function.words:
        return
    for name in dict.fromkeys(names_in(statement.node, ast.Load)):
        if scope.sorts.get(name) == "matrix":
            yield put_after(
                scope.function, last.node, f"{name} = {name}.T", 1, statement.node.lineno
            )


def _in_own_body(scope: Scope, statement: Statement) -> Statement:
    """The statement of the function's own body that holds this one."""
    body = [s for s in scope.function.statements if s.parent is scope.function.node]
    return [s for s in body if s.node.lineno <= statement.node.lineno][-1]


def _allocated(scope: Scope, statement: Statement, name: str) -> Iterator[Edit]:
    outermost = _in_own_body(scope, statement)
    arrays = [term.text for term in scope.terms(outermost) if term.sort in ARRAYS]
    for empty in ("0", "{}", "[]", *(f"np.zeros_like({array})" for array in arrays)):
        yield put_before(scope.function, outermost, f"{name} = {empty}", Kind.STEP, 1.5)


def _given_defaults(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """Only branches that did not run set some of the names that it reads."""
    read = dict.fromkeys(names_in(statement.node, ast.Load)) if scope.stops_at(statement) else {}
    if unset := [name for name in read if scope.assigned.get(name) and name not in scope.sorts]:
        function, step = scope.function, " = ".join([*unset, "None"])
        edit = put_before(function, function.statements[0], step, Kind.STEP, 2)
        lines = statement.node.lineno, scope.assigned[unset[0]]
        yield edit._replace(places=tuple(Place(function.file, line) for line in lines))


def rewritten(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """An assignment raises, for whatever reason. Some short formula may be what it was to give."""
    node = statement.node
    if not isinstance(node, ast.Assign) or not scope.stops_at(statement):
        return
    name, value = variable(node.targets[0]), scope.function.span(node.value)
    for step, surprise in steps_that_make(scope, statement, name) if name else ():
        if step.startswith(f"{name} = "):
            text = step.removeprefix(f"{name} = ")
            yield edit_of(scope.function, value, text, Kind.SEVERAL, surprise + 2, node.lineno)


def _through_the_cache(scope: Scope, name: str, line: int) -> Iterator[Edit]:
    """The name is another function's: it joins the tuple that comes from there, at both ends."""
    own = [node for function, node in scope.tuples if function is scope.function]
    for unpacked in (node for node in own if isinstance(node.ctx, ast.Store)):
        names = [variable(item) for item in unpacked.elts]
        splices = []
        for function, node in scope.tuples:
            shared = len({*names} & {*map(variable, node.elts)})
            if len(node.elts) == len(names) and 2 * shared > len(names):
                end = function.span(node.elts[-1])[1]
                splices.append(Splice(function.file, end, end, f", {name}"))
        if len(splices) > 1:
            places = tuple(Place(scope.function.file, n) for n in (line, unpacked.lineno))
            yield Edit(tuple(splices), Kind.SPELLING, 1.8, places)


def in_place(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement changes something that it should have copied first."""
    for name in names_changed(statement.node):
        if scope.sorts.get(name) in (*ARRAYS, "list", "table"):
            yield put_before(scope.function, statement, f"{name} = {name}.copy()", Kind.IN_PLACE, 3)
    for node in ast.walk(statement.node) if is_simple(statement.node) else ():
        match node:
            case ast.keyword("out", ast.Name(name)):
                step = f"{name} = {name}.copy()"
                yield put_before(scope.function, statement, step, Kind.IN_PLACE, 2)


def not_begun(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement stops as it adds to an entry of a dict, which may not exist yet."""
    match statement.node if scope.stops_at(statement) else None:
        case ast.AugAssign(entry) | ast.Expr(ast.Call(ast.Attribute(entry))):
            if isinstance(entry, ast.Subscript) and scope.sort(entry.value) == "table":
                table, key = scope.text(entry.value), scope.text(entry.slice)
                for empty in ("0", "[]"):
                    step = f"{table}.setdefault({key}, {empty})"
                    yield put_before(scope.function, statement, step, Kind.STEP, 1.5)


def not_kept(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A result is never read, while elsewhere one of its name is put into a list or a dict."""
    node, function = statement.node, scope.function
    lost = {name for name in names_in(node, ast.Store) if scope.wasted.get(name) == node.lineno}
    keeping = (other.node for other in function.statements if lost and names_changed(other.node))
    steps = {ast.unparse(other) for other in keeping if lost & {*names_in(other, ast.Load)}}
    for step in sorted(steps):
        yield put_after(function, node, step, 1.5)


def _not_called(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A tuple is unpacked and one item never read. A layer that is left out may need it."""
    node, function = statement.node, scope.function
    match node:
        case ast.For(ast.Tuple(items), _, block):
            pass
        case ast.Assign([ast.Tuple(items)], value) if not isinstance(value, ast.Call):
            block = statement.block
        case _:
            return
    below = [other for other in function.statements if other.node.lineno > node.lineno]
    read = {name for other in below for name in names_in(other.node, ast.Load)}
    unread = set(map(variable, items)) - read - {"", "_"}
    if len(unread) != 1 or not scope.lacking:
        return
    (item,) = unread
    passed_on = sorted({name for other in below for name in _read_and_set(other.node)})
    places = [other for other in below if other.block is block]
    for helper, name, following in product(_lacking_layers_of_two(scope), passed_on, places):
        step, surprise = f"{name} = {helper}({name}, {item})", 2 - 3 * likeness(helper, item)
        yield put_before(function, following, step, Kind.STEP, surprise)


def _read_and_set(node: ast.stmt) -> set[str]:
    return set(names_in(node, ast.Store)).intersection(names_in(node, ast.Load))


def _lacking_layers_of_two(scope: Scope) -> list[str]:
    names = (scope.helpers.keys() & scope.outer_names).intersection(scope.lacking)
    functions = (scope.program.module(scope.helpers[name]).functions.get(name) for name in names)
    return sorted(f.name for f in functions if f and len(f.node.args.args) == 2)


def not_returned(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A function ends without giving back what it has worked out."""
    node, function = statement.node, scope.function
    if not isinstance(statement.parent, ast.FunctionDef) or statement.parent.name == "__init__":
        return
    if node is not statement.block[-1] or isinstance(node, ast.Return | ast.Raise):
        return
    last = names_in(node, ast.Store) if is_simple(node) else ()
    results = [name for name in scope.wasted if name not in last]
    own = [name for name, line in scope.assigned.items() if line and name in scope.sorts]
    unpacked = [[*map(variable, listed.elts)] for _, listed in scope.tuples]
    tuples = [
        last,
        [*last, *results],
        [*results, *last],
        *(it for it in unpacked if {*it} <= {*own}),
    ]
    likely = dict.fromkeys([*last, *results, *map(", ".join, tuples)], 1.0)
    for returned, surprise in (dict.fromkeys([*own, "self", "-1", "False"], 2.0) | likely).items():
        if returned:
            yield put_after(function, node, f"return {returned}", surprise)


def for_every_use(scope: Scope, statement: Statement, edit: Edit) -> Iterator[Edit]:
    """An edit of one use of a variable may belong to the variable, whose other uses need it too."""
    function, (_, start, end, new) = scope.function, edit.splices[0]
    name = function.module.text[start:end]
    if name not in names_in(statement.node, ast.Load):
        return
    for around in function.statements:  # it, and each block that holds it
        if around.node.lineno <= statement.node.lineno <= (around.node.end_lineno or 0):
            surprise = edit.surprise + EVERY_USE
            yield put_before(function, around, f"{name} = {new}", Kind.STEP, surprise)


RULES = (rewritten, in_place, not_begun, not_kept, not_returned)
