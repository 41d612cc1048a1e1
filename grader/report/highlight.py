"""A student's function as numbered, coloured lines. One regex: a lexer costs ten reports."""

import html
import keyword
import re
from collections.abc import Collection

from markupsafe import Markup

from grader.model.result import Listing
from grader.report.text import clip

_LINE_LENGTH = 240
_TOKEN = re.compile(
    r"(?=[^\s(),=])"  # passes over most characters quickly
    r"(?:(?P<c>#.*)"
    r"""|(?P<s>"{3}(?s:.*?)(?:"{3}|\Z)|'{3}(?s:.*?)(?:'{3}|\Z)"""
    r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)"""
    r"|\b(?:(?P<n>\d[\d_.]*(?:[eE][-+]?\d+)?)"
    rf"|(?P<k>{'|'.join(keyword.kwlist)})\b))"
)
_DOCSTRING = re.compile(r"""[^"']*[:)]\n\s*r?("{3}|'{3})\s*.*((?s:.*?))\1""")


def highlight(code: str) -> list[str]:
    """The HTML of each line."""
    return _TOKEN.sub(_colour, html.escape(code, quote=False)).split("\n")


def _colour(token: re.Match[str]) -> str:
    start = f"<span class={token.lastgroup}>"
    return start + token[0].replace("\n", "</span>\n" + start) + "</span>"


def code_lines(listing: Listing, failing: Collection[int], most: int) -> Markup:
    """At most `most` lines: those around the first failing line, else around the first region."""
    first, regions = listing["first_line"], listing["regions"][:most]
    lines = dict(enumerate(listing["text"].rstrip().split("\n"), first))
    for number in _docstring_body(listing):
        del lines[number]
    numbers = list(lines)
    focus = min(lines.keys() & failing, default=regions[0][0] if regions else first)
    start = max(0, min(sum(n < focus for n in numbers) - most // 3, len(numbers) - most))
    shown = numbers[start : start + most]
    coloured = highlight("\n".join(clip(lines[number], _LINE_LENGTH) for number in shown))
    written = {n for low, high in regions for n in shown if low <= n <= high}

    gap, rows, previous = "<div class=gap>⋯</div>", [], first - 1
    for number, line in zip(shown, coloured, strict=True):
        rows.append(gap if number > previous + 1 else "")
        style = " class=at" if number in failing else " class=own" if number in written else ""
        rows.append(f"<div data-n={number}{style}>{line}</div>")
        previous = number
    return Markup("".join(rows) + (gap if previous < numbers[-1] else ""))


def _docstring_body(listing: Listing) -> range:
    """The lines between a docstring's summary and its closing quotes: ours, and long."""
    text, first = listing["text"], listing["first_line"]
    match = _DOCSTRING.match(text, endpos=8000)
    if not match or match[1] in text[match.end(1) : match.start(2)]:
        return range(0)
    summary, closing = (first + text.count("\n", 0, at) for at in match.span(2))
    return range(summary + 1, closing)
