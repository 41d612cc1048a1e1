"""An accident costs the part it happens in, and the report says what happened."""

import sys
import types
from dataclasses import replace
from functools import partial

import pytest
from support import ASSIGNMENT, LAYERS, NET, REFERENCE, lost, solution, starting_with, submission

from grader.errors import GraderError, SandboxError
from grader.mend.key import RecordedKey
from grader.pipeline import Pipeline
from grader.sandbox.spawned import Spawner

# name: the first lines of a function, the part's status, words in its message, the line blamed
ACCIDENTS = {
    "loop": ("while True: pass", "timeout", "CPU time", "while True"),
    "loop in C": ("sum(range(10**14))", "timeout", "CPU time", "sum(range"),
    "sleep": ("import time\ntime.sleep(999)", "timeout", "slept", "time.sleep"),
    "printing": ("while True: print('x' * 999)", "timeout", "CPU time", "while True"),
    "memory": ("hog = [np.empty(10**7) for _ in range(999)]", "crashed", "512 MB", "hog ="),
    "sys.exit": ("import sys\nsys.exit(0)", "crashed", "sys.exit", "sys.exit"),
    "os._exit": ("import os\nos._exit(0)", "crashed", "os._exit", None),
    "segfault": ("import ctypes\nctypes.string_at(0)", "crashed", "segmentation", "string_at"),
    "input": ("input('go on?')", "crashed", "input()", "input("),
    "descriptors": ("import os\nos.closerange(0, 64)", "crashed", "descriptors", None),
    "recursion": ("return layernorm_backward(dout, cache)", "crashed", "RecursionError", "return"),
    "interrupt": ("raise KeyboardInterrupt", "crashed", "KeyboardInterrupt", "raise"),
    "syntax": ("dx = (1 +", "crashed", "SyntaxError", "dx = (1"),
    "indentation": ("dx = 1\n  dx = 2", "crashed", "IndentationError", "dx = 2"),
    "open string": ("'''never closed", "crashed", "SyntaxError", "never closed"),
    "bad exception": (
        "class E(Exception):\n    __str__ = None\nraise E",
        "crashed",
        "E",
        "raise E",
    ),
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="limits that only Linux enforces")


def first_check(result, part="layernorm_backward"):
    return result["parts"][part]["checks"][0]


@pytest.fixture
def grade(grade):
    """Most accidents here would be mended by taking their line out."""
    return partial(grade, search=False)


@linux
@pytest.mark.parametrize("name", ACCIDENTS)
def test_an_accident_costs_one_part(grade, name):
    code, status, words, line = ACCIDENTS[name]
    result = grade(starting_with("layernorm_backward", code))
    assert lost(result) == {"layernorm_backward": 10}
    assert result["parts"]["layernorm_backward"]["status"] == status
    assert words in first_check(result)["message"]
    if line:
        assert line in first_check(result)["trace"][-1]["text"]


@pytest.mark.parametrize("name", ["loop in C", "os._exit", "segfault", "input", "descriptors"])
def test_the_path_for_macos_and_windows_survives_accidents(name):
    code, status, _, line = ACCIDENTS[name]
    with Pipeline(RecordedKey(ASSIGNMENT), Spawner(ASSIGNMENT)) as pipeline:
        result = pipeline.grade(submission(starting_with("batchnorm_backward", code)), search=False)
    assert result["parts"]["batchnorm_backward"]["status"] == status
    assert result["parts"]["layernorm_backward"]["score"] == 10
    if line:
        assert line in first_check(result, "batchnorm_backward")["trace"][-1]["text"]


def test_a_huge_return_value_is_described_not_sent(grade):
    result = grade(starting_with("layernorm_backward", "return (np.zeros((2000, 2000)),) * 3"))
    assert lost(result) == {"layernorm_backward": 10}
    assert "huge array" in first_check(result)["readings"][0]


@linux
def test_a_looping_function_is_waited_for_once(grade):
    result = grade(starting_with("batchnorm_forward", "while True: pass"))
    statuses = [check["status"] for part in result["parts"].values() for check in part["checks"]]
    assert statuses.count("timeout") == 1
    assert result["score"] == 50  # layer norm, and the net over served layers
    assert result["parts"]["batchnorm_backward"]["status"] == "blocked"


@linux
def test_a_looping_net_is_waited_for_once_a_part(grade):
    result = grade(solution(("h, caches = X, {}", "while True: pass")))
    statuses = [check["status"] for part in result["parts"].values() for check in part["checks"]]
    assert statuses.count("timeout") * ASSIGNMENT.manifest.limits.cpu_seconds < 10
    assert all(part.startswith("fc_") for part in lost(result))


@pytest.mark.parametrize(
    "statement",
    [
        "1 / 0",
        "import sys; sys.exit(1)",
        "data = np.load('absent.npy')",
        "%matplotlib inline",
        "print 'old'",
        "input()",
        "import os; os._exit(0)",
        "while True: pass",
    ],
)
@pytest.mark.parametrize("before", ["# The layers below are given.", "def layernorm_forward"])
def test_a_stray_statement_costs_only_a_note(grade, statement, before):
    result = grade(solution((before, f"{statement}\n{before}")))
    assert result["score"] == 100
    assert "passed over" in result["notes"][0]


