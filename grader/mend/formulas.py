"""The formula that an edit lies in, if it changes nothing else of its statement."""

import ast
import re
from typing import NamedTuple

from grader.assignment.script import is_notebook
from grader.mend.edits.syntax import SYMBOLS
from grader.mend.functions import Function
from grader.mend.program import Program
from grader.model.edit import Edit, Kind, Piece, Splice, spliced
from grader.model.glance import HOOKS
from grader.model.trail import Place

# These add a statement, or alter something else than the value.
_BEYOND_THE_VALUE = {Kind.STEP, Kind.GIVEN, Kind.IN_PLACE, Kind.GRADIENT, Kind.SYNTAX, Kind.MERGE}
_BEYOND_THE_VALUE |= {Kind.SHARED, Kind.IMPORT}
_SETS_SOMETHING = re.compile(r":=|\bout\s*=|\w_\(")  # the last is PyTorch's `add_`


class Formula(NamedTuple):
    """What a statement assigns, returns, tests, loops over or calls."""

    function: Function
    start: int
    end: int
    lines: range
    adds_to: str  # `total +`, if the statement is `total += formula`
    gives_a_value: bool  # to a name or a caller

    def text(self, edit: Edit | None = None) -> str:
        source, position, pieces = self.function.module.text, self.start, list[str]()
        for splice in sorted(edit.splices) if edit else ():
            pieces += source[position : splice.start], splice.text
            position = splice.end
        return "".join(pieces) + source[position : self.end]


class Formulas:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._at: dict[Place, Formula | None] = {}
        self._hooked: dict[Function, Piece] = {}

    def at(self, place: Place) -> Formula | None:
        if place not in self._at:
            self._at[place] = self._find(place)
        return self._at[place]

    def holding(self, edit: Edit) -> Formula | None:
        place = edit.places[0]
        formula = self.at(place)
        if formula is None or edit.kind in _BEYOND_THE_VALUE:
            return None
        for file, start, end, _ in edit.splices:
            if file != place.file or start < formula.start or end > formula.end:
                return None
        return formula

    def hooked(self, function: Function) -> Piece:
        """The function with a hook at each formula, so that it is compiled once for all edits."""
        if function not in self._hooked:
            file, splices = function.file, []
            formulas = {self.at(Place(file, s.node.lineno)) for s in function.statements}
            for _, start, end, *_ in filter(None, formulas):
                hook = f"({start} in {HOOKS} and {HOOKS}[{start}]() or [("
                splices += [Splice(file, start, start, hook), Splice(file, end, end, ")])[0]")]
            self._hooked[function] = _piece(function, splices)
        return self._hooked[function]

    def _find(self, place: Place) -> Formula | None:
        function = self._program.function_at(place)
        statement = function.statement_at(place.line) if function else None
        if function is None or statement is None or is_notebook(place.file):
            return None
        inner = (s.node for s in function.statements if isinstance(s.node, ast.FunctionDef))
        if any(node.lineno < place.line <= (node.end_lineno or 0) for node in inner):
            return None  # its frame shows only some of the names that it could use
        adds_to = ""
        match statement.node:
            case ast.AugAssign(target, operator, value) if type(operator) in SYMBOLS:
                adds_to = f"{function.text(target)} {SYMBOLS[type(operator)][0]}"
            case ast.Assign(_, value) | ast.Return(ast.expr() as value):
                pass
            case ast.If(value) | ast.For(_, value) | ast.Expr(value):
                pass
            case _:
                return None
        if _SETS_SOMETHING.search(function.text(value)):
            return None
        gives = isinstance(statement.node, ast.Assign | ast.AugAssign | ast.Return)
        return Formula(function, *function.span(value), statement.lines, adds_to, gives)


def pieces_with(edit: Edit, program: Program) -> list[Piece]:
    file, by_function = edit.splices[0].file, dict[Function, list[Splice]]()
    for splice in edit.splices:
        function = program.function_holding(splice)
        if function is None or is_notebook(file) or _renames(splice, function):  # it runs anew
            own = [splice for splice in edit.splices if splice.file == file]
            return [Piece(file, "", spliced(program.sources[file], own))]
        by_function.setdefault(function, []).append(splice)
    return [_piece(function, splices) for function, splices in by_function.items()]


def _renames(splice: Splice, function: Function) -> bool:
    return function.module.text.endswith("def ", 0, splice.start)


def _piece(function: Function, splices: list[Splice]) -> Piece:
    start, end = function.extent
    text = spliced(function.module.text[start:end], splices, start)
    return Piece(function.file, function.name, text)
