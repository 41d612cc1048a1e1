"""Edits that may leave the numbers as they are: of shapes, arguments, copies and order."""

import ast
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from grader.mend.edits.site import Site, likeness
from grader.mend.edits.syntax import (
    ARRAYS,
    ATOM,
    NUMBERS,
    PRODUCT,
    SIGNED,
    is_target,
    tightness,
    variable,
)
from grader.mend.edits.terms import may_be_a_number
from grader.model.edit import Edit, Kind

AGREES = 2.5  # for changing a tuple that is packed and unpacked under the same names
REDUCTIONS = ("sum", "mean", "var", "std", "max", "min", "average", "prod", "norm", "argmax")
_USUAL_KEYWORDS = ("axis", "keepdims", "dtype", "size", "scale", "loc", "ddof")


def reshaped(site: Site) -> Iterator[Edit]:
    """A transpose, an axis or a copy that was left out."""
    term, base = site.term, may_be_a_number(site)
    if isinstance(site.node, ast.Constant) or is_target(site.node):
        return
    atom, is_whole = term.operand(ATOM), variable(site.node) and isinstance(site.parent, ast.stmt)
    if isinstance(site.parent, ast.For) and site.parent.iter is site.node:
        yield site.becomes(f"reversed({term.text})", Kind.ORDER, 1.8)
    if term.sort in ("list", "table") and is_whole and isinstance(site.parent, ast.Assign):
        yield site.becomes(f"{atom}.copy()", Kind.IN_PLACE, 2.5)
    if base is None or term.sort in ("int", "float"):
        return
    yield site.becomes(f"{atom}.T", Kind.AXIS, base + (3 if term.sort == "matrix" else 4.3))
    if term.sort != "matrix":
        yield site.becomes(f"{atom}[:, None]", Kind.AXIS, base + 3)
        yield site.becomes(f"{atom}.ravel()", Kind.AXIS, base + 3.6)
    if is_whole:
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
                yield site.becomes(scope.text(inner), Kind.SURPLUS, 3.2, tightness(inner))
            if scope.sort(function) in NUMBERS and len(arguments) == 1:  # as on paper: 2(a + b)
                left, right = (scope.term(n).operand(SIGNED) for n in (function, arguments[0]))
                yield site.becomes(f"{left} * {right}", Kind.OPERATOR, 0, PRODUCT)
            name = getattr(function, "attr", "")
            if name == "reshape" and arguments:
                yield site.becomes(f"{scope.term(arguments[0]).operand(ATOM)}.T", Kind.AXIS, 2.2)
            if name == "reshape" and len(arguments) == 3:  # reshaping moves nothing
                array, rows, columns = (scope.term(a).operand(ATOM) for a in arguments)
                yield site.becomes(f"{array}.reshape({columns}, {rows}).T", Kind.AXIS, 2.2)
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
        yield called(items[:position] + items[position + 1 :], kind, 2.2 if item in named else 3.6)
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


def exchanged(site: Site) -> Iterator[Edit]:
    """Two variables of a formula, each in the other's place."""
    scope = site.scope
    if not isinstance(site.parent, ast.stmt) or not isinstance(site.node, ast.BinOp | ast.Call):
        return
    uses = [node for node in ast.walk(site.node) if isinstance(node, ast.Name)]
    uses = [node for node in uses if scope.sorts.get(node.id) in NUMBERS]
    for one, other in combinations(uses[:12], 2):
        if one.id != other.id and scope.sorts[one.id] == scope.sorts[other.id]:
            first = site.replace(one, other.id, Kind.ORDER, 3.2 - likeness(one.id, other.id))
            second = site.replace(other, one.id, Kind.ORDER, 0)
            yield first._replace(splices=first.splices + second.splices)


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


