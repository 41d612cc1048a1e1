"""Edits of a formula: its operators and numbers."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from grader.mend.edits.site import Site
from grader.mend.edits.syntax import ATOM, PRODUCT, SIGNED, SUM, SYMBOLS
from grader.model.edit import Edit, Kind

# What was written, then what may have been meant, with its surprise.
MEANT: dict[str, dict[str, float]] = {
    "+": {"-": 1, "*": 2.5, "/": 4},
    "-": {"+": 1, "*": 3, "/": 3.5},
    "*": {"/": 1.3, "**": 1.7, "@": 2.5, "+": 2.5, "-": 3.5},
    "/": {"*": 1.3, "//": 3.5, "-": 3.5, "+": 4},
    "//": {"/": 0.5, "%": 2, "*": 3},
    "%": {"//": 2, "/": 3},
    "@": {"*": 1},
    "**": {"*": 2, "/": 4},
    "^": {"**": 0},
}
_OPERATOR = re.compile(r"(?:[\s)\\]|#.*)*(\*\*|//|[-+*/%@^])")


def operators(site: Site) -> Iterator[Edit]:
    if isinstance(node := site.node, ast.BinOp):
        function = site.scope.function
        written = _OPERATOR.match(function.module.text, function.span(node.left)[1])
        for symbol, surprise in MEANT.get(written[1], {}).items() if written else ():
            assert written
            kind = Kind.SIGN if {symbol, written[1]} == {"+", "-"} else Kind.OPERATOR
            yield site.splice(*written.span(1), symbol, kind, surprise)
        if not isinstance(node.op, ast.Add | ast.Mult) and type(node.op) in SYMBOLS:
            symbol, tight = SYMBOLS[type(node.op)]
            left, right = (site.scope.term(n).operand(tight + 1) for n in (node.right, node.left))
            kind = Kind.SIGN if symbol == "-" else Kind.ORDER
            yield site.becomes(f"{left} {symbol} {right}", kind, 2.8, tight)
        match node:
            case ast.BinOp(ast.BinOp(rest, ast.Mult(), above), ast.Div(), below):  # upside down
                top, bottom = (site.scope.term(n).operand(SIGNED) for n in (below, above))
                text = f"{site.scope.term(rest).operand(PRODUCT)} * {top} / {bottom}"
                yield site.becomes(text, Kind.ORDER, 2.5, PRODUCT)


def numbers(site: Site) -> Iterator[Edit]:
    match site.node:
        case ast.Constant(bool(truth)):
            yield site.becomes(str(not truth), Kind.CONSTANT, 1.5)
            return
        case ast.Constant(int(value) | float(value)):
            pass
        case ast.UnaryOp(ast.USub(), ast.Constant(int(positive) | float(positive))):
            value = -positive
        case _:
            return
    if isinstance(site.parent, ast.UnaryOp) or abs(value) > 1e100:
        return
    counts = not isinstance(site.parent, ast.BinOp) or site.scope.sort(site.parent) == "int"
    others: dict[float, float] = {}
    if counts and isinstance(value, int):
        others = {value + 2: 3, value - 2: 3, -1: 2.5, 0: 2, value + 1: 1.5, value - 1: 1.5}
        others |= {1 - value: 1} if value in (0, 1) else {}
    else:
        others = dict.fromkeys((0, 1, 2, 3, 0.5, 1.5, -0.5, -1.5), 3)
        others |= {value * 10: 3.5, value / 10: 3.5, 1 - value: 3, value * 2: 2, value / 2: 2}
        others |= {value + 1: 2, value - 1: 2, -value: 1.2}
        if isinstance(site.parent, ast.Call):  # a default, which the handout may give elsewhere
            others |= dict.fromkeys(_fractions_in(site.scope.function.module.starter), 2)
    for other, surprise in others.items():
        if other != value:
            kind = _kind_of_number(site, counts, flipped=other == -value)
            tight = SIGNED if other < 0 else ATOM
            yield site.becomes(f"{other:.12g}", kind, surprise, tight)
    wanted = ("int",) if counts and isinstance(value, int) else ("int", "float", "")
    for term in site.terms:
        if term.sort in wanted:
            # A number such as 1e-5 or 0.9 is most often a setting that was written out.
            surprise = 3 if value * 2 == int(value * 2) else 1.5
            yield site.becomes(term.text, Kind.VARIABLE, surprise + term.surprise, term.tightness)
            if term.sort == "float" and 0 < value < 1:
                text = f"1 - {term.operand(PRODUCT)}"
                yield site.becomes(text, Kind.VARIABLE, surprise + term.surprise + 0.5, SUM)
            for step in ("- 1", "+ 1") if isinstance(site.parent, ast.Subscript) else ():
                yield site.becomes(
                    f"{term.operand(SUM)} {step}", Kind.INDEX, 3.2 + term.surprise, SUM
                )


@lru_cache(maxsize=16)
def _fractions_in(text: str) -> list[float]:
    written = re.findall(r"\b(?:0\.\d+|\de-\d+)\b", text)
    return list(dict.fromkeys(map(float, written)))[:8]


def _kind_of_number(site: Site, counts: bool, flipped: bool) -> Kind:
    match site.parent:
        case ast.keyword("axis") | ast.Subscript(ast.Attribute(_, "shape")):
            return Kind.AXIS
        case ast.Call(ast.Attribute()) if counts:
            return Kind.AXIS
        case ast.BinOp(_, ast.Div()):  # a fraction of whole numbers
            counts = False
    if counts:
        return Kind.INDEX
    return Kind.SIGN if flipped else Kind.CONSTANT


RULES = (operators, numbers)
