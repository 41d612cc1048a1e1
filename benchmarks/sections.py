"""The benchmark's sections. Each prints its table, and returns its ratios."""

import base64
import json
import random
import shutil
import sys
from argparse import Namespace
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from classes import grade, grade_generated, solved_handout, write_class
from desk import key_times, marked_class
from measure import COST_COLUMNS, GRADER, ROOT, average, cost_row, measure, row, table, typical
from peers import PEERS, WORKLOADS, Peer, write_support

from grader.assignment.public import DEFAULT_ASSIGNMENT, find_assignment

FAULTY_LAYERS = ("bn-unbiased-variance", "bn-divides-by-variance", "bwd-gamma-twice")


class Figure(NamedTuple):
    what: str
    value: float
    must: float
    at_most: bool = False

    @property
    def holds(self) -> bool:
        return self.value <= self.must if self.at_most else self.value >= self.must


def peers(args: Namespace, work: Path) -> list[Figure]:
    sample = write_class(work / "sample", min(args.sample, args.students))
    write_class(work / "class", args.students)
    support, runs = write_support(work / "support"), count()

    def peer(name: str, workload: str) -> Peer:
        return PEERS[name](args.environments, support, workload, work / f"peer{next(runs)}")

    table("A submission, one at a time", "Grader", "Workload", "Students", *COST_COLUMNS)
    costs, checks = {}, {}
    for labels in ((name, workload) for workload in WORKLOADS for name in args.peers):
        costs[labels] = (started := peer(*labels)).grade(sample)
        cost_row(*labels, len(sample), cost=costs[labels])
        checks[labels] = started.self_check(args.repeats)
    cost_row("grader", "our_checks", len(sample), cost=grade_generated(work / "sample", work / "o"))
    table("One student's self-check", "Grader", "Workload", *COST_COLUMNS)
    for labels, cost in checks.items():
        cost_row(*labels, cost=cost)

    # A shared machine changes speed by the second, so the ratios come from taking turns.
    fastest = [min((key for key in costs if key[1] == w), key=costs.get) for w in WORKLOADS]
    handout, rounds = solved_handout(work / "handout"), []
    for _ in range(args.repeats):
        today, same = (peer(*labels) for labels in fastest)
        theirs = today.grade(sample)
        ours = grade_generated(work / "class", work / f"out{next(runs)}")
        own_check = typical(3, [*GRADER, "check"], handout)
        rounds.append([theirs, same.grade(sample), ours, today.self_check(3), own_check])
    today, same, ours, their_check, own_check = map(average, zip(*rounds, strict=True))
    table(f"The fastest peers and grader, in {args.repeats} turns each", "Run", *COST_COLUMNS)
    for labels, cost in zip(fastest, (today, same), strict=True):
        cost_row("a submission: {} on {}".format(*labels), cost=cost)
    cost_row(f"a submission: grader, class of {args.students}", cost=ours)
    cost_row("a self-check: {} on {}".format(*fastest[0]), cost=their_check)
    cost_row("a self-check: grader", cost=own_check)
    against = "against the fastest peer on"
    return [
        Figure(f"CPU a submission, {against} notebook_checks", today.cpu / ours.cpu, 15),
        Figure(f"CPU a submission, {against} our_checks", same.cpu / ours.cpu, 1.5),
        Figure(f"Self-check, {against} notebook_checks", their_check.wall / own_check.wall, 3),
    ]


def scale(args: Namespace, work: Path) -> list[Figure]:
    small, large = args.small, args.large
    write_class(work / "small", small)
    write_class(work / "large", large)
    table("A submission, at scale", "Run", "Students", "Workers", *COST_COLUMNS)
    cost_row("first", small, 1, cost=(one := grade_generated(work / "small", work / "one", 1)))
    cost_row("first", small, 2, cost=(two := grade_generated(work / "small", work / "two", 2)))
    cost_row("again", small, 2, cost=(again := grade_generated(work / "small", work / "two", 2)))
    cost_row("first", large, 2, cost=(many := grade_generated(work / "large", work / "many", 2)))
    return [
        Figure("Two workers against one", one.wall / two.wall, 1.8),
        Figure(
            f"Time a submission at {large:,} against {small:,}", many.wall / two.wall, 1.2, True
        ),
        Figure(f"The main process at {large:,}, MB", many.main_memory, 300, True),
        Figure(
            f"An unchanged rerun of {small:,}, against the first run", two.wall / again.wall, 20
        ),
    ]


