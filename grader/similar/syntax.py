"""Hashes of what each statement computes, which outlast the usual disguises. Nothing is run."""

import ast
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

_UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)
_LONGEST_STATEMENT = 6  # lines, in code that does not parse as a whole
_MOST_TERMS = 8
_MIRRORED: dict[type, type] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mult", "divide": "Div", "power": "Pow"}
_OPERATORS |= {"dot": "MatMult", "matmul": "MatMult"}
_POWERS = {"sqrt": "0.5", "square": hex(2)}
_MODULES = ("np", "numpy", "math")


class Value(NamedTuple):
    """Hashes of an expression, seen through the variables that it reads."""

    label: int
    two: int  # the top two levels of the computation
    three: int
    four: int
    shape: int  # as it is written in its own statement, without the variables' names
    terms: tuple[Value, ...] = ()  # of a sum or a product


class Statement(NamedTuple):
    first_line: int
    last_line: int
    hashes: list[int]
    names: list[str]  # that it assigns


@lru_cache(maxsize=4096)
def stable_hash(text: str) -> int:
    """The same in every process, as is Python's hash of a tuple of whole numbers."""
    return zlib.crc32(text.encode(errors="replace"))


def statements(text: str, given: Collection[str]) -> list[Statement]:
    """`given` are the starter's names: any other name is the student's choice, and is ignored."""
    reader = _Reader(given)
    with warnings.catch_warnings(action="ignore"):
        for reader.offset, tree in _trees(text.replace("\r", " ")):
            try:
                reader.block(tree.body)
            except RecursionError:
                continue
    return reader.found


def _trees(text: str) -> Iterator[tuple[int, ast.Module]]:
    """The whole text if it parses, else each statement that does, after how many lines."""
    try:
        yield 0, ast.parse(text)
        return
    except _UNPARSED:
        lines = [line.partition("#")[0].strip() for line in text.split("\n")]
    start = 0
    while start < len(lines):
        for length in range(1, _LONGEST_STATEMENT + 1):
            piece = "\n".join(lines[start : start + length]).replace("elif ", "if ")
            try:
                yield start, ast.parse(f"{piece} pass" if piece.endswith(":") else piece)
                start += length
                break
            except _UNPARSED:
                continue
        else:
            start += 1


@lru_cache(maxsize=4096)
def _leaf(text: str) -> Value:
    label = stable_hash(text)
    return Value(label, label, label, label, label)


_VARIABLE = _leaf("variable")
_NEUTRAL = {"Add": _leaf(hex(0)), "Mult": _leaf(hex(1))}


