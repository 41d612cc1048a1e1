"""Edits of calls, shapes, tuples and conditions."""

import ast
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from grader.mend.edits.site import Site, likeness
from grader.mend.edits.syntax import (
    ARRAYS,
    ATOM,
    LOOSEST,
    NUMBERS,
    PRODUCT,
    SIGNED,
    is_target,
    tightness,
    variable,
)
from grader.mend.edits.terms import may_be_a_number
from grader.model.edit import Edit, Kind

REDUCTIONS = ("sum", "mean", "var", "std", "max", "min", "average", "prod", "norm", "argmax")
_USUAL_KEYWORDS = ("axis", "keepdims", "dtype", "size", "scale", "loc", "ddof")
_COMPARISONS: dict[type, tuple[str, ...]] = {
    ast.Lt: ("<=", ">", ">=", "!="),
    ast.LtE: ("<", ">=", ">", "=="),
    ast.Gt: (">=", "<", "<=", "!="),
    ast.GtE: (">", "<=", "<", "=="),
    ast.Eq: ("!=", "<", ">", "<=", ">="),
    ast.NotEq: ("==", "<", ">"),
    ast.Is: ("is not", "=="),
    ast.IsNot: ("is",),
    ast.In: ("not in",),
    ast.NotIn: ("in",),
}


def wrapped(site: Site) -> Iterator[Edit]:
    """A call, a transpose or an index that was left out."""
    term, base = site.term, may_be_a_number(site)
    atom = term.operand(ATOM)
    if isinstance(site.node, ast.Constant) or is_target(site.node):
        return
    is_called = isinstance(site.parent, ast.Call) and site.parent.func is site.node
    if not is_called and callable(getattr(np.ndarray, getattr(site.node, "attr", ""), None)):
        yield site.becomes(f"{term.text}()", Kind.BRACKETS, 0.5)
    if term.sort == "table" and isinstance(site.parent, ast.Call):
        for entry in site.scope.given_entries:
            yield site.becomes(f"{{**{term.text}, {entry}}}", Kind.MISSING, 3)
    if isinstance(site.node, ast.Call) and isinstance(site.parent, ast.Assign):
        yield site.becomes(f"{atom}[0]", Kind.MISSING, 2.5)
    if isinstance(site.parent, ast.For) and site.parent.iter is site.node:
        yield site.becomes(f"reversed({term.text})", Kind.ORDER, 1.8)
    if term.sort == "int" and tightness(site.parent) < PRODUCT:
        yield site.becomes(f"str({term.text})", Kind.MISSING, 3)
    if term.sort in ("list", "table") and variable(site.node):
        if isinstance(site.parent, ast.Assign):
            yield site.becomes(f"{atom}.copy()", Kind.IN_PLACE, 2.5)
        if isinstance(site.parent, ast.Call | ast.keyword | ast.Assign):
            for index in (t.text for t in site.terms if t.sort == "int"):
                for step in ("", " - 1"):
                    yield site.becomes(f"{atom}[{index}{step}]", Kind.INDEX, 2.8)
    if term.sort == "list" and isinstance(site.parent, ast.BinOp):
        yield site.becomes(f"list({term.text})", Kind.MISSING, 3)
    if term.sort == "int" and site.scope.sort(site.parent) == "list":
        yield site.becomes(f"[{term.text}]", Kind.BRACKETS, 2)
    if base is None or term.sort == "int":
        return
    whole = isinstance(site.parent, ast.stmt)
    yield site.becomes(f"np.sqrt({term.text})", Kind.MISSING, base + 2.6)
    yield site.becomes(f"np.abs({term.text})", Kind.MISSING, base + 4.8)
    if term.sort in ("vector", ""):
        for other in (t for t in site.terms if t.sort == "float" and t.tightness == ATOM):
            text = f"np.sqrt({term.text} + {other.text})"
            yield site.becomes(text, Kind.MISSING, base + 4)
    if term.sort == "float":
        return
    yield site.becomes(f"{atom}.T", Kind.AXIS, base + (2.5 if term.sort == "matrix" else 3.5))
    if term.sort != "matrix":
        yield site.becomes(f"{atom}[:, None]", Kind.AXIS, base + 3)
        yield site.becomes(f"{atom}.ravel()", Kind.AXIS, base + 3.6)
    if term.sort != "vector":
        for call, surprise in (("sum", 2.8), ("mean", 3.4)):
            for options in ("axis=0", "axis=1, keepdims=True", ""):
                text = f"{atom}.{call}({options})"
                yield site.becomes(text, Kind.MISSING, base + surprise + (0 if whole else 0.5))
    if whole and variable(site.node):
        yield site.becomes(f"{atom}.copy()", Kind.IN_PLACE, 1.8)


