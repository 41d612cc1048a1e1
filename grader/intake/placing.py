"""Decides which of a student's files is which file of the handout."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from grader.assignment.public import Assignment
from grader.intake.listing import File, plain_name
from grader.intake.progress import same_text
from grader.intake.storage import MB, Route, Unreadable, printable
from grader.model.submission import Source, Submission

MAX_HELPERS = 200
MAX_HELPER_TEXT = 4 * MB
_MODULE = re.compile(r"\w+\.py")
T = TypeVar("T")


class Candidate(NamedTuple):
    path: str  # in the handout
    file: File
    root: Route  # the folder that would be the handout's root

    @property
    def in_place(self) -> bool:
        return "/".join(self.file.route[len(self.root) :]) == self.path


def prefer(items: list[T], test: Callable[[T], object]) -> list[T]:
    """Those that pass the test, if any do."""
    return items if len(items) < 2 else [item for item in items if test(item)] or items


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


def _holds(file: File, text: str) -> bool:
    with suppress(Unreadable):
        return same_text(file.text, text)
    return False


def lacks_work(files: list[File], assignment: Assignment, stubs_will_do: bool) -> bool:
    """Stubs will do for `grader check`, which must not fall back on a zip packed earlier."""
    found = candidates(files, assignment.manifest.files)
    if len({c.path for c in found}) < len(assignment.manifest.files):
        return True
    starter = assignment.starter
    return not stubs_will_do and all(_holds(c.file, starter.get(c.path, "")) for c in found)


def choose(files: list[File], assignment: Assignment, submission: Submission) -> list[Candidate]:
    """At most one file for each of the manifest's, or an error that names the rivals."""
    manifest = assignment.manifest

    def touched(candidate: Candidate) -> bool:
        return not _holds(candidate.file, assignment.starter.get(candidate.path, ""))

    found = candidates(files, dict.fromkeys([*manifest.files, *assignment.starter]))
    pool = found = [c for c in found if c.path in manifest.files]
    if len({c.root for c in pool}) > 1:
        worked_in = {c.root for c in pool if touched(c)}
        pool = prefer(pool, lambda c: c.root in worked_in)
        notebook = plain_name(manifest.notebook or "")
        roots = {root_of(f, manifest.files[0]) for f in files if f.plain_name == notebook}
        beside = [c for c in pool if c.root in roots]
        covered = {c.path for c in beside}
        if any(c.in_place for c in beside) or len(covered) == len(manifest.files):
            # A tree with its own copy of one of these is another version or another assignment.
            rivals = {c.root for c in pool if c.path in covered} - roots
            pool = [c for c in pool if c.root not in rivals]

    chosen: list[Candidate] = []
    for path in manifest.files:
        if not (options := prefer([c for c in pool if c.path == path], touched)):
            continue
        placed = {c.root for c in options if c.in_place}
        options = [c for c in options if c.in_place or c.root not in placed]
        best = prefer(options, lambda c: chosen and c.root == chosen[0].root)[0]
        text = best.file.text
        if not all(_holds(c.file, text) for c in options if c is not best):
            raise Unreadable(
                f"it is unclear which file is {path}, because these differ: "
                f"{listed(c.file for c in options)}; keep only the one to grade"
            )
        chosen.append(best)
        if not text.strip():
            submission.warn(f"{best.file.origin} is empty.")
        others = [c for c in found if c.path == path and c is not best and not _holds(c.file, text)]
        if others:
            doubt = any(not c.in_place and touched(c) for c in others)
            tell = submission.warn if doubt else submission.notes.append
            tell(f"Graded {best.file.origin}, not {listed(c.file for c in others)}.")
        elif not best.in_place:
            submission.notes.append(f"Took {best.file.origin} as {path}.")
    return chosen


def helpers(
    files: list[File], chosen: list[Candidate], assignment: Assignment, submission: Submission
) -> dict[str, Source]:
    """The student's other modules, from the same trees as the graded ones."""
    graded = assignment.manifest.files
    packages = {path.split("/")[0].lower(): path.split("/")[0] for path in graded if "/" in path}
    notebooks = [root_of(file, graded[0]) for file in files if file.name.endswith(".ipynb")]
    roots = dict.fromkeys([c.root for c in chosen] or sorted(notebooks, key=len)[:1])
    known = candidates(files, [p for p in assignment.starter if not p.endswith("__init__.py")])
    moved = {c.file for c in known if not c.in_place}
    places: dict[str, File] = {}
    for root in roots:
        for given in sorted(known, key=lambda c: c.root != root):
            # A loose file also counts from above, beside the zip or folder of the others.
            if given.root == (root[: len(given.root)] if given.file in moved else root):
                places.setdefault(given.path, given.file)
        for file in files:
            if file.folder[: len(root)] == root and _MODULE.fullmatch(file.name):
                top, *rest = file.route[len(root) :]
                if not rest and file not in moved and top != "__init__.py":
                    places.setdefault(top, file)
                elif top.lower() in packages:
                    places.setdefault(printable("/".join([packages[top.lower()], *rest])), file)

    sources: dict[str, Source] = {}
    size = 0
    for count, (path, file) in enumerate(item for item in places.items() if item[0] not in graded):
        if count >= MAX_HELPERS or size > MAX_HELPER_TEXT:
            submission.notes.append(
                f"Modules from {file.origin} on were left out: the limit is {MAX_HELPERS} "
                f"files or {MAX_HELPER_TEXT // MB} MB."
            )
            break
        try:
            sources[path] = Source(file.text, file.origin)
            size += len(file.text)
        except Unreadable as error:
            submission.notes.append(f"{error}. It was left out.")
    return sources
