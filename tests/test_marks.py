"""Mistakes are named, and each is charged once."""

import json

import pytest
from support import ASSIGNMENT, LAYERS, NET, REFERENCE, lost, named, solution, starting_with

UNBIASED_BACKWARD = [
    ("batchnorm_backward", "dvar / N", "dvar / (N - 1)"),
    ("batchnorm_backward_alt", "(dgamma / N)", "(dgamma / (N - 1))"),
]


@pytest.mark.parametrize(
    ("mistake", "cost"),
    [
        ("bn-test-eps-outside-sqrt", {"batchnorm_forward": 2}),
        ("bn-eps-outside-sqrt", {"batchnorm_forward": 2}),
        ("bn-unbiased-variance", {"batchnorm_forward": 4}),
        ("bn-momentum-swapped", {"batchnorm_forward": 4}),
        ("bn-wrong-axis", {"batchnorm_forward": 4}),
        ("ln-gamma-factored-out", {"layernorm_backward": 3}),
        ("fc-reg-skips-last", {"fc_plain": 1.5}),
        ("fc-init-last-unscaled", {"fc_plain": 1}),
        ("fc-relu-on-scores", {"fc_plain": 1.5}),
        ("fc-ln-ignored", {"fc_layernorm": 7}),
    ],
)
def test_a_mistake_costs_once_even_with_no_mend(grade, mistake, cost):
    result = grade(solution(mistakes=[mistake]), search=False)
    assert (lost(result), named(result)) == (cost, {mistake})


@pytest.mark.parametrize(
    "pair",
    [
        ("bn-test-minus-beta", "bn-test-eps-outside-sqrt"),
        ("bn-unbiased-variance", "bn-eps-outside-sqrt"),
        ("bn-no-affine", "bn-running-stats-not-stored"),
        ("bn-momentum-swapped", "bn-test-minus-beta"),
        ("fc-init-uniform", "fc-relu-on-scores"),
    ],
    ids="+".join,
)
def test_two_mistakes_in_one_function_are_both_named(check, pair):
    assert named(check(solution(mistakes=pair))) == set(pair)


def test_the_true_gradient_of_a_slightly_wrong_forward_keeps_its_points(grade):
    known = solution(*UNBIASED_BACKWARD, mistakes=["bn-unbiased-variance"])
    assert lost(grade(known)) == {"batchnorm_forward": 4}
    unlisted = solution(
        ("layernorm_forward", "gamma * x_hat + beta", "1.1 * (gamma * x_hat + beta)"),
        ("layernorm_backward", "N, D = dout.shape", "N, D = dout.shape\n    dout = 1.1 * dout"),
    )
    result = grade(unlisted)
    assert (lost(result), named(result)) == ({"layernorm_forward": 2}, set())


def test_a_wrong_backward_is_charged_beside_a_wrong_forward(grade):
    result = grade(solution(mistakes=["bn-unbiased-variance", "bwd-missing-mean-path"]))
    assert set(lost(result)) == {"batchnorm_forward", "batchnorm_backward"}
    assert named(result) == {"bn-unbiased-variance", "bwd-missing-mean-path"}


def test_a_right_net_keeps_its_points_over_unwritten_layers(grade, check):
    files = {**ASSIGNMENT.starter, NET: solution()[NET]}
    assert grade(files)["score"] == 30
    own = check(files)["parts"]["fc_batchnorm"]
    assert "Fix `batchnorm_forward` first" in own["message"] and "may rise" in own["message"]
    assert "layer" not in own["message"]  # other assignments are told the same
    assert own["mistakes"] == []


def test_a_right_net_keeps_its_points_over_faulty_given_layers(grade, check):
    files = solution(("< keep) / keep", "< keep) / 1"), ("dx / len(x)", "dx"))
    assert grade(files)["score"] == check(files)["score"] == 100


def test_a_wrong_net_is_named_over_faulty_layers(grade):
    result = grade(solution(mistakes=["bn-divides-by-variance", "fc-shared-bn-state"]))
    assert named(result) == {"bn-divides-by-variance", "fc-shared-bn-state"}


@pytest.mark.parametrize(
    ("returned", "reading"),
    [
        ("3 * dx, dgamma, dbeta", "constant factor: 3 times"),
        ("dx / 7, dgamma, dbeta", "1/7 of"),
        ("-dx, dgamma, dbeta", "wrong sign"),
        ("dx + 2, dgamma, dbeta", "constant shift of +2"),
        ("dx.T, dgamma, dbeta", "transposed"),
        ("dx[1:], dgamma, dbeta", "has shape ("),
        ("dx * np.nan, dgamma, dbeta", "NaN"),
        ("dx + (np.arange(N) == 2)[:, None], dgamma, dbeta", "row 2 only"),
        ("dx + (np.arange(D) == 1), dgamma, dbeta", "column 1 only"),
        ("dx + np.arange(D), dgamma, dbeta", "one amount in each column"),
        ("dx, None, dbeta", "None for what the check labels `dgamma`"),
        ("dgamma, dx, dbeta", "wrong order"),
        ("dx * (1 + (std**2 - var).mean()), dgamma, dbeta", "only at the default eps"),
    ],
)
def test_an_unlisted_mistake_gets_a_reading_and_no_name(grade, returned, reading):
    result = grade(
        solution(("layernorm_backward", "return dx, dgamma, dbeta", f"return {returned}")),
        search=False,
    )
    checks = result["parts"]["layernorm_backward"]["checks"]
    assert reading in " ".join(text for check in checks for text in check["readings"])
    assert named(result) == set()


def test_an_unlisted_mistake_in_the_net_is_placed_by_layer(grade):
    result = grade(
        solution(
            (
                "            if norm_backward:",
                "            dh = dh + (i == 2)\n            if norm_backward:",
            )
        ),
        search=False,
    )
    gradient = next(c for c in result["parts"]["fc_plain"]["checks"] if c["name"] == "gradient")
    assert "right up to `db3`; `dW2` is the first to differ" in " ".join(gradient["readings"])
    assert named(result) == set()


def test_no_result_quotes_the_reference(grade):
    result = json.dumps(
        grade(
            {LAYERS: starting_with("batchnorm_forward", "return x, x", ASSIGNMENT.starter)[LAYERS]}
        )
    )
    lines = {line.strip() for text in REFERENCE.solution.values() for line in text.splitlines()}
    lines -= {line.strip() for text in ASSIGNMENT.starter.values() for line in text.splitlines()}
    assert lines and not [line for line in lines if len(line) > 20 and line in result]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("centered / std", "centered * std"),
        ("x - mean", "x + mean"),
        ("centered / std", "centered"),
    ],
)
@pytest.mark.parametrize("forward", ["batchnorm_forward", "layernorm_forward"])
def test_a_right_backward_keeps_its_points_over_a_forward_that_is_far_off(grade, forward, old, new):
    result = grade(solution((forward, old, new)))
    assert set(lost(result)) == {forward}
    assert not [mistake for mistake in named(result) if mistake.startswith("bwd-")]


def test_a_wrong_backward_is_still_named_over_a_forward_that_is_far_off(grade):
    files = solution(("batchnorm_forward", "x - mean", "x + mean"), mistakes=["bwd-gamma-twice"])
    result = grade(files)
    assert set(lost(result)) == {"batchnorm_forward", "batchnorm_backward"}
    assert named(result) == {"bwd-gamma-twice"}


def test_a_chaotic_forward_is_not_taken_for_cancellation(grade):
    assert named(grade(solution(("layernorm_forward", "gamma * x_hat", "gamma / x_hat")))) == set()
