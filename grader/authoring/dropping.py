"""Takes the parts and questions that have no points out of the handout."""

import ast
import re
from collections.abc import Collection

from grader.assignment.public import Assignment
from grader.assignment.regions import definitions, solution_lines
from grader.errors import GraderError

_PASSAGE = re.compile(r"<!-- for ([\w\- ]+?) -->\n?(.*?)<!-- end -->", re.S)
_CHECK = re.compile(r"grader\.check\(((?:\s*[\"'][\w-]+[\"'],?)+)\s*\)")


def dropped_functions(assignment: Assignment, solutions: Collection[str]) -> set[str]:
    """What students would have written only for parts that are dropped."""
    kept = {n for part in assignment.parts.values() for n in (*part.functions, *part.named_beneath)}
    unasked = {name for part in assignment.dropped_parts for name in part.functions} - kept
    defined = {name: d.text for text in solutions for name, d in definitions(text).items()}
    return {name for name in unasked & defined.keys() if solution_lines(defined[name])}


def without_functions(source: str, names: Collection[str]) -> str:
    """Less these definitions, and less their imports."""
    lines = source.split("\n")
    for node in reversed(ast.parse(source).body):
        first, last = node.lineno - 1, node.end_lineno or 0
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in names:
            first = min([node.lineno, *(item.lineno for item in node.decorator_list)]) - 1
            while last < len(lines) - 1 and not lines[last][:1].strip():
                last += 1  # a closing marker, and the gap before the next definition
            del lines[first:last]
        elif isinstance(node, ast.ImportFrom):
            gone = [alias for alias in node.names if alias.name in names]
            kept = [alias for alias in node.names if alias not in gone]
            shared = {node.lineno, last, *(alias.lineno for alias in kept)}
            if kept and shared.isdisjoint(alias.lineno for alias in gone):
                for line in sorted({alias.lineno for alias in gone}, reverse=True):
                    del lines[line - 1]
            else:
                rest = ast.ImportFrom(node.module, kept, node.level)
                lines[first:last] = [ast.unparse(rest)] if kept else []
    return "\n".join(lines)


def without_passages(text: str, assignment: Assignment) -> str:
    """A passage from `<!-- for NAME ... -->` to `<!-- end -->` goes once all of those have."""
    manifest = assignment.manifest
    kept = {*manifest.parts, *(question.id for question in manifest.questions)}
    dropped = {part.name for part in assignment.dropped_parts}

    def passage(match: re.Match[str]) -> str:
        names = match[1].split()
        for name in names:
            if name not in kept | dropped and not re.fullmatch(r"q\d+", name):
                raise GraderError(f"notebook.md has a passage for {name}, which is not a part")
        return match[2] if kept.intersection(names) else ""

    def check(match: re.Match[str]) -> str:
        names = re.findall(r"[\w-]+", match[1])
        if dropped.isdisjoint(names):
            return match[0]
        listed = ", ".join(f'"{name}"' for name in names if name not in dropped)
        return f"grader.check({listed})" if listed else ""

    return _CHECK.sub(check, _PASSAGE.sub(passage, text))
