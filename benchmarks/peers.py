"""The other autograders, each in an environment of its own and in its cheapest honest set-up."""

import compileall
import csv
import json
import os
import pickle
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import nbformat
import numpy as np
from classes import require_graded
from measure import ROOT, Cost, measure, typical

from grader.assignment.public import DEFAULT_ASSIGNMENT, find_assignment
from grader.assignment.reference import read_reference
from grader.files import write_atomically
from grader.mend.live_key import LiveKey

# Each workload's module in workloads/, with its number of tests.
WORKLOADS = {"notebook_checks": 8, "our_checks": 10}


def write_support(folder: Path) -> Path:
    """The workloads and their key, compiled as an installed test suite would be."""
    shutil.copytree(Path(__file__).with_name("workloads"), folder)
    assignment = find_assignment(ROOT / "assignments" / DEFAULT_ASSIGNMENT)
    live = LiveKey(assignment, read_reference(ROOT / "reference", assignment), 0)
    key = {
        check.id: (
            live.seeds[check.id],
            {
                name: (
                    e.role,
                    e.value,
                    e.slack if e.role == "equal" and isinstance(e.value, np.ndarray) else e.limits,
                )
                for name, e in live.expected(check).items()
            },
        )
        for check in live.checks
    }
    (folder / "key.pickle").write_bytes(pickle.dumps(key))
    (folder / "checks.py").write_text(assignment.checks)
    compileall.compile_dir(folder, quiet=1)
    return folder


def install(environment: Path, packages: tuple[str, ...]) -> None:
    """Once, with our numpy. The environments are kept between runs."""
    wanted, done = [*packages, f"numpy=={np.__version__}"], environment / "bin/installed"
    if not done.exists() or done.read_text() != repr(wanted):
        print(f"Installing {environment.name}...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "-qq", *wanted], check=True)
        done.write_text(repr(wanted))


class Peer(ABC):
    name: str
    packages: tuple[str, ...]

    def __init__(self, environments: Path, support: Path, workload: str, folder: Path) -> None:
        self.bin, self.support, self.folder = environments / self.name / "bin", support, folder
        self.workload, self.tests = workload, WORKLOADS[workload]
        self.env = {
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "PYTHONPATH": f"{support}:{ROOT}",
            "WORKLOAD": workload,
            **dict.fromkeys(("IPYTHONDIR", "JUPYTER_DATA_DIR"), str(support / "jupyter")),
        }
        folder.mkdir(parents=True)
        install(self.bin.parent, self.packages)

    def run(self, *command: object) -> Cost:
        return measure([*command], self.folder, self.env)

    def notebook(self, cells: list[nbformat.NotebookNode]) -> str:
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [nbformat.v4.new_code_cell(f"from {self.workload} import CHECKS"), *cells]
        return str(
            nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))
        )

    def grade(self, students: list[Path]) -> Cost:
        """The cost of a submission."""
        cost = self.grade_all(students)
        full_marks = ((student, score == self.tests) for student, score in self.scores())
        require_graded(f"{self.name} on {self.workload}", full_marks, len(students))
        return cost.each(len(students))

    def self_check(self, repeats: int) -> Cost:
        """By the first student, who is right. Comes after `grade`."""
        command, folder, sign_of_success = self.own_check()
        cost = typical(repeats, ["sh", "-c", command], folder, self.env)
        if sign_of_success not in cost.output:
            raise SystemExit(f"the self-check of {self.name} did not pass:\n{cost.output}")
        return cost

    @abstractmethod
    def grade_all(self, students: list[Path]) -> Cost: ...

    @abstractmethod
    def scores(self) -> Iterator[tuple[str, float]]: ...

    @abstractmethod
    def own_check(self) -> tuple[str, Path, str]: ...


class ProcessEach(Peer):
    """A fresh Python in each submission's folder, with no container and no report."""

    command: str

    def grade_all(self, students: list[Path]) -> Cost:
        for student in students:
            shutil.copytree(student, self.folder / student.name)
        return self.run("sh", "-c", f"for s in s*; do (cd $s; {self.command} >log) || :; done")


