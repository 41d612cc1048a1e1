"""Grades the one submission in Gradescope's container. The working folder is /autograder."""

import json
import secrets
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradescope.results import gradescope_results
from grader.intake.read import read_path
from grader.model.result import Confinement
from grader.model.submission import as_submission
from grader.pipeline import Pipeline
from grader.sandbox.confine import landlock

_OPEN = ("python", "submission", "data")


def _shut_out_others(root: Path) -> list[Path]:
    """Closes all that students' code has no use for to other users, and returns it."""
    closed = [path for path in root.iterdir() if path.name not in _OPEN and not path.is_symlink()]
    for path in closed:
        path.chmod(path.stat().st_mode & 0o700)
    root.chmod(0o711)
    return closed


def _open_data(root: Path) -> Path | None:
    """Moves the data out of the staff's folder, once, while the image is built."""
    packed, data = root / "source" / "data", root / "data"
    if packed.is_dir():
        shutil.rmtree(data, ignore_errors=True)
        shutil.move(packed, data)
        for path in (data, *data.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
    return data.resolve() if data.is_dir() else None


def run(root: Path, trial: bool) -> None:
    """A `trial` grades the reference, so that a faulty image fails while it is built."""
    hidden = _shut_out_others(root)
    assignment = replace(find_assignment(root / "source" / "assignment"), data=_open_data(root))
    reference = read_reference(root / "source" / "reference", assignment)
    if trial:
        submission = as_submission(reference.solution)
    else:
        submission = read_path(root / "submission", assignment, answers=False, handed_in=True)
    confinement: Confinement = "user" if landlock.obstacle([root / "submission"]) else "landlock"
    seed = secrets.randbits(128)  # students see expected values, and may submit again
    with Pipeline.for_grading(assignment, reference, seed, confinement, hidden) as pipeline:
        result = pipeline.grade(submission)
    print(f"Score {result['score']}, seed {seed}, sandbox {confinement}")  # only staff see this
    print(*result["attention"], sep="\n")
    if not trial:
        results = json.dumps(gradescope_results(result, assignment))
        write_atomically(root / "results" / "results.json", results)
    elif result["score"] != result["max_score"]:
        raise GraderError("the reference does not get full marks in this image")


if __name__ == "__main__":
    run(Path.cwd(), "--trial" in sys.argv)