class _Listing(NamedTuple):
    """A tuple or a list, or one value where a tuple could stand."""

    site: Site
    items: list[str]
    brackets: tuple[str, str]
    surprise: float = 0

    @classmethod
    def at(cls, site: Site) -> _Listing | None:
        scope, node = site.scope, site.node
        if isinstance(node, ast.Tuple | ast.List):
            first = min((scope.function.span(item)[0] for item in node.elts), default=0)
            is_bare = isinstance(node, ast.Tuple) and site.start >= first
            brackets = ("", "") if is_bare else (site.term.text[0], site.term.text[-1])
            agrees = AGREES if scope.is_unpacked_as_packed(node) else 0
            return cls(site, [scope.text(item) for item in node.elts], brackets, agrees)
        is_assigned = is_target(node) and isinstance(site.parent, ast.Assign | ast.For)
        if is_assigned or isinstance(site.parent, ast.Return):
            return cls(site, [site.term.text], ("", ""))
        return None

    def becomes(self, items: Sequence[str], kind: Kind, surprise: float) -> Edit:
        opening, closing = self.brackets
        text = opening + ", ".join(items) + closing
        return self.site.becomes(text, kind, surprise + self.surprise)


def reordered(site: Site) -> Iterator[Edit]:
    if listing := _Listing.at(site):
        items = listing.items
        for order in _exchanges(items):
            moved = sum(new != old for new, old in zip(order, items, strict=True))
            yield listing.becomes(order, Kind.ORDER, 1.8 if moved == 2 else 2.8)
        # A cache is packed in one place and unpacked in another, mostly under the same names.
        for other in site.scope.tuples_like(items) if len(items) > 1 else ():
            kind = Kind.ORDER if len(other) == len(items) else Kind.MISSING
            yield listing.becomes(other, kind, 0.3)


def _may_have_any_length(site: Site) -> bool:
    """A list, a shape, some axes or what a loop goes through; or a result that is not unpacked."""
    if is_target(site.node):
        return site.term.sort == "list" and not isinstance(site.node, ast.Tuple | ast.List)
    if not isinstance(site.node, ast.Tuple):
        return True
    is_passed = isinstance(site.parent, ast.Call | ast.keyword | ast.BinOp)
    are_counts = all(site.scope.sort(item) == "int" for item in site.node.elts)
    is_gone_through = isinstance(site.parent, ast.For | ast.comprehension | ast.Compare)
    return (is_passed and are_counts) or is_gone_through or len(site.node.elts) == 1


def lengthened(site: Site) -> Iterator[Edit]:
    """An item too many in a tuple or a list, or one that is left out."""
    scope, node, listing = site.scope, site.node, _Listing.at(site)
    if listing is None:
        return
    items = listing.items
    are_axes = len(items) > 1 and all(item.isdigit() for item in items)
    if not (scope.crashed or _may_have_any_length(site)):
        return  # both sides agree on how many there are
    if is_target(node) and len(items) > 1 and not scope.stops_at(site.statement):
        return
    for position in range(len(items) if len(items) > 1 else 0):
        yield listing.becomes(items[:position] + items[position + 1 :], Kind.SURPLUS, 2.8)
    if isinstance(node, ast.Tuple) and len(items) == 1:
        yield listing.becomes(items, Kind.SURPLUS, 1)  # a comma too many
    line = site.statement.node.lineno
    if is_target(node):
        extras = {"_": 2.5} | {n: 1.5 for n in scope.reads if scope.is_undefined(n, line + 1)}
        extras |= {name: 2.5 for name, sort in scope.sorts.items() if sort == "none"}
        if len(items) == 1 and isinstance(getattr(site.parent, "value", None), ast.Call):
            extras |= dict.fromkeys(scope.entries_read, 2.5)
    else:
        extras = {t.text: 3.8 + 2 * t.surprise for t in site.terms if t.text not in items}
        if isinstance(site.parent, ast.Return) and len(scope.wasted) > 1:
            extras[", ".join(scope.wasted)] = 1.5
        if are_axes:
            extras = {str(axis): 2 for axis in range(5) if str(axis) not in items}
    for extra, surprise in extras.items():
        for position in range(len(items) + 1):
            longer = [*items[:position], extra, *items[position:]]
            inside = 0 if position == len(items) else 1
            yield listing.becomes(longer, Kind.MISSING, surprise + inside)


RULES = (reshaped, unwrapped, arguments, exchanged, subscripts_of_einsum, reordered, lengthened)