class GradescopeUtils(ProcessEach):
    name, packages = "gradescope-utils", ("gradescope-utils==0.5.0",)
    command = "python -m with_unittest"

    def scores(self) -> Iterator[tuple[str, float]]:
        for path in self.folder.glob("*/results.json"):
            yield path.parent.name, json.loads(path.read_text())["score"]

    def own_check(self) -> tuple[str, Path, str]:
        command = f"{self.command} && cat results.json"
        return command, self.folder / "s00000", f'"score": {self.tests}'


class Pytest(ProcessEach):
    name, packages = "pytest", ("pytest==9.2.0",)
    command = (
        "python -m pytest -q --tb=line --assert=plain -p no:cacheprovider --pyargs with_pytest"
    )

    def scores(self) -> Iterator[tuple[str, float]]:
        for path in self.folder.glob("*/log"):
            if len(marks := path.read_text().split()[0]) == self.tests:
                yield path.parent.name, marks.count(".")

    def own_check(self) -> tuple[str, Path, str]:
        return self.command, self.folder / "s00000", f"{self.tests} passed"


class Nbgrader(Peer):
    """One `autograde` for the whole class, without its HTML feedback."""

    name, packages = "nbgrader", ("nbgrader==0.9.6", "ipykernel")

    def grade_all(self, students: list[Path]) -> Cost:
        graded = {
            "grade": True,
            "locked": True,
            "solution": False,
            "points": 1,
            "schema_version": 3,
        }
        cells = [
            nbformat.v4.new_code_cell(
                f"CHECKS[{n}]()", metadata={"nbgrader": {**graded, "grade_id": f"t{n}"}}
            )
            for n in range(self.tests)
        ]
        write_atomically(self.folder / "source/hw/hw.ipynb", self.notebook(cells))
        write_atomically(self.folder / "nbgrader_config.py", "c.CourseDirectory.course_id = 'c'")
        self.run("nbgrader", "generate_assignment", "hw")
        for student in students:
            own = shutil.copytree(student, self.folder / "submitted" / student.name / "hw")
            shutil.copy(self.folder / "release/hw/hw.ipynb", own)
        return self.run("nbgrader", "autograde", "hw")

    def scores(self) -> Iterator[tuple[str, float]]:
        self.run("nbgrader", "export")
        for line in csv.DictReader((self.folder / "grades.csv").read_text().splitlines()):
            yield line["student_id"], float(line["score"])

    def own_check(self) -> tuple[str, Path, str]:
        return "nbgrader validate hw.ipynb", self.folder / "submitted/s00000/hw", "Success!"


class Otter(Peer):
    """Without Docker, and without PDFs."""

    name, packages = "otter-grader", ("otter-grader==7.0.0", "ipykernel")
    TEST = (
        "from otter.test_files import test_case\nOK_FORMAT = False\nname = 'q{0}'\npoints = 1\n"
        "@test_case()\ndef test(CHECKS):\n    CHECKS[{0}]()\n"
    )

    def grade_all(self, students: list[Path]) -> Cost:
        for number in range(self.tests):
            write_atomically(self.folder / f"tests/q{number}.py", self.TEST.format(number))
        self.run("otter", "generate")
        zips = []
        for student in students:
            own = shutil.copytree(student, self.folder / student.name)
            write_atomically(own / "hw.ipynb", self.notebook([]))
            zips.append(shutil.make_archive(str(own), "zip", own))
        return self.run("python", "-P", "-m", "with_otter", *zips)

    def scores(self) -> Iterator[tuple[str, float]]:
        return ((path.stem, float(path.read_text())) for path in self.folder.glob("s*.txt"))

    def own_check(self) -> tuple[str, Path, str]:
        return "otter check hw.ipynb -t ../tests", self.folder / "s00000", "All tests passed"


PEERS = {peer.name: peer for peer in (GradescopeUtils, Pytest, Nbgrader, Otter)}
