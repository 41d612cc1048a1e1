"""Ways of writing the assignment that are legitimate, and lose nothing or next to nothing."""

import re

import pytest
from support import ASSIGNMENT, LAYERS, NET, lost, named, solution, starting_with

UTILS = "cs231n/layer_utils.py"
TEXTBOOK = """
_, centered, var, std, x_hat, gamma = cache
N, dx_hat = len(dout), dout * gamma
dvar = -0.5 * (dx_hat * centered).sum(0) / std**3
dmean = -dx_hat.sum(0) / std
return dx_hat / std + centered * (2 * dvar / N) + dmean / N, (dout * x_hat).sum(0), dout.sum(0)
"""


def appended(text, file=LAYERS, files=None):
    files = files or solution()
    return {**files, file: files[file] + text}


RIGHT = {
    "layer norm through batch norm": appended("""
def layernorm_forward(x, gamma, beta, ln_param):
    ones = np.ones(len(x), x.dtype)
    out, inner = batchnorm_forward(x.T, ones, 0 * ones, {**ln_param, "mode": "train"})
    return gamma * out.T + beta, {"inner": inner, "gamma": gamma, "x_hat": out.T}
def layernorm_backward(dout, cache):
    dx = batchnorm_backward((dout * cache["gamma"]).T, cache["inner"])[0].T
    return dx, np.einsum("nd,nd->d", dout, cache["x_hat"]), dout.sum(0)
"""),
    "no markers": {f: re.sub(r".*OF YOUR CODE.*\n", "", t) for f, t in solution().items()},
    "no __init__": {f: t for f, t in solution().items() if "__init__" not in f},
    "absent imports": solution(
        (
            "from ..layer_utils",
            "import torch, turtle\nfrom matplotlib import pyplot as plt\n"
            "from numpy import gone, sqrt\nfrom past.builtins import *\nfrom ..layer_utils",
        )
    ),
    "an absent import in a function": starting_with(
        "batchnorm_forward", "import scipy.stats\n[i for i in ()]"
    ),
    "a guarded import": appended(
        "try:\n    from numba import njit\nexcept ImportError:\n    njit = lambda f: f\n"
        "batchnorm_forward = njit(batchnorm_forward)\n"
    ),
    "imports by other paths": solution(
        ("from ..layers", "from layers"), ("from ..layer_utils", "from hw2.cs231n.layer_utils")
    ),
    "prints": appended("print('loaded')\n", files=starting_with("batchnorm_forward", "print(x)")),
    "a forgotten breakpoint": starting_with("batchnorm_forward", "breakpoint()"),
    "dead helpers": {**solution(), "cs231n/solver.py": "import future\nwhile True: pass"},
    "arguments overwritten by layers that are not graded": solution(
        ("return np.maximum(x, 0), x", "x[x < 0] = 0\n    return x, x"),
        (
            "    shifted = x - x.max(axis=1, keepdims=True)",
            "    x -= x.max(axis=1, keepdims=True)\n    shifted = x",
        ),
    ),
    "slope one at zero": solution(("cache > 0", "cache >= 0")),
    "weights from another generator": solution(
        (
            "np.random.randn(dims[i - 1], dims[i])",
            "np.random.default_rng().normal(size=dims[i - 1 : i + 1])",
        )
    ),
    "the older name of the fourth argument": {
        f: t.replace("dropout_keep_ratio", "dropout") for f, t in solution().items()
    },
    "helpers of its own": appended(
        "\ndef affine(x, w, b):\n    from .layers import affine_forward\n"
        "    return affine_forward(x=x, w=w, b=b)\n",
        UTILS,
        solution(
            ("import affine_relu_backward,", "import affine, affine_relu_backward,"),
            ('= affine_forward(h, params[f"W{i}"]', '= affine(h, params[f"W{i}"]'),
        ),
    ),
    "both backward passes simplified": starting_with(
        "batchnorm_backward", "return batchnorm_backward_alt(dout, cache)"
    ),
    "in-place arithmetic and einsum": starting_with(
        "batchnorm_backward_alt",
        "_, _, _, std, x_hat, gamma = cache\nassert isinstance(dout, np.ndarray)\n"
        "dgamma = np.einsum('ij,ij->j', dout, x_hat)\n"
        "dbeta = np.ones(len(dout)) @ np.asarray(dout)\n"
        "dx = np.empty(dout.shape)\ndx[:] = x_hat * dgamma[None, :]\ndx += dbeta\ndx /= -len(dx)\n"
        "dx += dout\nreturn dx * (gamma / std).reshape(1, -1), dgamma, dbeta",
    ),
    "a dataclass as cache": appended(
        "\nimport dataclasses\n@dataclasses.dataclass\nclass Cache:\n    x: 'np.ndarray'\n"
    ),
}


@pytest.mark.parametrize("style", RIGHT)
def test_right_code_gets_full_marks_and_no_diagnosis(grade, check, style):
    for result in (grade(RIGHT[style]), check(RIGHT[style])):
        assert (lost(result), named(result)) == ({}, set())


def test_a_compact_staged_backward_copied_earns_no_speedup(grade):
    files = starting_with(
        "batchnorm_backward_alt", TEXTBOOK, starting_with("batchnorm_backward", TEXTBOOK)
    )
    result = grade(files)
    assert (lost(result), named(result)) == ({"speedup": 5}, {"alt-not-simplified"})


def test_a_spare_axis_costs_only_the_shape_check(grade):
    result = grade(solution(("layernorm_backward", "dout.sum(axis=0)", "dout.sum(0)[None]")))
    assert (lost(result), named(result)) == ({"layernorm_backward": 1}, {"shape-1xD"})


def test_norm_parameters_numbered_from_zero_cost_only_their_names(grade):
    files = solution()
    files[NET] = files[NET].replace("gamma{i}", "gamma{i - 1}").replace("beta{i}", "beta{i - 1}")
    assert set(lost(grade(files)).values()) <= {1, 1.5}


@pytest.mark.parametrize("module", ["pytest", "torch"])
def test_an_import_off_the_list_fails_when_used_installed_or_not(grade, module):
    result = grade(
        starting_with("layernorm_backward", f"import {module}\n{module}.approx(1)"), search=False
    )
    assert lost(result) == {"layernorm_backward": 10}
    assert (
        f"`{module}` is not available"
        in result["parts"]["layernorm_backward"]["checks"][0]["message"]
    )


def test_a_missing_function_or_file_costs_only_its_parts(grade):
    assert lost(grade(solution(("def layernorm_backward", "def other_name")))) == {
        "layernorm_backward": 10
    }
    result = grade({LAYERS: solution()[LAYERS]})
    assert result["score"] == 70
    assert result["notes"] == [f"`{NET}` was not handed in."]


def test_a_starter_of_2017_is_told_so(grade):
    edits = ("normalization=None,", "use_batchnorm=False,"), ("def layernorm_forward", "def other")
    result = grade(solution(*edits), search=False)
    assert "2016 or 2017" in result["parts"]["fc_plain"]["checks"][0]["message"]


def test_the_starter_is_not_implemented_yet(grade, check):
    for result in (grade(ASSIGNMENT.starter), check(ASSIGNMENT.starter)):
        assert result["score"] == 0
        assert {part["status"] for part in result["parts"].values()} == {"unimplemented"}