def unwrapped(site: Site) -> Iterator[Edit]:
    """A call, a transpose or an index that does not belong."""
    scope = site.scope
    match site.node:
        case ast.Attribute(inner, "T", ast.Load()):
            yield site.becomes(scope.text(inner), Kind.AXIS, 2, tightness(inner))
        case ast.Subscript(inner, _, ast.Load()):
            surprise = 2.5 if scope.sort(inner) in (*ARRAYS, "") else 4
            yield site.becomes(scope.text(inner), Kind.SURPLUS, surprise, tightness(inner))
        case ast.Call(function, arguments):
            owner = function.value if isinstance(function, ast.Attribute) else None
            if owner and not scope.text(owner).startswith(("np", "math")):
                arguments = [owner, *arguments]
            for inner in arguments[:1]:
                yield site.becomes(scope.text(inner), Kind.SURPLUS, 2.6, tightness(inner))
            if scope.sort(function) in NUMBERS and len(arguments) == 1:  # as on paper: 2(a + b)
                left, right = (scope.term(n).operand(SIGNED) for n in (function, arguments[0]))
                yield site.becomes(f"{left} * {right}", Kind.OPERATOR, 0, PRODUCT)
            name = getattr(function, "attr", "")
            if name == "reshape" and arguments:
                yield site.becomes(f"{scope.term(arguments[0]).operand(ATOM)}.T", Kind.AXIS, 2.2)
            if name in ("dot", "matmul") and len(arguments) == 2:
                left, right = (scope.term(inner).operand(SIGNED) for inner in arguments)
                yield site.becomes(f"{left} * {right}", Kind.OPERATOR, 2, PRODUCT)
                text = f"({left} * {right}).sum(axis=0)"
                yield site.becomes(text.replace(".T *", " *"), Kind.OPERATOR, 2.8)
            if name == "norm" and arguments:
                yield site.becomes(f"np.sum(({scope.text(arguments[0])}) ** 2)", Kind.FUNCTION, 3)


def arguments(site: Site) -> Iterator[Edit]:
    if not isinstance(call := site.node, ast.Call):
        return
    scope = site.scope
    function = scope.text(call.func)
    plain = [scope.text(argument) for argument in call.args]
    named = [scope.text(keyword) for keyword in call.keywords]
    present = {keyword.arg for keyword in call.keywords}

    def called(items: Sequence[str], kind: Kind, surprise: float) -> Edit:
        head = function if tightness(call.func) == ATOM else f"({function})"
        return site.becomes(f"{head}({', '.join(items)})", kind, surprise)

    for order in _exchanges(plain):
        yield called(order + named, Kind.ORDER, 2)
    for position, item in enumerate(items := plain + named):
        is_shape = item.startswith(("axis", "keepdims"))
        kind = Kind.AXIS if is_shape else Kind.SURPLUS
        yield called(items[:position] + items[position + 1 :], kind, 1.8 if item in named else 3)
    for keyword in call.keywords:
        start = scope.function.span(keyword)[0]
        for other in _USUAL_KEYWORDS if keyword.arg and keyword.arg not in _USUAL_KEYWORDS else ():
            assert keyword.arg
            surprise = 3 - 3 * likeness(keyword.arg, other)
            yield site.splice(start, start + len(keyword.arg), other, Kind.SPELLING, surprise)
    name = function.rpartition(".")[2]
    if name in REDUCTIONS:
        kept = [] if "keepdims" in present else ["keepdims=True"]
        yield from (called([*items, option], Kind.AXIS, 1.3) for option in kept)
        others = [item for item in items if not item.startswith("axis")]
        for axis in ("axis=0", "axis=1"):
            if "axis" not in present:
                yield called([*items, axis], Kind.AXIS, 1.3)
            yield called([*others, axis, *kept], Kind.AXIS, 2.5)
            flat = [item for item in others if not item.startswith("keepdims")]
            yield called([*flat, axis], Kind.AXIS, 2.7)
    if len(plain) == 2 and name in ("zeros", "ones", "empty"):
        yield called([f"({', '.join(plain)})", *named], Kind.BRACKETS, 1)
    if len(plain) == 1 and scope.sort(call.args[0]) == "list":
        yield called([f"*{plain[0]}", *named], Kind.BRACKETS, 2.5)
    if name in ("range", "enumerate"):
        for longer in ([*plain, "1"], [*plain, "-1"], ["1", *plain]):
            yield called(longer + named, Kind.INDEX, 2)


