"""A submission's functions as text and as syntax, with the lines that the student wrote."""

import ast
import re
import warnings
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple, Self

from grader.assignment.regions import regions
from grader.assignment.script import TOP_LEVEL, cells_in, is_notebook, names_read, names_set
from grader.sandbox.repair import Break, repair

Node = ast.expr | ast.stmt | ast.keyword | ast.arg
_DEFINITION = ast.FunctionDef | ast.ClassDef
_NOT_CODE = re.compile(r"""(?s)("{3}|'{3}).*?\1|#[^\n]*""")
_DEFINED = re.compile(r"(?m)^(?:def|class) +(\w+)")
_TARGET = re.compile(r"(?m)^[^=\n(]*(?<![-+*/<>!=])=(?!=)")
_TOKEN = re.compile(r"(?!np\b|self\b|axis\b|keepdims\b)\b[\w]+(?:\.\d+)?|\*\*|[-+*/@%<>]|[=!]=")


def parse(text: str) -> ast.Module | None:
    """The tree of a text that Python would accept. Nothing of it is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            compile(tree, "", "exec", dont_inherit=True)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    return tree


class Statement(NamedTuple):
    node: ast.stmt
    block: list[ast.stmt]  # it and its neighbours
    parent: ast.stmt

    @property
    def lines(self) -> range:
        """Of a compound statement, only its head."""
        body = getattr(self.node, "body", None)
        last = body[0].lineno - 1 if body else self.node.end_lineno or 0
        return range(self.node.lineno, max(last, self.node.lineno) + 1)


@dataclass(eq=False)
class Module:
    file: str
    text: str
    starter: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def parsed(self) -> tuple[ast.Module, list[Break]]:
        """The tree of all that parses, and what does not."""
        if tree := parse(self.text):
            return tree, []
        with warnings.catch_warnings(action="ignore"):
            text, breaks = repair(self.text)
        return parse(text) or ast.Module([], []), breaks

    @cached_property
    def loose_words(self) -> set[str]:
        """The names outside its definitions, as in a table of layers or an `import ... as`."""
        found = set()
        for top in self.parsed[0].body:
            for node in () if isinstance(top, ast.FunctionDef | ast.ClassDef) else ast.walk(top):
                match node:
                    case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name, str()):
                        found.add(name)
        return found

    @cached_property
    def functions(self) -> dict[str, Function]:
        """The top-level functions and the methods, by qualified name. The last of a name wins."""
        tree, breaks = self.parsed
        found = {}
        for top in tree.body:
            owner = f"{top.name}." if isinstance(top, ast.ClassDef) else ""
            for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                if isinstance(node, ast.FunctionDef):
                    broken = next((b for b in breaks if b.first == node.lineno), None)
                    found[owner + node.name] = Function(self, owner + node.name, node, broken)
        if is_notebook(self.file):
            found[TOP_LEVEL] = TopLevel.of(self)  # last, since its lines span all the others'
        return found

    @cached_property
    def added(self) -> Added:
        return Added.of(self)

    @cached_property
    def function_of_line(self) -> dict[int, Function]:
        return {line: f for f in reversed(self.functions.values()) for line in f.lines}

    @cached_property
    def defined(self) -> list[str]:
        """The names of its functions and classes, found without parsing it."""
        return _DEFINED.findall(self.text)

    def offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        if not text.isascii():  # the syntax tree counts bytes
            column = len(text.encode(errors="replace")[:column].decode(errors="ignore"))
        return self.line_starts[line - 1] + column


@dataclass(eq=False)
class Function:
    module: Module
    name: str
    node: ast.FunctionDef
    broken: Break | None  # if it does not parse, `node` is only a stand-in

    @property
    def file(self) -> str:
        return self.module.file

    @cached_property
    def lines(self) -> range:
        last = self.broken.last if self.broken else self.node.end_lineno or 0
        return range(self.node.lineno, last + 1)

    @cached_property
    def extent(self) -> tuple[int, int]:
        starts = self.module.line_starts
        return starts[self.lines.start - 1], starts[self.lines.stop - 1] - 1

    def span(self, node: Node) -> tuple[int, int]:
        offset = self.module.offset
        end = offset(node.end_lineno or 0, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end

    def text(self, node: Node) -> str:
        start, end = self.span(node)
        return self.module.text[start:end]

    @cached_property
    def statements(self) -> list[Statement]:
        return [] if self.broken else list(_statements(self.node))

    @cached_property
    def code(self) -> dict[int, str]:
        """Its lines that hold code, without comments and docstrings."""
        start, end = self.extent
        text = _NOT_CODE.sub(lambda m: "\n" * m[0].count("\n"), self.module.text[start:end])
        lines = enumerate((line.rstrip() for line in text.split("\n")), self.lines.start)
        return {number: line for number, line in lines if line.strip()}

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[A-Za-z_]\w*", "\n".join(self.code.values())))

    @cached_property
    def given(self) -> Function | None:
        """The same function in the starter."""
        return given_module(self.file, self.module.starter).functions.get(self.name)

    @cached_property
    def regions(self) -> list[range]:
        # A closing marker may follow the last statement.
        lines = self.module.lines[self.lines.start - 1 : self.lines.stop + 3]
        marked = regions("\n".join(lines), self.lines.start)
        return [range(first, last + 1) for first, last in marked if first <= self.lines.stop]

    @cached_property
    def written(self) -> set[int]:
        """The lines of code that the starter did not supply."""
        numbers = list(self.code)
        given = list(self.given.code.values()) if self.given else []
        matcher = SequenceMatcher(None, list(self.code.values())[:1000], given, autojunk=False)
        kept = {numbers[i + k] for i, _, size in matcher.get_matching_blocks() for k in range(size)}
        kept -= {number for region in self.regions for number in region}
        return {n for n in numbers if n not in kept and self.code[n].strip() != "pass"}

    @property
    def takes_input(self) -> bool:
        """One that does not may only state an answer, which no mend should give away cheaply."""
        return bool(self.node.args.args or self.node.args.posonlyargs or self.node.args.vararg)

    @property
    def is_stub(self) -> bool:
        return any(line.endswith((" pass", "= None")) for line in self.code.values())

    @property
    def is_given(self) -> bool:
        """Whether the starter supplies it whole, though this copy's wording may differ."""
        return self.given is not None and not self.given.regions and not self.given.is_stub

    @property
    def has_empty_region(self) -> bool:
        return any(self.written.isdisjoint(region) for region in self.regions)

    @cached_property
    def size(self) -> int:
        """How much the student wrote in it."""
        return sum(tokens(self.code[number]).total() for number in self.written)

    def statement_at(self, line: int) -> Statement | None:
        return self._statement_of_line.get(line)

    @cached_property
    def _statement_of_line(self) -> dict[int, Statement]:
        return {line: statement for statement in self.statements for line in statement.lines}