def test_a_syntax_error_in_one_method_spares_the_other(grade):
    result = grade(solution(("h, caches = X, {}", "h, caches = X {}")))
    assert first_check(result, "fc_plain")["status"] == "passed"
    broken = result["parts"]["fc_plain"]["checks"][1]
    assert broken["trace"][-1]["text"] == "h, caches = X {}"
    assert broken["trace"][-1]["file"] == NET


def test_a_line_that_slipped_to_the_margin_breaks_only_its_function(grade):
    result = grade(solution(("layernorm_backward", "    dx_hat = dout", "dx_hat = dout")))
    assert lost(result) == {"layernorm_backward": 10}
    assert "IndentationError" in first_check(result)["message"]


def test_a_file_that_can_never_load_costs_only_its_parts(grade):
    files = solution()
    files[NET] += "\nclass Boom:\n    import os\n    os._exit(0)\n"
    assert grade(files)["score"] == 70


def test_printed_output_is_shown_short_and_harmless(grade):
    result = grade(starting_with("layernorm_backward", "print('\\x1b[2Jhello' * 9999)\n1 / 0"))
    printed = first_check(result)["printed"]
    assert "hello" in printed and "\x1b" not in printed and len(printed) < 2100


def test_plain_python_loops_pass_everything_but_speedup(grade):
    loops = """
def batchnorm_backward_alt(dout, cache):
    _, _, _, std, x_hat, gamma = cache
    N, D = dout.shape
    dx, dgamma, dbeta = np.zeros((N, D)), np.zeros(D), np.zeros(D)
    for j in range(D):
        for i in range(N):
            dbeta[j] += dout[i, j]
            dgamma[j] += dout[i, j] * x_hat[i, j]
            for k in range(N):
                jacobian = (i == k) - 1 / N - x_hat[i, j] * x_hat[k, j] / N
                dx[i, j] += dout[k, j] * gamma[j] * jacobian / std[j]
    return dx, dgamma, dbeta
"""
    files = solution()
    files[LAYERS] += loops
    result = grade(files)
    assert lost(result) == {"speedup": 5}
    assert "loop" in first_check(result, "speedup")["readings"][0]


def test_a_failure_of_the_sandbox_is_raised_not_scored():
    broken = types.SimpleNamespace(start=lambda: 1 / 0, close=lambda: None)
    with Pipeline(RecordedKey(ASSIGNMENT), broken) as pipeline, pytest.raises(ZeroDivisionError):
        pipeline.grade(submission(solution()))


@linux
def test_a_looping_staged_backward_does_not_cost_the_speedup(grade):
    assert lost(grade(starting_with("batchnorm_backward", "while True: pass"))) == {
        "batchnorm_backward": 15
    }


def test_a_crash_inside_a_given_layer_points_at_the_students_own_lines(check):
    files = solution(('= affine_forward(h, params[f"W{i}', '= affine_forward(X, params[f"W{i}'))
    files[LAYERS] = "# moved down\n" * 30 + files[LAYERS]
    for failed in check(files)["parts"]["fc_plain"]["checks"][1:4]:
        lines = [place["text"] for place in failed["trace"]]
        assert "affine_forward(X" in lines[0] and all("@ w + b" in line for line in lines[1:])


@linux
@pytest.mark.parametrize("accident", ["os._exit(1)", "os.kill(os.getpid(), 9)", "time.sleep(99)"])
def test_a_death_or_stall_that_does_not_repeat_costs_nothing(tmp_path, accident):
    flag = tmp_path / "once"
    once = f"import os, time\nif not os.path.exists({str(flag)!r}):\n"
    once += f"    open({str(flag)!r}, 'w').close()\n    {accident}"
    with Pipeline.for_checking(ASSIGNMENT) as pipeline:
        result = pipeline.grade(submission(starting_with("layernorm_backward", once)))
    assert flag.exists() and result["score"] == 100


@linux
def test_a_process_that_is_killed_again_and_again_gives_no_score():
    killed = starting_with("layernorm_backward", "import os\nos.kill(os.getpid(), 9)")
    with (
        Pipeline.for_checking(ASSIGNMENT) as pipeline,
        pytest.raises(SandboxError, match="SIGKILL"),
    ):
        pipeline.grade(submission(killed))


@linux
def test_slow_code_is_flagged_and_cannot_hold_a_worker(grade, monkeypatch):
    monkeypatch.setattr("grader.sandbox.session.MOST_SECONDS", 1)
    monkeypatch.setattr("grader.explain.assemble.SLOW_SECONDS", 0.5)
    result = grade(starting_with("batchnorm_forward", "import time\ntime.sleep(0.2)"))
    assert result["parts"]["fc_dropout"]["status"] == "timeout"
    assert "ran or slept" in " ".join(result["attention"] + result["held"])


@linux
def test_nobody_is_graded_where_the_reference_fails_in_the_sandbox():
    writes = starting_with(
        "layernorm_forward",
        "open('/dev/null', 'w').close(); import socket\nsocket.socket().close()",
    )
    reference = replace(REFERENCE, solution={file: writes[file] for file in REFERENCE.solution})
    with pytest.raises(GraderError, match="the reference itself fails"):
        Pipeline.for_grading(ASSIGNMENT, reference, 1)
