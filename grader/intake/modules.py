"""Makes the handout's modules from code that lives in a notebook."""

import ast
import builtins
import re
import textwrap
from collections.abc import Iterator
from functools import lru_cache

from grader.assignment.public import Assignment
from grader.intake.cells import Cell
from grader.intake.listing import MAX_SOURCE
from grader.intake.progress import code_lines, to_do, unwritten
from grader.intake.statements import Statement, statements
from grader.intake.storage import MB, Unreadable
from grader.model.submission import Source, Submission

MAX_LINES = 20_000
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+%%(\w+)(.*)")
_BINDS = re.compile(r"^\w[\w, ]*+=|^[ \t]*+(?:from|import) .*", re.M)
_HOLDS_PYTHON = ("writefile", "file", "time", "capture", "prun")
Bindings = dict[str, list[tuple[int, Statement]]]  # by name: (cell, statement) that make it


@lru_cache(maxsize=32)
def _bound(text: str) -> dict[str, Statement]:
    return {name: statement for statement in statements(text) for name in statement.names}


def _unwritten(statement: Statement | None, given: Statement | None) -> bool:
    return statement is None or (given is not None and unwritten(statement.text, given.text))


def _python(cells: list[Cell]) -> Iterator[tuple[int, str, list[str]]]:
    """Each code cell's number, its code line for line, and the arguments of its %%writefile."""
    for number, is_code, text, *_ in cells:
        magic = _CELL_MAGIC.match(text)
        if is_code and not magic:
            yield number, textwrap.dedent(text), []
        elif is_code and magic and magic[1] in _HOLDS_PYTHON:
            body = "\n" * magic[0].count("\n") + text[magic.end() :]
            yield number, body, magic[2].split() if magic[1].endswith("file") else []


def add_code(
    cells: list[Cell],
    origin: str,
    assignment: Assignment,
    submission: Submission,
    override: bool = False,
) -> None:
    """The notebook supplies what the .py files leave unwritten; with `override`, all it has."""
    code = "\n".join(cell.text for cell in cells if cell.is_code)
    if len(code) > MAX_SOURCE or code.count("\n") > MAX_LINES:
        limit = f"{MAX_LINES:,} lines or {MAX_SOURCE // MB} MB"
        raise Unreadable(f"{origin} holds more code than the limit of {limit}")
    modules = {path.rpartition("/")[2][:-3] for path in assignment.starter}
    stubs = {n: s for text in assignment.starter.values() for n, s in _bound(text).items()}
    bindings: Bindings = {}
    written: dict[str, Source] = {}
    for number, text, arguments in _python(cells):
        _write_file(written, arguments, Source(text, origin), number)
        for statement in statements(text):
            node = statement.node
            ours = (
                isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[-1] in modules
            )
            if ours and " as " not in statement.text:
                continue  # made again below, and only where it cannot go round in a circle
            for name in statement.names:
                if name in bindings and name in stubs and _unwritten(statement, stubs[name]):
                    continue  # a second copy of the empty cell
                builds_on = name == "*" or (
                    not statement.is_definition and name in statement.uses()
                )
                earlier = bindings.get(name, [])[-20:] if builds_on else []
                bindings[name] = [*earlier, (number, statement)]
    for path, source in written.items():
        given = assignment.starter.get(path)
        own = submission.sources.get(path)
        if path not in assignment.manifest.files and (own is None or own.text == given):
            submission.sources[path] = source
    made_by_running = set(re.findall(r"\w+", " ".join(_BINDS.findall(code))))
    for path in assignment.manifest.files:
        for name in sorted(_fill_in(path, bindings, origin, assignment, submission, override)):
            if name in made_by_running:
                submission.hold(f"{origin} makes `{name}` with code that is not run for grading.")


def _write_file(written: dict[str, Source], arguments: list[str], body: Source, cell: int) -> None:
    path = arguments[-1].strip("'\"").removeprefix("./") if arguments else ""
    if re.fullmatch(r"(\w+/){0,9}\w+\.py", path):
        cells = tuple((cell, line) for line in range(1, body.text.count("\n") + 2))
        if path in written and {"-a", "--append"} & set(arguments):
            body = body._replace(text=f"{written[path].text}\n{body.text}")
            cells = written[path].cells + cells
        written[path] = body._replace(cells=cells)


