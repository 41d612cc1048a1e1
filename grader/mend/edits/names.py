"""Edits of what is named: variables, functions, attributes and keys."""

import ast
import builtins
import re
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from grader.mend.edits.site import Site, likeness
from grader.mend.edits.syntax import ARRAYS, NUMBERS, is_target, names_in, stem_of, variable
from grader.model.edit import Edit, Kind
from grader.model.trail import Sort

# Functions and methods that are taken for one another.
FAMILIES = (
    "sum mean var std median",
    "sum mean max min cumsum prod",
    "sqrt square abs exp log tanh",
    "zeros ones empty eye",
    "zeros_like ones_like empty_like",
    "rand randn random standard_normal",
    "normal uniform",
    "dot multiply matmul outer",
    "add subtract multiply divide power",
    "maximum minimum max min",
    "argmax argmin max min",
    "any all",
    "isnan isinf isfinite",
    "floor ceil round",
    "append extend",
    "reshape transpose",
    "keys values items",
    "shape size ndim",
    "float32 float64",
    "sorted reversed list set",
    "len sum max min",
)
_FAMILIES = [family.split() for family in FAMILIES]
COMMON_FUNCTIONS = sorted(
    {*" ".join(FAMILIES).split(), "concatenate", "hstack", "vstack", "stack", "full", "array"}
    | {"expand_dims", "squeeze", "tile", "repeat", "copy", "astype", "get", "pop", "reciprocal"}
)
_KNOWN = sorted({*dir(np), *dir(np.random), *dir(np.ndarray), *dir(list), *dir(dict), *dir(str)})
_SEPARATORS = ("", " ", ",")
_FIELD = re.compile(r"\{([^{}:!]+)\}")


def _mismatch(written: Sort, other: Sort) -> float | None:
    """The surprise of one sort of value standing for another, or None if it never does."""
    if written == other:
        return 0
    if written in ("", "none") or other in ("", "none"):
        known = {written, other} - {"", "none"}
        return 0.4 if known <= {*ARRAYS, "list"} else 2
    if written in ARRAYS and other in ARRAYS:
        return 0.8
    if written in NUMBERS and other in NUMBERS:
        return 2
    return 2.5 if {written, other} <= {"list", "table", "matrix"} else None


def variables(site: Site) -> Iterator[Edit]:
    node, scope = site.node, site.scope
    name, line = variable(node), site.statement.node.lineno
    if not (name or isinstance(node, ast.Subscript) or _is_reduction(node)) or name == "self":
        return
    if is_target(node):
        if name and name not in scope.indispensable:
            yield from _targets(site, name)
        elif (key := _key_of(node)) in scope.assigned:  # stored back later
            yield site.becomes(key, Kind.TARGET, 2)
        return
    undefined = bool(name) and scope.is_undefined(name, line)
    if name and name not in scope.assigned and not undefined:
        return  # a module or a function
    base = 1 if undefined else 2.6 if name else 3.2
    if isinstance(site.parent, ast.Subscript) and site.parent.value is node and not undefined:
        base += 1  # the key is far more often wrong than the dict
    sort, stops, label = site.term.sort, scope.stops_at(site.statement), _label(site)
    for term in site.terms:
        mismatch = _mismatch(sort, term.sort)
        if mismatch is None and stops:
            mismatch = 2  # a value of the wrong sort may be why
        if term.text != name and mismatch is not None:
            alike = likeness(name, term.text)
            kind = Kind.SPELLING if undefined else Kind.VARIABLE
            surprise = base + mismatch + term.surprise - 1.5 * alike**2
            if label and likeness(label, term.text) > likeness(label, site.term.text) - 0.1:
                surprise -= 2.5 * likeness(label, term.text) ** 2
            yield site.becomes(term.text, kind, surprise, term.tightness)
    if undefined or scope.sort(node) == "int":
        for term in site.terms:
            for axis in (0, 1) if term.sort == "matrix" and term.surprise <= 0 else ():
                surprise = 2.2 if undefined else 4.5
                yield site.becomes(f"{term.text}.shape[{axis}]", Kind.VARIABLE, surprise)
    if undefined:
        known = [*scope.outer_names, *(f"np.{n}" for n in (name, f"random.{name}"))]
        for other in get_close_matches(name, known, 4, 0.5):
            yield site.becomes(other, Kind.SPELLING, 1)


def _label(site: Site) -> str:
    """The key or keyword under which a value is passed on. It is mostly the variable's name."""
    match site.parent:
        case ast.keyword(str(label)) | ast.Assign([ast.Subscript(_, ast.Constant(str(label)))]):
            return label
        case ast.Dict(labels, values) if site.node in values:
            return str(getattr(labels[values.index(site.node)], "value", ""))
    return ""


def _key_of(node: ast.expr) -> str:
    match node:
        case ast.Subscript(_, ast.Constant(str(key))):
            return key
    return ""


