"""What can be read off an expression or a statement: its precedence and its names."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from grader.mend.functions import Function, Statement
from grader.model.trail import Sort

ARRAYS: tuple[Sort, ...] = ("matrix", "vector")
NUMBERS: tuple[Sort, ...] = (*ARRAYS, "float", "int")
# How tightly an expression holds together. A looser one needs brackets inside a tighter one.
LOOSEST, SUM, PRODUCT, SIGNED, POWER, ATOM = range(6)
SYMBOLS: dict[type, tuple[str, int]] = {
    ast.Add: ("+", SUM),
    ast.Sub: ("-", SUM),
    ast.Mult: ("*", PRODUCT),
    ast.Div: ("/", PRODUCT),
    ast.FloorDiv: ("//", PRODUCT),
    ast.Mod: ("%", PRODUCT),
    ast.MatMult: ("@", PRODUCT),
    ast.Pow: ("**", POWER),
    ast.BitXor: ("^", LOOSEST),
}


class Term(NamedTuple):
    """Something that could stand in an expression."""

    text: str
    sort: Sort
    tightness: int = ATOM
    surprise: float = 0
    line: int = 0  # from which it exists

    def operand(self, tightness: int) -> str:
        return self.text if self.tightness >= tightness else f"({self.text})"


def tightness(node: ast.AST) -> int:
    if isinstance(node, ast.BinOp):
        return SYMBOLS.get(type(node.op), ("", LOOSEST))[1]
    if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
        return SIGNED
    loose = ast.BoolOp | ast.Compare | ast.IfExp | ast.Lambda | ast.UnaryOp | ast.Tuple
    return LOOSEST if isinstance(node, loose) else ATOM


def variable(node: ast.AST) -> str:
    """The name of a variable or of an attribute of `self`; else empty."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name("self"), name):
            return f"self.{name}"
    return ""


def is_target(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def expressions(statement: ast.stmt) -> Iterator[ast.expr]:
    """The outermost expressions of a statement, without those of the statements inside it."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.expr):
            yield child


@lru_cache(maxsize=512)
def names_in(statement: ast.stmt, context: type) -> tuple[str, ...]:
    """The variables that a statement reads (ast.Load) or assigns (ast.Store)."""
    nodes = [node for root in expressions(statement) for node in ast.walk(root)]
    names = [variable(n) for n in nodes if isinstance(getattr(n, "ctx", None), context)]
    if isinstance(statement, ast.AugAssign) and context is ast.Load:
        names.append(variable(statement.target))
    return tuple(name for name in names if name)


@lru_cache(maxsize=64)
def nodes_in(top: ast.AST) -> list[ast.AST]:
    """As ast.walk gives them. Each search reads whole files in several ways."""
    if isinstance(top, ast.ClassDef):
        return [node for inner in top.body for node in nodes_in(inner)]
    return list(ast.walk(top))


@lru_cache(maxsize=64)
def tuples_in(top: ast.AST) -> list[ast.Tuple]:
    """Those of plain names."""
    tuples = (node for node in nodes_in(top) if isinstance(node, ast.Tuple))
    return [node for node in tuples if node.elts and all(map(variable, node.elts))]


@lru_cache(maxsize=64)
def words_in(top: ast.AST) -> list[str]:
    """The texts in quotes that could be keys."""
    values = (node.value for node in nodes_in(top) if isinstance(node, ast.Constant))
    return [v for v in values if isinstance(v, str) and 0 < len(v) < 25 and " " not in v]


@lru_cache(maxsize=64)
def tables_in(top: ast.AST) -> list[list[str]]:
    """The keys of each dict that is written out."""
    found = []
    for node in nodes_in(top):
        if isinstance(node, ast.Dict):
            found.append([str(key.value) for key in node.keys if isinstance(key, ast.Constant)])
        elif isinstance(node, ast.Call) and variable(node.func) == "dict":
            found.append([keyword.arg for keyword in node.keywords if keyword.arg])
    return found


@lru_cache(maxsize=512)
def names_changed(statement: ast.stmt) -> list[str]:
    """The variables whose contents a statement may change, as `a.append(b)` and `a[0] = b` do."""
    owners = [
        node.value
        for root in expressions(statement)
        for node in ast.walk(root)
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    ]
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner))):
            owners.append(owner)
    return [name for owner in owners if (name := variable(_outermost(owner)))]


def _outermost(node: ast.expr) -> ast.expr:
    """`a`, of `a[i][j]`."""
    return _outermost(node.value) if isinstance(node, ast.Subscript) else node


def wasted(function: Function, ran: Collection[int]) -> dict[str, int]:
    """The results that are worked out and never read, each with its line."""
    statements = [s for s in function.statements if any(line in ran for line in s.lines)]
    found: dict[str, int] = {}
    for position, statement in enumerate(statements):
        node = statement.node
        if not isinstance(node, ast.Assign) or not isinstance(
            node.value, ast.BinOp | ast.Call | ast.UnaryOp
        ):
            continue
        in_loops = [
            s for s in statements if s.node.lineno < node.lineno <= (s.node.end_lineno or 0)
        ]
        loop = next((s.node for s in in_loops if isinstance(s.node, ast.For | ast.While)), None)
        following = statements[position + 1 :]
        again = [s for s in statements[: position + 1] if loop and s.node.lineno > loop.lineno]
        targets = [inner for target in node.targets for inner in ast.walk(target)]
        for name in (n.id for n in targets if isinstance(n, ast.Name) and is_target(n)):
            if not _is_read(name, following) and not _is_read(name, again):
                found.setdefault(name, node.lineno)
    return found


def _is_read(name: str, statements: Sequence[Statement]) -> bool:
    """Before it is set again."""
    for statement in statements:
        if name in names_in(statement.node, ast.Load):
            return True
        if name in names_in(statement.node, ast.Store):
            return False
    return False


def stem_of(node: ast.AST, parent: ast.AST) -> str:
    """The text before the number in f"W{i}", "W%d" % i or "W" + str(i); else empty."""
    match node:
        case ast.JoinedStr([ast.Constant(str(text)), *_]):
            return text
        case ast.Constant(str(text)) if isinstance(parent, ast.BinOp | ast.Attribute):
            return re.split("[%{]", text)[0]
    return ""


def stems_in(nodes: Iterable[ast.AST]) -> list[str]:
    """Those of the nodes' children."""
    stems = (stem_of(child, parent) for parent in nodes for child in ast.iter_child_nodes(parent))
    return [stem for stem in stems if stem]
