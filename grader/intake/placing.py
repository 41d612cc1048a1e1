"""Finds which of a student's files could be which file of the handout."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from grader.assignment.public import Assignment
from grader.intake.listing import File, Listing, original_name, plain_name
from grader.intake.progress import edits
from grader.intake.storage import MB, Route, Unreadable, printable
from grader.model.submission import Source

MAX_HELPERS = 200
MAX_HELPER_TEXT = 4 * MB
MAX_SEARCHED = 1_000  # files
MAX_SEARCHED_TEXT = 4 * MB
_MODULE = re.compile(r"\w+\.py")
_IMPORT = re.compile(r"^[ \t]*+(?:from|import) .*", re.M)


class Candidate(NamedTuple):
    path: str  # in the handout
    file: File
    root: Route  # the folder that would be the handout's root

    @property
    def in_place(self) -> bool:
        return "/".join(self.file.route[len(self.root) :]) == self.path

    @property
    def named(self) -> bool:
        return self.file.plain_name == plain_name(self.path.rpartition("/")[2])


def prefer[T](items: list[T], test: Callable[[T], object]) -> list[T]:
    """Those that pass the test, if any do."""
    return items if len(items) < 2 else [item for item in items if test(item)] or items


def newest[T](items: list[T], file: Callable[[T], File]) -> list[T]:
    """Those that no other is clearly newer than."""
    latest = items[0]
    for item in items:
        if file(latest).is_older(file(item)):
            latest = item
    return [item for item in items if not file(item).is_older(file(latest))]


def listed(files: Iterable[File]) -> str:
    names = [file.origin for file in files]
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def root_of(file: File, path: str) -> Route:
    """The file's folder, less whichever of the folders of `path` it ends in."""
    root = file.folder
    for folder in reversed(path.lower().split("/")[:-1]):
        if root and root[-1].lower() == folder:
            root = root[:-1]
    return root


def candidates(files: list[File], paths: Iterable[str]) -> list[Candidate]:
    """A file whose name fits several paths goes with the one that its folders fit best."""
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(plain_name(path.rpartition("/")[2]), []).append(path)
    found = []
    for file in files:
        if fits := [Candidate(p, file, root_of(file, p)) for p in by_name.get(file.plain_name, ())]:
            found.append(min(fits, key=lambda c: (len(c.root), not c.in_place)))
    return sorted(found, key=lambda c: (not c.in_place, len(c.root), c.file.route))


def text_of(file: File) -> str:
    """Empty for a file that cannot be read."""
    with suppress(Unreadable):
        return file.text
    return ""


def modules(listing: Listing) -> list[File]:
    """The Python files that are searched for work, the least deep first."""
    files = [file for file in listing.files if file.plain_name.endswith(".py")]
    searched, size = [], 0
    for file in sorted(files, key=lambda file: len(file.route))[:MAX_SEARCHED]:
        if size < MAX_SEARCHED_TEXT:
            size += len(text_of(file))
            searched.append(file)
    return searched


def imported_by(texts: Iterable[str]) -> set[str]:
    """Every word of their import lines, and so the name of every module that they import."""
    lines = (line for text in texts for line in _IMPORT.findall(text))
    return {word for line in lines for word in re.findall(r"\w+", line)}


def renamed(files: list[File], named: list[Candidate], assignment: Assignment) -> list[Candidate]:
    """Files under any other name that edit a stub, unless a graded file imports them."""
    taken = {candidate.file for candidate in named}
    graded = [text_of(c.file) for c in named[:MAX_SEARCHED] if c.path in assignment.manifest.files]
    imported = imported_by(graded)
    return [
        Candidate(path, file, root_of(file, path))
        for file in files
        if file not in taken and file.name.removesuffix(".py") not in imported
        for path in assignment.manifest.files
        if edits(text_of(file), assignment, path)
    ]


def helpers(
    files: list[File], chosen: list[Candidate], assignment: Assignment
) -> tuple[dict[str, Source], dict[str, str]]:
    """The student's other modules, from the same trees as the graded ones.

    Then those that were left out, each with why.
    """
    graded = assignment.manifest.files
    packages = {path.split("/")[0].lower(): path.split("/")[0] for path in graded if "/" in path}
    notebooks = [root_of(file, graded[0]) for file in files if file.name.endswith(".ipynb")]
    roots = dict.fromkeys([c.root for c in chosen] or sorted(notebooks, key=len)[:1])
    known = candidates(files, [p for p in assignment.starter if not p.endswith("__init__.py")])
    moved = {c.file for c in known if not c.in_place}
    places: dict[str, File] = {}

    def place(path: str, file: File) -> None:
        """The first file for a path keeps it, unless a later upload has another."""
        first = places.setdefault(path, file)
        if first.wrapping != file.wrapping and first.is_older(file):
            places[path] = file

    versions = {c.file for c in chosen} | {c.file for c in known}
    for root in roots:
        for given in sorted(known, key=lambda c: c.root != root):
            # A loose file also counts from above, beside the zip or folder of the others.
            if given.root == (root[: len(given.root)] if given.file in moved else root):
                place(given.path, given.file)
        for file in sorted(files, key=lambda file: not _MODULE.fullmatch(file.name)):
            is_copy = not _MODULE.fullmatch(file.name)  # such as tools-1.py
            name = original_name(file.name) if is_copy and file not in versions else file.name
            if file.folder[: len(root)] == root and _MODULE.fullmatch(name):
                top, *rest = (*file.folder[len(root) :], name)
                if not rest and file not in moved and top != "__init__.py":
                    place(top, file)
                elif top.lower() in packages:
                    place(printable("/".join([packages[top.lower()], *rest])), file)

    sources: dict[str, Source] = {}
    left_out: dict[str, str] = {}
    size = 0
    for count, (path, file) in enumerate(item for item in places.items() if item[0] not in graded):
        if count >= MAX_HELPERS or size > MAX_HELPER_TEXT:
            limit = f"{MAX_HELPERS} modules or {MAX_HELPER_TEXT // MB} MB"
            left_out[path] = f"{file.origin} is past the limit of {limit}"
            continue
        try:
            sources[path] = Source(file.text, file.origin)
            size += len(file.text)
        except Unreadable as error:
            left_out[path] = str(error)
    return sources, left_out