def _large_notebook(seed: int) -> str:
    """The starter's, with 20 MB of pictures in it."""
    assignment = find_assignment(ROOT / "assignments" / DEFAULT_ASSIGNMENT)
    notebook = json.loads(
        (assignment.folder / f"starter/{assignment.manifest.notebook}").read_bytes()
    )
    picture = {"image/png": base64.b64encode(random.Random(seed).randbytes(150_000)).decode()}
    cell = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    cell["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": picture}] * 100
    return json.dumps(notebook)


def paths(args: Namespace, work: Path) -> list[Figure]:
    size = args.path_students
    table("Other paths, start-up included", "Path", "Divided by", *COST_COLUMNS)

    def of_class(label: str, folder: str, name: str = DEFAULT_ASSIGNMENT) -> None:
        cost_row(label, size, cost=grade_generated(work / folder, work / f"{folder}-out", 1, name))

    def of_command(label: str, command: list[object], cwd: Path) -> None:
        cost_row(label, 1, cost=typical(args.repeats, command, cwd))

    students = write_class(work / "folders", size)
    of_class("grade: folders", "folders")
    for student in students:
        shutil.make_archive(str(work / "zips" / student.name), "zip", student)
    of_class("grade: zips", "zips")
    for seed, student in enumerate(write_class(work / "notebooks", size)):
        (student / "BatchNormalization.ipynb").write_text(_large_notebook(seed))
    of_class("grade: with 20 MB notebooks", "notebooks")
    write_class(work / "faulty", size, FAULTY_LAYERS)
    of_class("grade: half are nets over faulty layers", "faulty")
    for name in sorted(folder.name for folder in (ROOT / "reference").iterdir()):
        write_class(work / name, size, (), name)
        of_class(f"grade: {name}, its mistakes in turn", name, name)
        of_command(f"check: {name}", [*GRADER, "check"], solved_handout(work / f"{name}-own", name))
    if args.real:
        cost = grade(args.real.resolve(), work / "real-out")
        graded = len(list(work.glob("real-out/results/*")))
        cost_row("grade: the class given with --real", graded, cost=cost.each(graded))

    (students[0] / "extra.txt").write_text("handed in again")
    cost_row(
        "grade again, with the class page", 1, cost=grade(work / "folders", work / "folders-out")
    )
    cost_row("export", 1, cost=measure([*GRADER, "export", work / "folders-out"], work))
    handout = solved_handout(work / "handout")
    of_command("check --html", [*GRADER, "check", "--html", work / "report.html"], handout)
    of_command("pytest in a handout", [sys.executable, "-m", "pytest", "-q"], handout)
    of_command("--help", [*GRADER, "--help"], work)
    return []


def desk(args: Namespace, work: Path) -> list[Figure]:
    table("The desk, from a key to the page, in ms", "Students", "Key", "Median", "95th percentile")
    medians = []
    for size in (100, args.desk_students):
        saves, nexts = key_times(
            marked_class(work / f"desk{len(medians)}", size), min(40, size // 2)
        )
        for key, times in (("save a mark", saves), ("next answer", nexts)):
            row(size, key, f"{median(times):.0f}", f"{quantiles(times, n=20)[-1]:.0f}")
        medians.append(median(nexts))
    what = f"The next answer with {args.desk_students:,} students"
    return [
        Figure(f"{what}, ms", medians[1], 100, True),
        Figure(f"{what}, against 100", medians[1] / medians[0], 2, True),
    ]


SECTIONS = {"peers": peers, "scale": scale, "paths": paths, "desk": desk}
