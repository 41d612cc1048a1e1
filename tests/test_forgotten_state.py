"""One forgotten line stops other functions too, and still costs one slip."""

import pytest
from support import ROOT, lost, solution, submission

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.pipeline import Pipeline

FORWARD, BACKWARD = "batchnorm_forward", "batchnorm_backward"
NAMES = "mean, centered, var, std, x_hat, gamma"


def test_a_cache_that_is_unpacked_under_other_names(grade):
    unpacked = f"{NAMES} = cache"
    renamed = "mu, centered, variance, std, x_hat, gamma = cache"
    style = [(BACKWARD, unpacked, renamed), ("batchnorm_backward_alt", unpacked, renamed)]
    style += [("layernorm_backward", unpacked, renamed)]
    assert not lost(grade(solution(*style)))
    result = grade(solution(*style, (FORWARD, f"cache = ({NAMES})", "pass")))
    (fault,) = result["faults"]
    assert fault["proved"] and fault["cost"] <= 4
    assert fault["lines"][0] < result["listings"][BACKWARD]["first_line"]


@pytest.mark.parametrize(
    ("name", "file", "right", "wrong"),
    [
        ("charnet", "charnet/layers.py", "out = self.out = np.tanh(x)", "out = np.tanh(x)"),
        ("spatialnorm", "cs231n/layers.py", 'bn_param.get("eps", 1e-5),', 'bn_param["eps"],'),
    ],
)
def test_an_attribute_that_is_not_kept_and_a_setting_without_its_default(name, file, right, wrong):
    assignment = find_assignment(name)
    reference = read_reference(ROOT / "reference", assignment)
    files = dict(reference.solution)
    line = files[file][: files[file].index(right)].count("\n") + 1
    files[file] = files[file].replace(right, wrong, 1)
    with Pipeline.for_grading(assignment, reference, 1) as pipeline:
        (fault,) = pipeline.grade(submission(files))["faults"]
    assert fault["proved"] and fault["lines"][0] == line and fault["cost"] <= 6


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ('self.params[f"beta{i}"] = np.zeros(dims[i])', "fc_batchnorm"),
        ('self.params[f"b{i}"] = np.zeros(dims[i])', "fc_plain"),
    ],
)
def test_a_parameter_that_is_never_made(grade, line, part):
    result = grade(solution((line, "pass")))
    (fault,) = result["faults"]
    assert (fault["part"], fault["proved"]) == (part, True) and fault["cost"] <= 5


def test_scores_that_the_last_round_of_a_loop_should_have_set(grade):
    last = 'scores, last_cache = affine_forward(h, params[f"W{last}"], params[f"b{last}"])'
    in_a_loop = f"for _ in range(1):\n            {last.replace('scores', 'top')}"
    assert not lost(grade(solution((last, f"{in_a_loop}\n        scores = top"))))
    (fault,) = grade(solution((last, in_a_loop)))["faults"]
    assert fault["proved"] and fault["cost"] <= 1.5
