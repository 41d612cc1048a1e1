"""Edits that borrow from the student's own code, where they wrote something similar."""

import ast
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site
from grader.mend.edits.syntax import ARRAYS, ATOM, is_target, nodes_in
from grader.mend.edits.terms import may_be_a_number
from grader.mend.functions import Function, Module, Statement
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place

MOST_MODELS, MOST_DIFFERENCES, MOST_LAYOUTS = 3, 6, 12
LEAST_SHARED = 0.35  # of the tokens of two statements
_TOKEN = re.compile(r"[\w]+(?:\.\d+)?|\*\*|//|\S")
_NAME = re.compile(r"[A-Za-z_][\w.]*")
_LAYOUTS = ("reshape", "transpose", "swapaxes")


class _Formula(NamedTuple):
    """What a statement assigns, calls or loops over, with its place in the file's text."""

    start: int
    text: str
    tokens: tuple[re.Match[str], ...]
    words: frozenset[str]


def _formula(function: Function, node: ast.stmt) -> _Formula | None:
    value = node.iter if isinstance(node, ast.For) else getattr(node, "value", None)
    if value is None or value.lineno != value.end_lineno or node.lineno not in function.written:
        return None
    text = function.text(value)
    tokens = tuple(_TOKEN.finditer(text))
    return _Formula(function.span(value)[0], text, tokens, frozenset(t[0] for t in tokens))


@lru_cache(maxsize=6)
def _formulas(module: Module) -> list[_Formula]:
    functions = module.functions.values()
    found = (_formula(function, s.node) for function in functions for s in function.statements)
    return list({formula.text: formula for formula in found if formula}.values())


def like_another(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """The statement takes over one or two of the things in which a similar one differs."""
    own = _formula(scope.function, statement.node)
    if own is None:
        return
    file, places = scope.function.file, (Place(scope.function.file, statement.node.lineno),)
    base = 1.7 if scope.stops_at(statement) else 2.3
    for model in _most_alike(own, _formulas(scope.function.module)):
        differences = list(_differences(own, model, file))[:MOST_DIFFERENCES]
        differences += _in_own_names(differences, own)
        for chosen in (*combinations(differences, 1), *combinations(differences, 2)):
            if not scope.crashed and any(_is_a_name(splice, own) for splice in chosen):
                continue
            are_apart = len({splice.start for splice in chosen}) == len(chosen)
            if are_apart and _keeps_brackets_paired(chosen, own):
                yield Edit(chosen, Kind.UNLIKE, base + 0.5 * len(chosen), places)


def _most_alike(own: _Formula, others: Sequence[_Formula]) -> list[_Formula]:
    def shared(other: _Formula) -> float:
        return len(own.words & other.words) / len(own.words | other.words)

    alike = [other for other in others if other.text != own.text and shared(other) > LEAST_SHARED]
    return sorted(alike, key=shared, reverse=True)[:MOST_MODELS]


def _differences(own: _Formula, model: _Formula, file: str) -> Iterator[Splice]:
    for bounds in _unlike_tokens(own.text, model.text):
        (start, end), (first, last) = _span(own, *bounds[:2]), _span(model, *bounds[2:])
        yield Splice(file, own.start + start, own.start + end, model.text[first:last])


@lru_cache(maxsize=1024)  # each search of a submission asks again
def _unlike_tokens(own: str, model: str) -> list[list[int]]:
    matcher = SequenceMatcher(None, _TOKEN.findall(own), _TOKEN.findall(model), autojunk=False)
    return [bounds for tag, *bounds in matcher.get_opcodes() if tag != "equal"]


def _in_own_names(differences: Sequence[Splice], own: _Formula) -> list[Splice]:
    """Where the model has `i` for this statement's `last`, its `+ b[i]` is `+ b[last]` here."""
    names = {s.text.strip(): _taken(s, own).strip() for s in differences if _is_a_name(s, own)}
    found = []
    for splice in differences:
        text = _NAME.sub(lambda name: names.get(name[0], name[0]), splice.text)
        if text != splice.text and not _is_a_name(splice, own):
            found.append(splice._replace(text=text))
    return found


def _span(formula: _Formula, first: int, stop: int) -> tuple[int, int]:
    """Of some of its tokens, with the space after them."""
    starts = [*(token.start() for token in formula.tokens), len(formula.text)]
    return starts[first], starts[stop]


def _taken(splice: Splice, own: _Formula) -> str:
    return own.text[splice.start - own.start : splice.end - own.start]


def _is_a_name(splice: Splice, own: _Formula) -> bool:
    """Other rules put one name for another."""
    return all(_NAME.fullmatch(text.strip()) for text in (splice.text, _taken(splice, own)))


def _keeps_brackets_paired(splices: Sequence[Splice], own: _Formula) -> bool:
    taken, put = "".join(_taken(s, own) for s in splices), "".join(s.text for s in splices)
    return all(
        put.count(opening) - taken.count(opening) == put.count(closing) - taken.count(closing)
        for opening, closing in ("()", "[]", "{}")
    )


def laid_out_as_elsewhere(site: Site) -> Iterator[Edit]:
    """A reshape or a transpose that the student makes in other places is left out here."""
    base, term = may_be_a_number(site), site.term
    layouts = _layouts(site.scope.function.module)
    if base is None or not layouts or term.sort not in (*ARRAYS, "") or is_target(site.node):
        return
    if isinstance(site.parent, ast.Assign):
        matrices = (other for other in site.terms if other.sort == "matrix")
        layouts = [*layouts, *(f".reshape({other.operand(ATOM)}.shape)" for other in matrices)]
    for layout in layouts:
        yield site.becomes(term.operand(ATOM) + layout, Kind.AXIS, base + 2.5)
    match site.node:
        case ast.Call(ast.Attribute(owner, name)) if name in _LAYOUTS:
            for layout in layouts:
                yield site.becomes(site.scope.term(owner).operand(ATOM) + layout, Kind.AXIS, 2.5)


@lru_cache(maxsize=6)
def _layouts(module: Module) -> list[str]:
    """Such as `.reshape(1, C, 1, 1)` and `[:, None, None]`; two in a row count as one, too."""
    found = []
    for function in (function for function in module.functions.values() if function.written):
        for node in nodes_in(function.node):
            suffix = ""
            while (inner := _laid_out(node)) and inner.lineno in function.written:
                step = ast.unparse(node).removeprefix(ast.unparse(inner))
                step = step.removeprefix(f"({ast.unparse(inner)})")
                suffix, node = step + suffix, inner
                found.append(suffix)
    return list(dict.fromkeys(found))[:MOST_LAYOUTS]


def _laid_out(node: ast.AST) -> ast.expr | None:
    """The array to which an expression only gives another layout."""
    match node:
        case ast.Call(ast.Attribute(owner, name)) if name in _LAYOUTS:
            return None if ast.unparse(owner) == "np" else owner
        case ast.Subscript(owner, ast.Tuple(items)) if "None" in map(ast.unparse, items):
            return owner
    return None
