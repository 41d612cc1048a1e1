"""Edits of what Python reads otherwise than a newcomer to it expects."""

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site
from grader.mend.edits.statements import edit_of
from grader.mend.edits.steps import put_before
from grader.mend.edits.syntax import ATOM, LOOSEST, SIGNED, SUM, tightness, variable
from grader.model.edit import Edit, Kind

_AND_OR_OR = re.compile(r" *([&|]) *")
_SPECIAL = ("__init__", "__call__", "__len__", "__str__", "__repr__", "__iter__", "__getitem__")
_IN_PLACE_METHODS = ("sort", "reverse", "append", "extend", "insert", "update", "add", "remove")
_WORDS_FOR_LENGTH = ("length", "len", "size", "count")


def one_tuple(site: Site) -> Iterator[Edit]:
    """`(a)` is no tuple."""
    is_joined = isinstance(site.parent, ast.BinOp) and site.scope.sort(site.parent) == "list"
    if is_joined and site.term.sort != "list" and site.scope.stops_at(site.statement):
        yield site.becomes(f"({site.term.text},)", Kind.BRACKETS, 1.5)


def stray_comma(site: Site) -> Iterator[Edit]:
    """`a, - b` is a pair, though it reads as a difference."""
    items = site.node.elts if isinstance(site.node, ast.Tuple) else []
    span, source = site.scope.function.span, site.scope.function.module.text
    for before, item in pairwise(items):
        if site.scope.text(item)[0] in "+-":
            comma = source.find(",", span(before)[1], span(item)[0])
            yield site.splice(comma, comma + 1, "", Kind.SURPLUS, 1)


def one_shared_item(site: Site) -> Iterator[Edit]:
    """`[[]] * n` holds one list n times, and so does `dict.fromkeys(keys, [])`."""
    match site.node:
        case ast.BinOp(ast.List([item]), ast.Mult(), count) if not isinstance(item, ast.Constant):
            text = f"[{site.scope.text(item)} for _ in range({site.scope.text(count)})]"
            yield site.becomes(text, Kind.SHARED, 0)
        case ast.Call(ast.Attribute(_, "fromkeys"), [keys, item]):
            text = f"{{key: {site.scope.text(item)} for key in {site.scope.text(keys)}}}"
            yield site.becomes(text, Kind.SHARED, 0)


def one_shared_array(site: Site) -> Iterator[Edit]:
    """`a = b = np.zeros(n)` makes one array."""
    match site.parent:
        case ast.Assign([first, _, *_] as targets, value) if value is site.node:
            each = "; ".join(f"{site.scope.text(target)} = {site.term.text}" for target in targets)
            yield site.splice(site.scope.function.span(first)[0], site.end, each, Kind.SHARED, 1)


def misspelt_special_method(scope: Scope) -> Iterator[Edit]:
    """`_init_` and `__int__` are never called, as `__init__` would be."""
    own = [method.node.name for method in scope.relatives]
    for method in (method for method in scope.relatives if method.node.name.startswith("_")):
        name = method.node.name
        start = method.module.text.index(name, method.span(method.node)[0] + len("def"))
        for meant in get_close_matches(name, [it for it in _SPECIAL if it not in own], 1, 0.8):
            span = start, start + len(name)
            yield edit_of(method, span, meant, Kind.SPELLING, -1, method.node.lineno)


def shared_default(scope: Scope) -> Iterator[Edit]:
    """`def f(items=[])` makes one list for all the calls."""
    function, parameters = scope.function, scope.function.node.args
    for parameter, default in zip(parameters.args[::-1], parameters.defaults[::-1], strict=False):
        if isinstance(default, ast.List | ast.Dict | ast.Set | ast.Call) and function.statements:
            name = parameter.arg
            step = f"{name} = {scope.text(default)} if {name} is None else {name}"
            made = put_before(function, function.statements[0], step, Kind.SHARED, 0)
            edit = edit_of(function, function.span(default), "None", Kind.SHARED, 0, default.lineno)
            yield edit._replace(splices=edit.splices + made.splices)


def spread_item(site: Site) -> Iterator[Edit]:
    """`a += b` adds the items of b to a list, not b itself."""
    match site.parent:
        case ast.AugAssign(items, ast.Add(), item) if item is site.node:
            if site.scope.sort(items) in ("list", "") and site.term.sort != "int":
                yield site.becomes(f"[{site.term.text}]", Kind.BRACKETS, 2.5)


