"""Edits that put a missing term or factor into a formula, or take one out."""

import ast
from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement

from grader.mend.edits.site import Site
from grader.mend.edits.syntax import (
    ARRAYS,
    ATOM,
    NUMBERS,
    POWER,
    PRODUCT,
    SIGNED,
    SUM,
    Term,
    tightness,
)
from grader.model.edit import Edit, Kind


def may_be_a_number(site: Site) -> float | None:
    """The surprise of taking an expression for a formula, or None if it cannot be one."""
    node, parent, sort = site.node, site.parent, site.scope.sort(site.node)
    if sort not in (*NUMBERS, "") or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return None
    if isinstance(node, ast.Name) and node.id not in site.scope.assigned:
        return None  # a module or a function
    match parent:
        case ast.Call(function) if function is node:
            return None
        case ast.Subscript(table) if table is node:
            return None
        case ast.Attribute(_, "shape" | "dtype" | "get" | "append") | ast.keyword("dtype"):
            return None
        case ast.Attribute(ast.Attribute(ast.Name("np"))) | ast.For() | ast.Expr():
            return None
        case ast.Assign([ast.Tuple()]):
            return None
        case ast.Call(ast.Name()) | ast.Tuple() | ast.List() | ast.Dict() | ast.keyword():
            return 0 if sort == "int" else 1.5
    return 0


def added_constants(site: Site) -> Iterator[Edit]:
    base = may_be_a_number(site)
    if base is None or isinstance(site.node, ast.Constant):
        return
    term, around = site.term, tightness(site.parent)
    if term.sort == "int":
        surprise = 4 if around == PRODUCT else 2.4
        for step in ("+ 1", "- 1"):
            yield site.becomes(f"{term.operand(SUM)} {step}", Kind.INDEX, surprise, SUM)
        if isinstance(site.parent, ast.Assign):
            yield from _other_counts(site)
        if isinstance(site.parent, ast.AugAssign):
            yield site.becomes(f"-{term.operand(POWER)}", Kind.SIGN, 1.5, SIGNED)
        if around != PRODUCT:
            return
    if term.sort == "float":
        yield site.becomes(f"1 - {term.operand(PRODUCT)}", Kind.MISSING, base + 2.7, SUM)
    yield site.becomes(f"{term.operand(ATOM)} ** 2", Kind.MISSING, base + 3, POWER)
    yield site.becomes(f"{term.operand(ATOM)} ** 3", Kind.MISSING, base + 4.8, POWER)
    if around in (PRODUCT, SIGNED):  # anywhere in a product is the same as at its end
        return
    product = term.operand(PRODUCT)
    if around != SUM or getattr(site.parent, "left", None) is site.node:
        yield site.becomes(f"-{product}", Kind.SIGN, base + 1.9, min(term.tightness + 1, PRODUCT))
    inverted = base + (3.2 if isinstance(site.parent, ast.Assign) else 4.5)
    yield site.becomes(f"1 / {term.operand(SIGNED)}", Kind.MISSING, inverted, PRODUCT)
    for factor in ("2", "0.5"):
        yield site.becomes(f"{factor} * {product}", Kind.MISSING, base + 3.3, PRODUCT)
    if isinstance(site.parent, ast.Assign):
        yield site.becomes(f"np.zeros_like({term.text})", Kind.FUNCTION, 4)


def _other_counts(site: Site) -> Iterator[Edit]:
    """A count that leaves out an axis or two, or takes in too much."""
    product = site.term.operand(PRODUCT)
    counts = [t.text for t in site.terms if t.sort == "int" and t.tightness == ATOM]
    for count in counts:
        yield site.becomes(f"{product} * {count}", Kind.MISSING, 3, PRODUCT)
        yield site.becomes(f"{product} // {count}", Kind.MISSING, 3, PRODUCT)
    for one, other in combinations(counts[:6], 2):
        yield site.becomes(f"{product} * {one} * {other}", Kind.MISSING, 4, PRODUCT)


def added_scales(site: Site) -> Iterator[Edit]:
    """A count or a setting that was left out of a product."""
    base, term = may_be_a_number(site), site.term
    if base is None or term.tightness != PRODUCT or term.sort == "int":
        return
    if tightness(site.parent) in (PRODUCT, SIGNED):
        return
    for other in site.terms:
        if other.sort in ("int", "float") and other.tightness == ATOM:
            text = f"{term.text} {'/' if other.sort == 'int' else '*'} {other.text}"
            yield site.becomes(text, Kind.MISSING, base + other.surprise + 3.1, PRODUCT)


