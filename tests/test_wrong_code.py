"""Wrong code does not pass, however narrowly it is wrong; and right values do."""

import pytest
from support import LAYERS, NET, lost, named, solution, starting_with

NUMERIC_BACKWARDS = """
from .gradient_check import eval_numerical_gradient_array as estimate
exact_forward = layernorm_forward
def layernorm_forward(x, gamma, beta, param):
    return exact_forward(x, gamma, beta, param)[0], (x, gamma, beta, param)
def layernorm_backward(dout, cache):
    *arrays, param = cache
    arrays = [array.copy() for array in arrays]
    return [estimate(lambda _: exact_forward(*arrays, param)[0], a, dout) for a in arrays]
"""
NUMERIC_NET = """
from ..gradient_check import eval_numerical_gradient
exact_loss = FullyConnectedNet.loss
def estimated_loss(self, X, y=None):
    if y is None:
        return exact_loss(self, X)
    loss = lambda _: exact_loss(self, X, y)[0]
    return loss(0), {name: eval_numerical_gradient(loss, p) for name, p in self.params.items()}
FullyConnectedNet.loss = estimated_loss
"""
CACHE_IN_A_GLOBAL = """
exact_forward, exact_backward, kept = layernorm_forward, layernorm_backward, []
def layernorm_forward(x, gamma, beta, param):
    out, cache = exact_forward(x, gamma, beta, param)
    kept.append(cache)
    return out, None
def layernorm_backward(dout, cache):
    return exact_backward(dout, kept[-1])
"""


def appended(file, text):
    files = solution()
    return {**files, file: files[file] + text}


def test_a_backward_of_numeric_gradients_earns_nothing(grade):
    result = grade(appended(LAYERS, NUMERIC_BACKWARDS), parts=["layernorm_backward"])
    assert result["score"] == 0 and "estimated" in result["faults"][0]["message"]


def test_a_net_of_numeric_gradients_earns_nothing_for_them(grade):
    checks = grade(appended(NET, NUMERIC_NET), parts=["fc_plain"])["parts"]["fc_plain"]["checks"]
    assert {check["score"] for check in checks if check["kind"] == "gradient"} == {0}


def test_a_cache_in_a_global_fails(grade):
    assert "layernorm_backward" in lost(grade(appended(LAYERS, CACHE_IN_A_GLOBAL), search=False))


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("weight_scale * np", "0.05 * np", "fc_plain"),
        ('"p": dropout_keep_ratio', '"p": 0.7', "fc_dropout"),
        ("self.reg = reg", "self.reg = 0.7 if reg else 0", "fc_plain"),
        ("= 1 + len(hidden_dims)", "= min(1 + len(hidden_dims), 4)", "fc_plain"),
    ],
)
def test_a_setting_that_is_fixed_fails(grade, old, new, part):
    assert part in lost(grade(solution((old, new)), search=False))


@pytest.mark.parametrize(
    ("edit", "cost"),
    [
        (("batchnorm_backward", "dx_hat = dout * gamma", "dout *= gamma; dx_hat = dout"), 1),
        (("layernorm_backward", "    return dx,", "    x_hat *= 2\n    return dx,"), 1),
        (("batchnorm_forward", "    return out,", "    bn_param['eps'] = 1\n    return out,"), 1),
        (
            (
                "dims = [input_dim, *hidden_dims, num_classes]",
                "hidden_dims.insert(0, input_dim); dims = [*hidden_dims, num_classes]; "
                "hidden_dims = hidden_dims[1:]",
            ),
            0.5,
        ),
    ],
)
def test_changing_an_argument_is_named_and_costs_a_point_at_most(grade, edit, cost):
    result = grade(solution(edit))
    assert (list(lost(result).values()), named(result)) == ([cost], {"changes-its-arguments"})
    assert result["faults"][0]["lines"]


def test_a_layer_norm_net_that_turns_into_batch_norm_fails(grade):
    files = starting_with("layernorm_forward", "ln_param['mode'] = 'train'")
    files[NET] = files[NET].replace(
        "}.get(self.normalization,",
        "}.get('batchnorm' if any(self.bn_params) else self.normalization,",
    )
    assert "fc_layernorm" in lost(grade(files, search=False))


@pytest.mark.parametrize(
    "line",
    [
        "x = np.reshape(x, newshape=x.shape)",
        "eps = np.float(ln_param.get('eps', 1e-5))",
        "assert x.max() < np.Inf",
        "from numpy import NaN",
    ],
)
def test_what_numpy_has_removed_costs_no_points(grade, line):
    result = grade(starting_with("layernorm_forward", line))
    assert result["score"] == 100
    assert "newshape" in line or "no longer has" in result["notes"][0]


def test_an_absent_import_under_a_with_costs_nothing(grade):
    quiet = (
        "import warnings\nwith warnings.catch_warnings():\n    import torchvision\n    size = 1\n"
    )
    files = solution(("from ..layer_utils", f"{quiet}from ..layer_utils"))
    inner = starting_with("layernorm_forward", quiet)
    assert grade(files)["score"] == grade(inner)["score"] == 100
