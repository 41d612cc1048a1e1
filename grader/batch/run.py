"""`grader grade`: find the submissions, grade those that changed, publish."""

import gc
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from grader.assignment.data import checksums
from grader.assignment.manifest import MANIFEST, parse_manifest
from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.batch.attempts import TAKE_OLDER, keeps_newer, outlasts_failure, shelve
from grader.batch.changes import describe_change
from grader.batch.choice import others_than
from grader.batch.corrections import take_corrections
from grader.batch.decisions import open_book, read_sheets
from grader.batch.digests import digest, download_stamp, grader_digest, stamp
from grader.batch.local import Submit, cores, local_workers
from grader.batch.output import UPLOADS, Output
from grader.batch.progress import Progress
from grader.batch.publish import publish
from grader.batch.worker import Batch, Graded, Task
from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradebook.book import Book
from grader.gradebook.grades import listed
from grader.lms.download import find_entries
from grader.model.manifest import Manifest
from grader.model.result import Confinement
lazy from grader.batch.cluster import IN_FLIGHT, cluster_workers
lazy from grader.batch.profiles import Profiles
lazy from grader.batch.similar import compare_class, read_outside


@dataclass
class Summary:
    graded: int = 0
    unchanged: int = 0
    failed: int = 0  # failures of the grader, which the next run tries again
    changes: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)  # students whose newer attempt was kept
    causes: list[str] = field(default_factory=list)  # of failures that left no result to tell them
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        head = f"Graded {self.graded}"
        if self.unchanged:
            head += f", {self.unchanged} unchanged"
        head += f"; the grader failed on {self.failed}: run it again." if self.failed else "."
        return "\n".join(
            [
                head,
                *listed("failed, so the earlier result was kept", self.causes, "\n  "),
                *self.changes,
                *self.notes,
            ]
        )


def grade_class(
    download: Path,
    out: Path,
    assignment: Assignment,
    reference: Reference,
    *,
    jobs: int | None = None,
    seed: int | None = None,
    confinement: Confinement = "landlock",
    scheduler: str | None = None,
    options: Mapping[str, Any] | None = None,
    only: str | None = None,  # a student to grade again, leaving the others as they are
) -> Summary:
    """Shows progress on stderr. `options` are the roster's path and the fields of Policy."""
    download, output = download.resolve(), Output(out.resolve())
    if not download.exists():
        raise GraderError(f"{download} does not exist")
    _refuse_to_overwrite(output, assignment.manifest)
    with output.unmade_if_refused(), output.locked():
        settings, name = output.settings, assignment.manifest.name
        if settings.assignment not in ("", name) and output.students():
            raise GraderError(
                f"{out} holds results of {settings.assignment}, not {name}; "
                f"choose another --out, or pass --assignment {settings.assignment}"
            )
        settings.assignment, settings.model_answers = name, reference.answers
        settings.manifest = read_text(assignment.folder / MANIFEST)
        settings.rubrics = reference.rubrics
        settings.folders = {"assignment": str(assignment.folder), "reference": str(reference.own)}
        settings.options |= options or {}
        seed, seed_label = output.seed(seed)
        data = checksums(assignment.data).items()
        digests = {
            "checks": digest(assignment.manifest, assignment.checks, assignment.starter, *data),
            "reference": reference.digest,
            "grader": grader_digest(),
            "seed": seed_label,
            "sandbox": confinement,
        }
        hidden = (output.folder, download, *settings.against)
        policy, others = settings.policy, others_than(assignment)
        batch = Batch(
            assignment, reference, seed, confinement, hidden, policy, digests, download, others
        )

        # If no file that goes in or comes out was touched since the last run, that run stands.
        sheets = map(Path, filter(None, map(settings.options.get, ("roster", "groups"))))
        handed_in = download_stamp(download, output.folder, name, settings.subfolder)
        inputs = [handed_in, *(stamp(it) for it in sheets if it.exists())]
        inputs += [digest(digests, settings.options, settings.model_answers)]
        inputs += [stamp(folder, [output.folder]) for folder in settings.against]
        inputs += [digest(settings.rubrics, settings.folders, only)]
        last, skip = output.recall("last-run"), [output.private, download]
        if last.get("stamp") == digest(inputs, stamp(output.folder, skip)):
            return Summary(0, last["count"], notes=last["notes"])

        summary = _grade_and_publish(download, output, batch, jobs or cores(), scheduler, only)
        if not summary.failed:
            last = {"count": summary.graded + summary.unchanged, "notes": summary.notes}
            last["stamp"] = digest(inputs, stamp(output.folder, skip))
            output.remember("last-run", last | {"download": handed_in})
        return summary


