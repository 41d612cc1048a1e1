"""Edits of a function that does not parse."""

import re
from collections.abc import Iterator

from grader.mend.functions import Function, parse
from grader.model.edit import Edit, Kind, Splice, spliced
from grader.model.trail import Place
from grader.sandbox.repair import CONFLICT

_PIECE = re.compile(r"[\w.]+|[^\w\s]")
_LEFT_OUT = {")": 1, ":": 1, "]": 1.3, ",": 1.5, "*": 2, "(": 2, "}": 2, '"': 2, "'": 2}
_LEFT_OUT |= {"[": 2.5, "=": 2.5, "+": 3, "-": 3}
_MISTYPED = {")": "]}", "]": ")}", "}": ")]", "(": "[", "[": "(", ";": ":,", '"': "'", "'": '"'}
_OTHER_LANGUAGES = {r"else\s*if": "elif", "&&": " and ", r"\|\|": " or ", "!(?!=)": "not "}
_OTHER_LANGUAGES |= {"~=|<>": "!=", r"\+\+$": " += 1", "--$": " -= 1", r"\.\*": "*", r"\./": "/"}
_OTHER_LANGUAGES |= {r"\.\^": "**", "=>": ">=", "=<": "<="}
# What a page or a word processor has in place of what was typed.
_PASTED = str.maketrans(
    "\u2212\u2013\u00d7\u00b7\u00f7\u201c\u201d\u2018\u2019\u00a0\uff08\uff09\uff0c\uff1a",
    "--**/\"\"'' (),:",
    "\u200b",
)
MOST_COMPILED = 1500


def typos(function: Function) -> Iterator[Edit]:
    """Those of the usual repairs after which the function compiles."""
    start, end = function.extent
    text = function.module.text[start:end]
    head = "class _:\n" if "." in function.name else ""
    edits = sorted([*_conflict(function), *_near_the_error(function)], key=lambda e: e.surprise)
    for edit in edits[:MOST_COMPILED]:
        if parse(head + spliced(text, edit.splices, start)):
            yield edit


def _conflict(function: Function) -> Iterator[Edit]:
    """Keep one side of each merge conflict."""
    lines, starts = function.module.lines, function.module.line_starts
    marks = [number for number in function.lines if CONFLICT.match(lines[number - 1])]
    for kept in "<=" if marks else "":
        splices, side = [], ">"
        for number in range(marks[0], marks[-1] + 1):
            side = lines[number - 1][0] if number in marks else side
            if number in marks or side not in (kept, ">"):
                splices.append(Splice(function.file, starts[number - 1], starts[number] - 1, ""))
        yield Edit(tuple(splices), Kind.MERGE, 0, (Place(function.file, marks[0]),))


def _near_the_error(function: Function) -> Iterator[Edit]:
    assert function.broken
    reported = function.broken.line
    above = [number for number in function.code if number < reported][-2:]
    below = [number for number in function.code if number > reported][:1]
    indents = {re.split(r"\S", line)[0] for line in function.code.values()}
    for number in [reported, *reversed(above), *below]:
        code, start = function.code.get(number, ""), function.module.line_starts[number - 1]
        options = [*_indents(code, indents), *_characters(code)]
        if code.endswith("\\"):  # only the very end of a line continues it
            options.append((len(code), len(function.module.lines[number - 1]), "", Kind.SYNTAX, 0))
        for first, last, text, kind, surprise in options:
            splice = Splice(function.file, start + first, start + last, text)
            surprise += 0 if number == reported else 0.8
            yield Edit((splice,), kind, surprise, (Place(function.file, number),))


_FACTOR_AS_ON_PAPER = re.compile(r"\b\d+\.?\d*(?![eE][-+]?\d)(?=[A-Za-z_])")  # 2x
Option = tuple[int, int, str, Kind, float]  # within one line: from, to, new text


def _indents(code: str, indents: set[str]) -> Iterator[Option]:
    own = len(code) - len(code.lstrip())
    for indent in sorted(indents | {indent + "    " for indent in indents}):
        yield 0, own, indent, Kind.INDENTATION, 1


def _characters(code: str) -> Iterator[Option]:
    pieces = list(_PIECE.finditer(code))[:80]
    for piece in pieces:
        yield *piece.span(), "", Kind.SYNTAX, 1.8
        for other in _MISTYPED.get(piece[0], ""):
            yield *piece.span(), other, Kind.SYNTAX, 1.3
        for text, surprise in _LEFT_OUT.items():
            at = piece.start() if text in "([" else piece.end()
            yield at, at, text, Kind.SYNTAX, surprise + (0 if piece is pieces[-1] else 0.3)
    if (multiplied := _FACTOR_AS_ON_PAPER.sub(r"\g<0> * ", code)) != code:
        yield 0, len(code), multiplied, Kind.SYNTAX, 1
    if (typed := code.translate(_PASTED)) != code:
        yield 0, len(code), typed, Kind.SYNTAX, 0
    for called in re.finditer(r"\w(\(([^()]*)\))\s*[-+*/]?=", code):  # MATLAB's index
        yield *called.span(1), f"[{called[2]}]", Kind.SYNTAX, 0.5
    for pattern, meant in _OTHER_LANGUAGES.items():
        for found in re.finditer(pattern, code):
            yield *found.span(), meant, Kind.SYNTAX, 0.5
    if keyword := re.match(r"\s*(elif|else)\b(?!:)", code):
        yield *keyword.span(1), "if" if keyword[1] == "elif" else "elif", Kind.SYNTAX, 1
    yield 0, len(code), "", Kind.SYNTAX, 3  # words that were meant as a comment
