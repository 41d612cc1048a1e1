"""Splits code into the definitions, imports and constants it makes, and runs none of it."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_DEFINITION = re.compile(r"(?:@.*\n)*(?:async +)?(?:def|class) +(\w+)")
_MAGIC = re.compile(r"(\s*+)(?:[\w, ]++=\s*+)?[%!]")
# A string or comment to pass over, or (the group) the start of a line in the first column.
_TOP_LEVEL = re.compile(
    r"""("{3}|'{3})(?:(?!\1|\ndef |\nclass ).)*\1?|#[^\n]*|\\\n|(\n)(?=[^\s#)\]}])""", re.S
)
_HARMLESS_CALL = re.compile(
    r"float|int|dict|list|set|tuple|math\.\w+|(np|numpy)\.(finfo|dtype|float\d+|sqrt|log|exp)"
)


class Statement(NamedTuple):
    names: tuple[str, ...]  # what it binds; "*" for a star import
    line: int  # its first, from 1
    text: str
    node: ast.stmt | None  # None: a definition with a syntax error

    @property
    def is_definition(self) -> bool:
        return not isinstance(self.node, ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign)

    def uses(self) -> set[str]:
        """The names it takes from outside, and at worst a few more."""
        if self.node is None:
            return set(re.findall(r"(?<![\w.])[^\W\d]\w*", self.text))
        return {
            node.id
            for node in ast.walk(self.node)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        }


def statements(text: str) -> Iterator[Statement]:
    with suppress(SyntaxError):
        return iter(list(_parsed(text, 1)))
    return _piece_by_piece(text)


def _parsed(text: str, first_line: int) -> Iterator[Statement]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
        lines = text.split("\n")
        for node in body:
            line = first_line + node.lineno - 1
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                start = min([node.lineno, *(d.lineno for d in node.decorator_list)]) - 1
                end = node.end_lineno or len(lines)
                while end < len(lines) and re.match(r"\s+#", lines[end]):
                    end += 1  # an END OF YOUR CODE line
                yield Statement((node.name,), first_line + start, "\n".join(lines[start:end]), node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    one = type(node)(**{**vars(node), "names": [alias]})
                    name = alias.asname or alias.name.split(".")[0]
                    yield Statement((name,), line, ast.unparse(one), one)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and (names := _constants(node)):
                yield Statement(names, line, ast.unparse(node), node)
    except (ValueError, RecursionError, MemoryError) as error:  # null bytes, endless nesting
        raise SyntaxError(str(error)) from None


def _constants(node: ast.Assign | ast.AnnAssign) -> tuple[str, ...]:
    """The names assigned, if the value takes no real work."""
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    written = [part for target in targets for part in ast.walk(target)]
    if node.value is None or any(isinstance(w, ast.Attribute | ast.Subscript) for w in written):
        return ()
    for part in () if isinstance(node.value, ast.Lambda) else ast.walk(node.value):
        if isinstance(part, ast.comprehension) or (
            isinstance(part, ast.Call) and not _HARMLESS_CALL.fullmatch(ast.unparse(part.func))
        ):
            return ()
    return tuple(part.id for part in written if isinstance(part, ast.Name))


def _piece_by_piece(text: str) -> Iterator[Statement]:
    """For code that is not all Python: magics, shell lines or a syntax error."""
    starts = [0, *(match.end() for match in _TOP_LEVEL.finditer(text) if match[2])]
    pieces: list[str] = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        piece = text[start:end]
        if pieces and _continues(pieces[-1], piece):
            pieces[-1] += piece
        else:
            pieces.append(piece)
    line = 1
    for piece in pieces:
        yield from _without_magics(piece, line)
        line += piece.count("\n")


def _continues(before: str, piece: str) -> bool:
    """After a decorator, or a line of a function's body that lost its indentation."""
    if not _DEFINITION.match(before):
        return before.startswith("@") and before.count("\n") < 20
    if _DEFINITION.match(piece) or _MAGIC.match(piece) or len(before) > 50_000:
        return False
    try:
        list(_parsed(piece, 1))
    except SyntaxError as error:
        return error.msg == "unexpected indent" or error.msg.startswith("unmatched")
    return piece.startswith("return ")


def _without_magics(piece: str, first_line: int) -> list[Statement]:
    """Only a line that Python rejects is a magic: `% 2` may well continue an expression."""
    lines = piece.rstrip().split("\n")
    for _ in range(20):
        try:
            return list(_parsed("\n".join(lines), first_line))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not (magic := _MAGIC.match(lines[at])):
                break
            lines[at] = f"{magic[1]}pass"
    if broken := _DEFINITION.match(piece):
        return [Statement((broken[1],), first_line, "\n".join(lines), None)]
    return []
