"""Reads one submission. Bad input becomes its `problem`, never an exception."""

import os
from collections.abc import Callable
from pathlib import Path

from grader.assignment.public import Assignment
from grader.intake.entry import Entry, class_folder, iso_time
from grader.intake.listing import File, Listing
from grader.intake.notebook import read_notebook
from grader.intake.placing import choose, helpers, lacks_work, listed
from grader.intake.progress import not_begun
from grader.intake.storage import MB, Node, OnDisk, Unreadable, printable, reading
from grader.model.submission import Source, Submission


def read_entry(entry: Entry, assignment: Assignment) -> Submission:
    """One submission of a download."""
    submission = Submission(
        entry.student,
        people=list(entry.people),
        submitted=entry.submitted,
        late=entry.late,
        attachment=entry.attachment,
        notes=list(entry.notes),
        attention=list(entry.attention),
    )
    listing = Listing(entry.skip)
    folder = class_folder(entry.download, entry.route)
    try:
        items: dict[str, Node] = {}
        for name, own_name in entry.items.items():
            if own_name:
                with reading(printable(name)):
                    items[name if own_name in items else own_name] = folder.child(name)
        _read(items, listing, assignment, submission, answers=True)
        if entry.stamped:
            _read_timestamp(listing.files, submission)
    except Unreadable as error:
        _refuse(submission, error)
    if submission.folder and any(Path(p).is_relative_to(submission.folder) for p in entry.skip):
        submission.folder = None
    return submission


def read_path(path: Path, assignment: Assignment, answers: bool = True) -> Submission:
    """One folder, zip or notebook that the user pointed at."""
    name = printable(os.path.basename(os.path.abspath(path)))
    student = name if os.path.isdir(path) else name.rpartition(".")[0] or name
    submission = Submission(student, people=[{"login": student}])
    try:
        with reading(printable(str(path))):
            node = OnDisk.at(os.path.realpath(path))
        # The folder pointed at is the handout, so backups and data inside it are of no concern.
        files = assignment.manifest.files
        whole = all(os.path.isfile(os.path.join(node.path, file)) for file in files)
        packages = {file.split("/")[0] for file in files}
        _read(
            {name: node},
            Listing(),
            assignment,
            submission,
            answers,
            lambda name, child: not whole or not child.is_folder or name in packages,
        )
    except Unreadable as error:
        _refuse(submission, error)
    return submission


def _refuse(submission: Submission, error: Unreadable) -> None:
    submission.problem, submission.sources, submission.folder = str(error), {}, None


def _read(
    items: dict[str, Node],
    listing: Listing,
    assignment: Assignment,
    submission: Submission,
    answers: bool,
    wanted: Callable[[str, Node], bool] = lambda name, child: True,
) -> None:
    manifest = assignment.manifest
    name, top = next(iter(items.items())) if len(items) == 1 else ("", None)
    if top and top.is_folder:
        with reading(printable(name)):
            items = {name: child for name, child in top.children().items() if wanted(name, child)}
    elif top and name.lower().endswith(".zip"):
        items = listing.unzip(File(listing, (name,), top, 0))
    listing.add(items)

    # A zip beside the code is data or an older copy, so it is opened only for what is missing.
    while listing.zips and lacks_work(listing.files, assignment, stubs_will_do=not answers):
        listing.open_zips()
    chosen = choose(listing.files, assignment, submission)
    submission.sources = {c.path: Source(c.file.text, c.file.origin) for c in chosen}
    submission.sources |= helpers(listing.files, chosen, assignment, submission)
    if chosen and isinstance(top, OnDisk) and top.is_folder and not chosen[0].file.zip_depth:
        submission.folder = Path(top.path, *chosen[0].root)

    answers = answers and bool(manifest.questions)
    while answers and listing.zips and not listing.notebooks():
        listing.open_zips()
    try:
        read_notebook(
            listing.notebooks(), {c.root for c in chosen}, assignment, submission, answers
        )
    except Unreadable as error:
        listing.troubles.append(str(error))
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
        submission.warn(f"{trouble}.")


def _read_timestamp(files: list[File], submission: Submission) -> None:
    """That of the nbgrader assignment folder which the graded code came from."""
    folder = next(iter(submission.sources.values())).origin.split("/")[0]
    for file in files:
        if file.route == (folder, "timestamp.txt"):
            text = file.read(MB).decode("utf-8-sig", "replace")
            submission.submitted = iso_time(text)
            if not submission.submitted:
                submission.attention.append(
                    f"{file.origin} holds {text.strip()[:40]!r}, not a time with a certain offset."
                )
