"""Reads one submission. Bad input becomes its `problem`, never an exception."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from grader.assignment.public import Assignment
from grader.intake.archives import archive_stem, is_archive
from grader.intake.entry import Entry, Stamp, class_folder
from grader.intake.identity import assignments_of, markers
from grader.intake.listing import File, Listing, Wrapping
from grader.intake.notebook import Notebooks
from grader.intake.placing import candidates, helpers, imported_by, listed
from grader.intake.progress import not_begun
from grader.intake.storage import MB, Node, OnDisk, Unreadable, printable, reading
from grader.intake.versions import Versions
from grader.model.submission import ACCEPT_OR_CORRECT, Source, Submission


def read_entry(
    entry: Entry, assignment: Assignment, others: Sequence[Assignment] = ()
) -> Submission:
    """One submission of a download. `others` are the assignments that it might be for instead."""
    submission = describe_entry(entry)
    name = assignment.manifest.name
    try:
        listing, folder = list_entry(entry)
        if (meant := assignments_of(listing, [assignment, *others])) and name not in meant:
            submission.hold(f"This is work for {' or '.join(sorted(meant))}, not for {name}.")
        _read(listing, folder, assignment, submission, answers=True, handed_in=True)
        submission.dated = max(file.dates[0] for file in listing.files)
        if entry.stamp:
            _read_timestamp(listing.files, entry.stamp, submission)
    except Unreadable as error:
        _refuse(submission, error)
    if submission.folder and any(Path(p).is_relative_to(submission.folder) for p in entry.skip):
        submission.folder = None
    return submission


def describe_entry(entry: Entry) -> Submission:
    """All that is known of it before any file is read."""
    return Submission(
        entry.student,
        people=list(entry.people),
        submitted=entry.submitted,
        late=entry.late,
        lms=entry.lms,
        reply_to=entry.reply_to,
        attachment=max(entry.uploads.values(), default=0),
        notes=list(entry.notes),
        attention=list(entry.attention),
        held=list(entry.held),
    )


def list_entry(entry: Entry) -> tuple[Listing, Path | None]:
    """Its files, with every archive opened, and its folder if it is one on disk."""
    folder = class_folder(entry.download, entry.route)
    items: dict[str, Node] = {}
    uploads: dict[str, int] = {}
    for name, own_name in entry.items.items():
        if own_name:
            shown = name if own_name in items else own_name
            with reading(printable(name)):
                node = folder.child(name)
                items[shown] = node.child(entry.subfolder) if entry.subfolder else node
            uploads[shown] = entry.uploads.get(name, 0)
    listing = Listing(entry.skip)
    top = _list(items, listing, uploads)
    while listing.archives:
        listing.open_archives()
    return listing, top


def read_path(
    path: Path, assignment: Assignment, answers: bool = True, handed_in: bool = False
) -> Submission:
    """One folder, archive or notebook that the user pointed at.

    Without `answers` or `handed_in` it is a working copy, whose backups are never graded.
    """
    name = printable(os.path.basename(os.path.abspath(path)))
    stem = archive_stem(name) if is_archive(name) else name.rpartition(".")[0]
    student = name if os.path.isdir(path) else stem or name
    submission = Submission(student, people=[{"login": student}])
    handed_in = handed_in or answers
    try:
        with reading(printable(str(path))):
            node = OnDisk.at(os.path.realpath(path))
        # The folder pointed at is the handout, so backups and data inside it are of no concern.
        files = assignment.manifest.files
        whole = all(os.path.isfile(os.path.join(node.path, file)) for file in files)
        packages = {file.split("/")[0].lower() for file in files}  # a disk may ignore case
        listing = Listing()
        folder = _list(
            {name: node},
            listing,
            {},
            lambda name, child: not whole or not child.is_folder or name.lower() in packages,
        )
        while listing.archives and (handed_in or _lacks_a_file(listing, assignment)):
            listing.open_archives()
        _read(listing, folder, assignment, submission, answers, handed_in)
    except Unreadable as error:
        _refuse(submission, error)
    return submission


def named_in(archive: Path) -> set[str]:
    """The assignments that the handouts in it say they are."""
    listing = Listing()
    with suppress(Unreadable):
        _list({archive.name: OnDisk.at(str(archive))}, listing, {})
    return set(markers(listing.files).values())


def _lacks_a_file(listing: Listing, assignment: Assignment) -> bool:
    graded = assignment.manifest.files
    return len({c.path for c in candidates(listing.files, graded)}) < len(graded)


def _refuse(submission: Submission, error: Unreadable) -> None:
    submission.problem, submission.sources, submission.folder = str(error), {}, None
    submission.passed_over = []


def _list(
    items: dict[str, Node],
    listing: Listing,
    uploads: dict[str, int],
    wanted: Callable[[str, Node], bool] = lambda name, child: True,
) -> Path | None:
    """A lone folder or archive is the submission itself, so its name is in no file's path."""
    name, top = next(iter(items.items())) if len(items) == 1 else ("", None)
    if top and top.is_folder:
        with reading(printable(name)):
            children = {
                name: child for name, child in top.children().items() if wanted(name, child)
            }
        listing.add(children, (), Wrapping())
        return Path(top.path) if isinstance(top, OnDisk) else None
    if top and is_archive(name):
        listing.unpack(File(listing, (name,), top, Wrapping()), ())
    else:
        for name, node in sorted(items.items()):
            listing.add({name: node}, (), Wrapping(upload=uploads.get(name, 0)))
    return None