def appended(site: Site) -> Iterator[Edit]:
    """`a.append(b)` gives None."""
    match site.node if not isinstance(site.parent, ast.Expr) else None:
        case ast.Call(ast.Attribute(items, "append"), [item]):
            text = f"{site.scope.term(items).operand(SUM)} + [{site.scope.text(item)}]"
            yield site.becomes(text, Kind.FUNCTION, 0.5, SUM)


def kept_nothing(site: Site) -> Iterator[Edit]:
    """`a = a.sort()` sorts a, and then makes it None."""
    match site.parent, site.node:
        case ast.Assign([target]), ast.Call(ast.Attribute(_, name)) if name in _IN_PLACE_METHODS:
            yield site.splice(site.scope.function.span(target)[0], site.start, "", Kind.SURPLUS, 0)


def logic_of_arrays(site: Site) -> Iterator[Edit]:
    """Arrays take `&`, `|` and `~` for `and`, `or` and `not`, and those bind more tightly."""
    if not site.scope.stops_at(site.statement):
        return
    match site.node:
        case ast.BoolOp(operator, values):
            symbol = " & " if isinstance(operator, ast.And) else " | "
            text = symbol.join(f"({site.scope.text(value)})" for value in values)
            yield site.becomes(text, Kind.OPERATOR, 1, LOOSEST)
        case ast.UnaryOp(ast.Not(), operand):
            yield site.becomes(f"~({site.scope.text(operand)})", Kind.OPERATOR, 1, SIGNED)
        case ast.Compare() if _AND_OR_OR.search(site.term.text):
            text = _AND_OR_OR.sub(r") \1 (", site.term.text)
            yield site.becomes(f"({text})", Kind.BRACKETS, 1, LOOSEST)


def other_access(site: Site) -> Iterator[Edit]:
    """`table.key` for `table["key"]`, and the reverse for a record."""
    match site.node:
        case ast.Attribute(table, key) if site.scope.sort(table) == "table":
            if not hasattr(dict, key):
                yield site.becomes(f"{site.scope.text(table)}[{key!r}]", Kind.BRACKETS, 0.5)
        case ast.Subscript(record, ast.Constant(str(field))):
            if field in site.scope.fields_of(variable(record)):
                yield site.becomes(f"{site.scope.text(record)}.{field}", Kind.BRACKETS, 0.5)


def length(site: Site) -> Iterator[Edit]:
    """`a.length` or `a.size()`, as other languages have it, and `len(a)` against `a.size`."""
    node = site.node.func if isinstance(site.node, ast.Call) else site.node
    if isinstance(node, ast.Attribute) and node.attr in _WORDS_FOR_LENGTH:
        yield site.becomes(f"len({site.scope.text(node.value)})", Kind.FUNCTION, 1.5)
    match site.node:
        case ast.Call(ast.Name("len"), [array]) if site.scope.sort(array) == "matrix":
            yield site.becomes(f"{site.scope.term(array).operand(ATOM)}.size", Kind.FUNCTION, 2.5)


def number_as_text(site: Site) -> Iterator[Edit]:
    """`"W" + 1` raises. The number may have been put in a variable first."""
    is_kept = isinstance(site.parent, ast.Assign) and site.parent.value is site.node
    may_be_joined = tightness(site.parent) <= SUM or (is_kept and site.scope.crashed)
    if site.term.sort == "int" and may_be_joined:
        yield site.becomes(f"str({site.term.text})", Kind.MISSING, 3)
    match site.node:
        case ast.BinOp(ast.BinOp(stem, ast.Add(), number)) if site.scope.sort(stem) == "text":
            start = site.scope.function.span(number)[0]
            whole = site.scope.function.module.text[start : site.end]  # as in `"W" + i + 1`
            yield site.splice(start, site.end, f"str({whole})", Kind.MISSING, 3)


def bare_alternative(site: Site) -> Iterator[Edit]:
    """`a == 1 or 2` does not compare the second."""
    match site.node:
        case ast.BoolOp(_, [ast.Compare(_, [_], [compared]) as head, ast.Constant() as bare]):
            function = site.scope.function
            start, end = function.span(head)[0], function.span(compared)[0]
            text = function.module.text[start:end] + function.text(bare)
            yield site.replace(bare, text, Kind.CONDITION, 0.5)


OF_FUNCTIONS = (misspelt_special_method, shared_default)
RULES = (
    one_tuple,
    stray_comma,
    one_shared_item,
    one_shared_array,
    spread_item,
    appended,
    kept_nothing,
    logic_of_arrays,
    other_access,
    length,
    number_as_text,
    bare_alternative,
)
