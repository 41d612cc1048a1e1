"""Chooses what to grade among several versions of a file, and keeps the others in sight."""

from itertools import accumulate

from grader.assignment.public import Assignment
from grader.intake.identity import markers
from grader.intake.listing import MAX_SOURCE, Listing, plain_name
from grader.intake.placing import (
    MAX_SEARCHED_TEXT,
    Candidate,
    candidates,
    helpers,
    listed,
    modules,
    newest,
    prefer,
    renamed,
    root_of,
    text_of,
)
from grader.intake.progress import edits, fills_in, left_out, same_text
from grader.intake.storage import MB, Unreadable
from grader.model.submission import OtherWork, Source, Submission

MAX_FOUND = 100
MAX_VERSIONS = 4  # beside the graded one; each costs a run of the checks
TOO_MANY = "There are too many versions of the work to try them all."


class Versions:
    """`handed_in` is false for a student's working copy, where only names and places count."""

    def __init__(self, listing: Listing, assignment: Assignment, handed_in: bool) -> None:
        self.files, self.assignment, self.handed_in = listing.files, assignment, handed_in
        manifest = assignment.manifest
        named = candidates(self.files, dict.fromkeys([*manifest.files, *assignment.starter]))
        found = [c for c in named if c.path in manifest.files]
        _require_few(found)
        if handed_in:
            found += renamed(modules(listing), named, assignment)
        elsewhere = {root for root, name in markers(self.files).items() if name != manifest.name}
        self.found = prefer(found, lambda c: c.root not in elsewhere)
        notebooks = [(root_of(f, manifest.files[0]), f.plain_name) for f in listing.notebooks()]
        ours = plain_name(manifest.notebook or "")
        self.with_our_notebook = {root for root, name in notebooks if name == ours}
        self.with_other_notebooks = {root for root, _ in notebooks} - self.with_our_notebook

    def choose(self) -> list[Candidate]:
        """At most one file for each of the manifest's, or an error that names the rivals."""
        chosen: list[Candidate] = []
        pool = self.found
        for path in self.assignment.manifest.files:
            if not (options := [c for c in pool if c.path == path]):
                continue
            best = self._best(options, chosen)
            chosen.append(best)
            if best.in_place and self._is_touched(best):
                # A tree beside it with its own copy is another version or another assignment.
                rivals = {c.root for c in options if c.file.wrapping == best.file.wrapping}
                pool = [c for c in pool if c.root == best.root or c.root not in rivals]
        return chosen

    def _best(self, options: list[Candidate], chosen: list[Candidate]) -> Candidate:
        options = prefer(prefer(options, self._has_work), self._has_other_code)
        options = prefer(options, self._is_touched)
        options = prefer(options, self._is_whole)
        if any(c.root in self.with_our_notebook for c in options):
            options = prefer(options, lambda c: c.root not in self.with_other_notebooks)
        if self.handed_in:
            options = newest(options, lambda c: c.file)
        if len({c.file.wrapping for c in options}) > 1:
            # An archive inside a handout was packed from it, and so is no newer.
            options = prefer(options, lambda c: c.in_place)
            least = min(len(c.file.wrapping.archives) for c in options)
            options = [c for c in options if len(c.file.wrapping.archives) == least]
        options = prefer(options, lambda c: c.root in self.with_our_notebook)
        options = prefer(prefer(options, lambda c: c.in_place), lambda c: c.named)
        best = prefer(options, lambda c: chosen and c.root == chosen[0].root)[0]
        if not all(same_text(text_of(c.file), best.file.text) for c in options):
            raise Unreadable(
                f"it is unclear which file is {best.path}, because these differ: "
                f"{listed(c.file for c in options)}; keep only the one to grade"
            )
        return best

    def _has_work(self, candidate: Candidate) -> bool:
        return fills_in(text_of(candidate.file), self.assignment, candidate.path)

    def _has_other_code(self, candidate: Candidate) -> bool:
        """Than the starter. An earlier printing of it may differ in its comments."""
        return edits(text_of(candidate.file), self.assignment, candidate.path)

    def _is_touched(self, candidate: Candidate) -> bool:
        starter = self.assignment.starter.get(candidate.path, "")
        return not same_text(text_of(candidate.file), starter)

    def _is_whole(self, candidate: Candidate) -> bool:
        """As opposed to a scratch file with a function or two."""
        text = text_of(candidate.file)
        return candidate.named or not left_out(text, self.assignment, candidate.path)

    def explain(self, chosen: list[Candidate], submission: Submission) -> None:
        for best in chosen:
            others = [c for c in self.found if c.path == best.path and c is not best]
            others = [c for c in others if not same_text(text_of(c.file), best.file.text)]
            if not self._is_whole(best):
                submission.hold(
                    f"Took {best.file.origin} as {best.path}, though it is only a part."
                )
            elif others:
                tell = (
                    submission.warn if any(map(self._has_work, others)) else submission.notes.append
                )
                tell(f"Graded {best.file.origin}, not {listed(c.file for c in others)}.")
            elif not best.in_place:
                submission.notes.append(f"Took {best.file.origin} as {best.path}.")
            try:
                for other in others:
                    other.file.read(MAX_SOURCE)
            except Unreadable as error:
                submission.hold(f"{error}, and may hold the work.")

    def pass_over(self, chosen: list[Candidate], submission: Submission) -> None:
        """Records each other version that holds work, with the files of its own tree."""
        others = [c for c in self.found if c not in chosen and self._has_work(c)]
        for other in others[: 5 * MAX_VERSIONS]:
            swapped = {c.path: c for c in (*chosen, *(o for o in others if o.root == other.root))}
            swapped[other.path] = other
            trees = sorted(swapped.values(), key=lambda c: c is not other)
            sources = submission.sources | helpers(self.files, trees, self.assignment)[0]
            for path, candidate in swapped.items():
                text = candidate.file.text
                if not self._is_whole(candidate) and path in submission.sources:
                    text = f"{submission.sources[path].text}\n{text}"  # the last definition wins
                sources[path] = Source(text, candidate.file.origin)
            add_version(submission, OtherWork(other.file.origin, sources))
        if len(others) > 5 * MAX_VERSIONS:
            submission.hold(TOO_MANY)


def _require_few(found: list[Candidate]) -> None:
    sizes = accumulate(len(text_of(candidate.file)) for candidate in found)
    if len(found) > MAX_FOUND or any(size > MAX_SEARCHED_TEXT for size in sizes):
        raise Unreadable(
            f"the versions of the graded files are past the limit of {MAX_FOUND} files or "
            f"{MAX_SEARCHED_TEXT // MB} MB: {listed(c.file for c in found)}"
        )


def add_version(submission: Submission, version: OtherWork) -> None:
    """Unless its code is that of the graded version or of another."""
    known = [submission.sources, *(other.sources for other in submission.passed_over)]
    if any(_same_code(version.sources, sources) for sources in known):
        return
    if len(submission.passed_over) < MAX_VERSIONS:
        submission.passed_over.append(version)
    else:
        submission.hold(TOO_MANY)


def _same_code(one: dict[str, Source], other: dict[str, Source]) -> bool:
    return one.keys() == other.keys() and all(
        same_text(one[path].text, other[path].text) for path in one
    )
