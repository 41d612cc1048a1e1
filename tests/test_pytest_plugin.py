"""Plain `pytest` in a handout."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import ASSIGNMENT, solution, write

from grader import check
from grader.report.terminal import describe_failure
from grader.student.handout import handout_files

CHECKS = [check.id for part in ASSIGNMENT.parts.values() for check in part.checks]
WRONG = ("layernorm_forward", "out = gamma * x_hat + beta", "out = gamma * x_hat - beta")


def run(folder, *args):
    # The other plugins installed for development would triple the time.
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *args]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def handout(tmp_path):
    return write(tmp_path / "my work", handout_files(ASSIGNMENT) | solution(WRONG))


def test_verdicts_and_messages_are_those_of_grader_check(handout):
    assert run(handout, "--junitxml", "out.xml").returncode == 1
    cases = ElementTree.parse(handout / "out.xml").iter("testcase")
    seen = {
        f"{case.get('classname').rpartition('.')[2]}.{case.get('name')}": case.findtext("failure")
        for case in cases
    }
    result = check(path=handout).result
    assert seen == {
        f"{name}.{c['name']}": None
        if c["status"] == "passed"
        else describe_failure(result, name, c)
        for name, part in result["parts"].items()
        for c in part["checks"]
    }
    told = seen["layernorm_forward.values"]
    assert "| out = gamma * x_hat - beta" in told and "cs231n/layers.py:" in told


@pytest.mark.parametrize("folder", [".", "cs231n/classifiers"])
def test_selecting_tests(handout, folder):
    here = handout / folder
    ids = [line for line in run(here, "--collect-only").stdout.splitlines() if "::" in line]
    assert [".".join(name.split("::")[1:]) for name in ids] == CHECKS
    assert "\n1 passed in" in run(here, ids[0]).stdout
    assert "\n1 failed, " in run(here, "-x", "-k", "layernorm").stdout
    write(handout, solution())
    assert "\n1 passed" in run(here, "--lf").stdout


def test_the_blank_starter_fails_every_check_beside_the_students_own_test(tmp_path):
    write(tmp_path, handout_files(ASSIGNMENT) | {"test_mine.py": "def test_mine(): assert 1"})
    output = run(tmp_path).stdout
    assert f"{len(CHECKS)} failed, 1 passed" in output
    assert "not implemented yet" in output


def test_a_broken_assignment_is_a_message(handout):
    write(handout, {".grader/batchnorm/assignment.toml": "name = 3"})
    output = run(handout).stdout
    assert "assignment.toml: `parts` is missing" in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    "text", ["[rubric]\nmax = 3", 'assignment = "hw3"', 'assignment = "batchnorm"\nx = 1', "{"]
)
def test_another_programs_file_of_that_name_is_left_alone(tmp_path, text):
    files = {"grader.toml": text, "tests/test_mine.py": "def test_mine(): assert 1"}
    assert "\n1 passed in" in run(write(tmp_path, files)).stdout


def test_outside_a_handout_it_loads_and_collects_nothing(handout):
    test = """
import sys
def test_light():
    ours = {name for name in sys.modules if name.startswith(("grader", "numpy"))}
    assert ours == {"grader", "grader.student", "grader.student.plugin"}
"""
    assert "\n1 passed in" in run(write(handout.parent, {"test_light.py": test})).stdout
