"""Reads one submission. Bad input becomes its `problem`, never an exception."""

import os
from collections.abc import Callable
from pathlib import Path

from grader.assignment.public import Assignment
from grader.intake.entry import Entry, class_folder, iso_time
from grader.intake.listing import File, Listing, plain_name
from grader.intake.placing import Candidate, choose, helpers, listed, prefer, root_of, same_text
from grader.intake.storage import MB, Node, OnDisk, Unreadable, printable, reading
from grader.intake.submission import Source, Submission

MAX_NOTEBOOKS = 20


def read_entry(entry: Entry, assignment: Assignment) -> Submission:
    """One submission of a download."""
    submission = Submission(
        entry.student,
        people=list(entry.people),
        submitted=entry.submitted,
        late=entry.late,
        notes=list(entry.notes),
        attention=list(entry.attention),
    )
    listing = Listing(entry.skip)
    try:
        # A download that has gone is no student's fault, but each result must say so.
        with reading(printable(entry.download)):
            folder = class_folder(entry.download, entry.route)
        items: dict[str, Node] = {}
        for name, own_name in entry.items.items():
            if own_name:
                with reading(printable(name)):
                    items[name if own_name in items else own_name] = _child(folder, name)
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


def _child(folder: Node, name: str) -> Node:
    try:
        return folder.child(name)
    except (KeyError, FileNotFoundError):
        raise Unreadable("is missing from the download") from None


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
    name, top = next(iter(items.items()))
    if len(items) == 1 and top.is_folder:
        with reading(printable(name)):
            items = {name: child for name, child in top.children().items() if wanted(name, child)}
    elif len(items) == 1 and name.lower().endswith(".zip"):
        items = listing.unzip(File(listing, (name,), top, 0))
    listing.add(items)

    # A zip beside the code is data or an older copy, so it is opened only for what is missing.
    def lacks(names: tuple[str, ...]) -> bool:
        present = {file.plain_name for file in listing.files}
        return any(plain_name(name.rpartition("/")[2]) not in present for name in names)

    while listing.zips and lacks(manifest.files):
        listing.open_zips()
    chosen = choose(listing.files, assignment, submission)
    submission.sources = {c.path: Source(c.file.text, c.file.origin) for c in chosen}
    submission.sources |= helpers(listing.files, chosen, assignment, submission)
    if chosen and isinstance(top, OnDisk) and top.is_folder and not chosen[0].file.zip_depth:
        submission.folder = Path(top.path, *chosen[0].root)

    answers = answers and bool(manifest.questions)
    while answers and listing.zips and not _notebooks(listing.files):
        listing.open_zips()
    try:
        _read_notebook(_notebooks(listing.files), chosen, assignment, submission, answers)
    except Unreadable as error:
        listing.troubles.append(str(error))
    submission.notes += listing.notes

    graded = {path: s.text for path, s in submission.sources.items() if path in manifest.files}
    worked = any(not same_text(t, assignment.starter.get(p, "")) for p, t in graded.items())
    if listing.troubles and not worked:  # the work may be in what could not be read
        raise Unreadable("; ".join(listing.troubles[:5]))
    if not graded:
        found = ", ".join(filter(None, [listed(listing.files), *listing.others])) or "nothing"
        raise Unreadable(
            f"found no {' or '.join(manifest.files)}, and no notebook with that code; "
            f"handed in: {found}"
        )
    for trouble in listing.troubles[:5]:
        submission.notes.append(f"{trouble}.")
        submission.attention.append(f"{trouble}.")


def _notebooks(files: list[File]) -> list[File]:
    return [file for file in files if file.plain_name.endswith(".ipynb")]


def _read_notebook(
    files: list[File],
    chosen: list[Candidate],
    assignment: Assignment,
    submission: Submission,
    answers: bool,
) -> None:
    manifest = assignment.manifest
    if not files:
        if answers:
            submission.notes.append(f"{manifest.notebook} was not handed in.")
        return
    from grader.intake.modules import add_code, has_code, needs_code

    if not answers and not needs_code(submission.sources, assignment):
        return
    from grader.intake.answers import find_answers
    from grader.intake.notebook import read_cells

    name, roots = plain_name(manifest.notebook or ""), {c.root for c in chosen}
    files = prefer(files, lambda file: file.plain_name == name or name[:-6] in file.plain_name)
    files = prefer(files, lambda file: root_of(file, manifest.files[0]) in roots)
    if len(files) > MAX_NOTEBOOKS:
        raise Unreadable(f"over {MAX_NOTEBOOKS} notebooks could be the one: {listed(files)}")
    cells = {file: read_cells(file) for file in files}
    said = {f: find_answers(cells[f], manifest.questions if answers else ()) for f in files}
    coded = [file for file in files if has_code(cells[file], assignment)]

    def only(options: list[File], work: Callable[[File], object], what: str) -> File:
        best = prefer(options, lambda file: file.name == manifest.notebook)
        if any(work(file) != work(best[0]) for file in best[1:]):
            raise Unreadable(f"it is unclear which notebook holds the {what}: {listed(best)}")
        if others := [file for file in options if work(file) != work(best[0])]:
            note = f"Read the {what} in {best[0].origin}, not in {listed(others)}."
            submission.notes.append(note)
            submission.attention.append(note)
        return best[0]

    if coded:
        file = only(coded, lambda f: [c.text for c in cells[f] if c.is_code], "code")
        add_code(cells[file], file.origin, assignment, submission)
    if answers:
        asked = prefer(files, lambda file: said[file])
        file = only(prefer(asked, lambda file: any(said[file].values())), said.get, "answers")
        submission.answers = said[file]
        if file.plain_name != name and said[file]:
            submission.notes.append(f"Took the written answers from {file.origin}.")


def _read_timestamp(files: list[File], submission: Submission) -> None:
    """That of the nbgrader assignment folder which the graded code came from."""
    folder = next(iter(submission.sources.values())).origin.split("/")[0]
    for file in files:
        if file.route == (folder, "timestamp.txt"):
            text = file.read(MB).decode("utf-8-sig", "replace")
            submission.submitted = iso_time(text)
            if not submission.submitted:
                submission.attention.append(
                    f"{file.origin} holds {text.strip()[:40]!r}, not a time in UTC or with an offset."
                )
