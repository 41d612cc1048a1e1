"""Mutation testing: small automatic edits of the solution, each of which should lose points."""

import ast
import copy
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.assignment.manifest import Table
from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.assignment.regions import solution_lines
from grader.pipeline import Pipeline

EQUIVALENT = "equivalent.toml"
_SWAPS: dict[type, list[type]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
}
Node = ast.expr | ast.stmt


class Mutant(NamedTuple):
    file: str
    line: int
    function: str  # the top-level function or class
    edit: str  # "@function old => new", free of line numbers so that a record of it lasts
    source: str


def _changed(node: Node, **fields: Any) -> Node:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def _operators(node: Node) -> Iterator[Node]:
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (_changed(node, op=swap()) for swap in _SWAPS.get(type(op), []))
        case ast.Compare(ops=[first, *rest]):
            yield from (_changed(node, ops=[s(), *rest]) for s in _SWAPS.get(type(first), []))


def _axes(node: Node) -> Iterator[Node]:
    """The axis left out, or one of several. Another number in its place is a constant's edit."""
    if isinstance(node, ast.Call):
        others = [keyword for keyword in node.keywords if keyword.arg != "axis"]
        for axis in (keyword.value for keyword in node.keywords if keyword.arg == "axis"):
            yield _changed(node, keywords=others)
            axes = axis.elts if isinstance(axis, ast.Tuple) else []
            for dropped in axes:
                fewer = _changed(axis, elts=[kept for kept in axes if kept is not dropped])
                yield _changed(node, keywords=[ast.keyword("axis", fewer), *others])  # type: ignore[arg-type]


def _constants(node: Node) -> Iterator[Node]:
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant({0: 1, 1: 0}.get(value, value + 1))
        case ast.Constant(float(value)):
            yield ast.Constant(2 * value or 1.0)


def _dropped_terms(node: Node) -> Iterator[Node]:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mult(), right):
            yield from (left, right)
        case ast.BinOp(left=kept) | ast.UnaryOp(operand=kept) | ast.Attribute(kept, "T"):
            yield kept
        case ast.BoolOp(values=values):
            yield from values
        case ast.AugAssign() | ast.Expr(ast.Call()):
            yield ast.Pass()


def _nodes(tree: ast.AST) -> Iterator[Node]:
    """In the order of the text, without what only words a message or a name."""
    if not isinstance(tree, ast.JoinedStr | ast.Raise | ast.Assert):
        if isinstance(tree, Node):
            yield tree
        for child in ast.iter_child_nodes(tree):
            yield from _nodes(child)


def _edits(node: Node, statement: Node) -> Iterator[str]:
    """The statement's text with each edit of one of its nodes."""
    for kind in (_operators, _axes, _constants, _dropped_terms):
        for other in kind(node):
            yield ast.unparse(copy.deepcopy(statement, {id(node): other}))


def _pieces(statement: ast.AST) -> Iterator[Node]:
    """Simple statements whole, and the expressions in the head of a compound one."""
    compound = {"body", "cases"} & {*statement._fields}
    if isinstance(statement, ast.expr) or (isinstance(statement, ast.stmt) and not compound):
        yield statement
    else:
        for child in ast.iter_child_nodes(statement):
            yield from _pieces(child)


def mutants(file: str, source: str) -> Iterator[Mutant]:
    marked, lines = solution_lines(source), source.encode().splitlines(keepends=True)
    repeats: Counter[str] = Counter()
    for top in ast.parse(source).body:
        function = getattr(top, "name", file)
        for piece in _pieces(top):
            old = ast.unparse(piece)
            head = b"".join(lines[: piece.lineno - 1]) + lines[piece.lineno - 1][: piece.col_offset]
            tail = b"".join(lines[(piece.end_lineno or 0) - 1 :])[piece.end_col_offset :]
            made = {
                new: node.lineno
                for node in _nodes(piece)
                if node.lineno in marked
                for new in _edits(node, piece)
            }
            for new, line in made.items():
                repeats[edit := f"@{function} {old} => {new}"] += 1
                edit += f" ({repeats[edit]})" * (repeats[edit] > 1)
                yield Mutant(file, line, function, edit, head.decode() + new + tail.decode())


def _survivors(
    assignment: Assignment, reference: Reference, made: list[Mutant]
) -> Iterator[Mutant]:
    def full_marks(changes: dict[str, str], parts: list[str]) -> bool:
        return not pipeline.failures(reference.solution | changes, parts)

    with Pipeline.for_grading(assignment, reference, 0, "none") as pipeline:  # our own code
        for mutant in made:
            # Most fail in the first part that they belong to, which is quicker to grade alone.
            own = [n for n, part in assignment.parts.items() if mutant.function in part.functions]
            if all(full_marks({mutant.file: mutant.source}, parts) for parts in (own[:1], [])):
                yield mutant


def mutate(assignment: Assignment, reference: Reference) -> bool:
    """Prints the edits that keep full marks. True if each is on record as equivalent."""
    path = reference.own / EQUIVALENT
    record = Table.parse(read_text(path) if path.exists() else "", str(path), None)
    explained = {edit for edit in record.values if record.text(edit, wanted="the reason")}
    parts = assignment.parts.values()
    ungraded = {name for part in parts for name in part.named_beneath}
    ungraded -= {name for part in parts for name in part.functions}
    made = [mutant for item in reference.solution.items() for mutant in mutants(*item)]
    made = [mutant for mutant in made if mutant.function not in ungraded]
    survivors = list(_survivors(assignment, reference, made))
    unexplained = [mutant for mutant in survivors if mutant.edit not in explained]
    stale = sorted(explained - {mutant.edit for mutant in survivors})
    print(
        f"{'UNSOUND' if unexplained else 'ok':8}of {len(made)} edits, "
        f"{len(made) - len(survivors)} lose points, {len(survivors) - len(unexplained)} are "
        f"equivalent and {len(unexplained)} keep full marks unexplained"
    )
    for edit in stale:
        print(f"        - no longer needed in {EQUIVALENT}: `{edit}`")
    if unexplained:
        print("\nAdd a check for each. If no input could tell one from the solution, copy it")
        print(f"to {path} and fill in the reason.")
    for mutant in unexplained:
        print(
            f'\n# {mutant.file}:{mutant.line}\n{json.dumps(mutant.edit, ensure_ascii=False)} = ""'
        )
    return not unexplained
