"""A starter's data files can be read wherever code runs. Staff's copy is the one that counts."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest
from courses import Course
from support import ROOT, grader, write
from test_gradescope import SYSTEM_PYTHON, WITHOUT_LANDLOCK

from grader.assignment.public import find_assignment
from grader.errors import GraderError
from grader.student import handout
from grader.student.selfcheck import self_check

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
HEIGHTS = "data/heights.csv"
SOLUTION = """\
import os
from pathlib import Path

import numpy as np

UNIT = float(open(os.path.dirname(__file__) + "/unit.txt").read())


def heights():
    # BEGIN SOLUTION
    table = np.loadtxt("data/heights.csv", delimiter=",")
    again = np.loadtxt(Path(__file__).resolve().parents[1] / "data/heights.csv", delimiter=",")
    return (table + again) / 2 * UNIT
    # END SOLUTION


def centred(x):
    # BEGIN SOLUTION
    return x - heights().mean(axis=0)
    # END SOLUTION
"""
CHECKS = '''\
from pathlib import Path

import numpy as np

from grader import Part

TABLE = np.loadtxt(Path(__file__).parent / "data/heights.csv", delimiter=",")
centre = Part("centre", "Centring", ["centred", "heights"])


@centre.check(1)
def values(code, rng):
    """The data's mean is taken off."""
    x = TABLE + np.loadtxt("data/heights.csv", delimiter=",") * rng.rand(2)
    return {"centred": code.centred(x)}
'''
FILE = "lab/stats.py"


def make(folder):
    given = {"lab/unit.txt": "2.54", "lab/__init__.py": ""}
    course = Course(folder, SOLUTION, CHECKS, ["centre"], given=given, file=FILE)
    shared = write(folder / "shared disk", {"heights.csv": "60,71\n64,75\n69,62\n"})
    (course.starter / "data").symlink_to(shared)
    course.run("build")
    return course


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make(tmp_path_factory.mktemp("data"))


def scores(out):
    return {p.stem: json.loads(p.read_text())["score"] for p in out.glob("results/*.json")}


@pytest.mark.parametrize("confinement", ["landlock", "bubblewrap", "none"])
def test_a_slip_is_mended_and_the_data_cannot_be_changed(course, confinement):
    if confinement == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    saving = '    np.savetxt("data/heights.csv", x)\n    return x - h'
    with course.pipeline(confinement) as pipeline:
        slip = pipeline.grade(course.edited("x - h", "x + h"))["faults"]
        saved = pipeline.grade(course.edited("    return x - h", saving), search=False)["faults"]
        lost = pipeline.grade(course.edited('[1] / "data/h', '[1] / "h'), search=False)["faults"]
    assert slip[0]["proved"] and slip[0]["lines"][0] == course.line_of("x - h")
    assert "may not write files" in saved[0]["message"]
    assert (course.starter / HEIGHTS).read_text().startswith("60,71")
    assert "heights.csv" in lost[0]["message"] and str(course.folder) not in lost[0]["message"]


def test_from_the_release_to_the_grade_with_the_students_copy_changed(course, tmp_path):
    course.run("release", "--out", tmp_path / "release.zip")
    shutil.unpack_archive(tmp_path / "release.zip", tmp_path)
    mine = write(tmp_path / "lab", {FILE: SOLUTION, HEIGHTS: "1,2\n3,4\n"})
    course.run("check", cwd=mine)
    write(tmp_path / "class", {f"omar/{FILE}": SOLUTION, f"omar/{HEIGHTS}": "1,2\n3,4\n"})
    assert "10" in course.run("pack", "--out", tmp_path / "class/mira.zip", cwd=mine)
    assert HEIGHTS not in zipfile.ZipFile(tmp_path / "class/mira.zip").namelist()
    course.run("grade", tmp_path / "class", "--out", tmp_path / "out", "--jobs", 1)
    assert scores(tmp_path / "out") == {"mira": 10, "omar": 10}


def test_a_file_can_be_mapped(course):
    mapping = '    np.memmap("lab/unit.txt", mode="r")\n    return x - h'
    with course.pipeline() as pipeline:
        assert pipeline.grade(course.edited("    return x - h", mapping))["score"] == 10


def test_new_data_is_graded_anew(tmp_path):
    course = make(tmp_path)
    write(tmp_path / "class", {f"mira/{FILE}": SOLUTION.replace("* UNIT", "* 2.54")})
    for unit, full_marks in ("2.54", True), ("100", False):
        write(course.starter, {"lab/unit.txt": unit})
        course.run("grade", "class", "--out", "out", "--jobs", 1)
        assert (scores(tmp_path / "out")["mira"] == 10) == full_marks


def test_large_data_is_handed_out_once_and_must_stay_as_it_is(course, tmp_path, monkeypatch):
    monkeypatch.setattr(handout, "MOST_CARRIED", 10)
    handout.write_handout(find_assignment(course.starter.parent), tmp_path)
    assert list(tmp_path.rglob("heights.csv")) == [tmp_path / HEIGHTS]
    with_crlf = (tmp_path / HEIGHTS).read_bytes().replace(b"\n", b"\r\n")
    assert self_check(write(tmp_path, {FILE: SOLUTION, HEIGHTS: with_crlf}))["score"] == 10
    with pytest.raises(GraderError, match=r"heights\.csv is missing or has been changed"):
        self_check(write(tmp_path, {HEIGHTS: "1,2\n"}))


def test_a_dask_worker_is_sent_the_data(course, tmp_path):
    distributed = pytest.importorskip("distributed")
    write(tmp_path / "class", {f"{name}/{FILE}": SOLUTION for name in ("mira", "omar")})
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address=None, **options) as cluster:
        address = cluster.scheduler_address
        course.run("grade", tmp_path / "class", "--out", tmp_path / "out", "--scheduler", address)
    assert scores(tmp_path / "out") == {"mira": 10, "omar": 10}


def test_gradescope_reads_it_as_the_user_nobody(course):
    ours = f"{SYSTEM_PYTHON}.{sys.version_info.minor}"
    if os.geteuid() or not os.path.exists(ours):
        pytest.skip("needs root, and a Python like ours that every user can read")
    env = os.environ | {"PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}"}
    with tempfile.TemporaryDirectory() as folder:
        root = write(folder, {f"submission/{FILE}": SOLUTION, "results/results.json": ""})
        course.run("gradescope", "--out", root / "autograder.zip")
        shutil.unpack_archive(root / "autograder.zip", root / "source")
        Path(root, "run").write_text(f"exec {ours} -m grader.gradescope.run")
        for _ in range(2):  # the first run moves it
            command = [sys.executable, "-c", WITHOUT_LANDLOCK, "run"]
            done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
            if "which is part of Python" in done.stderr:
                pytest.skip("the user nobody cannot read our packages")
            assert "Score 10" in done.stdout and "sandbox user" in done.stdout, done.stderr


def test_a_missing_file_stops_the_build(tmp_path):
    Course(tmp_path, SOLUTION, CHECKS, ["centre"], given={"lab/unit.txt": "1"}, file=FILE)
    done = grader("build", cwd=tmp_path)
    assert done.returncode == 2 and "heights.csv" in done.stderr
