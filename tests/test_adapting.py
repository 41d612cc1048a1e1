"""A course's own copy of an assignment: other points, package, markers and given code."""

import re
import shutil

import pytest
from support import grader, write
from test_authoring import SOLUTION, edit, files_in, function

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.assignment.regions import strip_solution
from grader.model.submission import as_submission
from grader.pipeline import Pipeline

MANIFEST = "assignments/ucla/assignment.toml"


@pytest.fixture(scope="module")
def copied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copied")
    done = grader("new", "ucla", "--from", "batchnorm", "--package", "nndl", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def course(copied, tmp_path):
    return shutil.copytree(copied, tmp_path / "course")


@pytest.fixture
def small(tmp_path):
    assert grader("new", "hw", cwd=tmp_path).returncode == 0
    return tmp_path


def drop(course, *names):
    text = (course / MANIFEST).read_text()
    (course / MANIFEST).write_text(re.sub(rf"(?m)^({'|'.join(names)}) = .*", r"\1 = 0", text))


def test_the_colab_cell_names_the_folder_of_the_copy(course):
    notebook = "starter/BatchNormalization.ipynb"
    assert r"FOLDER = \"ucla\"" in (course / "assignments/ucla" / notebook).read_text()
    (course / "assignments/ucla/notebook.md").unlink()  # the notebook is then kept by hand
    assert grader("new", "mit", "--from", "ucla", cwd=course).returncode == 0
    assert r"FOLDER = \"mit\"" in (course / "assignments/mit" / notebook).read_text()


def test_layer_norm_goes_with_its_points(course):
    drop(course, "layernorm_forward", "layernorm_backward", "fc_layernorm", "3", "4")
    done = grader("build", cwd=course)
    assert done.returncode == 0 and "calls" not in done.stdout
    starter = course / "assignments/ucla/starter"
    notebook = (starter / "BatchNormalization.ipynb").read_text()
    assert not re.search(r"(?i)layer ?norm|Question [34]|<!--", notebook)
    assert not [path for path, text in files_in(starter).items() if b"cs231n" in text]
    assignment = find_assignment(course / "assignments/ucla")
    assert not re.search(r"layernorm_\w+", assignment.starter["nndl/classifiers/fc_net.py"])
    assert "layernorm_forward" not in assignment.homes

    # A student's net knows nothing of layer norm.
    reference = read_reference(course / "reference", assignment)
    files = {
        file: re.sub(r'(?m)^ +(layernorm_\w+,|"layernorm": .*)\n', "", text)
        for file, text in reference.solution.items()
    }
    with Pipeline.for_checking(assignment) as pipeline:
        result = pipeline.grade(as_submission(files))
    assert result["score"] == result["max_score"] == 73
    assert [question.number for question in assignment.manifest.questions] == [1, 2]


def test_a_part_cannot_lose_what_it_needs(course):
    drop(course, "layernorm_forward")
    before = files_in(course)
    assert "layernorm_backward needs layernorm_forward" in grader("build", cwd=course).stderr
    assert files_in(course) == before


def test_other_markers_and_given_code_leave_the_mistakes_alone(copied, course):
    def read(folder):
        return read_reference(folder / "reference", find_assignment(folder / "assignments/ucla"))

    layers = course / "reference/ucla/solution/nndl/layers.py"
    text = re.sub(r"# \*+(START|END) OF YOUR CODE.*", r"### \1 CODE HERE ###", layers.read_text())
    signature = "def batchnorm_forward(x, gamma, beta, bn_param):\n"
    layers.write_text(text.replace(signature, signature + "    # Try x.mean(axis=0) first.\n"))
    assert read(course).forms == read(copied).forms


def test_a_part_taken_out_of_the_manifest_can_be_given_instead(small):
    edit(small / "assignments/hw/assignment.toml", "softplus_forward = 6\n", "")
    assert "take the markers out of `softplus_forward`" in grader("build", cwd=small).stderr
    edit(small / SOLUTION, "    # BEGIN SOLUTION\n", "")
    edit(small / SOLUTION, "    # END SOLUTION\n", "")
    assert "Left out, with no points" in grader("build", cwd=small).stdout
    assert "logaddexp" in (small / "assignments/hw/starter/lab.py").read_text()
    assert grader("verify", "--seeds", 1, cwd=small).returncode == 0


def test_a_mistake_that_no_longer_fits_is_listed_and_left_out(small):
    edit(small / SOLUTION, "dout * np.exp(x - out)", "np.exp(x - out) * dout")
    done = grader("build", cwd=small)
    assert done.returncode == 0 and "the mistake upstream-gradient-left-out" in done.stdout


def test_build_tells_all_its_errors_at_once(small):
    edit(small / SOLUTION, "# BEGIN SOLUTION", "# BEGIN_SOLUTION")
    edit(small / "assignments/hw/checks.py", "rng.randn(4, 3))", "one)")
    edit(small / "reference/hw/checks.py", "800", "two")
    told = grader("build", cwd=small).stderr
    assert all(words in told for words in ("lab.py:9: this looks", "lab.py:12:", "'one'", "'two'"))
    edit(small / "assignments/hw/assignment.toml", "= 6", "= -6")
    edit(small / "assignments/hw/assignment.toml", '"Softplus"', "1")
    told = grader("build", cwd=small).stderr
    assert "`parts.softplus_forward` must" in told and "`title` must" in told


def test_assignment_means_from_and_a_failure_leaves_nothing(small):
    edit(small / "assignments/hw/assignment.toml", "= 6", "= 60")
    assert grader("new", "two", "--assignment", "hw", cwd=small).returncode == 0
    assert find_assignment(small / "assignments/two").manifest.max_score == 64
    edit(small / SOLUTION, "    # END SOLUTION\n", "")
    assert grader("new", "three", "--from", "hw", cwd=small).returncode == 2
    assert not list(small.glob("*/three"))


def test_grade_before_a_first_build_says_so(small):
    (small / "assignments/hw/starter/lab.py").unlink()
    write(small, {"class/ada/lab.py": (small / SOLUTION).read_text()})
    done = grader("grade", "class", "--out", "out", cwd=small)
    assert done.returncode == 2 and "run `grader build" in done.stderr


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("# YOUR CODE HERE", "# END YOUR CODE HERE"),
        ("### YOUR CODE HERE (~2 lines)", "### END YOUR CODE"),
        ("### START CODE HERE ### (1 line)", "### END CODE HERE ###"),
        ("# YOUR CODE STARTS HERE", "# YOUR CODE ENDS HERE"),
        ("# BEGIN YOUR CODE", "# END YOUR CODE"),
        ("# *** START CODE HERE ***", "# *** END CODE HERE ***"),
        ("# YOUR CODE HERE\n    ### BEGIN SOLUTION", "### END SOLUTION"),
    ],
)
def test_the_common_markers(opening, closing):
    starter = strip_solution(function(opening, "secret", "# your code here", closing), "f.py")
    assert starter.split() == function(opening, "pass", closing).split()
