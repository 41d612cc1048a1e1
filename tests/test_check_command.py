"""`grader start` and `grader check`, through the real command."""

import contextlib
import json
import os
import re
import subprocess
import sys

import pytest
from support import LAYERS, grader, solution, starting_with, write


@pytest.fixture
def handout(tmp_path):
    assert grader("start", "work", cwd=tmp_path).returncode == 0
    return tmp_path / "work"


def test_the_untouched_handout_is_not_implemented_yet(handout):
    done = grader("check", cwd=handout / "cs231n")
    assert done.returncode == 1
    assert done.stdout.count("not implemented yet") == 10 and "0 / 100" in done.stdout
    assert "Start with `batchnorm_forward`, at cs231n/layers.py:" in done.stdout
    assert "\x1b" not in done.stdout


def test_a_solution_exits_zero_and_writes_its_result(handout):
    write(handout, solution())
    done = grader("check", "--json", "r.json", "--html", "r.html", cwd=handout)
    result = json.loads((handout / "r.json").read_text())
    assert (done.returncode, result["format"], result["score"]) == (0, 1, 100)
    assert "batchnorm_forward" in (handout / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("option", "folder"), [("--json", "."), ("--html", "cs231n")])
def test_a_folder_is_refused_as_the_file_to_write(handout, option, folder):
    done = grader("check", option, folder, cwd=handout)
    assert done.returncode == 2 and f"{folder} is a folder" in done.stderr


def test_an_error_shows_the_students_line_and_output_and_none_of_our_code(handout):
    files = starting_with("batchnorm_forward", "print('x is', x.shape)\nx.nothing")
    line = files[LAYERS].splitlines().index("    x.nothing") + 1
    done = grader("check", write(handout, files))
    assert f"cs231n/layers.py:{line}" in done.stdout and "| x is (8, " in done.stdout
    assert "AttributeError" in done.stdout and "Why:" not in done.stdout
    assert "Traceback" not in done.stdout + done.stderr and "grader/" not in done.stdout


def test_a_known_mistake_is_named(handout):
    done = grader("check", write(handout, solution(mistakes=["bn-momentum-swapped"])))
    assert "[bn-momentum-swapped]" in done.stdout and "16 / 20" in done.stdout


def test_start_never_overwrites(handout):
    (handout / LAYERS).write_text("mine")
    assert grader("start", handout).returncode == 0
    assert (handout / LAYERS).read_text() == "mine"


@pytest.mark.parametrize("arguments", [["absent"], [], ["--assignment", "nonesuch"]])
def test_check_exits_two_when_it_cannot_run(tmp_path, arguments):
    done = grader("check", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.startswith("grader: ")


def on_a_terminal(*args, until=None):
    """What `grader check` writes to a terminal of 80 by 24."""
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "80", "LINES": "24"}
    command = [sys.executable, "-m", "grader", "check", *args]
    process, text = subprocess.Popen(command, stdout=theirs, env=environment), b""
    os.close(theirs)
    with contextlib.suppress(OSError):  # the other end has closed
        while not (until and until in text) and (more := os.read(ours, 9999)):
            text += more
    process.kill(), process.wait(), os.close(ours)
    return text.decode().replace("\r\n", "\n")


@pytest.mark.skipif(sys.platform == "win32", reason="no pty")
def test_the_table_comes_at_once_without_points_and_watch_fits_the_window(handout):
    write(handout, solution(mistakes=["bn-momentum-swapped"]))
    text = on_a_terminal(handout, "--watch", until=b"Ctrl-C.\r\n")
    early, rows, final = re.split(r"\x1b\[(\d+)A\x1b\[J", text)
    assert int(rows) == early.count("\n")
    assert "... / 20   failed" in early and not re.search(r"\d / ", early)
    assert final.count("\n") < 24 and max(map(len, final.splitlines())) <= 80
    assert re.search(r"^  > \d+ \| .*momentum", final, re.M) and "96 / 100" in final


@pytest.mark.skipif(sys.platform == "win32", reason="no pty")
def test_a_terminal_gets_colour(handout):
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(
        [sys.executable, "-m", "grader", "check", handout], stdout=theirs, env=environment
    )
    assert b"\x1b[33mnot implemented yet" in os.read(ours, 9999)
    os.close(ours), os.close(theirs)


def test_check_needs_nothing_that_macos_or_windows_lacks(handout):
    script = """
import os, signal, socket, select, subprocess, sys, numpy.random, psutil
for module, names in {os: "fork setsid sysconf", signal: "SIGPROF", socket: "send_fds AF_UNIX",
                      select: "poll"}.items():
    for name in names.split():
        if hasattr(module, name):
            delattr(module, name)
sys.modules.update(dict.fromkeys(["resource", "fcntl", "landlockpy", "pyseccomp", "pwd"]))
sys.platform = "darwin"
from grader.cli import main
sys.exit(main(["check"]))
"""
    write(handout, solution(mistakes=["bn-test-no-eps"]))
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=handout, capture_output=True, text=True
    )
    assert "98 / 100" in done.stdout and "bn-test-no-eps" in done.stdout, done.stderr
