"""Makes the zip to hand in, and checks that zip as staff will read it."""

import zipfile
from pathlib import Path

from grader.assignment.public import Assignment
from grader.errors import GraderError
from grader.intake.read import read_path
from grader.model.audience import for_student
from grader.model.result import Result
from grader.pipeline import Pipeline
from grader.student.handout import MARKER, marker_of
from grader.zips import write_zip


def pack(handout: Path, assignment: Assignment, out: Path) -> Result:
    """The zip holds the modules that grading reads, the notebooks beside them and the marker."""
    if not handout.is_dir():
        raise GraderError(f"{handout} is not a folder; run this in your handout")
    found = read_path(handout, assignment, answers=False)
    if found.problem:
        raise GraderError(f"{handout}: {found.problem}")
    root = found.folder or handout
    manifest = assignment.manifest
    paths = {handout / source.origin for source in found.sources.values()}
    paths |= {root / file for file in manifest.files} | set(root.glob("[!.]*.ipynb"))
    names = sorted(path.relative_to(handout).as_posix() for path in paths if path.is_file())
    files = {name: (handout / name).read_bytes() for name in names}
    files[(root.relative_to(handout) / MARKER).as_posix()] = marker_of(assignment)
    if zipfile.is_zipfile(out):  # it may hold the last copy of a file deleted by accident
        with zipfile.ZipFile(out) as last:
            gone = {*manifest.files, manifest.notebook} & set(last.namelist()) - files.keys()
        for name in gone:
            raise GraderError(f"{name} is now only in {out}: copy it back, or delete that zip")
    write_zip(out, files)

    packed = read_path(out, assignment)
    if packed.problem:
        raise GraderError(f"do not hand in {out}: {packed.problem}")
    with Pipeline.for_checking(assignment) as pipeline:
        return for_student(pipeline.grade(packed), manifest)


def omissions(result: Result, assignment: Assignment) -> list[str]:
    manifest, found = assignment.manifest, []
    if parts := [n for n, part in result["parts"].items() if part["status"] == "unimplemented"]:
        found.append(f"Not written yet: {', '.join(parts)}.")
    if blank := [str(q.number) for q in manifest.questions if not result["answers"].get(q.id)]:
        found.append(
            f"No answer to Inline Question {', '.join(blank)}. "
            f"Save {manifest.notebook} after answering, then pack again."
        )
    return found