def _is_reduction(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _FAMILIES[0]


def _targets(site: Site, name: str) -> Iterator[Edit]:
    """A result that goes to one name, while later lines read another."""
    scope, line = site.scope, site.statement.node.lineno
    base = 2.2 if scope.wasted.get(name) == line or not scope.reads[name] else 3.8
    beside = names_in(site.statement.node, ast.Store)
    for other in scope.reads:
        wanted = other in scope.assigned or scope.is_undefined(other, line)
        mismatch = _mismatch(scope.sorts.get(name, ""), scope.sorts.get(other, ""))
        if other not in (*beside, "self") and wanted and mismatch is not None:
            awaited = scope.sorts.get(other) == "none" or scope.is_undefined(other, line + 1)
            surprise = base + mismatch - 1.5 * likeness(name, other) ** 2 - (1 if awaited else 0)
            edit = site.becomes(other, Kind.TARGET, surprise)
            readers = [] if awaited else scope.readers(other, line)[:1]
            yield edit._replace(places=(*edit.places, *readers))
    if isinstance(site.parent, ast.Tuple):
        yield site.becomes("_", Kind.TARGET, 3.5)
    if "self" in scope.assigned and f"self.{name}" not in scope.reads and "." not in name:
        is_lost = scope.function.node.name == "__init__" and not scope.readers(name, line)
        yield site.becomes(f"self.{name}", Kind.TARGET, 0.5 if is_lost else base)


def functions(site: Site) -> Iterator[Edit]:
    node, scope = site.node, site.scope
    end = scope.function.span(node)[1]
    match node:
        case ast.Name(name) if name not in scope.assigned:
            others = {
                other: 3.5 - 2.5 * alike
                for other in (scope.helpers if name in scope.helpers else ())
                if (alike := likeness(name, other)) > 0.55
            }
            is_built_in = hasattr(builtins, name)
        case ast.Attribute(_, name) if not variable(node):
            others, is_built_in = {}, True
            if name not in _KNOWN and scope.stops_at(site.statement):
                others = dict.fromkeys(get_close_matches(name, _KNOWN + scope.own_methods, 4), 0.5)
        case _:
            return
    for family in _FAMILIES if is_built_in else ():
        if name in family:
            others |= {other: 1.8 + 0.2 * rank for rank, other in enumerate(family)}
    for other, surprise in others.items():
        if other == name:
            continue
        if isinstance(node, ast.Name) and not is_built_in and other not in scope.outer_names:
            imported = f"__import__({scope.home_of(other)!r}, fromlist=[{other!r}]).{other}"
            yield site.becomes(imported, Kind.FUNCTION, surprise + 0.5)
        else:
            kind = Kind.FUNCTION if name in _KNOWN or name in scope.outer_names else Kind.SPELLING
            yield site.splice(end - len(name), end, other, kind, surprise)


def constants(site: Site) -> Iterator[Edit]:
    """One of the module's own constants, where another was meant."""
    own, name = site.scope.function.module.added.names, variable(site.node)
    if name in own and name not in site.scope.assigned:
        for other in (other for other in own if other != name):
            yield site.becomes(other, Kind.VARIABLE, 2.6 - 1.5 * likeness(name, other) ** 2)


def modules(site: Site) -> Iterator[Edit]:
    """A function for single numbers, used on an array."""
    match site.node:
        case ast.Attribute(ast.Name("math"), name) if hasattr(np, name):
            yield site.becomes(f"np.{name}", Kind.FUNCTION, 0.5)
        case ast.Name("max" | "min" as name) if name not in site.scope.assigned:
            yield site.becomes(f"np.{name}imum", Kind.FUNCTION, 1.5)


def keys(site: Site) -> Iterator[Edit]:
    scope, text = site.scope, site.scope.text(site.node)
    match site.node:
        case ast.Constant(str(value)):
            if _FIELD.search(value):
                yield site.becomes(f"f{text}", Kind.KEY, 0)
            for other in _SEPARATORS if value in _SEPARATORS else ():
                yield site.becomes(repr(other), Kind.KEY, 2)
            stem = re.match(r"[^%{\d]*", value)
        case ast.JoinedStr([first, *_]):
            stem = re.match(r".*", str(first.value) if isinstance(first, ast.Constant) else "")
        case _:
            return
    if stem and stem[0] and stem[0] in text:
        others = scope.quoted.stems if stem_of(site.node, site.parent) else scope.quoted.strings
        if isinstance(site.parent, ast.Compare):
            others = others | {
                word: min(others.get(word, 1), 1) for word in scope.quoted.compared_words
            }
        for other, surprise in others.items():
            other = re.split(r"[%{]", other)[0]
            alike = likeness(stem[0], other)
            if other and other != stem[0] and (surprise < 2 or alike > 0.6):
                quote = re.search("[\"']", text)
                head = quote.end() if quote else 0
                changed = text[:head] + text[head:].replace(stem[0], other, 1)
                yield site.becomes(changed, Kind.KEY, 2 + surprise - 2.5 * alike**2)


def unnumbered_keys(site: Site) -> Iterator[Edit]:
    """A key that should change with a counter: "W1", f"{name}", or "W%d" that nothing fills."""
    text = site.term.text
    is_filled = isinstance(site.parent, ast.BinOp | ast.Attribute)
    match site.node:
        case ast.Constant(str(key)) if re.search(r"[A-Za-z_]\d+$", key):
            before, after = "f" + text[:-1].rstrip("0123456789") + "{", "}" + text[-1]
        case ast.Constant(str(key)) if re.search(r"%[dis]", key) and not is_filled:
            before, after = f"({text} % (", "))"
        case ast.Constant(str(key)) if "{}" in key and not is_filled:
            before, after = f"{text}.format(", ")"
        case ast.JoinedStr([ast.FormattedValue(field)]) if site.scope.sort(field) != "int":
            before, after = text[:-1] + "{", "}" + text[-1]
        case _:
            return
    for counter in (term.text for term in site.terms if term.sort == "int"):
        for step in ("", " + 1"):
            yield site.becomes(before + counter + step + after, Kind.INDEX, 2.5)


RULES = (functions, constants, modules, keys, unnumbered_keys)