class TopLevel(Function):
    """A notebook's statements outside functions and classes, taken as one function."""

    @classmethod
    def of(cls, module: Module) -> Self:
        node = ast.parse("def notebook(): pass").body[0]
        assert isinstance(node, ast.FunctionDef)
        node.body = [s for s in module.parsed[0].body if not isinstance(s, _DEFINITION)]
        node.end_lineno, node.end_col_offset = len(module.lines), 0
        return cls(module, TOP_LEVEL, node, None)

    @cached_property
    def code(self) -> dict[int, str]:
        own = {n for s in self.node.body for n in range(s.lineno, (s.end_lineno or 0) + 1)}
        return {number: line for number, line in super().code.items() if number in own}

    @cached_property
    def written(self) -> set[int]:
        """Less the lines that only state a value: to mend one would be to give the answer."""
        imports = [s for s in self.node.body if isinstance(s, ast.Import | ast.ImportFrom)]
        libraries = {name for statement in imports for name in names_set(statement)}
        working = [s for s in self.node.body if not _only_states(s, libraries)]
        lines = {n for s in working for n in range(s.lineno, (s.end_lineno or 0) + 1)}
        return lines & super().written

    @property
    def is_given(self) -> bool:
        return False

    @property
    def has_empty_region(self) -> bool:
        return False

    def size_of_cell(self, line: int) -> int:
        starts = [first for first, _ in cells_in(self.module.text)]
        own = [n for n in self.written if bisect(starts, n) == bisect(starts, line)]
        return sum(tokens(self.code[number]).total() for number in own)


class Added(TopLevel):
    """The constants and tables that a student added to a module, outside its functions."""

    @cached_property
    def statements(self) -> list[Statement]:
        if is_notebook(self.file):
            return []
        given = set(self.module.starter.split("\n"))
        own = (node for node in self.node.body if not given.issuperset(self.text(node).split("\n")))
        return [Statement(node, [node], self.node) for node in own if isinstance(node, ast.Assign)]

    @cached_property
    def written(self) -> set[int]:
        return {line for statement in self.statements for line in statement.lines}

    @cached_property
    def names(self) -> list[str]:
        return sorted({name for s in self.statements for name in names_set(s.node)})


def _only_states(statement: ast.stmt, libraries: set[str]) -> bool:
    """A plain value, or a table that is typed in."""
    reads = names_read(statement)
    tables = (node for node in ast.walk(statement) if isinstance(node, ast.List | ast.Dict))
    return not reads or (reads <= libraries and any(tables))


def tokens(code: str) -> Counter[str]:
    """The operands and operations in some code: what the size of an edit is measured in."""
    return Counter(_TOKEN.findall(_TARGET.sub("", _NOT_CODE.sub("", code))))


def _statements(parent: ast.stmt) -> Iterator[Statement]:
    blocks = [getattr(parent, name, []) for name in ("body", "orelse", "finalbody")]
    blocks += [handler.body for handler in getattr(parent, "handlers", [])]
    for block in blocks:
        for node in block:
            if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                yield Statement(node, block, parent)
                yield from _statements(node)


@lru_cache(maxsize=64)
def given_module(file: str, starter: str) -> Module:
    return Module(file, starter, starter)
