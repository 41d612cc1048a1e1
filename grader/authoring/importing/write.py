"""Tries each test on the solution, and writes the assignment's two folders."""

import ast
import json
import keyword
import re
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterator, Sequence
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

from grader.assignment.manifest import MANIFEST
from grader.assignment.public import read_text
from grader.assignment.regions import solution_lines
from grader.assignment.script import python_of, read_notebook, script_in
from grader.authoring.cells import notebook_text
from grader.authoring.importing.nbgrader import is_nbgrader, read_nbgrader
from grader.authoring.importing.otter import is_otter, read_otter
from grader.authoring.importing.source import Source
from grader.authoring.importing.trial import Converted, Trial, imported_by
from grader.authoring.new import build_new
from grader.errors import GraderError
from grader.files import write_atomically
from grader.sandbox.notebook import DISPLAYS

_OPENING = (
    "**Save the notebook before you run a `grader.check` cell:** it checks the file as saved."
)
_CLOSING = "To hand in, save the notebook and run `grader pack` in a terminal in this folder."
_PUBLIC = '''"""The checks. Each runs a test among the notebook's names, and returns what it saw."""

from grader import Part
'''
_STAFF = "# The hidden tests. This file goes on from the public checks.py, and sees its names.\n"


def from_notebook(public: Path, secret: Path, path: Path) -> list[str]:
    """Returns what was made, and what could not be turned."""
    notebook = read_notebook(read_text(path), str(path))
    source = _read(notebook["cells"], path.name)
    solution = {"cells": source.cells, "nbformat": 4, "nbformat_minor": 5}
    solution["metadata"] = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
    }
    starter = public / "starter"
    starter.mkdir(parents=True)
    copied = _copy_files(path, source, starter)
    script = script_in(solution)
    modules = {p.relative_to(starter).as_posix(): read_text(p) for p in starter.rglob("*.py")}
    own = {file.partition("/")[0].removesuffix(".py") for file in modules}
    imports = _libraries([script, *modules.values()], own) - DISPLAYS - {"nose"}
    if missing := sorted(name for name in imports if not find_spec(name)):
        raise GraderError(f"{path.name} imports {', '.join(missing)}: install that first")
    tested = _libraries([test.text for part in source.parts for test in part.tests], own)
    with chdir(starter):
        trial = Trial(source, modules | {path.name: script}, imports | tested)
        parts = [found for part in source.parts if (found := trial.convert(part)).checks]
    if not parts:
        raise GraderError("\n".join([f"{path.name} has no test that can be run.", *source.notes]))
    trial.tag_cells(parts)
    imports |= _libraries([check.text for part in parts for check in part.checks], own)

    write_atomically(secret / "solution" / path.name, notebook_text(solution))
    write_atomically(public / MANIFEST, _manifest(public.name, source, parts, imports))
    write_atomically(public / "checks.py", _PUBLIC + "".join(map(_public_checks, parts)))
    if staff := "".join(map(_staff_checks, parts)):
        write_atomically(secret / "checks.py", _STAFF + staff)
    if answers := [f"q{q.number} = {_toml(q.answer)}\n" for q in source.questions if q.answer]:
        write_atomically(secret / "answers.toml", "".join(answers))
    checks = [check for part in parts for check in part.checks if check.text]
    made = (
        f"Parts: {len(parts)}, for {sum(part.points for part in parts):g} points. "
        f"Tests: {len(checks)}, of which {sum(check.hidden for check in checks)} hidden. "
        f"Written questions: {len(source.questions)}."
    )
    notes = [made, *([f"Copied into the handout: {', '.join(copied)}."] if copied else [])]
    if source.notes:
        notes += ["Not turned:", *(f"  - {note}" for note in source.notes)]
    return notes + build_new(public, secret)


def _read(cells: Sequence[dict[str, object]], name: str) -> Source:
    source = Source(name)
    source.add("code", "import grader")
    source.add("markdown", _OPENING)
    if is_otter(cells):
        read_otter(cells, source)
    elif is_nbgrader(cells):
        read_nbgrader(cells, source)
    else:
        raise GraderError(
            f"{name} has neither nbgrader's cell metadata nor otter's `# BEGIN QUESTION` raw cells"
        )
    source.add("markdown", _CLOSING)
    source.problems.raise_any()
    if not source.parts:
        raise GraderError(f"{name} has no test with points, and an assignment needs one")
    code = [python_of(cell["source"]) for cell in source.cells if cell["cell_type"] == "code"]
    if not any(map(solution_lines, code)):
        raise GraderError(f"{name} marks no solution: is it the students' copy?")
    return source