def added_arguments(site: Site) -> Iterator[Edit]:
    call, scope = site.node, site.scope
    if isinstance(call, ast.Call) and scope.text(call.func).rpartition(".")[2] in scope.helpers:
        items = [scope.text(item) for item in (*call.args, *call.keywords)]  # type: ignore[arg-type]
        for position in range(len(call.args) + 1):
            for term in site.terms:
                longer = ", ".join([*items[:position], term.text, *items[position:]])
                surprise = term.surprise + (4 if position == len(call.args) else 5)
                yield site.becomes(f"{scope.text(call.func)}({longer})", Kind.MISSING, surprise)


def tables(site: Site) -> Iterator[Edit]:
    """An entry that is left out of a dict."""
    if isinstance(site.node, ast.Dict):
        start = site.scope.function.span(site.node)[0] + 1
        present = {key.value for key in site.node.keys if isinstance(key, ast.Constant)}
        for term in site.terms:
            if term.text in site.scope.strings and term.text not in present:
                yield site.splice(start, start, f'"{term.text}": {term.text}, ', Kind.MISSING, 2)


def slices(site: Site) -> Iterator[Edit]:
    """A bound or a step too many, or one that is left out."""
    if not isinstance(node := site.node, ast.Slice):
        return
    written = [
        site.scope.text(part) if part else "" for part in (node.lower, node.upper, node.step)
    ]
    for position, usual in enumerate(("1", "-1", "-1")):
        parts = list(written)
        parts[position] = "" if written[position] else usual
        surprise = 2 if written[position] else 3
        yield site.becomes(":".join(parts).removesuffix(":"), Kind.INDEX, surprise)


def subscripts_of_einsum(site: Site) -> Iterator[Edit]:
    match site.node:
        case ast.Call(ast.Attribute(_, "einsum"), [ast.Constant(str(spec)) as written, *_]):
            letters = sorted(set(filter(str.isalpha, spec)))
            for at, letter in enumerate(spec):
                others = {spec[:at] + other + spec[at + 1 :] for other in [*letters, ""]}
                others.add(spec[:at] + spec[at + 1 : at + 2] + letter + spec[at + 2 :])
                for other in sorted(others) if letter.isalpha() else ():
                    yield site.replace(written, repr(other), Kind.AXIS, 2)


def _exchanges(items: list[str]) -> Iterator[list[str]]:
    """Two items exchanged, or one moved."""
    for first, second in combinations(range(len(items) if len(items) < 12 else 0), 2):
        order = list(items)
        order[first], order[second] = order[second], order[first]
        yield order
        if second > first + 1:
            between = items[first + 1 : second]
            for moved in (
                [*between, items[second], items[first]],
                [items[second], items[first], *between],
            ):
                yield [*items[:first], *moved, *items[second + 1 :]]


