"""Lines and fair marks need nothing but a solution and checks: tried on small assignments."""

import pytest
from small_assignments import grading, make
from support import grader, lost

PLAIN = """
def merge(left, right):
    # BEGIN SOLUTION
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]
    # END SOLUTION


def longest_run(items):
    # BEGIN SOLUTION
    best = run = 0
    for k in range(len(items)):
        if k > 0 and items[k] == items[k - 1]:
            run += 1
        else:
            run = 1
        best = max(best, run)
    return best
    # END SOLUTION
"""
PLAIN_CHECKS = '''
from grader import Part
merge, runs = Part("merge", "Merge", ["merge"]), Part("runs", "Runs", ["longest_run"])

@merge.check(1)
def merged(code, rng):
    """Two sorted lists become one."""
    lists = [sorted(rng.randint(40, size=rng.randint(2, 9)).tolist()) for _ in range(12)]
    return {f"case {k}": code.merge(lists[k], lists[k + 6]) for k in range(6)}

@runs.check(1)
def longest(code, rng):
    """The longest run is counted, wherever it lies."""
    lists = [rng.randint(2, size=rng.randint(1, 12)).tolist() for _ in range(30)]
    return {"lengths": [code.longest_run(items) for items in lists]}
'''


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make(tmp_path_factory.mktemp("plain"), PLAIN, PLAIN_CHECKS, ["merge", "runs"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("left[i] <= right[j]", "left[i] >= right[j]"),
        ("len(left) and j", "len(left) or j"),
        ("append(right[j])", "append(right[i])"),
        ("j += 1", "j += 0"),  # it never ends
        ("range(len(items))", "range(len(items) - 1)"),
        ("right[j:]", "right[j:-1]"),
        ("left[i:] +", "left[i:-1] +"),  # the public inputs happen not to show it
        ("run = 1", "run = 0"),
        ("        best = max(", "    best = max("),
        ("max(best, run)", "min(best, run)"),
    ],
)
def test_a_slip_in_plain_python_is_shown_at_its_line(plain, old, new):
    result, lines = plain((old, new))
    assert list(lost(result).values()) == [2] and result["faults"][0]["proved"]
    assert new.strip() in lines[0] and old not in lines[0]


def test_a_forgotten_average_is_mended(tmp_path):
    solved = """
def gradient(X, y, w):
    # BEGIN SOLUTION
    error = [row @ w - wanted for row, wanted in zip(X, y)]
    total = sum(e * row for e, row in zip(error, X)) / len(y)
    return total
    # END SOLUTION
"""
    checks = '''
from grader import Part
slope = Part("slope", "Slope", ["gradient"])

@slope.check(1)
def averaged(code, rng):
    """It is the mean over the rows."""
    return {"dw": code.gradient(list(rng.randn(7, 3)), rng.randn(7), rng.randn(3))}
'''
    result, lines = make(tmp_path, solved, checks, ["slope"])((" / len(y)", ""))
    assert lost(result) == {"slope": 2} and result["faults"][0]["proved"]
    assert any(line.startswith("total =") for line in lines)


def test_the_sample_shows_a_slip_and_writes_no_answer_for_a_stub(tmp_path):
    assert grader("new", "hw", cwd=tmp_path).returncode == 0
    grade = grading(tmp_path, "hw")
    result, lines = grade(("x - out", "x + out"))
    assert lines == ["dx = dout * np.exp(x + out)"] and lost(result) == {"softplus_backward": 1}
    assert grade(("dout * np.exp(x - out)", "dout"))[0]["parts"]["softplus_backward"]["score"] == 0


DROPOUT = """
import numpy as np

def forward(x, keep):
    # BEGIN SOLUTION
    mask = (np.random.rand(*x.shape) < keep) / keep
    return x * mask, mask
    # END SOLUTION

def backward(dout, cache):
    # BEGIN SOLUTION
    return dout * cache
    # END SOLUTION
"""
DROPOUT_CHECKS = '''
import numpy as np
from grader import Part, gradients, within
forward = Part("forward", "Forward", ["forward"])
backward = Part("backward", "Backward", ["backward"], needs=[forward])

@forward.check(1)
def kept(code, rng):
    """The right share is kept, and the mean stays."""
    out, _ = code.forward(np.ones((100, 100)), 0.7)
    return {"kept": within(np.mean(out != 0), 0.67, 0.73), "mean": within(out.mean(), 0.95, 1.05)}

@backward.check(1, "gradient")
def dx(code, rng):
    """dx is the gradient."""
    def run(x):
        np.random.seed(1)
        return code.forward(x, 0.7)
    return gradients(run, code.backward, {"x": rng.randn(8, 6)}, rng.randn(8, 6), rng)
'''


def test_a_right_backward_over_another_right_mask_gets_full_marks(tmp_path):
    grade = make(tmp_path, DROPOUT, DROPOUT_CHECKS, ["forward", "backward"])
    result, _ = grade(("< keep)", ">= 1 - keep)"))
    assert (result["score"], result["fix_first"], result["faults"]) == (20, None, [])
    assert grade(("< keep)", ">= 1 - keep)"), ("dout * cache", "dout"))[0]["score"] == 10


SCALES = """
import numpy as np

def values(x):
    # BEGIN SOLUTION
    centred = x - x.mean(axis=0)
    return 1e-20 * x, np.array([1e6, 0.5, 0.25]) * x[0, 0], centred.sum(axis=0), 1e-3 * x
    # END SOLUTION
"""
SCALES_CHECKS = '''
from grader import Part
part = Part("values", "Values", ["values"])
def seen(code, rng, at):
    return {"value": code.values(rng.uniform(1, 2, (6, 4)))[at]}

@part.check(1)
def tiny(code, rng):
    """Tiny."""
    return seen(code, rng, 0)

@part.check(1)
def mixed(code, rng):
    """Mixed."""
    return seen(code, rng, 1)

@part.check(1)
def zeros(code, rng):
    """Zeros."""
    return seen(code, rng, 2)

@part.check(1, absolute=0.01)
def rough(code, rng):
    """Rough."""
    return seen(code, rng, 3)
'''


def test_tolerance_follows_the_size_of_each_value(tmp_path):
    grade = make(tmp_path, SCALES, SCALES_CHECKS, ["values"])
    result, _ = grade(
        ("1e-20 * x", "1.3e-20 * x"),
        ("0.5, 0.25", "-20, 30"),
        ("centred.sum(axis=0)", "x.sum(axis=0) - 6 * x[::-1].mean(axis=0) + 1e-13"),
        ("1e-3 * x", "2e-3 * x"),
    )
    statuses = [check["status"] for check in result["parts"]["values"]["checks"]]
    assert statuses == ["failed", "failed", "passed", "passed"]