def _refuse_to_overwrite(output: Output, manifest: Manifest) -> None:
    """Files that have a name of ours, though no run has written them yet."""
    names = {f"{question.id}.html" for question in manifest.questions}
    if before := output.recall("settings").get("manifest"):
        names -= {f"{question.id}.html" for question in parse_manifest(before).questions}
    elif not output.students():
        names |= {
            path.name for path in (output.changes, output.grades, output.index, *output.similar)
        }
        names |= {*UPLOADS, *(f"{name}.outdated" for name in UPLOADS)}
    else:
        return  # the settings were deleted, and the rest is ours
    for path in sorted(output.folder / name for name in names):
        if os.path.lexists(path):
            raise GraderError(f"{path} would be overwritten; move it, or choose another --out")


def _grade_and_publish(
    download: Path, output: Output, batch: Batch, jobs: int, scheduler: str | None, only: str | None
) -> Summary:
    """Each step lets go of what it has read, so that a large class is in memory only once."""
    profiles = Profiles(batch.assignment)
    outside = read_outside(profiles, output, download)
    summary, in_download = _grade_changed(download, output, batch, jobs, scheduler, only)
    gc.collect()
    students = _publish(output, in_download, summary)
    gc.collect()
    summary.notes += compare_class(profiles, output, students, outside)
    return summary


def _grade_changed(
    download: Path, output: Output, batch: Batch, jobs: int, scheduler: str | None, only: str | None
) -> tuple[Summary, set[str]]:
    settings, manifest = output.settings, batch.assignment.manifest
    skip = [output.folder, batch.reference.folder, *settings.against]
    found = find_entries(download, manifest, skip, settings.subfolder)
    book = open_book(output, found.entries)
    read_sheets(output, book).require_sound()
    entries = take_corrections(output, book, batch, download, found.entries, only)
    output.forget("last-run")
    graded_from = {student: it.get("digests", {}) for student, it in output.outlines().items()}
    tasks = (
        Task(
            entry,
            graded_from.get(entry.student, {}),
            book.marks_of(entry.student),
            book.roster_name(entry.student),
            book.correction(entry.student),
        )
        for entry in entries
    )

    summary, progress = Summary(), Progress(f"{found.layout} as {manifest.name}", len(entries))
    workers, window = local_workers(batch, jobs), 4 * jobs
    if scheduler:
        workers, window = cluster_workers(batch, scheduler), IN_FLIGHT
    with workers as submit, progress:
        for graded in _as_finished(submit, tasks, window):
            progress.advance()
            if graded is None:
                summary.unchanged += 1
            else:
                _store(output, graded, book, summary)

    settings.digests, settings.strays, settings.unfinished = batch.digests, found.strays, False
    output.save_settings()
    return summary, {entry.student for entry in entries}


def _publish(output: Output, in_download: set[str], summary: Summary) -> set[str]:
    """Returns who is in the class."""
    grades = publish(output, open_book(output))
    kept = sorted(grades.by_student.keys() - in_download)
    summary.notes = grades.summary() + listed("not in this download, so kept as they were", kept)
    summary.notes += listed("older in this download, so the newer was kept", sorted(summary.older))
    if summary.older:
        summary.notes.append(TAKE_OLDER)
    summary.notes += output.outdated_uploads()
    return set(grades.by_student)


def _store(output: Output, graded: Graded, book: Book, summary: Summary) -> None:
    """A change of score is logged first, so that no interruption hides it."""
    change = ""
    if old := output.load(graded.student):
        new = json.loads(graded.result)
        if outlasts_failure(output, old, new):
            summary.failed += 1
            summary.causes.append(f"{graded.student}: {new['attention'][-1]}")
            return
        if keeps_newer(output, old, new):
            summary.older.append(graded.student)
            summary.unchanged += 1
            return
        shelve(output, old, new)
        change = describe_change(old, new, book.manifest, book.marks_of(graded.student), book.terms)
    if not output.settings.unfinished:
        output.settings.unfinished = True
        output.save_settings()
        output.set_uploads_aside()
    if change:
        summary.changes.append(change)
        with output.changes.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(time.strftime("%Y-%m-%d %H:%M"), change, file=log)
    output.store(graded.student, graded.result, graded.report)
    write_atomically(output.profile(graded.student), graded.profile)
    summary.failed += graded.failed
    summary.graded += not graded.failed


def _as_finished(submit: Submit, tasks: Iterable[Task], window: int) -> Iterator[Graded | None]:
    """Keeps at most `window` tasks under way, so that memory does not grow with the class."""
    finished: SimpleQueue[Future[Graded | None]] = SimpleQueue()
    pending = 0
    for task in tasks:
        submit(task).add_done_callback(finished.put)
        pending += 1
        while pending >= window or not finished.empty():
            pending -= 1
            yield finished.get().result()
    for _ in range(pending):
        yield finished.get().result()