def _read(
    listing: Listing,
    folder: Path | None,
    assignment: Assignment,
    submission: Submission,
    answers: bool,
    handed_in: bool,
) -> None:
    manifest = assignment.manifest
    if manifest.in_notebook:
        _read_notebook(listing, assignment, submission, answers, handed_in)
        return
    versions = Versions(listing, assignment, handed_in)
    chosen = versions.choose()
    versions.explain(chosen, submission)
    modules, left_out = helpers(listing.files, chosen, assignment)
    submission.sources = {c.path: Source(c.file.text, c.file.origin) for c in chosen} | modules
    if chosen and folder and not chosen[0].file.wrapping.archives:
        submission.folder = folder.joinpath(*chosen[0].root)

    notebooks = Notebooks(listing, {c.root for c in chosen}, assignment)
    try:
        notebooks.take_code(submission, handed_in)
    except Unreadable as error:
        listing.troubles.append(str(error))
    if answers and manifest.questions:
        notebooks.take_answers(submission)
    submission.notes += listing.notes

    if listing.troubles and not_begun(submission.sources, assignment):
        raise Unreadable("; ".join(listing.troubles[:5]))  # the work may be in there
    if not submission.sources.keys() & set(manifest.files):
        found = ", ".join(filter(None, [listed(listing.files), *listing.others])) or "nothing"
        raise Unreadable(
            f"found no {' or '.join(manifest.files)}, and no notebook with that code; "
            f"handed in: {found}"
        )
    for trouble in listing.troubles[:5]:
        submission.hold(f"{trouble}.")
    _tell_left_out(left_out, submission)
    if handed_in:
        versions.pass_over(chosen, submission)
        _hold_if_incomplete(assignment, submission)


def _read_notebook(
    listing: Listing, assignment: Assignment, submission: Submission, answers: bool, handed_in: bool
) -> None:
    notebooks = Notebooks(listing, set(), assignment)
    notebooks.take_script(submission, handed_in)
    if not submission.sources:
        found = ", ".join(filter(None, [listed(listing.files), *listing.others])) or "nothing"
        missing = f"found no {assignment.manifest.notebook}; handed in: {found}"
        raise Unreadable("; ".join(listing.troubles[:5]) or missing)
    others = [file for file in listing.files if not file.name.endswith(".ipynb")]
    modules, left_out = helpers(others + notebooks.named, [], assignment)
    submission.sources |= modules
    if answers and assignment.manifest.questions:
        notebooks.take_answers(submission)
    submission.notes += listing.notes
    for trouble in listing.troubles[:5]:
        submission.hold(f"{trouble}.")
    _tell_left_out(left_out, submission)


def _tell_left_out(left_out: dict[str, str], submission: Submission) -> None:
    if not left_out:
        return
    imported = imported_by(source.text for source in submission.sources.values())
    needed = [why for path, why in left_out.items() if Path(path).stem in imported]
    tell = submission.hold if needed else submission.notes.append
    more = f", with {len(left_out) - 1} more" if len(left_out) > 1 else ""
    tell(f"{[*needed, *left_out.values()][0]}. It was left out{more}.")


def _hold_if_incomplete(assignment: Assignment, submission: Submission) -> None:
    """Far more often a slip in handing in than all that the student did."""
    for path in assignment.manifest.files:
        source = submission.sources.get(path)
        if source is None:
            submission.hold(f"{path} was not handed in.")
        elif not source.text.strip():
            submission.hold(f"{source.origin} is empty.")
    if not_begun(submission.sources, assignment):
        submission.held.append(
            f"Nothing in the handout is filled in: it may be the wrong copy. {ACCEPT_OR_CORRECT}"
        )


def _read_timestamp(files: list[File], stamp: Stamp, submission: Submission) -> None:
    """That of the assignment's folder: the submission's own, or the one that holds the code."""
    folder = next(iter(submission.sources.values())).origin.split("/")[0]
    for file in files:
        if file.route in [(stamp.name,), (folder, stamp.name)]:
            text = file.read(MB).decode("utf-8-sig", "replace")
            submission.submitted = stamp.time_in(text)
            if not submission.submitted:
                submission.attention.append(
                    f"{file.origin} holds {text.strip()[:40]!r}, not a time with a certain offset."
                )
