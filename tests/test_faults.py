"""A slip is shown at its line and costs a few points, once."""

import json
from dataclasses import replace

import pytest
from support import (
    ASSIGNMENT,
    LAYERS,
    NET,
    REFERENCE,
    lost,
    named,
    pointed_at,
    solution,
    starting_with,
    submission,
)

from grader.model.manifest import Faults
from grader.pipeline import Pipeline

FORWARD, BACKWARD, ALT = "batchnorm_forward", "batchnorm_backward", "batchnorm_backward_alt"
# The edit that makes the slip, the part that pays and how much, and the kind that is shown.
SLIPS = {
    "times for power": ((FORWARD, "centered**2", "centered*2"), FORWARD, 4, "an operator"),
    "variance over N + 1": (
        (FORWARD, "**2).mean(axis=0)", "**2).sum(axis=0) / (N + 1)"),
        FORWARD,
        4,
        None,
    ),
    "median": ((FORWARD, "x.mean(axis=0)", "np.median(x, axis=0)"), FORWARD, 4, "another function"),
    "default eps": ((FORWARD, '"eps", 1e-5', '"eps", 1e-8'), FORWARD, 2, None),
    "only out is returned": ((FORWARD, "return out, cache", "return out"), FORWARD, 4, None),
    "two of three": ((ALT, "return dx, dgamma, dbeta", "return dx, dgamma"), ALT, 2, None),
    "another name": ((BACKWARD, "dx = dcentered", "dX = dcentered"), BACKWARD, 3, "the result"),
    "typo": ((BACKWARD, "dvar / N", "dvra / N"), BACKWARD, 3, "a misspelt"),
    "bracket": ((BACKWARD, "(2 * std)", "(2 * std"), BACKWARD, 3, "a syntax error"),
    "indentation": ((BACKWARD, "    dvar = ", "      dvar = "), BACKWARD, 3, "indentation"),
    "factor": ((BACKWARD, "return dx,", "return 1.1 * dx,"), BACKWARD, 3, None),
    "misspelt key": (
        ('params[f"gamma{i}"] = ', 'params[f"gama{i}"] = '),
        "fc_batchnorm",
        2,
        "a key",
    ),
    "divided": (
        ("affine_backward(dscores,", "affine_backward(dscores / 3,"),
        "fc_plain",
        1.5,
        None,
    ),
    "no f": (('grads[f"b{i}"] = affine', 'grads["b{i}"] = affine'), "fc_plain", 1.5, "a key"),
    "dropout's output dropped": (
        ('h, caches["dropout", i] = ', 'out, caches["dropout", i] = '),
        "fc_dropout",
        1,
        "the result",
    ),
    "math for numpy": (
        (FORWARD, "std = np.sqrt(var + eps)", "import math; std = math.sqrt(var + eps)"),
        FORWARD,
        4,
        "another function",
    ),
    "square brackets": (
        (FORWARD, "np.sqrt(var + eps)", "np.sqrt[var + eps]"),
        FORWARD,
        4,
        "brackets",
    ),
    "shape called": ((BACKWARD, "dout.shape", "dout.shape()"), BACKWARD, 3, "brackets"),
    "in place": (
        (FORWARD, "centered = x - mean", "x -= mean; centered = x"),
        FORWARD,
        1,
        "a value",
    ),
}


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_proved_at_its_line_and_costs_once(grade, name):
    edit, part, cost, kind = SLIPS[name]
    files = solution(edit)
    result = grade(files)
    (fault,) = result["faults"]
    assert lost(result) == {part: cost}
    assert (fault["part"], fault["cost"], fault["proved"]) == (part, cost, True)
    assert edit[-1].strip() in pointed_at(result, files)[0]
    assert fault["kind"].startswith(kind or "") and fault["mend"]
    assert result["fix_first"] == part and result["parts"][part]["status"] != "passed"
    assert [line["number"] for line in fault["excerpt"] if line["marked"]] == sorted(fault["lines"])


def test_a_right_value_in_the_wrong_role_is_mended_where_it_is_made(grade):
    files = solution(
        (FORWARD, "centered / std", "centered * inverse"),
        (FORWARD, "std = np.sqrt(var + eps)", "inverse = np.sqrt(var + eps)"),
        (FORWARD, "var, std, x_hat", "var, 1 / inverse, x_hat"),
    )
    result = grade(files)
    assert lost(result) == {FORWARD: 4}
    assert pointed_at(result, files) == ["inverse = np.sqrt(var + eps)"]


