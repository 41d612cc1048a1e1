"""`grader check` with its options, `grader.check` and `grader pack`, as a student runs them."""

import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest
from support import ASSIGNMENT, LAYERS, NET, grader, solution, starting_with, write

from grader import GraderError, check
from grader.student.handout import handout_files

NOTEBOOK = ASSIGNMENT.manifest.notebook
ZIP = "batchnorm-submission.zip"
WRONG = ("out = gamma * x_hat + beta", "out = gamma * x_hat - beta")
posix = pytest.mark.skipif(os.name != "posix", reason="sends SIGINT or runs a shell script")


@pytest.fixture
def handout(tmp_path):
    return write(tmp_path / "my work", handout_files(ASSIGNMENT) | solution())


@pytest.fixture
def running(handout):
    """Starts `grader check`, and ends it after the test."""
    started = []

    def start(*args):
        command = [sys.executable, "-u", "-m", "grader", "check", *args]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, cwd=handout, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def read_until(process, words):
    text = ""
    for line in process.stdout:
        text += line
        if words in line:
            return text
    raise AssertionError(text)


def test_one_part_from_a_subfolder(handout):
    write(handout, solution(("layernorm_forward", *WRONG)))
    inside = handout / "cs231n" / "classifiers"
    run = grader("check", "--part", "batchnorm_backward", "--json", "out.json", cwd=inside)
    result = json.loads((inside / "out.json").read_text())
    assert (run.returncode, list(result["parts"]), result["score"]) == (
        0,
        ["batchnorm_backward"],
        15,
    )
    assert grader(
        "check", "--part", "speedup", "--part", "layernorm_forward", cwd=inside
    ).returncode


@pytest.mark.parametrize("more", [[], ["--watch"]])
def test_an_unknown_part_lists_the_parts(handout, more):
    run = grader("check", "--part", "batchnorm", *more, cwd=handout, timeout=60)
    assert run.returncode == 2
    assert "batchnorm_forward, batchnorm_backward" in run.stderr


def test_the_api_gives_the_commands_verdict(handout):
    assert check("speedup", path=handout)
    write(handout, solution(WRONG))
    feedback = check(path=handout / "cs231n")
    assert not feedback
    assert f"{feedback!r}\n" == grader("check", cwd=handout).stdout
    with pytest.raises(GraderError, match="no part"):
        check("nothing", path=handout)


def test_the_api_takes_names_one_by_one_or_in_a_list(handout):
    names = ["batchnorm_forward", "layernorm_forward"]
    assert list(check(*names, path=handout).result["parts"]) == names
    assert list(check(names, path=handout).result["parts"]) == names
    with pytest.raises(GraderError, match="no part"):
        check(["nothing", {}], len, path=handout)


@posix
def test_open_hands_the_report_to_the_browser(handout, tmp_path):
    browser = write(tmp_path, {"browser": '#!/bin/sh\necho "opened $1"\n'}) / "browser"
    browser.chmod(0o755)
    run = grader("check", "--open", cwd=handout / "cs231n", env=os.environ | {"BROWSER": browser})
    report = handout / "grader-report.html"
    assert f"opened {report.as_uri()}" in run.stdout
    assert "Batch norm, forward" in report.read_text(encoding="utf-8")


@posix
def test_watch_reruns_on_each_save_and_outlives_an_error(handout, running):
    process = running("--watch", "--part", "batchnorm_forward")
    assert "Every check passes" in read_until(process, "Save again")
    for folder, files, words in (
        (handout, {"grader.toml": "oops", "extra.py": ""}, "grader: "),
        (handout, {"grader.toml": 'assignment = "batchnorm"', **solution(WRONG)}, "x_hat - beta"),
    ):
        write(folder, files)
        read_until(process, words)
        read_until(process, "Save again")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[0]


def test_debug_stops_on_the_students_line_and_not_in_numpy(handout):
    write(handout, starting_with("batchnorm_backward", "mine = 42\nnp.stack([dout, dout[0]])"))
    run = grader("check", "--debug", cwd=handout / "cs231n", input="p mine + 1\nq\n")
    assert ")batchnorm_backward()\n-> np.stack([dout, dout[0]])\n(Pdb) 43" in run.stdout
    assert str(handout / LAYERS) in run.stdout
    assert (run.returncode, run.stderr) == (1, "")


