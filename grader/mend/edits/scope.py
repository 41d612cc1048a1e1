"""What an edit of one function has to work with: its names, their sorts and its phrases."""

import ast
import builtins
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TypeGuard

from grader.mend.edits.quoted import Quoted
from grader.mend.edits.syntax import (
    ATOM,
    NUMBERS,
    Term,
    expressions,
    is_target,
    names_in,
    nodes_in,
    tightness,
    tuples_in,
    variable,
    wasted,
)
from grader.mend.functions import Function, Statement
from grader.mend.program import Program
from grader.model.trail import Place, Sort, Trail

WASTED = -1.2  # the surprise that a value gains where it would otherwise go unused
_BUILT_IN_SORTS: dict[str, Sort] = {"len": "int", "int": "int", "str": "text", "list": "list"}
_BUILT_IN_SORTS |= {"range": "list", "reversed": "list", "float": "float", "dict": "table"}
_BUILT_IN_SORTS |= {"tuple": "list", "sorted": "list"}


class Scope:
    def __init__(
        self,
        function: Function,
        program: Program,
        trail: Trail,
        files: Sequence[str],
        keys: Sequence[str],
        lacking: Collection[str],
    ) -> None:
        self.function, self.program = function, program
        self.lacking = lacking  # the layers that the solution calls more often
        self.sorts = trail.sorts.get(f"{function.file}:{function.name}", {})
        self.ran = {place.line for place in trail.lines if place.file == function.file}
        self.crashed = bool(trail.crash)
        stopped_here = trail.crash and trail.crash[-1].file == function.file
        self._innermost = trail.crash[-1].line if stopped_here else 0
        self._crash = {place.line for place in trail.crash if place.file == function.file}
        self.modules = [program.module(file) for file in files]  # those that the check ran
        self.quoted = Quoted(function, program, self.relatives, self.modules, keys)
        self.text = function.text

    def term(self, node: ast.expr) -> Term:
        return Term(self.text(node), self.sort(node), tightness(node))

    def sort(self, node: ast.AST) -> Sort:
        if name := variable(node):
            return self.sorts.get(name, "")
        match node:
            case ast.Constant(value):
                known: dict[type, Sort] = {int: "int", float: "float", str: "text"}
                return known.get(type(value), "other")
            case ast.UnaryOp(ast.USub(), operand):
                return self.sort(operand)
            case ast.BinOp(left, _, right):
                both = self.sort(left), self.sort(right)
                widest: tuple[Sort, ...] = ("text", "list", "matrix", "", "vector", "float", "int")
                return next((sort for sort in widest if sort in both), "")
            case ast.Attribute(_, "shape") | ast.List() | ast.Tuple() | ast.ListComp():
                return "list"
            case ast.Subscript(ast.Attribute(_, "shape")) | ast.Attribute(_, "size" | "ndim"):
                return "int"
            case ast.Attribute(value, "T"):
                return self.sort(value)
            case ast.Attribute(ast.Name(name), field):
                return self.sorts.get(f"{name}.{field}", "")
            case ast.Call(ast.Name(name)) if name in _BUILT_IN_SORTS:
                return _BUILT_IN_SORTS[name]
            case ast.JoinedStr():
                return "text"
            case ast.Dict() | ast.DictComp():
                return "table"
            case ast.Compare() | ast.BoolOp() | ast.Slice() | ast.Starred() | ast.Lambda():
                return "other"
        return ""

    @cached_property
    def relatives(self) -> list[Function]:
        """It, and the other methods of its class."""
        owner = self.function.name.partition(".")[0]
        return self.program.definitions(owner, self.function.file) or [self.function]

    @cached_property
    def assigned(self) -> dict[str, int]:
        """The line from which each variable exists."""
        found = {a.arg: 0 for a in nodes_in(self.function.node) if isinstance(a, ast.arg)}
        for function in self.relatives:
            for statement in function.statements:
                for name in names_in(statement.node, ast.Store):
                    if function is self.function:
                        found.setdefault(name, statement.node.lineno)
                    elif name.startswith("self."):
                        found[name] = 0
        return found | {n: 0 for n in self.sorts if n.startswith("self.") and n not in found}

    @cached_property
    def reads(self) -> Counter[str]:
        return Counter(
            name
            for function in self.relatives
            for statement in function.statements
            for name in names_in(statement.node, ast.Load)
            if function is self.function or name.startswith("self.")
        )

    @cached_property
    def outer_names(self) -> set[str]:
        """What the module and Python supply."""
        names = set(vars(builtins))
        for node in self.function.module.parsed[0].body + [
            s.node for s in self.function.statements
        ]:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add(node.name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names |= {(a.asname or a.name).partition(".")[0] for a in node.names}
            elif node.col_offset == 0:
                names.update(names_in(node, ast.Store))
        if "*" in names:
            names |= {"np", *self.helpers}
        return names

    @cached_property
    def helpers(self) -> dict[str, str]:
        """The file of each function and class that it could call."""
        files = [file for file in self.program.starter if file in self.program.sources]
        modules = [*map(self.program.module, files), *self.modules, self.function.module]
        return {name: module.file for module in modules for name in module.defined}

    def home_of(self, helper: str) -> str:
        """The module that defines it, as an import names it."""
        return self.helpers[helper].removesuffix(".py").replace("/", ".")

    def is_own(self, name: str) -> bool:
        """Whether a function or a method of this name is part of the submission."""
        return name in self.helpers or name in self.own_methods

    @cached_property
    def own_methods(self) -> list[str]:
        names = (name.partition(".")[2] for module in self.modules for name in module.functions)
        return sorted({name for name in names if name and not name.startswith("__")})

    def readers(self, name: str, line: int) -> list[Place]:
        """The statements below a line that ran and read a variable."""
        nodes = [s.node for s in self.function.statements if s.node.lineno in self.ran]
        later = [node for node in nodes if node.lineno > line and name in names_in(node, ast.Load)]
        return [Place(self.function.file, node.lineno) for node in later]

    def stops_at(self, statement: Statement) -> bool:
        return not self._crash.isdisjoint(statement.lines)

    def stops_inside(self, statement: Statement) -> bool:
        """Whether it stops in a call that the statement makes, before anything is assigned."""
        return self.stops_at(statement) and self._innermost not in statement.lines

    @cached_property
    def indispensable(self) -> set[str]:
        """The names that are read, and that only one statement gives a value."""
        statements = self.function.statements
        stores = Counter(name for s in statements for name in names_in(s.node, ast.Store))
        once = {name for name, count in stores.items() if count == 1 and self.assigned[name]}
        once -= {variable(s.node.target) for s in statements if isinstance(s.node, ast.AugAssign)}
        read = {name for s in statements for name in names_in(s.node, ast.Load)}
        return {name for name in once & read if name not in self.outer_names and "." not in name}

    def is_undefined(self, name: str, line: int) -> bool:
        if name in self.assigned:
            return self.assigned[name] > line or (
                self.assigned[name] == line and name not in self.sorts
            )
        return name not in self.outer_names

    @cached_property
    def wasted(self) -> dict[str, int]:
        return wasted(self.function, self.ran)

    def _variables(self, line: int) -> list[Term]:
        return [
            Term(name, self.sorts[name], ATOM, WASTED if self._is_spare(name, line) else 0, first)
            for name, first in self.assigned.items()
            if name in self.sorts and name not in ("self", "_")
        ]

    def _is_spare(self, name: str, line: int) -> bool:
        """Whether it holds a value that nothing else uses."""
        return self.wasted.get(name, line) < line

    @cached_property
    def phrases(self) -> list[Term]:
        """Short expressions that the student wrote somewhere in it, such as `cache["x"]`."""
        found: dict[str, Term] = {}
        for statement in self.function.statements:
            if self.function.written.isdisjoint(statement.lines) or self.ran.isdisjoint(
                statement.lines
            ):
                continue
            for node in (n for root in expressions(statement.node) for n in ast.walk(root)):
                if not isinstance(node, ast.Subscript | ast.BinOp) or is_target(node):
                    continue
                names = [name for inner in ast.walk(node) if (name := variable(inner))]
                text, sort = ast.unparse(node), self.sort(node)
                if len(text) < 40 and 0 < len({*names} - {"self"}) <= 2 and sort in (*NUMBERS, ""):
                    line = max(self.assigned.get(name, 0) for name in names)
                    surprise = 0.5 if isinstance(node, ast.Subscript) else 1.2
                    found[text] = Term(text, sort, tightness(node), surprise, line)
                match node:
                    case ast.Subscript(ast.Name(table), ast.Constant(str(key))):
                        for other in self.quoted.keys_beside(key):
                            text = f"{table}[{other!r}]"
                            line = self.assigned.get(table, 0)
                            found.setdefault(text, Term(text, "", ATOM, 0.7, line))
        return list(found.values())

    @cached_property
    def entries_read(self) -> list[str]:
        """The entries of dicts and lists that it reads, such as `caches[i]`."""
        nodes = [n for n in nodes_in(self.function.node) if isinstance(n, ast.Subscript)]
        stored = {ast.unparse(node) for node in nodes if is_target(node)}
        return sorted({ast.unparse(node) for node in nodes} - stored)

    def terms(self, statement: Statement) -> list[Term]:
        """What exists by the time that a statement runs."""
        line = statement.node.lineno
        terms = self._variables(line) + self.phrases + self._field_terms + self._items(statement)
        return [term for term in terms if term.line < line]

    def _items(self, statement: Statement) -> list[Term]:
        """Beside `W[last]`, also `b[last]`: the same item of the other lists that it indexes."""
        own = (node for root in expressions(statement.node) for node in ast.walk(root))
        indexes = {ast.unparse(node.slice) for node in own if self._is_an_item(node)}
        return [
            Term(f"{name}[{index}]", "", ATOM, 0.5, self.assigned[name])
            for index in sorted(indexes)
            for name in self._indexed
        ]

    def _is_an_item(self, node: ast.AST) -> TypeGuard[ast.Subscript]:
        if not isinstance(node, ast.Subscript) or self.sort(node.slice) != "int":
            return False
        return variable(node.value) in self.assigned and self.sort(node.value) in ("list", "table")

    @cached_property
    def _indexed(self) -> list[str]:
        items = filter(self._is_an_item, nodes_in(self.function.node))
        return sorted({variable(item.value) for item in items})

    def fields_of(self, name: str) -> list[str]:
        """Those of a record that a variable held, such as a named tuple."""
        held = (other.partition(".") for other in self.sorts)
        return [field for owner, _, field in held if owner == name != "self" and field]

    @cached_property
    def _field_terms(self) -> list[Term]:
        return [
            Term(f"{name}.{field}", self.sorts[f"{name}.{field}"], ATOM, 0.3, line)
            for name, line in self.assigned.items()
            for field in self.fields_of(name)
        ]

    @cached_property
    def tuples(self) -> list[tuple[Function, ast.Tuple]]:
        """The tuples of plain names, in all the functions beside it."""
        functions = (function for module in self.modules for function in module.functions.values())
        return [(function, node) for function in functions for node in tuples_in(function.node)]

    @cached_property
    def _names_in_tuples(self) -> dict[ast.AST, list[str]]:
        return {node: [variable(item) for item in node.elts] for _, node in self.tuples}

    def tuples_like(self, names: Sequence[str]) -> list[list[str]]:
        """Other tuples that have most of their names in common with this one."""
        own = set(names)
        return [
            other
            for other in self._names_in_tuples.values()
            if 2 * len(own.intersection(other)) > max(len(other), len(names)) and other != names
        ]

    def is_unpacked_as_packed(self, node: ast.expr) -> bool:
        """Whether it has a counterpart with just its names, and none that is only nearly so."""
        names = self._names_in_tuples.get(node, [])
        others = [n for at, n in self._names_in_tuples.items() if is_target(at) != is_target(node)]
        reordered = any(other != names and sorted(other) == sorted(names) for other in others)
        return len(names) > 3 and names in others and not reordered

    def conditions(self, terms: Sequence[Term]) -> list[str]:
        """What its class tests elsewhere, and whether a counter is short of its last value."""
        found = [
            ast.unparse(statement.node.test)
            for function in self.relatives
            for statement in function.statements
            if isinstance(statement.node, ast.If)
        ]
        counters = [
            variable(statement.node.target)
            for statement in self.function.statements
            if isinstance(statement.node, ast.For)
        ]
        limits = [t.text for t in terms if t.sort == "int" and t.text not in counters]
        for counter in filter(None, counters):
            found += [f"{counter} < {limit}{step}" for limit in limits for step in ("", " - 1")]
        return list(dict.fromkeys(found))
