"""A notebook that students work in, as one Python text: its script.

A comment begins each cell, and another marks the place where a part is tested.
"""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from grader.errors import GraderError

TOP_LEVEL = "<notebook>"  # the name of all that stands outside functions and classes
_CELL, _TEST = "# %% cell", "# %% test "
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+%%(\w+).*")
_LINE_MAGIC = re.compile(r"(\s*+)(?:[\w, ]++=\s*+)?[%!]")
_RUNS_ITS_CELL = ("time", "capture", "prun")
_CHECK = re.compile(r"""^grader\.check\(["']([\w-]+)["']\)""", re.M)


class Script(NamedTuple):
    text: str
    cells: tuple[tuple[int, int], ...]  # each line's (cell, line in it)


def is_notebook(file: str) -> bool:
    return file.endswith(".ipynb")


def is_script(file: str, text: str) -> bool:
    return is_notebook(file) and text.startswith(_CELL)


def as_name(label: str) -> str:
    """The name of a part, from what another tool calls it."""
    name = re.sub(r"[^\w-]+", "_", label, flags=re.ASCII)
    return name if name[:1].isalpha() else f"part_{name}"


def source_of(cell: Mapping[str, Any]) -> str:
    return "".join(cell.get("source") or "").replace("\r\n", "\n")


def tags_of(cell: Mapping[str, Any]) -> tuple[str, ...]:
    """Its own tags, and those that nbgrader's metadata amounts to."""
    metadata = cell.get("metadata")
    if not isinstance(metadata, dict):
        return ()
    own, theirs = metadata.get("tags"), metadata.get("nbgrader")
    tags = [tag for tag in own if isinstance(tag, str)] if isinstance(own, list) else []
    if isinstance(theirs, dict) and theirs.get("grade") and theirs.get("grade_id"):
        role = "id" if theirs.get("solution") else "test"
        tags.append(f"{role}:{as_name(str(theirs['grade_id']))}")
    elif isinstance(theirs, dict) and theirs.get("task"):
        tags.append(f"task:{theirs.get('grade_id')}")
    return tuple(tags)


def tagged(tags: Iterable[str], role: str) -> list[str]:
    """The NAME of each tag `role:NAME`."""
    return [tag.partition(":")[2] for tag in tags if tag.startswith(f"{role}:")]


def script_of(code_cells: Iterable[tuple[int, str, Iterable[str]]]) -> Script:
    """From each code cell's number, text and tags. A cell of tests only marks its place."""
    lines, places = [_CELL], [(1, 1)]
    for number, text, tags in code_cells:
        tests = tagged(tags, "test")
        code = [] if tests else python_of(text).replace("# %% ", "# %%% ").split("\n")
        marks = [_TEST + as_name(name) for name in tests or _CHECK.findall(text)]
        lines += [*code, *marks, _CELL]
        places += [(number, line) for line in range(1, len(code) + len(marks) + 2)]
    return Script("\n".join(lines) + "\n", tuple(places))


def read_notebook(text: str, file: str) -> dict[str, Any]:
    """One of the staff's. Students' notebooks are read by grader.intake."""
    try:
        notebook: dict[str, Any] = json.loads(text)
        for cell in notebook["cells"]:
            cell["source"], cell["cell_type"] = source_of(cell), str(cell["cell_type"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GraderError(f"{file} is not a notebook of format 4 ({error!r})") from None
    return notebook


def script_in(notebook: Mapping[str, Any]) -> str:
    cells = enumerate(notebook["cells"], 1)
    code = ((n, cell["source"], tags_of(cell)) for n, cell in cells if cell["cell_type"] == "code")
    return script_of(code).text


def python_of(cell: str) -> str:
    """Line for line, less what only IPython understands."""
    if magic := _CELL_MAGIC.match(cell):
        runs = magic[1] in _RUNS_ITS_CELL
        cell = "\n" * magic[0].count("\n") + cell[magic.end() :] if runs else ""
    lines = textwrap.dedent(cell).split("\n")
    # Only a line that Python rejects is a magic: `% 2` may well continue an expression.
    for _ in range(min(sum(bool(_LINE_MAGIC.match(line)) for line in lines), 50)):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse("\n".join(lines))
            break
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            at = min(getattr(error, "lineno", 1) or 1, len(lines)) - 1
            if not (magic := _LINE_MAGIC.match(lines[at])):
                break
            lines[at] = f"{magic[1]}pass"
    return "\n".join(lines)


def cells_in(script: str) -> Iterator[tuple[int, str]]:
    """Each cell's first line in the script, and its text."""
    line = 1
    for text in re.split(rf"(?m)^(?={_CELL}$)", script):
        yield line, text
        line += text.count("\n")


def tested_at(script: str, part: str) -> int | None:
    """The line of the last place where that part is tested."""
    at = script.rfind(f"\n{_TEST}{part}\n")
    return script.count("\n", 0, at) + 2 if at >= 0 else None


def names_read(node: ast.AST) -> set[str]:
    """At worst with a few of a function's own."""
    names = (item for item in ast.walk(node) if isinstance(item, ast.Name))
    read = {name.id for name in names if not isinstance(name.ctx, ast.Store)}
    if isinstance(node, ast.FunctionDef):
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        read -= {item.arg for item in ast.walk(node.args) if isinstance(item, ast.arg)}
        if not names_declared_global(node):
            own = (item for item in ast.walk(node) if isinstance(item, ast.Name))
            read -= {name.id for name in own if isinstance(name.ctx, ast.Store)}
        read = read.union(*map(names_read, defaults))
    return read


def names_declared_global(node: ast.AST) -> set[str]:
    return {name for item in ast.walk(node) if isinstance(item, ast.Global) for name in item.names}


def names_set(node: ast.AST) -> set[str]:
    """What a top-level statement binds, or stores an item or attribute of."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, asname):
            return {asname or name.partition(".")[0]}
        case ast.Name(name, ast.Store()):
            return {name}
        case ast.Attribute(holder, _, ast.Store()) | ast.Subscript(holder, _, ast.Store()):
            while isinstance(holder, ast.Attribute | ast.Subscript):
                holder = holder.value
            return {holder.id} if isinstance(holder, ast.Name) else set()
        case ast.comprehension() | ast.Lambda():
            return set()
    return set[str]().union(*map(names_set, ast.iter_child_nodes(node)))
