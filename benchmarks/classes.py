"""Generated classes, in which every second student is wrong and no two files are alike."""

import json
import random
import re
import shutil
from collections.abc import Collection, Iterable
from itertools import cycle, islice
from pathlib import Path

from measure import GRADER, ROOT, Cost, measure

from grader.assignment.public import DEFAULT_ASSIGNMENT, find_assignment
from grader.assignment.reference import read_reference
from grader.files import write_atomically
from grader.student.handout import write_handout

# The course notebook's checks miss many mistakes. They see these, so every grader must.
SEEN_BY_ALL = (
    "bn-unbiased-variance",
    "bwd-missing-mean-path",
    "ln-divides-by-n",
    "bn-running-std",
    "ln-wrong-axis",
    "bwd-gamma-twice",
    "bn-running-stats-not-stored",
    "bwd-missing-variance-path",
    "bn-divides-by-variance",
    "bwd-direct-path-only",
)
_REGION_START = re.compile(r"^( *)#.*(START OF YOUR CODE|BEGIN SOLUTION).*$", re.MULTILINE)


def is_right(student: str) -> bool:
    return int(student[1:]) % 2 == 0


def write_class(
    folder: Path, size: int, mistakes: Collection[str] = SEEN_BY_ALL, name: str = DEFAULT_ASSIGNMENT
) -> list[Path]:
    """With no `mistakes` named, all of the assignment's take turns."""
    assignment = find_assignment(ROOT / "assignments" / name)
    reference = read_reference(ROOT / "reference", assignment)
    forms = {form.mistake: form for form in reversed(reference.forms)}
    mistakes = mistakes or random.Random(0).sample(list(forms), len(forms))
    wrong = [reference.sources([forms[mistake]], assignment) for mistake in mistakes]
    works = cycle(work for mistaken in wrong for work in (reference.solution, mistaken))
    students = [folder / f"s{number:05}" for number in range(size)]
    for student, work in zip(students, islice(works, size), strict=True):
        for file, text in (assignment.starter | work).items():
            if file in work or file.endswith(("__init__.py", "_utils.py")):
                text = _REGION_START.sub(rf"\g<0>\n\1author = '{student.name}'", text)
                write_atomically(student / file, f"{text}\n# {student.name}\n")
    return students


def write_right_class(folder: Path, size: int) -> None:
    for student in write_class(folder, 2 * size):
        if not is_right(student.name):
            shutil.rmtree(student)


def handouts_with_slips(folder: Path) -> list[Path]:
    """One for each of the mistakes that every grader sees."""
    wrong = write_class(folder, 2 * len(SEEN_BY_ALL))[1::2]
    for student in wrong:
        write_handout(find_assignment(ROOT / "assignments" / DEFAULT_ASSIGNMENT), student)
    return wrong


def solved_handout(folder: Path, name: str = DEFAULT_ASSIGNMENT) -> Path:
    (student,) = write_class(folder, 1, (), name)
    write_handout(find_assignment(ROOT / "assignments" / name), student)
    return student


def require_graded(grader: str, full_marks: Iterable[tuple[str, bool]], size: int) -> None:
    """A time means nothing unless the right ones passed and the wrong ones lost points."""
    found = dict(full_marks)
    misjudged = [student for student, full in found.items() if full != is_right(student)]
    if misjudged or len(found) != size:
        raise SystemExit(f"{grader} graded {len(found)} of {size}, and misjudged {misjudged}")


def grade(folder: Path, out: Path, jobs: int = 1, name: str = DEFAULT_ASSIGNMENT) -> Cost:
    """The whole of `grader grade`: start-up, sandbox, diagnosis, reports and the class page."""
    options = ["--out", out, "--jobs", jobs, "--assignment", name]
    return measure([*GRADER, "grade", folder, *options], ROOT)


def grade_generated(folder: Path, out: Path, jobs: int = 1, name: str = DEFAULT_ASSIGNMENT) -> Cost:
    """The cost of a submission."""
    cost, size = grade(folder, out, jobs, name), len(list(folder.iterdir()))
    results = (json.loads(path.read_bytes()) for path in out.glob("results/*.json"))
    require_graded("grader", ((r["student"], r["score"] == r["max_score"]) for r in results), size)
    return cost.each(size)
