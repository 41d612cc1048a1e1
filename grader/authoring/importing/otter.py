"""Reads an otter master notebook, in which raw cells begin and end each block."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from grader.assignment.regions import solution_lines
from grader.assignment.script import python_of, tags_of
from grader.authoring.importing.assertions import is_equality
from grader.authoring.importing.source import PLACEHOLDER, Graded, Source, Test, fenced
from grader.errors import GraderError

Cell = Mapping[str, Any]
Block = list[tuple[str, int, Cell]]  # each cell, after the block that it lies in and its number
_BOUNDARY = re.compile(r"\s*#+ *(?:(BEGIN|END) +(\w+)|ASSIGNMENT CONFIG)[^\n]*\n?(.*)", re.I | re.S)
_FENCE = re.compile(r"\s*```otter\s*\n(.*)\n```\s*", re.S)
_TEST_CONFIG = re.compile(r"\s*[^\n]*# *BEGIN TEST CONFIG\s*\n(.*?)[^\n]*# *END TEST CONFIG", re.S)
_HIDDEN = re.compile(r"\s*#[^\n]*\bhidden\b", re.I)
_HEADING = re.compile(r"\A#+ *solution *#*\n", re.I)  # as older notebooks begin a solution cell
_IGNORED_CELL = re.compile(r"\s*(## *ignore *##|# *ignore)[ \t]*(\n|$)", re.I)
_IGNORED = re.compile(r"(?ms)^[^\n]*# BEGIN IGNORE.*?# END IGNORE[^\n]*$|^[^\n]*# IGNORE[ \t]*$")


def _boundary(cell: Cell) -> re.Match[str] | None:
    if cell["cell_type"] == "markdown" and (fence := _FENCE.fullmatch(cell["source"])):
        return _BOUNDARY.match(fence[1])
    return _BOUNDARY.match(cell["source"]) if cell["cell_type"] == "raw" else None


def is_otter(cells: Sequence[Cell]) -> bool:
    return any(
        (mark := _boundary(cell)) and (mark[2] or "").upper() == "QUESTION" for cell in cells
    )


def _settings(text: str, where: str) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(text) or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise GraderError(f"{where}: its settings cannot be read: {error}") from None


def read_otter(cells: Sequence[Cell], source: Source) -> None:
    inside: list[str] = []
    block: Block = []
    settings: dict[str, Any] = {}
    for number, cell in enumerate(cells, 1):
        mark, where = _boundary(cell), f"{source.name}, cell {number}"
        if mark is None:
            text = _IGNORED.sub("", cell["source"])
            cell = {**cell, "source": _HEADING.sub("", text) if solution_lines(text) else text}
            if _IGNORED_CELL.match(cells[number - 1]["source"]) or "otter_ignore" in tags_of(cell):
                continue
            if inside:
                block.append((inside[-1], number, cell))
            else:
                source.copy(number, cell)
        elif not mark[1]:
            _read_config(_settings(mark[3], where), source)
        elif mark[1].upper() == "BEGIN":
            inside.append(mark[2].upper())
            if inside[0] != "QUESTION" or inside[1:] not in (
                [],
                ["SOLUTION"],
                ["TESTS"],
                ["PROMPT"],
            ):
                raise GraderError(f"{where}: BEGIN {mark[2]} cannot stand here")
            if len(inside) == 1:
                block, settings = [], {"name": f"cell-{number}"} | _settings(mark[3], where)
        elif not inside or inside.pop() != mark[2].upper():
            raise GraderError(f"{where}: END {mark[2]} ends no such block")
        elif not inside:
            _read_question(block, settings, source)
    if inside:
        raise GraderError(f"{source.name}: a {inside[-1]} block never ends")


def _read_config(config: Mapping[str, Any], source: Source) -> None:
    source.files += map(str, config.get("files") or ())
    if config.get("seed"):
        source.notes.append("`seed`: students get the solution's seed, not one of their own.")
    if config.get("autograder_files"):
        source.notes.append("`autograder_files` were not copied: all that code can read is public.")
    generate = config.get("generate")
    for key in ("plugins", "score_threshold", "points_possible"):
        if config.get(key) or (isinstance(generate, dict) and generate.get(key)):
            source.notes.append(f"`{key}` has no counterpart, and was left out.")


def _read_question(block: Block, settings: Mapping[str, Any], source: Source) -> None:
    name, stated = source.part_name(settings["name"]), settings.get("points")
    tests = [(number, cell) for kind, number, cell in block if kind == "TESTS"]
    read = [_read_test(n, cell, source) for n, cell in tests if cell["cell_type"] == "code"]
    by_hand = settings.get("manual") or not read
    tags: list[str] = []
    if by_hand and (settings.get("manual") or stated):
        model = "\n\n".join(fenced(cell) for kind, _, cell in block if kind == "SOLUTION")
        worth = stated if isinstance(stated, int | float) and not read else 1
        asking = [cell for kind, _, cell in block if kind == "QUESTION"]
        prompt = "\n\n".join(c["source"] for c in asking if c["cell_type"] == "markdown")
        tags = source.ask(name, prompt, worth, model) if worth else []
        if read or stated is None:
            source.notes.append(f"{name} states no points for marking by hand, so that got 1.")

    own, has_prompt = [], any(kind == "PROMPT" for kind, _, _ in block)
    for kind, number, cell in block:
        if kind == "QUESTION":
            own.append(source.copy(number, cell, tags[1:]))
        elif kind == "PROMPT" or (kind == "SOLUTION" and cell["cell_type"] == "code"):
            own.append(source.copy(number, cell, tags[:1] if read else tags))
        elif kind == "SOLUTION" and not has_prompt:
            own.append(source.add("markdown", PLACEHOLDER, tags))
            has_prompt = True
    if read and (points := _share_out(read, stated, name, source)):
        checks = [test for test, _ in read]
        if settings.get("all_or_nothing"):
            checks = _as_one(checks, points)
        source.parts.append(Graded(name, points, checks, own))
        source.add("code", f'grader.check("{name}")', [f"for:{name}"])
    elif read:
        source.notes.append(f"{name} has no points, so its tests were left out.")


def _as_one(tests: list[Test], points: float) -> list[Test]:
    """One that earns the points, and before it the public ones if it is hidden."""
    public = "\n".join(test.text for test in tests if not test.hidden)
    if not any(test.hidden for test in tests):
        return [Test(tests[0].cell, public, False, points)]
    whole = "\n".join(test.text for test in tests)
    return [Test(tests[0].cell, public, False, 0), Test(tests[0].cell, whole, True, points)]


def _read_test(number: int, cell: Cell, source: Source) -> tuple[Test, float | None]:
    """With the points that it states."""
    text, where = cell["source"], f"{source.name}, cell {number}"
    config = _TEST_CONFIG.match(text)
    settings = _settings(config[1], where) if config else {}
    hidden = bool(settings.get("hidden", _HIDDEN.match(text)))
    try:
        body = ast.parse(python_of(text[config.end() :] if config else text)).body
    except SyntaxError as error:
        raise GraderError(f"{where}: this test is not valid Python ({error.msg})") from None
    python = _called(body) or _asserted(body, cell)
    hint = str(settings.get("failure_message") or "")
    return Test(number, python, hidden, 0, hint), settings.get("points")


def _called(body: list[ast.stmt]) -> str | None:
    """A test that is a function, whose parameters are names of the notebook."""
    match body:
        case [ast.FunctionDef(name) as test] | [
            ast.FunctionDef(name) as test,
            ast.Expr(ast.Call()),
        ]:
            if len(body) == 2 and not name.startswith("test"):
                return None
            names = [parameter.arg for parameter in test.args.args]
            lines = ["env = globals()"] if "env" in names else []
            if any(isinstance(node, ast.Return) for node in ast.walk(test)):
                return "\n".join([*lines, ast.unparse(test), f"{name}({', '.join(names)})"])
            return "\n".join([*lines, *map(ast.unparse, test.body)])
    return None


def _asserted(body: list[ast.stmt], cell: Cell) -> str:
    """A doctest: what the cell shows and prints must be what it does for the solution."""
    shown = ["".join(o.get("data", {}).get("text/plain", "")) for o in cell.get("outputs", ())]
    for node in (node for statement in body for node in ast.walk(statement)):
        match node:
            case ast.Expr(ast.Call(ast.Name("print"), values)) if values:
                value = values[0] if len(values) == 1 else ast.Tuple(values, ast.Load())
                node.value = _seeing(value)
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(value) if node is body[-1] and _is_claim(value, shown):
                body = [*body[:-1], ast.Assert(value)]
            case ast.Expr(value) if node is body[-1] and (any(shown) or not _only_asserts(value)):
                node.value = _seeing(value)
    return "\n".join(map(ast.unparse, body))


def _is_claim(value: ast.expr, shown: list[str]) -> bool:
    """A cell that was never run shows nothing, so there its form decides."""
    return "True" in shown or (not any(shown) and is_equality(value))


def _only_asserts(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and "assert" in ast.unparse(value.func)


def _seeing(value: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("see", ast.Load()), [ast.Constant(ast.unparse(value)), value], [])


def _share_out(
    tests: list[tuple[Test, float | None]], total: Any, name: str, source: Source
) -> float:
    """Gives each test its points by otter's rules, and returns their sum."""
    if isinstance(total, dict):
        total = total.get("each", 1) * len(tests)
    stated = [points for _, points in tests]
    if isinstance(total, list):
        stated, total = total, None
    numbers = all(isinstance(points, int | float | None) for points in (total, *stated))
    if not numbers or len(stated) != len(tests):
        raise GraderError(f"{source.name}: {name} needs a number of points, or one for each test")
    given = sum(points or 0 for points in stated)
    rest = (0 if given else 1) if total is None else total - given
    if rest < 0:
        raise GraderError(f"{source.name}: the tests of {name} have more points than it has")
    for (test, _), points in zip(tests, stated, strict=True):
        test.points = rest / stated.count(None) if points is None else points
    return round(sum(test.points for test, _ in tests), 6)
