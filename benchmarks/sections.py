"""The benchmark's sections. Each prints its table, and returns its ratios."""

import base64
import json
import random
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from classes import grade, grade_generated, solved_handout, write_class
from measure import COST_COLUMNS, GRADER, ROOT, Cost, cost_row, measure, table, typical
from peers import PEERS, WORKLOADS, write_support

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
    support, checks = write_support(work / "support"), {}
    costs: dict[str, list[Cost]] = {workload: [] for workload in WORKLOADS}

    table("A submission, one at a time", "Grader", "Workload", "Students", *COST_COLUMNS)
    for workload in WORKLOADS:
        for name in args.peers:
            peer = PEERS[name](args.environments, support, workload, work / workload / name)
            costs[workload].append(peer.grade(sample))
            cost_row(name, workload, len(sample), cost=costs[workload][-1])
            checks[name, workload] = peer.self_check(args.repeats)
    few = grade_generated(work / "sample", work / "sample-out")
    cost_row("grader", "our_checks", len(sample), cost=few)
    ours = grade_generated(work / "class", work / "out")
    cost_row("grader", "our_checks", args.students, cost=ours)

    own = typical(args.repeats, [*GRADER, "check"], solved_handout(work / "handout"))
    table("One student's self-check", "Grader", "Workload", *COST_COLUMNS)
    for labels, cost in {**checks, ("grader", "our_checks"): own}.items():
        cost_row(*labels, cost=cost)
    today, same = (min(cost.cpu for cost in costs[workload]) for workload in WORKLOADS)
    quickest = min(checks[name, "notebook_checks"].wall for name in args.peers)
    return [
        Figure(
            "CPU a submission, against the fastest peer on notebook_checks", today / ours.cpu, 15
        ),
        Figure("CPU a submission, against the fastest peer on our_checks", same / ours.cpu, 1.5),
        Figure("Self-check, against the fastest peer on notebook_checks", quickest / own.wall, 3),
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
        count = len(list(work.glob("real-out/results/*")))
        cost_row("grade: the class given with --real", count, cost=cost.each(count))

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


SECTIONS = {"peers": peers, "scale": scale, "paths": paths}
