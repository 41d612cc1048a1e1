"""Edits of the brackets in a formula."""

import ast
from collections.abc import Iterator
from itertools import combinations

from grader.mend.edits.site import Site
from grader.mend.edits.syntax import ATOM, LOOSEST, SIGNED, SYMBOLS, tightness
from grader.model.edit import Edit, Kind


def brackets(site: Site) -> Iterator[Edit]:
    """Each pair of brackets in a formula removed or moved, and each new pair."""
    if not isinstance(site.node, ast.BinOp) or _is_chained(site, site.node, site.parent):
        return
    chain = _chain(site, site.node)
    if len(chain) > 21:
        return
    yield from _bracketed(site, chain, 1.7 if len(chain) < 8 else 2.5)
    for position, piece in enumerate(chain):
        if isinstance(piece, ast.BinOp):
            opened = [*chain[:position], *_chain(site, piece), *chain[position + 1 :]]
            yield site.becomes(_joined(site, opened), Kind.BRACKETS, 2.2, LOOSEST)
            yield from _bracketed(site, opened, 3.2 if len(opened) < 8 else 4.2)
        elif isinstance(piece, ast.Call) and piece.args:
            yield from _into_call(site, chain, position, piece)
        if isinstance(piece, ast.Call) and len(chain) > 3:
            yield from _under_method(site, chain, position, piece)


Chain = list[ast.expr | str]  # operands and operators, as they stand between one pair of brackets


def _is_chained(site: Site, node: ast.expr, parent: ast.AST) -> bool:
    """Whether an operation stands in another with no brackets around it."""
    if not isinstance(node, ast.BinOp) or not isinstance(parent, ast.BinOp):
        return False
    span = site.scope.function.span
    return span(node)[0] == span(parent)[0] or span(node)[1] == span(parent)[1]


def _chain(site: Site, node: ast.BinOp) -> Chain:
    left, right = (
        _chain(site, side)
        if isinstance(side, ast.BinOp) and _is_chained(site, side, node)
        else [side]
        for side in (node.left, node.right)
    )
    return [*left, SYMBOLS.get(type(node.op), ("|",))[0], *right]


def _joined(site: Site, chain: Chain) -> str:
    pieces = (p if isinstance(p, str) else site.scope.term(p).operand(SIGNED) for p in chain)
    return " ".join(pieces)


def _bracketed(site: Site, chain: Chain, surprise: float) -> Iterator[Edit]:
    for first, last in combinations(range(0, len(chain), 2), 2):
        inside = chain[first : last + 1]
        outside = [chain[at] for at in (first - 1, last + 1) if 0 <= at < len(chain)]
        symbols = {piece for piece in inside[1::2] + outside if isinstance(piece, str)}
        if outside and not symbols <= {"*"} and not symbols <= {"+"}:
            pieces = [*chain[:first], f"({_joined(site, inside)})", *chain[last + 1 :]]
            bonus = 1.5 if "**" in outside else 0  # an exponent binds tighter than people expect
            yield site.becomes(_joined(site, pieces), Kind.BRACKETS, surprise - bonus, LOOSEST)


def _into_call(site: Site, chain: Chain, position: int, call: ast.Call) -> Iterator[Edit]:
    """f(a) + b becomes f(a + b), and b * f(a) becomes f(b * a)."""
    scope, argument = site.scope, site.scope.term(call.args[0])
    start, end = (at - scope.function.span(call)[0] for at in scope.function.span(call.args[0]))
    text = scope.text(call)
    for first, last in ((position, position + 2), (position - 2, position)):
        if first >= 0 and last < len(chain):
            moved = [argument.operand(SIGNED) if p is call else p for p in chain[first : last + 1]]
            widened = text[:start] + _joined(site, moved) + text[end:]
            pieces = [*chain[:first], widened, *chain[last + 1 :]]
            yield site.becomes(_joined(site, pieces), Kind.BRACKETS, 1.8, LOOSEST)


def _under_method(site: Site, chain: Chain, position: int, call: ast.Call) -> Iterator[Edit]:
    """a * b * c.f() becomes a * (b * c).f()."""
    span = site.scope.function.span
    if not isinstance(call.func, ast.Attribute) or site.scope.text(call.func.value) == "np":
        return
    owner = call.func.value
    method = site.scope.function.module.text[span(owner)[1] : span(call)[1]].lstrip(") ")
    for first in range(max(position - 4, 0), position, 2):
        widened = f"({_joined(site, [*chain[first:position], owner])}){method}"
        pieces = [*chain[:first], widened, *chain[position + 1 :]]
        yield site.becomes(_joined(site, pieces), Kind.BRACKETS, 2.2, LOOSEST)


def out_of_call(site: Site) -> Iterator[Edit]:
    """f(a + b) becomes f(a) + b, or a + f(b). So do (a + b).f() and a + b.f()."""
    scope = site.scope
    match site.node:
        case ast.Call(ast.Attribute(ast.BinOp() as inner)) | ast.Call(
            _, [ast.BinOp() as inner, *_]
        ):
            if type(inner.op) not in SYMBOLS:
                return
            symbol, tight = SYMBOLS[type(inner.op)]
            start, end = (
                at - scope.function.span(site.node)[0] for at in scope.function.span(inner)
            )
            text = scope.text(site.node)
            left, right = scope.term(inner.left), scope.term(inner.right)
            on_left, on_right = (text[:start] + side.text + text[end:] for side in (left, right))
            for moved in (
                f"{on_left} {symbol} {right.operand(tight + 1)}",
                f"{left.operand(tight)} {symbol} {on_right}",
            ):
                yield site.becomes(moved, Kind.BRACKETS, 2.5, tight)
                if tightness(site.parent) != ATOM:  # the closing bracket alone was misplaced
                    yield site.becomes(moved, Kind.BRACKETS, 2.7)
        case ast.BinOp(left_side, operator, right_side) if type(operator) in SYMBOLS:
            for call in (left_side, right_side):
                match call:
                    case ast.Call(ast.Attribute(value)) if scope.text(value) != "np":
                        sides = [
                            scope.term(value if s is call else s) for s in (left_side, right_side)
                        ]
                        symbol, tight = SYMBOLS[type(operator)]
                        inside = f" {symbol} ".join(side.operand(tight + 1) for side in sides)
                        method = scope.text(call).partition(scope.text(value))[2].lstrip(")")
                        yield site.becomes(f"({inside}){method}", Kind.BRACKETS, 2)


def round_for_square(site: Site) -> Iterator[Edit]:
    """Round brackets for square ones, or the reverse, where that stops the code."""
    scope = site.scope
    match site.node if scope.stops_at(site.statement) else None:
        case ast.Call(function, [], []):
            yield site.becomes(scope.text(function), Kind.BRACKETS, 1.5)
        case ast.Call(function, arguments, []):
            inside = ", ".join(map(scope.text, arguments))
            yield site.becomes(f"{scope.text(function)}[{inside}]", Kind.BRACKETS, 1.5)
        case ast.Subscript(function, index, ast.Load()):
            yield site.becomes(f"{scope.text(function)}({scope.text(index)})", Kind.BRACKETS, 1.5)


RULES = (brackets, out_of_call, round_for_square)