def test_fallout_keeps_its_status_and_its_points(grade):
    backward = grade(solution(SLIPS["times for power"][0]))["parts"][BACKWARD]
    assert (backward["status"], backward["score"]) == ("failed", 15)


def test_a_crash_is_told_by_its_error_alone(grade):
    result = grade(solution(SLIPS["typo"][0]))
    assert "NameError" in result["faults"][0]["message"]
    assert "on paper" not in json.dumps(result["parts"][BACKWARD])


def test_too_few_results_are_counted_and_not_taken_for_a_swap(grade):
    result = grade(solution(SLIPS["two of three"][0]))
    assert "returned 2 of the 3 values" in result["faults"][0]["message"]
    assert named(result) == set()


def test_merge_markers_are_shown_with_their_cause(grade):
    line = "    dvar = dstd / (2 * std)\n"
    files = solution((BACKWARD, line, f"<<<<<<< HEAD\n{line}=======\n    dvar = 0\n>>>>>>> main\n"))
    result = grade(files)
    assert (lost(result), pointed_at(result, files)) == ({BACKWARD: 3}, ["<<<<<<< HEAD"])
    assert "merge conflict" in result["faults"][0]["kind"]


def test_a_renamed_argument_is_shown_in_the_signature(grade):
    files = solution()
    renamed = files[NET].replace("normalization=None", "use_batchnorm=None")
    renamed = renamed.replace("= normalization\n", "= use_batchnorm\n")
    files[NET] = renamed.replace("if normalization", "if use_batchnorm")
    result = grade(files)
    assert pointed_at(result, files) == ["use_batchnorm=None,"]
    assert lost(result) == {"fc_plain": 1.5} and "2016" not in json.dumps(result)


def test_a_slip_in_a_helper_is_shown_there(grade):
    files = solution((FORWARD, "np.sqrt(var + eps)", "deviation(var, eps)"))
    files[LAYERS] += "\n\ndef deviation(var, eps):\n    return (var + eps) ** 2\n"
    result = grade(files)
    assert pointed_at(result, files) == ["return (var + eps) ** 2"]
    assert "deviation" in result["listings"] and lost(result) == {FORWARD: 4}


def test_an_old_definition_inside_a_string_is_not_listed(grade):
    files = solution()
    files[LAYERS] += "\n'''\ndef layernorm_forward(x, gamma, beta, ln_param):\n    old = 1\n'''\n"
    assert "old = 1" not in grade(files)["listings"]["layernorm_forward"]["text"]


def test_two_slips_in_one_formula_are_both_shown_and_named(grade, check):
    files = solution(
        (BACKWARD, "dstd / (2 * std)", "dstd / std"), (BACKWARD, "= -dcentered", "= dcentered")
    )
    for result in (grade(files), check(files)):
        assert lost(result) == {BACKWARD: 6}
        assert named(result) == {"bwd-variance-path-factor", "bwd-mean-path-sign"}


def test_one_edit_at_several_places_is_one_fault(grade):
    result = grade(solution(mistakes=["ln-wrong-axis"]))
    (fault,) = result["faults"]
    assert (fault["mistake"], fault["cost"], len(fault["mend"])) == ("ln-wrong-axis", 2, 2)


def test_a_second_bug_costs_more(grade):
    first = [(ALT, "gamma / std", "gamma"), (FORWARD, "std, x_hat, gamma)", "std, x, gamma)")]
    second = (FORWARD, "(centered**2).mean(axis=0)", "x.std(axis=0)")
    assert grade(solution(*first, second))["score"] < grade(solution(*first))["score"] < 100


def test_two_bugs_together_get_no_false_name(grade):
    files = solution((ALT, "gamma / std", "gamma / var"), (ALT, "dbeta / N", "dbeta.sum() / N"))
    assert "bwd-eps-hardcoded" not in named(grade(files))