def _libraries(texts: Sequence[str], own: Collection[str]) -> set[str]:
    names = {name for text in texts for name in imported_by(text)}
    return names - sys.stdlib_module_names - set(own) - {"nose", "otter", "grader"}


def _copy_files(notebook: Path, source: Source, starter: Path) -> list[str]:
    """What lies beside the notebook, and is named in what students see or in the solution."""
    tests = [test.text for part in source.parts for test in part.tests if not test.hidden]
    text = "\n".join([*(cell["source"] for cell in source.cells), *tests])
    imported = set(imported_by(text))
    copied = []
    for path in sorted(notebook.resolve().parent.iterdir()):
        name = re.escape(path.name) + (r"[/\"']" if path.is_dir() else r"(?![\w.])")
        listed = any(Path(file).parts[:1] == (path.name,) for file in source.files)
        named = re.search(rf"""["'(](\./)?{name}""", text)
        if not (listed or named or path.name.removesuffix(".py") in imported):
            continue
        if path.suffix == ".ipynb" or path in starter.resolve().parents:
            continue
        if path.is_dir():
            litter = shutil.ignore_patterns(".*", "__pycache__", "*.ipynb")
            shutil.copytree(path, starter / path.name, ignore=litter)
        else:
            shutil.copyfile(path, starter / path.name)
        copied.append(path.name)
    return copied


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _manifest(name: str, source: Source, parts: list[Converted], imports: set[str]) -> str:
    texts = (cell["source"] for cell in source.cells if cell["cell_type"] == "markdown")
    heading = re.search(r"(?m)^# +(.+)", "\n".join(texts))
    lines = [
        f'name = "{name}"',
        f"title = {_toml(heading[1].strip() if heading else name)}",
        f"files = [{_toml(source.name)}]  # students work in the notebook itself",
        f"notebook = {_toml(source.name)}",
        f"imports = {_toml(sorted(imports | {'numpy'}))}  # all that students may import",
        "\n[limits]  # for each check, which runs the cells above it too",
        "cpu_seconds = 10",
        "memory_mb = 1024",
        "\n[faults]",
        'pricing = "slips"  # or "checks", for the scores that nbgrader and otter give',
        "\n[parts]  # points; 0 drops one",
        *(f"{part.name} = {part.points:g}" for part in parts),
        *(["\n[questions]"] if source.questions else []),
    ]
    for question in source.questions:
        title, points = _toml(question.title), question.points
        lines.append(f"{question.number} = {{ title = {title}, points = {points:g} }}")
    return "\n".join(lines) + "\n"


def _variable(part: Converted) -> str:
    name = part.name.replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) or name in ("code", "rng", "Part") else name


def _public_checks(part: Converted) -> str:
    names = ", ".join(map(_toml, part.names))
    head = f'\n\n{_variable(part)} = Part("{part.name}", {_toml(part.title)}, [{names}])\n'
    return head + "".join(_checks(part, hidden=False))


def _staff_checks(part: Converted) -> str:
    text = "".join(_checks(part, hidden=True))
    if not any(check.points for check in part.checks if not check.hidden):
        text += f"\n\nfor check in {_variable(part)}.checks:  # only the hidden tests earn points\n"
        text += '    if not check.name.startswith("hidden"):\n        check.points = 0\n'
    return text


def _checks(part: Converted, hidden: bool) -> Iterator[str]:
    checks = [check for check in part.checks if check.hidden == hidden]
    unweighted = not any(check.points for check in checks)  # `grader check` needs some weight
    for number, check in enumerate(checks, 1):
        words = "\n\n    ".join(filter(None, [check.title, " ".join(check.hint.split())]))
        words = words.replace("\\", "\\\\").replace('"', '\\"')
        body = "\n" + textwrap.indent(check.text, " " * 8) + "\n    "
        is_plain = '"""' not in body and _same(textwrap.dedent(body), check.text)
        text = f'r"""{body}"""' if is_plain and check.text else repr(check.text)
        points = 1 if unweighted and not hidden else check.points
        yield (
            f"\n\n@{_variable(part)}.check(points={points:.6g})\n"
            f"def {'hidden' if hidden else 'test'}_{number}(code, rng):\n"
            f'    """{words}"""\n'
            f"    return code.run_cell({_variable(part)}, {text})\n"
        )


def _same(one: str, other: str) -> bool:
    return ast.dump(ast.parse(one)) == ast.dump(ast.parse(other))
