"""A report as the kind of file that somebody else has named it."""

import io
import json
import re
import tarfile

lazy from bs4 import BeautifulSoup

from grader.zips import zipped

_TARS = {".tar": "", ".tar.gz": "gz", ".tgz": "gz", ".tar.bz2": "bz2", ".tar.xz": "xz"}
# The best first: an archive or a page holds the report as it is, and the rest only its text.
SUFFIXES = (".html", ".htm", ".zip", *_TARS, ".ipynb", ".py", ".txt", ".md")
_SECTION_EDGE = re.compile(r"(<details.*?</summary>|</details>)", re.S)
_BLOCKS = ["p", "div", "li", "tr", "pre", "br", "dt", "dd", "figcaption", "blockquote"]
_HEADINGS = ["h1", "h2", "h3", "h4", "summary"]


def suffix_of(name: str) -> str:
    """Empty if no report can be made to suit that name."""
    return next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), "")


def wrapped(report: bytes, suffix: str) -> bytes:
    if suffix in (".html", ".htm"):
        return report
    if suffix == ".zip":
        return zipped({"report.html": report})
    if suffix in _TARS:
        return _tarred(report, _TARS[suffix])
    text = _text_of(report)
    if suffix == ".ipynb":
        return _notebook(text)
    if suffix == ".py":
        # The first line settles the encoding, and comments alone run nothing.
        lines = ["coding: utf-8", *text.splitlines()]
        text = "\n".join(f"# {line}".rstrip() for line in lines)
    return f"{text}\n".encode()


def _tarred(report: bytes, compression: str) -> bytes:
    buffer, member = io.BytesIO(), tarfile.TarInfo("report.html")
    member.size = len(report)
    with tarfile.open(None, f"w:{compression}", buffer) as archive:  # type: ignore[call-overload]
        archive.addfile(member, io.BytesIO(report))
    return buffer.getvalue()


def _notebook(text: str) -> bytes:
    """Jupyter strips the styles from a page in a notebook that it did not write itself."""
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    cell = {"cell_type": "markdown", "metadata": {}, "source": f"{fence}text\n{text}\n{fence}"}
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
    return json.dumps(notebook, indent=1).encode()


def _without_folded(page: str) -> str:
    """Text cannot be folded away, so only the heading of each closed section stays.

    That is most of a report, and parsing it would be slow. All tags in a report are our own.
    """
    kept, depth = [], 0  # of sections, from the closed one inwards
    for piece in _SECTION_EDGE.split(page):
        opens = piece.startswith("<details")
        if depth and opens:
            depth += 1
        elif depth and piece == "</details>":
            depth -= 1
        elif opens and not piece.partition(">")[0].endswith(" open"):
            kept.append(piece.partition(">")[2].lstrip())
            depth = 1
        elif not depth:
            kept.append(piece)
    return "".join(kept)


def _text_of(report: bytes) -> str:
    page = BeautifulSoup(_without_folded(report.decode()), "html.parser")
    for tag in page(["style", "script", "svg", "title"]):
        tag.replace_with(" ")
    for tag in page("div", {"data-n": True}):  # a line of code, whose number and mark are styles
        mark = ">" if "at" in tag.get_attribute_list("class") else " "
        tag.insert(0, f"{mark} {tag['data-n']} | ")
    for tag in page(["td", "th", "small"]):
        tag.insert_before(" ")
    for tag in page([*_BLOCKS, *_HEADINGS]):
        tag.insert_before("\n\n" if tag.name in _HEADINGS else "\n")
        tag.insert_after("\n")
    lines = [line.rstrip() for line in page.get_text().replace("\0", "").splitlines()]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