def _fill_in(
    path: str,
    bindings: Bindings,
    origin: str,
    assignment: Assignment,
    submission: Submission,
    override: bool,
) -> set[str]:
    """Returns the names that the code taken uses, and that nothing taken makes."""
    starter = assignment.starter.get(path, "")
    base = submission.sources.get(path) or Source(starter, path)
    own, given = _bound(base.text), _bound(starter)
    elsewhere = {
        name: other[:-3].replace("/", ".")
        for other, text in assignment.starter.items()
        for name, statement in _bound(text).items()
        if other != path and statement.is_definition and not name.startswith("_")
    }
    graded_elsewhere = {
        name
        for other in assignment.manifest.files
        for name in to_do(assignment.starter.get(other, ""))
        if other != path
    }

    def is_open(name: str) -> bool:
        return name in bindings and (override or _unwritten(own.get(name), given.get(name)))

    offered = [name for name in to_do(starter) if name in bindings]
    written = [name for name in offered if not _unwritten(bindings[name][-1][1], given[name])]
    if kept := [
        name
        for name in written
        if not is_open(name)
        and code_lines(own[name].text) != code_lines(bindings[name][-1][1].text)
    ]:
        submission.warn(
            f"Both {base.origin} and {origin} define {', '.join(kept)}; the .py file counts."
        )
    wanted = [
        name for name in (written if path in submission.sources else offered) if is_open(name)
    ]
    if not wanted:
        return set()
    submission.notes.append(f"Took {', '.join(wanted)} from {origin}.")

    taken: dict[tuple[int, int, str], Statement] = {}
    imports: list[str] = []
    waiting = [*wanted, *(n for n, s in given.items() if s.is_definition and is_open(n))]
    seen = set(waiting)
    while waiting:
        name = waiting.pop()
        if name not in graded_elsewhere and is_open(name):
            for cell, statement in bindings[name]:
                taken[cell, statement.line, statement.text] = statement
                waiting += statement.uses() - seen
                seen.update(waiting)
        elif name in elsewhere and name not in own:
            imports.append(f"from {elsewhere[name]} import {name}")
    if unknown := _unknown(list(taken.values()), {*own, *elsewhere, *bindings}):
        taken.update({(cell, s.line, s.text): s for cell, s in bindings.get("*", [])})

    # A replaced definition is blanked, so the other lines of the file keep their numbers.
    lines = base.text.split("\n")
    defined = {name for s in taken.values() if s.is_definition for name in s.names}
    for old in (own[name] for name in defined if name in own and own[name].is_definition):
        count = old.text.count("\n") + 1
        lines[old.line - 1 : old.line - 1 + count] = [""] * count
    lines += sorted(imports)
    where = [(0, line) for line in range(1, len(lines) + 1)]

    def turn(key: tuple[int, int, str]) -> tuple[int, tuple[int, int, str]]:
        """Imports, then constants, then the rest, whatever the order of the cells."""
        statement = taken[key]
        if isinstance(statement.node, ast.Import | ast.ImportFrom):
            return 0, key
        return 2 if statement.is_definition or statement.uses() & defined else 1, key

    for cell, first, text in sorted(taken, key=turn):
        lines += text.split("\n")
        where += [(cell, first + offset) for offset in range(text.count("\n") + 1)]
    submission.sources[path] = Source("\n".join(lines) + "\n", origin, tuple(where), base.origin)
    return unknown


def _unknown(taken: list[Statement], known: set[str]) -> set[str]:
    """Names that only a star import can explain."""
    nodes = [node for statement in taken if statement.node for node in ast.walk(statement.node)]
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {(n.asname or n.name).split(".")[0] for n in nodes if isinstance(n, ast.alias)}
    return {n.id for n in nodes if isinstance(n, ast.Name)} - local - known - set(vars(builtins))