@pytest.mark.parametrize(("edits", "code"), [([], 0), ([("layernorm_forward", *WRONG)], 1)])
def test_debug_stops_at_a_breakpoint(handout, edits, code):
    write(handout, starting_with("layernorm_forward", "breakpoint()", solution(*edits)))
    run = grader("check", "--debug", cwd=handout, input="p x.ndim\nq\ny\n")
    assert ")layernorm_forward()" in run.stdout
    assert "(Pdb) 2" in run.stdout
    assert (run.returncode, run.stderr) == (code, "")


def test_debug_stops_at_the_line_of_a_wrong_value(handout):
    write(handout, solution(("layernorm_forward", *WRONG)))
    keys = "p 'was', out\nn\np out.ndim\nc\n"
    run = grader("check", "--debug", "--part", "layernorm_forward", cwd=handout, input=keys)
    assert f")layernorm_forward()\n-> {WRONG[1]}\n(Pdb) ('was', None)" in run.stdout
    assert "(Pdb) 2\n(Pdb) It ran to its end.\n" in run.stdout
    assert (run.returncode, run.stderr) == (1, "")


def test_debug_uses_the_inputs_that_failed(handout):
    write(handout, starting_with("batchnorm_forward", "raise ValueError(f'saw {x[0, 0]}')"))
    run = grader("check", "--debug", "--part", "batchnorm_forward", cwd=handout, input="q\n")
    checked, debugged = (line.strip() for line in run.stdout.splitlines() if "Error: saw" in line)
    assert checked == debugged


@posix
def test_ctrl_c_under_debug_stops_in_the_loop(handout, running):
    write(handout, starting_with("batchnorm_forward", "print('looping')\nwhile True: x = x + 0"))
    process = running("--debug", "--part", "batchnorm_forward")
    read_until(process, "Ctrl-C stops")
    read_until(process, "looping")
    process.send_signal(signal.SIGINT)
    read_until(process, ")batchnorm_forward()")


def test_pack_holds_the_work_and_nothing_else(handout):
    notebook = (handout / NOTEBOOK).read_text(encoding="utf-8").replace("[FILL THIS IN]", "So.")
    files = solution(("import numpy as np", "from .extra import np"))
    clutter = {".venv/lib/big.py": "", "data/x.npy": "", ".ipynb_checkpoints/a.ipynb": ""}
    write(handout, files | clutter | {"cs231n/extra.py": "import numpy as np", NOTEBOOK: notebook})
    for _ in range(2):  # the second time, the first zip lies in the handout
        run = grader("pack", cwd=handout / "cs231n")
        assert (run.returncode, "100 / 100" in run.stdout, "Warning" in run.stdout) == (
            0,
            True,
            False,
        )
        assert set(zipfile.ZipFile(handout / ZIP).namelist()) == {
            *files,
            "cs231n/extra.py",
            "grader.toml",
            NOTEBOOK,
        }


def test_pack_warns_of_what_is_missing(handout):
    notebook = (handout / NOTEBOOK).read_text(encoding="utf-8").replace("[FILL THIS IN]", "So.", 2)
    write(handout, {NET: ASSIGNMENT.starter[NET], NOTEBOOK: notebook})
    words = " ".join(grader("pack", cwd=handout).stdout.split())
    assert "Not written yet: fc_plain, fc_batchnorm, fc_layernorm, fc_dropout." in words
    assert "No answer to Inline Question 3, 4." in words


@pytest.mark.parametrize("deleted", [LAYERS, NOTEBOOK])
def test_pack_never_overwrites_the_last_copy_of_a_file(handout, deleted):
    grader("pack", cwd=handout)
    before = (handout / ZIP).read_bytes()
    (handout / deleted).unlink()
    run = grader("pack", cwd=handout)
    assert (run.returncode, (handout / ZIP).read_bytes()) == (2, before)
    assert deleted in run.stderr


def test_pack_writes_only_over_a_zip(handout):
    assert grader("pack", "--out", LAYERS, cwd=handout).returncode == 2
    assert (handout / LAYERS).read_text(encoding="utf-8") == solution()[LAYERS]
