"""An imported notebook in which given code stands around the students' regions."""

import json
import shutil

import nbformat
import pytest
from support import grader, lost
from test_authoring import edit
from test_importing import graded, save

from grader.assignment.public import find_assignment
from grader.assignment.script import script_of
from grader.intake.read import read_path
from grader.pipeline import Pipeline
from grader.report.terminal import describe
from grader.sandbox.loader import Loader

v4 = nbformat.v4


def region(code, indent=""):
    return "".join(f"{indent}{line}\n" for line in ("### BEGIN SOLUTION", code, "### END SOLUTION"))


HIDDEN = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS"
GIVEN_AROUND = [
    graded("code", "def loss(w):\n" + region("return w * w", "    "), "a", solution=True),
    graded("code", "assert loss(3) == 9", "loss", grade=True, points=1),
    graded(
        "code",
        "def fit(x):\n    w = 0\n" + region("w = x / 4", "    ") + "    return w",
        "b",
        solution=True,
    ),
    graded("code", "assert loss(fit(2)) < 0.5", "fit", grade=True, points=3),
    graded("code", HIDDEN.format("assert fit(6) == 1.5"), "secret", grade=True, points=1),
    graded("code", "total = 0\n" + region("total += 7"), "c", solution=True),
    graded("code", HIDDEN.format("assert total == 7"), "total", grade=True, points=1),
    graded("text", "## 5. Why does it **diverge**?\n\nBe brief."),
    graded("text", region("No minimum."), "why", solution=True, grade=True, points=1),
    graded("text", region("Another."), "more", solution=True, grade=True, points=1),
]


@pytest.fixture(scope="module")
def around(tmp_path_factory):
    folder = tmp_path_factory.mktemp("around")
    done = grader("new", "lab", "--from", save(folder / "n.ipynb", GIVEN_AROUND), cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def self_checked(course, folder, *regions):
    """The starter with its regions filled in turn."""
    cells, codes = nbformat.read(course / "assignments/lab/starter/n.ipynb", 4).cells, iter(regions)
    for cell in (cell for cell in cells if "BEGIN SOLUTION" in cell.source):
        cell.source = cell.source.replace("pass", next(codes, "pass"))
    assignment = find_assignment(course / "assignments/lab")
    with Pipeline.for_checking(assignment) as pipeline:
        return pipeline.grade(read_path(save(folder / "n.ipynb", cells), assignment), search=False)


def test_given_code_around_an_untouched_region_is_not_work(around, tmp_path):
    parts = self_checked(around, tmp_path)["parts"]
    assert {part["status"] for part in parts.values()} == {"unimplemented"}
    assert grader("release", "--out", tmp_path / "r.zip", cwd=around).returncode == 0


def test_verify_finds_the_points_for_which_release_refuses(around, tmp_path):
    course = shutil.copytree(around, tmp_path / "course")
    edit(course / "assignments/lab/checks.py", "code.run_cell(total, '')", "{'free': 1}")
    assert grader("build", cwd=course).returncode == 0
    assert "earns points in total" in grader("release", cwd=course).stderr
    assert "earns points in total" in grader("verify", "--seeds", 1, cwd=course).stdout


@pytest.mark.parametrize("stub", ["pass", "raise NotImplementedError()"])
def test_a_test_that_calls_an_unwritten_function_sends_the_student_there(around, tmp_path, stub):
    result = self_checked(around, tmp_path, stub, "w = x / 4", "total += 7")
    assert (result["fix_first"], result["parts"]["fit"]["status"]) == ("loss", "blocked")
    assert "To write next: loss" in describe(result)


def test_an_unwritten_function_that_is_only_printed_stops_nothing():
    script = script_of(
        [(1, "def loss(w):\n    pass\ndef fit():\n    print(loss(1))\n    return 2", ())]
    )
    notebook = Loader({"n.ipynb": script.text}, []).notebook()
    assert notebook.test("part", ["fit"], "see('w', fit())")["w"].value == 2


def test_a_wrong_value_of_any_name_gets_a_lead_in_the_part_s_own_function(around, tmp_path):
    result = self_checked(around, tmp_path, "return w * w", "w = len(str(x) * 37)", "total += 7")
    [fault] = result["faults"]
    assert not fault["proved"]
    assert [line["text"].strip() for line in fault["excerpt"] if line["marked"]] == [
        "w = len(str(x) * 37)"
    ]


def test_the_self_check_says_that_there_are_hidden_checks_if_its_key_does(around, tmp_path):
    work = "return w * w", "w = x / 4", "total += 1"
    result = self_checked(around, tmp_path, *work)
    assert not lost(result) and "also runs hidden checks" in describe(result)
    course = shutil.copytree(around, tmp_path / "course")
    key = course / "assignments/lab/key.jsonl"
    header, rest = key.read_text().split("\n", 1)
    older = {name: json.loads(header)[name] for name in ("checks", "reference")}
    key.write_text(f"{json.dumps(older)}\n{rest}")
    assert "hidden checks" not in describe(self_checked(course, tmp_path, *work))


def test_a_question_has_its_prompt_for_a_title_and_an_answer_with_no_markers(around):
    questions = find_assignment(around / "assignments/lab").manifest.questions
    assert [question.title for question in questions] == ["Why does it diverge?", "more"]
    answers = (around / "reference/lab/answers.toml").read_text()
    assert answers == 'q1 = "No minimum."\nq2 = "Another."\n'