def sequences(site: Site) -> Iterator[Edit]:
    """Tuples and lists, on either side of an assignment."""
    scope, node = site.scope, site.node
    if isinstance(node, ast.Tuple | ast.List):
        items, brackets = [scope.text(item) for item in node.elts], scope.text(node)
        outer = isinstance(node, ast.List) or scope.function.span(node)[0] < min(
            (scope.function.span(item)[0] for item in node.elts), default=0
        )
        opening, closing = (brackets[0], brackets[-1]) if outer else ("", "")
    elif isinstance(site.parent, ast.Return) or (
        is_target(node) and isinstance(site.parent, ast.Assign)
    ):
        items, opening, closing = [scope.text(node)], "", ""
    else:
        return

    def listed(new: Sequence[str], kind: Kind, surprise: float) -> Edit:
        return site.becomes(opening + ", ".join(new) + closing, kind, surprise)

    for order in _exchanges(items):
        moved = sum(new != old for new, old in zip(order, items, strict=True))
        yield listed(order, Kind.ORDER, 1.8 if moved == 2 else 2.8)
    for position in range(len(items) if len(items) > 1 else 0):
        yield listed(items[:position] + items[position + 1 :], Kind.SURPLUS, 2.8)
    if isinstance(node, ast.Tuple) and len(items) == 1:
        yield listed(items, Kind.SURPLUS, 1)  # a comma too many
    line = site.statement.node.lineno
    if is_target(node):
        extras = {"_": 2.5} | {n: 1.5 for n in scope.reads if scope.is_undefined(n, line + 1)}
        extras |= {name: 2.5 for name, sort in scope.sorts.items() if sort == "none"}
        if len(items) == 1 and isinstance(getattr(site.parent, "value", None), ast.Call):
            extras |= dict.fromkeys(scope.entries_read, 2.5)
    else:
        extras = {t.text: 3.8 + 2 * t.surprise for t in site.terms if t.text not in items}
    for extra, surprise in extras.items():
        for position in range(len(items) + 1):
            longer = [*items[:position], extra, *items[position:]]
            yield listed(longer, Kind.MISSING, surprise + (0 if position == len(items) else 1))
    # A cache is packed in one place and unpacked in another, mostly under the same names.
    for other in scope.tuples_like(items):
        yield listed(other, Kind.ORDER if len(other) == len(items) else Kind.MISSING, 0.3)


def conditions(site: Site) -> Iterator[Edit]:
    scope, node = site.scope, site.node
    match node:
        case ast.Compare(left, [operator], [right]):
            first, second = (scope.term(side).operand(LOOSEST + 1) for side in (left, right))
            for rank, symbol in enumerate(_COMPARISONS[type(operator)]):
                is_text = "text" in (scope.sort(left), scope.sort(right))
                if not is_text or symbol[0] not in "<>":
                    text = f"{first} {symbol} {second}"
                    yield site.becomes(text, Kind.CONDITION, 1.5 + 0.4 * rank, LOOSEST)
            if isinstance(right, ast.Constant):
                yield site.becomes(first, Kind.CONDITION, 2.2, LOOSEST)
        case ast.BoolOp(operator, values):
            texts = [scope.text(value) for value in values]
            other = " or " if isinstance(operator, ast.And) else " and "
            yield site.becomes(other.join(texts), Kind.CONDITION, 1.8, LOOSEST)
            for text in texts:
                yield site.becomes(text, Kind.CONDITION, 2.5, LOOSEST)
        case ast.UnaryOp(ast.Not(), operand):
            yield site.becomes(scope.text(operand), Kind.CONDITION, 1.8, LOOSEST)
        case ast.IfExp(test, chosen, otherwise):
            text = f"{scope.text(otherwise)} if {scope.text(test)} else {scope.text(chosen)}"
            yield site.becomes(text, Kind.CONDITION, 2, LOOSEST)
    if getattr(site.parent, "test", None) is node:
        text = site.term.operand(LOOSEST + 1)
        yield site.becomes(f"not {text}", Kind.CONDITION, 2.5, LOOSEST)
        for truth in ("True", "False"):
            yield site.becomes(truth, Kind.CONDITION, 3.5)
        for other in scope.conditions(site.terms):
            yield site.becomes(other, Kind.CONDITION, 3.8, LOOSEST)
            for word in ("and", "or"):
                yield site.becomes(f"{text} {word} {other}", Kind.CONDITION, 4.5, LOOSEST)


RULES = (wrapped, unwrapped, arguments, tables, slices, subscripts_of_einsum, sequences, conditions)
