"""The search's shortcuts lose no mend, and its evidence points at the right lines."""

import random

import pytest
from support import LAYERS, NET, pointed_at, solution

from grader.mend.bench import Try
from grader.mend.formulas import pieces_with
from grader.mend.runs import Runs
from grader.model.glance import Glance

BACKWARD = "batchnorm_backward"
RELU_CACHES_IN_A_LIST = [
    ("h, caches = X, {}", "h, caches, relus = X, {}, []"),
    ('h, caches["relu", i] = relu_forward(h)', "h, cache = relu_forward(h); relus.append(cache)"),
]
TAKES_FROM_A_LIST = [*RELU_CACHES_IN_A_LIST, ('dh, caches["relu", i])', "dh, relus.pop(0))")]
SHARES_A_DICT = [("self.bn_params[i - 1]", "self.bn_params[0]")]
IN_A_FORMULA = [(BACKWARD, "dvar / N", "dvar * N")]


@pytest.mark.parametrize("edits", [IN_A_FORMULA, TAKES_FROM_A_LIST, SHARES_A_DICT])
def test_a_glance_agrees_with_a_whole_try(grade, monkeypatch, edits):
    glances, rng, sampled = Runs.glances, random.Random(0), []

    def checked(runs, batch):
        found = glances(runs, batch)
        spent, before = runs._effort.spent, runs.unedited()
        seen = [(edit, glance) for edit, glance in zip(batch, found, strict=True) if glance]
        for edit, glance in rng.sample(seen, min(len(seen), 30)):
            [compiled] = runs._run([Try(pieces_with(edit, runs._program))])
            [alone] = runs.tries([edit])
            assert alone[:2] == compiled[:2], edit
            if glance is Glance.FUTILE:
                assert compiled.right < 0 or compiled[:3] == before[:3], edit
            sampled.append(glance)
        runs._effort.spent = spent
        return found

    monkeypatch.setattr(Runs, "glances", checked)
    files = solution(*edits)
    result = grade(files)
    assert result["faults"][0]["proved"] and edits[-1][-1] in pointed_at(result, files)[0]
    assert Glance.FUTILE in sampled and len(set(sampled)) > 1


@pytest.mark.parametrize(
    "edits",
    [
        [("dh = dropout_backward(", "dropout_backward(")],
        [
            ("        for name in [f", "        total = 0\n        for name in [f"),
            ("        return loss, grads", "        return loss + total, grads"),
            ("loss += 0.5 * self.reg", "total = 0.5 * self.reg"),
        ],
        [(BACKWARD, "return dx, dgamma, dbeta", "return dx, dbeta, dgamma")],
    ],
    ids=["result dropped", "sum overwritten", "results exchanged"],
)
def test_a_slip_that_no_glance_shows_is_mended(grade, edits):
    files = solution(*edits)
    result = grade(files)
    (fault,) = result["faults"]
    assert fault["proved"] and edits[-1][-1] in pointed_at(result, files)[0]


def test_each_line_that_could_hold_a_lost_factor_is_shown(grade):
    files = solution((BACKWARD, "2 * centered * dsquared", "centered * dsquared"))
    (fault,) = grade(files)["faults"]
    shown = [files[LAYERS].split("\n")[line - 1].strip() for line in fault["lines"]]
    assert shown[0].startswith("dcentered =") and any(s.startswith("dsquared =") for s in shown)


def test_a_fault_with_no_mend_is_shown_where_only_the_wrong_value_is_made(grade):
    line = "grads[name] += np.sin(np.cos(params[name])) * np.tanh(self.reg)"
    files = solution(("grads[name] += self.reg * params[name]", line))
    result = grade(files)
    (fault,) = result["faults"]
    assert (fault["file"], fault["proved"]) == (NET, False)
    assert pointed_at(result, files)[0] == line and "are right do not" in fault["message"]


@pytest.mark.parametrize("glances", ["[[2] * 999] * 99", "[[99]]", "7", "[[[]]]"])
def test_forged_glances_gain_nothing(grade, glances):
    files = solution((BACKWARD, "dvar / N", "dvar * N"))
    honest = grade(files)["score"]
    files[LAYERS] += f"""
import sys
trier = sys.modules["grader.sandbox.trying"].Trier
trier.glances = lambda self, request: {{"glances": {glances}, "lines": -10**9}}
"""
    assert grade(files)["score"] <= honest == 97


def test_lines_run_through_exec_count_towards_the_effort(grade, monkeypatch):
    tries, counted = Runs.tries, []
    monkeypatch.setattr(Runs, "tries", lambda runs, es: counted.extend(es) or tries(runs, es))
    busy = "exec('for _ in range(5000): pass'); dvar = np.cos(np.tanh(dstd))"
    result = grade(solution((BACKWARD, "dvar = dstd / (2 * std)", busy)), parts=[BACKWARD])
    assert not result["faults"][0]["proved"] and 0 < len(counted) < 300


def test_a_repeated_slip_is_shown_only_where_it_does_harm(grade):
    sums = ["dbeta = dout.sum(axis=0", "(dout * x_hat).sum(axis=0", "-dcentered.sum(axis=0"]
    files = solution(*((BACKWARD, text, f"{text}, keepdims=True") for text in sums))
    (fault,) = grade(files)["faults"]
    shown = [files[LAYERS].split("\n")[line - 1].split()[0] for line in fault["lines"]]
    assert fault["proved"] and sorted(shown) == ["dbeta", "dgamma"]
