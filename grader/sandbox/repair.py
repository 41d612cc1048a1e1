"""Confines a syntax error to the function that holds it. Line numbers never move."""

import re
from typing import NamedTuple

BROKEN = "__broken__"  # called with a break's number, in place of a function that does not parse
_HEADER = re.compile(r"(\s*)(?:def|class) +(\w+)")
_AT_MARGIN = re.compile(r"[^\s#)\]}]")
_CONTINUES = re.compile(r"(else|elif|except|finally)\b")
CONFLICT = re.compile(r"(<{7}|={7}|>{7}|\|{7})( |$)")  # what a merge leaves behind
MAX_BREAKS = 50


class Break(NamedTuple):
    """A syntax error, and the lines that were set aside for it."""

    line: int
    message: str
    function: str | None  # None: a statement outside every function, which is left out
    first: int
    last: int


def _error(lines: list[str]) -> SyntaxError | None:
    try:
        compile("\n".join(lines), "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error) or "this is nested too deeply")
    return None


def repair(source: str) -> tuple[str, list[Break]]:
    lines = source.split("\n")
    breaks: list[Break] = []
    _repair_block(lines, 0, len(lines), "", breaks)
    return "\n".join(lines), breaks


def _repair_block(lines: list[str], start: int, end: int, indent: str, breaks: list[Break]) -> None:
    """Try each definition at this indentation alone, with the statements that follow it."""
    wrapper = ["class _:", f"{indent}pass"] if indent else []
    cuts = [i for i in range(start + 1, end) if _begins_definition(lines, i, indent)] + [end]
    while start < end and len(breaks) < MAX_BREAKS:
        later = [cut for cut in cuts if cut > start]
        stop = later[0]
        error = _error(wrapper + lines[start:stop])
        if error and "triple-quoted" in error.msg:  # perhaps code put away inside a string
            whole = next(
                (cut for cut in later[:20] if not _error(wrapper + lines[start:cut])), None
            )
            error, stop = (None, whole) if whole else (error, stop)
        if error:
            line = min(max(start + (error.lineno or 1) - len(wrapper), start + 1), stop)
            _repair_piece(lines, start, stop, line, error, indent, breaks)
        start = stop


def _begins_definition(lines: list[str], index: int, indent: str) -> bool:
    starts = (f"{indent}def ", f"{indent}class ", f"{indent}@")
    return lines[index].startswith(starts) and not lines[index - 1].startswith(f"{indent}@")


def _repair_piece(
    lines: list[str],
    start: int,
    stop: int,
    line: int,
    error: SyntaxError,
    indent: str,
    breaks: list[Break],
) -> None:
    message = f"{type(error).__name__}: " + re.sub(
        r"(?<=line )\d+", lambda number: str(int(number[0]) + line - (error.lineno or 1)), error.msg
    )
    first = next((i for i in range(start, stop) if not lines[i].startswith(f"{indent}@")), start)
    header = _HEADER.match(lines[first])
    margins = [
        i
        for i in range(first + 1, stop)
        if not indent and _AT_MARGIN.match(lines[i]) and not _CONTINUES.match(lines[i])
    ]
    # A body line that slipped to the margin is the function's fault, not a statement's.
    slipped = isinstance(error, IndentationError) or "outside function" in error.msg
    if any(CONFLICT.match(text) for text in lines[first:stop]):
        slipped, margins = True, [i for i in margins if not CONFLICT.match(lines[i])]
    own = max((i for i in [start, *margins] if i < line), default=start)
    if not header or (own > first and not slipped and not _error(lines[start:own])):
        after = next((i for i in margins if i >= line), stop)
        lines[own:after] = [""] * (after - own)
        breaks.append(Break(line, message, None, own + 1, after))
        _repair_block(lines, start, stop, indent, breaks)
        return

    stop = next((i for i in margins if i >= line and not _error(lines[i:stop])), stop)
    methods = [m for i in range(first + 1, stop) if (m := re.match(r"(\s+)def ", lines[i]))]
    if lines[first].startswith("class") and methods and line > first + 1:
        before = len(breaks)
        _repair_block(lines, first + 1, stop, methods[0][1], breaks)
        if len(breaks) > before and not _error(lines[start:stop]):
            return
        del breaks[before:]
    stub = f"{indent}def {header[2]}(*args, **kwargs): {BROKEN}({len(breaks)})"
    lines[start:stop] = [""] * (first - start) + [stub] + [""] * (stop - first - 1)
    breaks.append(Break(line, message, header[2], first + 1, stop))
