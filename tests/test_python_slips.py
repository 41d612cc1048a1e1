"""Slips in Python itself, which stop every part of the net: each is charged once, at its line."""

import pytest
from support import NET, lost, pointed_at, solution

FORWARD = "batchnorm_forward"
SUMMED = "(params[name] ** 2).sum()"
BIAS = 'self.params[f"b{i}"] = np.zeros(dims[i])'
GAMMA, BETA = 'self.params[f"gamma{i}"] =', 'self.params[f"beta{i}"] ='
PENALTY = "loss += 0.5 * self.reg * (params[name] ** 2).sum()"
LOSS = "    def loss(self"
METHOD = "    def penalty({}w):\n        return 0.5 * self.reg * (w**2).sum()\n\n" + LOSS
LAST_LAYER = 'scores, last_cache = affine_forward(h, params[f"W{last}"], params[f"b{last}"])'
TOO_LARGE = 'h, last_cache = affine_forward(h, params[f"W{last}"], params[f"b{last}"] + 4)'
# The edits that make the slip, and words of the line that is shown first.
SLIPS = {
    "a class is not imported": ([("h, caches = X, {}", "h, caches = X, OrderedDict()")], "Ordered"),
    "a module is not imported": ([(SUMMED, "math.fsum((params[name] ** 2).flat)")], "math.fsum"),
    "two layers are not imported": (
        [("    dropout_backward,\n    dropout_forward,\n", "")],
        "dropout_forward(h",
    ),
    "a method is called without self": (
        [(LOSS, METHOD.format("self, ")), (PENALTY, "loss += penalty(params[name])")],
        "loss += penalty",
    ),
    "a method is defined without self": (
        [(LOSS, METHOD.format("")), (PENALTY, "loss += self.penalty(params[name])")],
        "def penalty",
    ),
    "a variable hides a function": (
        [
            (
                PENALTY,
                "sum = 0.5 * self.reg\n            loss += sum * sum(params[name].flat[:] ** 2)",
            )
        ],
        "sum = 0.5",
    ),
    "a number is joined to a text": (
        [(BIAS, 'k = i - 1; self.params["b" + k + 1] = np.zeros(dims[i])')],
        '"b" + k + 1',
    ),
    "and so on two lines": (
        [(GAMMA, 'self.params["gamma" + i] ='), (BETA, 'self.params["beta" + i] =')],
        '"gamma" + i',
    ),
    "a key is never filled in": ([('grads[f"b{i}"] =', 'grads["b%d"] =')], '"b%d"'),
    "a dict is replaced, not added to": (
        [
            (
                'dh, grads[f"W{i}"], grads[f"b{i}"] = affine_backward(dh, caches["affine", i])',
                'dh, dw, db = affine_backward(dh, caches["affine", i])\n'
                '            grads = {f"W{i}": dw, f"b{i}": db}',
            )
        ],
        "grads = {",
    ),
    "the scores are never set": (
        [(LAST_LAYER, f"{TOO_LARGE}\n        for _ in (1, 2):\n            h = h - 2")],
        "h = h - 2",
    ),
    "an entry is stored, and then overwritten": (
        [
            (FORWARD, "running_mean = momentum", 'bn_param["running_mean"] = momentum'),
            (FORWARD, "running_var = momentum", 'bn_param["running_var"] = momentum'),
        ],
        '["running_mean"] = momentum',
    ),
    "numpy is not imported": (
        [("import numpy as np\n", "")],
        "np.",
    ),
    "a constant outside the functions": (
        [
            ("import numpy as np\n", "import numpy as np\nEXAMPLES = 1\n"),
            (FORWARD, "x.mean(axis=0)", "x.mean(axis=EXAMPLES)"),
            (FORWARD, "**2).mean(axis=0)", "**2).mean(axis=EXAMPLES)"),
        ],
        "EXAMPLES = 1",
    ),
    "a dict is read as a record": (
        [
            ('caches["relu", i])', "relu.c)"),
            (
                "dh = relu_backward(",
                'relu = {"c": caches["relu", i]}\n            dh = relu_backward(',
            ),
        ],
        "relu.c",
    ),
    "two factors as on paper": (
        [(PENALTY, "loss += 0.25self.reg * (2params[name] ** 2).sum()")],
        "0.25self.reg",
    ),
    "a step that two lines need is left out": (
        [(FORWARD, "x_hat = centered / std", "x_hat = centered.copy()")],
        "x_hat",
    ),
}


@pytest.mark.parametrize("name", SLIPS)
def test_it_is_proved_at_its_line_and_costs_once(grade, name):
    edits, words = SLIPS[name]
    files = solution(*edits)
    result = grade(files)
    (fault,) = result["faults"]
    assert fault["proved"] and sum(lost(result).values()) == fault["cost"] <= 4
    assert words in pointed_at(result, files)[0]


def test_the_error_is_shown_though_the_first_failing_check_raises_none(check):
    (fault,) = check(solution(('self.params[f"W{i}"] =', 'self.params[f"w{i}"] =')))["faults"]
    assert fault["error"] == "KeyError: 'W1'"


def test_a_statement_that_must_be_written_anew_is_one_fault(grade):
    files = solution((BIAS, "self.params[bias_name(i, kind)] = np.zeros(dims[i])"))
    result = grade(files)
    (fault,) = result["faults"]
    assert fault["proved"] and "bias_name" in pointed_at(result, files)[0]


def test_an_early_crash_with_no_mend_is_charged_once_and_the_ta_is_told(grade):
    files = solution(("h, caches = X, {}", "h, caches = prepare(X), Store()"))
    result = grade(files, search=False)
    assert list(lost(result)) == ["fc_plain"] and len(result["faults"]) == 1
    assert any("kept for code that could not run" in line for line in result["attention"])


def test_a_crash_earns_nothing_for_a_net_that_only_names_the_layers(grade):
    files = solution()
    start, end = files[NET].index("        params, last ="), files[NET].rindex("        # *****END")
    named = "affine_forward, affine_backward, relu_forward, relu_backward, softmax_loss, "
    named += "batchnorm_forward, batchnorm_backward_alt, dropout_forward, dropout_backward"
    files[NET] = f"{files[NET][:start]}        unknown({named})\n{files[NET][end:]}"
    assert {"fc_plain", "fc_batchnorm", "fc_layernorm", "fc_dropout"} == lost(grade(files)).keys()
