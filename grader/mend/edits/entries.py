"""An entry of a dict is never stored, while a statement stores one just like it."""

import ast
import re
from collections.abc import Iterator

from grader.mend.edits.scope import Scope
from grader.mend.edits.statements import edit_of, is_simple
from grader.mend.edits.steps import put_after
from grader.mend.edits.syntax import names_changed, stems_in
from grader.mend.functions import Statement
from grader.model.edit import Edit, Kind

_OTHER_FILLING = {"ones": "zeros", "zeros": "ones"}


def not_stored(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """After `params[f"W{i}"] = ...`, the same for another stem that is read or asked for.

    If the next statement raises, it was probably to store that entry, and gives way to it.
    """
    function, node = scope.function, statement.node
    neighbours = (s for s in function.statements if s.block is statement.block)
    following = next((s for s in neighbours if s.node.lineno > node.lineno), None)
    raising = following.node if following and scope.stops_at(following) else None
    for step, surprise in _for_other_stems(scope, node, raising):
        if raising and is_simple(raising):
            span = function.span(raising)
            yield edit_of(function, span, step, Kind.SEVERAL, surprise, raising.lineno)
        yield put_after(function, node, step, surprise)


def _for_other_stems(
    scope: Scope, node: ast.stmt, raising: ast.stmt | None
) -> Iterator[tuple[str, float]]:
    stems = _stems_stored(scope, node)
    if len(stems) != 1:
        return
    (stem,) = stems
    working = (s.node for s in scope.function.statements if s.node is not raising)
    stored = {it for other in working for it in _stems_stored(scope, other)}
    text = ast.unparse(node)
    for other in sorted(scope.quoted.stems.keys() - stored):
        under_its_key = text.replace(f"'{stem}", f"'{other}")
        refilled = re.sub("ones|zeros", lambda found: _OTHER_FILLING[found[0]], under_its_key)
        with_its_variable = text.replace(stem, other)  # `dW` becomes `db`
        for step in dict.fromkeys([under_its_key, refilled, with_its_variable]):
            yield step, 2
        for filled in _filled_instead(scope, node):
            yield filled.replace(f"'{stem}", f"'{other}"), 2.5


def _filled_instead(scope: Scope, node: ast.stmt) -> list[str]:
    """The assignment with zeros or ones, of each size that its own value mentions."""
    if not isinstance(node, ast.Assign):
        return []
    inner = ast.walk(node.value)
    sizes = {
        ast.unparse(n) for n in inner if isinstance(n, ast.Subscript) or scope.sort(n) == "int"
    }
    target = ast.unparse(node.targets[0])
    return [f"{target} = np.{fill}({size})" for size in sorted(sizes) for fill in _OTHER_FILLING]


def _stems_stored(scope: Scope, node: ast.stmt) -> set[str]:
    """Those of the numbered keys in a statement that fills a dict."""
    merges = isinstance(node, ast.AugAssign) and isinstance(node.op, ast.BitOr)
    tables = [name for name in names_changed(node) if scope.sorts.get(name) == "table"]
    if not is_simple(node) or not (tables or merges):
        return set()
    return set(stems_in(ast.walk(node)))
