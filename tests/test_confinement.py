"""What graded code cannot do. Every target here is a file, server or process of the test's own."""

import json
import os
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from support import ASSIGNMENT, REFERENCE, ROOT, grader, solution, starting_with, write

from grader.errors import GraderError
from grader.pipeline import Pipeline

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")


def attempt(code):
    """A submission that reports, through its error, what came of `code`."""
    lines = [
        "import os, socket, subprocess, ctypes, fcntl, threading",
        code,
        "raise Exception('got through')",
    ]
    return starting_with("layernorm_backward", "\n".join(lines))


def told(result):
    return result["parts"]["layernorm_backward"]["checks"][0]["message"]


@pytest.mark.parametrize(
    "code",
    [
        "open(FILE).read()",
        "os.listdir(os.path.dirname(FILE))",
        "open(FILE, 'a')",
        "open(FILE + '.new', 'w')",
        "open(OWN, 'w')",
        "os.open(OWN, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(FILE, 0)",
        "os.remove(FILE)",
        "os.rename(FILE, FILE + '.new')",
        "os.link(FILE, OWN + '.new')",
        "os.mkdir(FILE + '.new')",
        "os.chmod(FILE, 0o777)",
        "os.fchmod(os.open(OWN, os.O_RDONLY), 0o777)",
        "os.utime(FILE, (0, 0))",
        "os.setxattr(FILE, 'user.x', b'1')",
        "fcntl.flock(open(OWN), fcntl.LOCK_EX)",
        "open(os.path.dirname(OWN) + '/link').read()",
        "os.fork()",
        "subprocess.run(['true'])",
        "os.execv('/bin/true', ['true'])",
        "threading.Thread(target=print).start()",
    ],
)
def test_files_and_processes_are_out_of_reach(grade, tmp_path, code):
    write(tmp_path, {"ta/secret": "marks", "mira/own": "mine"})
    secret, own = tmp_path / "ta/secret", tmp_path / "mira/own"
    (tmp_path / "mira/link").symlink_to(secret)
    before = {path: path.lstat()[:7] + path.lstat()[8:] for path in tmp_path.rglob("*")}
    code = code.replace("FILE", repr(str(secret))).replace("OWN", repr(str(own)))
    message = told(grade(attempt(code), tmp_path / "mira"))
    assert "PermissionError" in message or "can't start new thread" in message
    assert {path: path.lstat()[:7] + path.lstat()[8:] for path in tmp_path.rglob("*")} == before


def test_its_own_files_and_the_standard_library_can_be_read(grade, tmp_path):
    write(tmp_path, {"data.txt": "mine"})
    code = "import decimal, sqlite3, numpy.fft\nassert open('data.txt').read() == 'mine'"
    assert "got through" in told(grade(attempt(code), tmp_path))


def test_the_reference_is_unreadable_even_inside_a_submissions_folder(grade):
    code = f"open({str(REFERENCE.folder / 'batchnorm/mistakes.toml')!r})"
    assert "PermissionError" in told(grade(attempt(code), ROOT))


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_no_socket_opens(grade, kind):
    with socket.socket(type=getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0))
        code = f"socket.socket(type=socket.{kind}).connect({server.getsockname()})"
        assert "PermissionError" in told(grade(attempt(code)))


@pytest.mark.parametrize(
    "code",
    [
        "os.kill(PID, 15)",
        "os.pidfd_open(PID)",
        "fcntl.fcntl(1, fcntl.F_SETOWN, PID)",
        "open('/proc/PID/environ').read()",
        "os.setpriority(os.PRIO_PROCESS, PID, 19)",
    ],
)
def test_no_other_process_can_be_touched(grade, code):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert "PermissionError" in told(grade(attempt(code.replace("PID", str(bystander.pid)))))
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


SEARCH_MEMORY = """
import gc, os, sys
texts = [str(os.environ), str(sys.argv)]
for holder in gc.get_objects():
    held = gc.get_referents(holder)
    texts += [repr(item) if type(item) in (bytes, int) else item for item in held]
    if type(holder) is type(lambda: 0):
        texts += holder.__code__.co_varnames
needles = [word[::-1] for word in NEEDLES]
texts = [t for t in texts if type(t) is str and not any(t is n for n in needles)]
raise Exception(f"found {[n for n in needles if any(n in t for t in texts)]}")
"""


def test_memory_holds_no_reference_seed_environment_or_classmate(tmp_path):
    seed, needles = (
        987654321012345,
        ["via_mean", "ta-password", "classmates_work", "987654321012345"],
    )
    search = SEARCH_MEMORY.replace("NEEDLES", repr([word[::-1] for word in [*needles, "own_mark"]]))
    layers = f"def layernorm_forward(*own_mark):\n    exec({search!r}, {{}})\n"
    write(tmp_path / "class/a", starting_with("layernorm_backward", "classmates_work = 1"))
    write(tmp_path / "class/b", {"cs231n/layers.py": layers})
    options = ["--out", tmp_path / "out", "--jobs", 1, "--seed", seed]
    done = grader("grade", tmp_path / "class", *options, env={**os.environ, "KEY": "ta-password"})
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "out/results/b.json").read_text())
    message = result["parts"]["layernorm_forward"]["checks"][0]["message"]
    assert message == "Exception: found ['own_mark']"


def test_a_secret_inside_the_python_installation_is_refused():
    with pytest.raises(GraderError, match="Move it out of the Python installation"):
        Pipeline.for_grading(ASSIGNMENT, REFERENCE, 1, hidden=[Path(json.__file__).parent])


def without_landlock():
    import errno

    from seccompy import Filter

    rules = Filter()
    rules.errno("landlock_create_ruleset", errno.ENOSYS)
    rules.load()


def test_without_landlock_grade_refuses_unless_told_and_then_records_it(tmp_path):
    write(tmp_path / "class/mira", solution())
    command = ["grade", tmp_path / "class", "--out", tmp_path / "out"]
    refused = grader(*command, preexec_fn=without_landlock)
    assert refused.returncode == 2
    assert "no Landlock" in refused.stderr and "--no-sandbox" in refused.stderr
    assert not list(tmp_path.glob("out/results/*"))
    assert grader(*command, "--no-sandbox", preexec_fn=without_landlock).returncode == 0
    result = json.loads((tmp_path / "out/results/mira.json").read_text())
    assert (result["score"], result["sandbox"]) == (100, "none")


def test_other_systems_are_refused(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(GraderError, match="darwin, not Linux"):
        Pipeline.for_grading(ASSIGNMENT, REFERENCE, 1)


def test_the_sandbox_holds_without_privileges(tmp_path):
    """Root with every capability dropped asks of the kernel what an ordinary user does."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    write(tmp_path / "class/mira", attempt(f"open({str(tmp_path / 'class/omar/notes')!r})"))
    write(tmp_path / "class/omar", {**solution(), "notes": "private"})
    command = [
        sys.executable,
        "-m",
        "grader",
        "grade",
        tmp_path / "class",
        "--out",
        tmp_path / "out",
    ]
    subprocess.run([*drop, *command], cwd=ROOT, check=True, capture_output=True)
    assert "PermissionError" in told(json.loads((tmp_path / "out/results/mira.json").read_text()))
    assert stat.S_ISREG((tmp_path / "out/reports/omar.html").stat().st_mode)