class _Reader:
    """Follows assignments from top to bottom, and takes no account of branches and loops."""

    def __init__(self, given: Collection[str]) -> None:
        self.given, self.offset = given, 0
        self.variables: dict[str, Value] = {}
        self.found: list[Statement] = []
        self.hashes: list[int] = []
        self.names: list[str] = []

    def block(self, body: Sequence[ast.stmt | ast.ExceptHandler]) -> None:
        for node in body:
            self.hashes, self.names = [], []
            last = self.statement(node)
            if last and self.hashes:
                first_line = self.offset + node.lineno
                last_line = self.offset + (last.end_lineno or 1)
                self.found.append(Statement(first_line, last_line, self.hashes, self.names))
            if hasattr(node, "body"):
                for field in ("body", "handlers", "orelse", "finalbody"):
                    self.block(getattr(node, field, ()))

    def statement(self, node: ast.AST) -> ast.expr | None:
        """Returns the last expression before any nested block."""
        if isinstance(node, ast.Assign):  # by far the commonest, and `match` is slow
            self.assignment(node.targets, node.value)
            return node.value
        match node:
            case ast.FunctionDef(args=ast.arguments(args=arguments)):
                for place, argument in enumerate(arguments):
                    self.bind(argument.arg, _leaf(f"argument {place}"))
                return None
            case ast.AnnAssign(target=target, value=ast.expr() as last):
                self.assign(target, self.value(last))
            case ast.AugAssign(target=target, op=operator, value=last):
                self.assign(target, self.value(ast.BinOp(target, operator, last)))
            case ast.For(target=target, iter=last):
                self.assign(target, self.join("for", [self.value(last)]))
            case ast.If(test=last) | ast.While(test=last) | ast.Assert(test=last):
                self.value(last)
            case ast.Expr(value=last) | ast.Return(value=ast.expr() as last):
                self.value(last)
            case _:
                return None
        return last

    def assignment(self, targets: list[ast.expr], source: ast.expr) -> None:
        if isinstance(source, ast.Tuple) and isinstance(targets[-1], ast.Tuple):
            values = [self.value(item) for item in source.elts]
            for target, value in zip(targets[-1].elts, values, strict=False):
                self.assign(target, value)
        else:
            self.assign(targets[-1], self.value(source))

    def bind(self, name: str, value: Value) -> None:
        label, two, three, four, _, terms = value
        self.variables[name] = Value(label, two, three, four, _VARIABLE.shape, terms)

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
            self.names.append(target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            self.join(f"unpack {len(target.elts)}", [value])
            item = self.join("item", [value])
            for element in target.elts:
                self.assign(element, item)
        else:
            self.join("store", [self.value(target), value])

    def value(self, node: Any) -> Value:
        kind = type(node)  # faster than `match`, and this runs for every node
        if kind is ast.Name:
            if known := self.variables.get(node.id):
                return known
            return _leaf(node.id) if node.id in self.given else _VARIABLE
        if kind is ast.Constant:
            whole = isinstance(node.value, float) and node.value.is_integer()
            constant = int(node.value) if whole else node.value
            return _leaf(hex(constant) if isinstance(constant, int) else repr(constant))
        if kind is ast.BinOp:
            operands = [self.value(node.left), self.value(node.right)]
            return self.arithmetic(type(node.op).__name__, operands)
        if kind is ast.UnaryOp and isinstance(node.op, ast.USub):
            return self.join("negative", [self.value(node.operand)])
        if kind is ast.Call:
            return self.call(node)
        if kind is ast.Attribute:
            own = getattr(node.value, "id", "") == "self" and node.attr not in self.given
            return self.join("attribute" if own else node.attr, [self.value(node.value)])
        if kind is ast.Subscript:
            return self.join("Subscript", [self.value(node.value), self.value(node.slice)])
        if kind is ast.Compare:
            sides = [self.value(side) for side in (node.left, *node.comparators)]
            operator = type(node.ops[0])
            return self.join(_MIRRORED.get(operator, operator).__name__, sides, ordered=False)
        children = [
            self.value(child)
            for child in ast.iter_child_nodes(node)
            if not isinstance(child, ast.expr_context)
        ]
        if not children:
            return _leaf(kind.__name__)
        return self.join(kind.__name__, children, ordered=kind not in (ast.BoolOp, ast.Tuple))

    def arithmetic(self, operator: str, operands: list[Value]) -> Value:
        """A sum or a product is the same in any order, and with any 0 or 1 slipped in."""
        if operator == "Sub":  # a - b is a + -b
            operator, operands = "Add", [operands[0], self.join("negative", operands[1:])]
        if operator == "Div":  # a / b is a * (1 / b)
            operator, operands = "Mult", [operands[0], self.join("reciprocal", operands[1:])]
        if operator not in _NEUTRAL:
            return self.join(operator, operands)
        label, neutral = stable_hash(operator), _NEUTRAL[operator]
        if neutral in operands:
            operands.remove(neutral)
            return operands[0]
        terms: list[Value] = []
        for operand in operands:
            same = operand.label == label and 0 < len(operand.terms) < _MOST_TERMS
            terms += operand.terms if same else [operand]
        shape = hash((label, *sorted([operand.shape for operand in operands])))
        return self.join(operator, terms, ordered=False, shape=shape, terms=tuple(terms))

    def call(self, node: ast.Call) -> Value:
        """`np.sum(x, axis=0)` and `x.sum(0)` compute the same, and differ in shape."""
        keywords = sorted(node.keywords, key=lambda keyword: keyword.arg or "")
        arguments = [self.value(item) for item in (*node.args, *(k.value for k in keywords))]
        spelling, name = [keyword.arg for keyword in keywords], "call"
        if isinstance(node.func, ast.Attribute):
            name = node.func.attr
            if getattr(node.func.value, "id", "") not in _MODULES:
                arguments.insert(0, self.value(node.func.value))
                spelling.append("method")
        elif isinstance(node.func, ast.Name) and node.func.id in self.given:
            name = node.func.id
        if name in _OPERATORS and len(arguments) == 2:
            return self.arithmetic(_OPERATORS[name], arguments)
        if name in _POWERS and len(arguments) == 1:
            return self.join("Pow", [*arguments, _leaf(_POWERS[name])])
        shape = hash((stable_hash(f"{name} {spelling}"), *[item.shape for item in arguments]))
        return self.join(name, arguments, shape=shape)

    def join(
        self,
        name: str,
        operands: list[Value],
        ordered: bool = True,
        shape: int = 0,
        terms: tuple[Value, ...] = (),
    ) -> Value:
        """Each of the five hashes is of the label and of the operands' hashes one level short."""
        label = stable_hash(name)
        levels: Iterable[tuple[object, ...]]
        if ordered:
            levels = zip((label,) * 5, *operands, strict=False)
        else:
            columns = islice(zip(*operands, strict=True), 5)
            levels = [(label, *sorted(level)) for level in columns]
        two, three, four, five, own_shape = map(hash, levels)
        self.hashes += two, three, four, five, shape or own_shape
        return Value(label, two, three, four, shape or own_shape, terms)