def added_variables(site: Site) -> Iterator[Edit]:
    base, term, around = may_be_a_number(site), site.term, tightness(site.parent)
    if base is None or isinstance(site.node, ast.Constant) or term.sort == "int":
        return
    if around not in (PRODUCT, SIGNED):
        yield from _factors(site, term, base)
    if around != SUM:
        yield from _summands(site, term, base + (0 if around == ATOM else 0.8))


def _factors(site: Site, term: Term, base: float) -> Iterator[Edit]:
    product = term.operand(PRODUCT)
    for items in (other for other in site.terms if other.sort == "list"):
        yield site.becomes(f"{product} / len({items.text})", Kind.MISSING, base + 5.5, PRODUCT)
    for other in (other for other in site.terms if other.sort in (*NUMBERS, "")):
        surprise = base + other.surprise + (3.4 if other.sort in ("int", "float") else 4.2)
        operand = other.operand(SIGNED)
        for symbol in "*/":
            yield site.becomes(f"{product} {symbol} {operand}", Kind.MISSING, surprise, PRODUCT)
        if other.sort == "float" and other.tightness == ATOM:
            text = f"(1 - {operand}) * {product}"
            yield site.becomes(text, Kind.MISSING, surprise + 0.3, PRODUCT)
        if other.sort == "vector" and other.surprise <= 0:
            yield site.becomes(f"{product} / len({operand})", Kind.MISSING, surprise + 2, PRODUCT)
        if other.sort == "matrix" and other.surprise <= 0:
            for axis in (0, 1):
                text = f"{product} / {operand}.shape[{axis}]"
                yield site.becomes(text, Kind.MISSING, surprise + 2, PRODUCT)


def _summands(site: Site, term: Term, base: float) -> Iterator[Edit]:
    for other in (other for other in site.terms if other.sort in (*ARRAYS, "float", "")):
        surprise = base + other.surprise + (3.2 if other.sort == "float" else 4.4)
        for symbol in "+-":
            text = f"{term.operand(SUM)} {symbol} {other.operand(PRODUCT)}"
            yield site.becomes(text, Kind.MISSING, surprise, SUM)


def added_terms(site: Site) -> Iterator[Edit]:
    """A term of two parts, at the end of a sum."""
    base, term = may_be_a_number(site), site.term
    ends_a_sum = term.tightness == SUM or isinstance(site.parent, ast.stmt)
    if base is None or term.sort == "int" or tightness(site.parent) == SUM or not ends_a_sum:
        return
    values = [t for t in site.terms if t.sort in (*ARRAYS, "") and t.tightness == ATOM]
    wholes: dict[str, float] = {}
    for value in values:
        for number in site.terms:
            if number.sort in ("int", "float") and number.tightness == ATOM:
                symbol = "/" if number.sort == "int" else "*"
                wholes[f"{value.text} {symbol} {number.text}"] = (
                    5 + value.surprise + number.surprise
                )
        for options in ("axis=0", "axis=1, keepdims=True") if value.sort == "matrix" else ():
            wholes |= {f"{value.text}.{call}({options})": 5.3 for call in ("mean", "sum")}
    for one, other in combinations_with_replacement(values, 2):
        wholes[f"{one.text} * {other.text}"] = 6.3 + one.surprise + other.surprise
    for text, surprise in wholes.items():
        for symbol in "+-":
            total = f"{term.operand(SUM)} {symbol} {text}"
            yield site.becomes(total, Kind.MISSING, base + surprise, SUM)


def dropped_terms(site: Site) -> Iterator[Edit]:
    scope = site.scope
    match site.node:
        case ast.UnaryOp(ast.USub(), operand) if not isinstance(operand, ast.Constant):
            yield site.becomes(scope.text(operand), Kind.SIGN, 1.2, tightness(operand))
        case ast.BinOp(left, operator, right):
            kind = Kind.INDEX if scope.sort(site.node) == "int" else Kind.SURPLUS
            yield site.becomes(scope.text(left), kind, 3.4, tightness(left))
            kept = scope.term(right)
            yield site.becomes(kept.text, kind, 3.8, kept.tightness)
            if isinstance(operator, ast.Sub):
                yield site.becomes(f"-{kept.operand(POWER)}", kind, 4, SIGNED)
            if isinstance(operator, ast.Div):
                yield site.becomes(f"1 / {kept.operand(SIGNED)}", kind, 4, PRODUCT)


RULES = (added_constants, added_scales, dropped_terms)