def test_a_missing_step_is_placed_at_the_gap_and_charged_once(grade):
    files = solution(('            dh = relu_backward(dh, caches["relu", i])\n', ""))
    result = grade(files)
    (fault,) = result["faults"]
    assert not fault["proved"] and list(lost(result)) == ["fc_plain"]
    assert "affine_backward(dh" in pointed_at(result, files)[0] and "missing" in fault["message"]


def test_a_result_that_is_never_used_is_pointed_at(grade):
    files = solution((BACKWARD, " + np.ones_like(dout) * dmean / N", ""))
    assert pointed_at(grade(files, search=False), files) == ["dx = dcentered"]


def test_wrong_code_is_fixed_before_slow_code(grade):
    files = starting_with(ALT, "return batchnorm_backward(dout, cache)", solution(SLIPS["no f"][0]))
    assert [fault["part"] for fault in grade(files)["faults"]] == ["fc_plain", "speedup"]


def test_an_unwritten_part_is_told_in_a_sentence_and_not_searched(check):
    part = check(ASSIGNMENT.starter)["parts"]["layernorm_forward"]
    assert (part["status"], part["message"]) == (
        "unimplemented",
        "The function returns None for `out`.",
    )


def test_the_ta_is_told_when_a_large_charge_cannot_be_decided(grade):
    result = grade(
        solution((FORWARD, "x_hat = centered / std", "x_hat = standardise(x)")), search=False
    )
    assert "No mend was found for `batchnorm_forward`" in result["attention"][0]


def test_the_lines_do_not_depend_on_known_mistakes(grade):
    bare = replace(REFERENCE, mistakes={}, forms=[])
    with Pipeline.for_grading(ASSIGNMENT, bare, 5, "none") as pipeline:
        for mistake in ("bn-std-as-variance", "bwd-mean-path-sign", "fc-reg-factor"):
            files = solution(mistakes=[mistake])
            (known,), (unknown,) = (
                grade(files)["faults"],
                pipeline.grade(submission(files))["faults"],
            )
            assert (known["mistake"], unknown["mistake"]) == (mistake, None)
            assert (known["lines"], known["cost"]) == (unknown["lines"], unknown["cost"])


def test_plain_pricing_charges_each_check_that_fails():
    manifest = replace(ASSIGNMENT.manifest, faults=Faults(pricing="checks"))
    with Pipeline.for_checking(replace(ASSIGNMENT, manifest=manifest)) as pipeline:
        result = pipeline.grade(submission(solution(SLIPS["factor"][0])))
    assert lost(result) == {BACKWARD: 9}
    assert [(fault["cost"], fault["proved"]) for fault in result["faults"]] == [(9, True)]


def test_one_part_alone_shows_the_fault_that_it_rests_on(grade):
    files = solution(SLIPS["times for power"][0])
    result = grade(files, parts=[BACKWARD])
    assert "centered*2" in pointed_at(result, files)[0] and result["score"] == 15


def test_right_work_starts_one_process(monkeypatch):
    with Pipeline.for_checking(ASSIGNMENT) as pipeline:
        start, started = pipeline._launcher.start, []
        monkeypatch.setattr(pipeline._launcher, "start", lambda: started.append(1) or start())
        assert pipeline.grade(submission(solution()))["score"] == 100 and started == [1]


def test_what_a_partial_mend_leaves_of_a_named_mistake_is_not_charged_again(grade):
    """Two layers are exchanged in both passes. One edit puts only the forward pass right."""
    result = grade(solution(mistakes=["fc-norm-after-relu"]))
    own = [fault for fault in result["faults"] if fault["part"] == "fc_batchnorm"]
    assert [fault["mistake"] for fault in own] == ["fc-norm-after-relu"]
    assert own[0]["mend"] and not own[0]["proved"]


def test_a_known_mistake_that_takes_two_edits_costs_one_slip(grade):
    files = solution(
        (FORWARD, "running_mean = momentum", "new_mean = momentum"),
        (FORWARD, "running_var = momentum", "new_var = momentum"),
    )
    result = grade(files)
    assert lost(result) == {FORWARD: 4}
    (fault,) = result["faults"]
    shown = [files[LAYERS].split("\n")[line - 1].split()[0] for line in fault["lines"][:2]]
    assert shown == ["new_mean", "new_var"] and "changes on these lines make" in fault["message"]
