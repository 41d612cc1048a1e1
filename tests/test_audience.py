"""Who sees what of a fault, on the sample assignment, through every way of showing it."""

import json
import re
import shutil
import sys

import nbformat
import pytest
from support import grader, write

from grader import check
from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.gradescope.results import gradescope_results
from grader.model.submission import as_submission
from grader.pipeline import Pipeline
from grader.student.handout import handout_files

RIGHT, WRONG = "np.exp(x - out)", "np.exp(x + out)"
STAFF_CHECK = '''
@forward.check(points=1)
def secret(code, rng):
    """A SECRET case."""
    return {"out": code.softplus_forward(rng.randn(4, 3) + 50)[0]}
'''


class Course:
    def __init__(self, folder):
        self.folder = folder
        self.assignment = find_assignment(folder / "assignments/hw")
        self.reference = read_reference(folder / "reference", self.assignment)

    def work(self, old=RIGHT, new=WRONG):
        return {"lab.py": self.reference.solution["lab.py"].replace(old, new)}

    def gradescope(self, files):
        with Pipeline.for_grading(self.assignment, self.reference, 1, "none") as pipeline:
            return gradescope_results(pipeline.grade(as_submission(files)), self.assignment)

    def shown_to_a_student(self, folder, files):
        """As plain text."""
        write(folder, handout_files(self.assignment) | files)
        texts = [grader("check", "--json", "r.json", "--html", "r.html", cwd=folder).stdout]
        texts += [(folder / name).read_text(encoding="utf-8") for name in ("r.json", "r.html")]
        texts += [grader("pack", cwd=folder).stdout, check(path=folder)._repr_html_()]
        return [plain(text) for text in (*texts, json.dumps(self.gradescope(files)))]


def plain(html):
    return re.sub(r"</?(span|ins|del)\b[^>]*>", "", html)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert grader("new", "hw", cwd=folder).returncode == 0
    write(folder, {"reference/hw/checks.py": STAFF_CHECK})
    return Course(folder)


def test_a_student_sees_the_line_and_never_the_mend(course, tmp_path):
    for text in course.shown_to_a_student(tmp_path, course.work()):
        assert "lab.py:21" in text and WRONG in text
        assert RIGHT not in text


@pytest.mark.parametrize("wrong", [WRONG, "np.exp(x - outt)"])
def test_no_line_is_shown_where_the_author_says_so(course, tmp_path, wrong):
    folder = shutil.copytree(course.folder, tmp_path / "course")
    with (folder / "assignments/hw/assignment.toml").open("a") as manifest:
        manifest.write("\n[faults]\nlines = false\n")
    assert grader("build", "--assignment", "hw", cwd=folder).returncode == 0
    for text in Course(folder).shown_to_a_student(tmp_path / "work", course.work(new=wrong)):
        assert "does not show the line" in text
        assert not re.search(r"lab\.py:21|line 21|class=at|\"line\": 21", text)
        assert RIGHT not in text


def test_a_fault_that_only_a_staff_check_shows_waits_for_publication(course):
    files = course.work("np.logaddexp(0, x)", "np.logaddexp(0, np.minimum(x, 20))")
    files["lab.py"] = files["lab.py"].replace(RIGHT, WRONG)
    tests = course.gradescope(files)["tests"]
    faults = {t["visibility"]: t["output"] for t in tests if "score" not in t}
    assert "lab.py:10" in faults["after_published"] and "lab.py:21" in faults["visible"]
    visible = json.dumps([test for test in tests if test["visibility"] == "visible"])
    assert not re.search("SECRET|lab.py:10|minimum", visible)


def test_code_from_a_notebook_has_one_numbering(course, tmp_path):
    head, backward = course.work()["lab.py"].split("def softplus_backward")
    cells = [nbformat.v4.new_code_cell(c) for c in (head, f"def softplus_backward{backward}")]
    write(tmp_path, {"work.ipynb": nbformat.writes(nbformat.v4.new_notebook(cells=cells))})
    feedback = check(path=tmp_path / "work.ipynb", assignment=str(course.assignment.folder))
    assert "cell 2, line 6" in repr(feedback) and "> 6 | dx = dout" in repr(feedback)
    assert re.findall(r"data-n=(\d+) class=at", feedback._repr_html_()) == ["6", "6"]


@pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")
def test_staff_get_a_page_with_the_mend_for_as_long_as_there_is_a_fault(course, tmp_path):
    def grade(files):
        write(tmp_path / "class/mira", files)
        options = ("--assignment", "hw", "--out", tmp_path / "out", "--jobs", 1)
        assert grader("grade", tmp_path / "class", *options, cwd=course.folder).returncode == 0

    grade(course.work())
    page, report = (tmp_path / f"out/{folder}/mira.html" for folder in ("staff", "reports"))
    assert RIGHT in plain(page.read_text(encoding="utf-8"))
    assert RIGHT not in plain(report.read_text(encoding="utf-8"))
    grade(course.work(new=RIGHT))
    assert not page.exists()
