"""Shows the student's own code, numbered as their editor numbers it."""

from collections.abc import Iterable, Sequence

from grader.assignment.regions import definitions, regions
from grader.model.edit import Sources
from grader.model.outcome import Frame, clean
from grader.model.result import Change, Listing, Location, ShownLine
from grader.model.submission import Source, Submission
from grader.model.trail import Place

MAX_LISTING = 40_000  # characters
MAX_LINE = 300
NEIGHBOURS = 2


def shown_number(source: Source, line: int) -> int:
    """In a notebook, lines count from the top of their cell."""
    return source.cells[line - 1][1] if 0 < line <= len(source.cells) else line


def list_functions(source: Source, file: str, names: Iterable[str]) -> dict[str, Listing]:
    found, listings = definitions(source.text), {}
    for name in (name for name in names if name in found):
        line, text = found[name]
        first = shown_number(source, line)
        listings[name] = Listing(
            file=file,
            where=source.describe(line),
            function=name,
            first_line=first,
            text=clean(text, MAX_LISTING),
            regions=regions(text[:MAX_LISTING], first),
        )
    return listings


def function_around(source: Source, line: int) -> str | None:
    for name, (first, text) in definitions(source.text).items():
        if first <= line <= first + text.count("\n"):
            return name
    return None


def locate(trace: Iterable[Frame], submission: Submission) -> list[Location]:
    locations = []
    for file, line, function in trace:
        source = submission.sources.get(file)
        lines = source.text.split("\n") if source else []
        if source and 0 < line <= len(lines):
            text, number = clean(lines[line - 1].strip(), MAX_LINE), shown_number(source, line)
            where = source.describe(line)
            locations.append(
                Location(file=file, line=number, where=where, function=function, text=text)
            )
    return locations[-6:]


def excerpt(source: Source, marked: Sequence[int]) -> list[ShownLine]:
    """The marked lines among the nearest lines of code above and below."""
    lines = source.text.split("\n")
    shown: set[int] = set()
    for line in marked:
        around = range(max(line - NEIGHBOURS, 1), min(line + NEIGHBOURS, len(lines)) + 1)
        cell = source.cells[line - 1][0] if line <= len(source.cells) else 0
        near = [n for n in around if n > len(source.cells) or source.cells[n - 1][0] == cell]
        code = [n for n in near if n == line or lines[n - 1].strip()[:1] not in ("", "#")]
        shown.update(range(code[0], code[-1] + 1))
    return [
        ShownLine(
            number=shown_number(source, n), text=clean(lines[n - 1], MAX_LINE), marked=n in marked
        )
        for n in sorted(shown)
    ]


def changes(submission: Submission, mended: Sources, changed: Sequence[Place]) -> list[Change]:
    """One for each run of neighbouring lines."""
    runs: list[list[Place]] = []
    for place in sorted(place for place in changed if place.file in submission.sources):
        if runs and runs[-1][-1] == (place.file, place.line - 1):
            runs[-1].append(place)
        else:
            runs.append([place])
    found = []
    for run in runs:
        source, lines = submission.sources[run[0].file], slice(run[0].line - 1, run[-1].line)
        before, after = (
            clean("\n".join(text.split("\n")[lines]), 2000)
            for text in (source.text, mended[run[0].file])
        )
        found.append(Change(where=source.describe(run[0].line), before=before, after=after))
    return found
