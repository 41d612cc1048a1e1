"""What graded code cannot do. Every target here is a file, server or process of the test's own."""

import errno
import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support import ASSIGNMENT, REFERENCE, ROOT, grader, solution, starting_with, submission, write

from grader.errors import GraderError, SandboxUnavailable
from grader.pipeline import Pipeline
from grader.sandbox import confine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")


def forbid(**answers):
    """From now on, this thread and what it starts get these errors from these system calls."""
    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for call, answer in answers.items():
        rules.add_rule(pyseccomp.ERRNO(answer), call)
    rules.load()


def in_a_thread(set_up, action):
    with ThreadPoolExecutor(1, initializer=set_up) as thread:
        return thread.submit(action).result()


@pytest.fixture(scope="module", params=["with Landlock", "ENOSYS", "EPERM"])
def machine(request):
    """What makes a process's machine one of these kinds, and the sandbox that it should get."""
    if request.param == "with Landlock":
        return None, "landlock"
    if obstacle := confine.way("bubblewrap").obstacle([]):
        pytest.skip(obstacle)
    return partial(forbid, landlock_create_ruleset=getattr(errno, request.param)), "bubblewrap"


@pytest.fixture(scope="module")
def grade(machine):
    set_up, sandbox = machine
    with in_a_thread(set_up, lambda: Pipeline.for_grading(ASSIGNMENT, REFERENCE, 1)) as pipeline:
        result = pipeline.grade(submission(solution()))
        assert (result["score"], result["sandbox"]) == (100, sandbox)
        yield lambda files, folder=None: pipeline.grade(
            submission(files, folder=folder), ["layernorm_backward"]
        )


def denied(message):
    """Under bubblewrap, what may not be read is not there at all."""
    return message.startswith(("PermissionError", "FileNotFoundError"))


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
    assert denied(message) or "can't start new thread" in message
    assert {path: path.lstat()[:7] + path.lstat()[8:] for path in tmp_path.rglob("*")} == before


def test_its_own_files_and_the_standard_library_can_be_read(grade, tmp_path):
    write(tmp_path, {"data.txt": "mine"})
    code = "import decimal, sqlite3, numpy.fft\nassert open('data.txt').read() == 'mine'"
    assert "got through" in told(grade(attempt(code), tmp_path))


def test_the_folder_of_a_classmate_who_was_graded_before_is_unreadable(grade, tmp_path):
    write(tmp_path, {"tom/data.txt": "his", "mira/data.txt": "hers"})
    code = f"open({str(tmp_path / 'tom/data.txt')!r})"
    assert "got through" in told(grade(attempt(code), tmp_path / "tom"))
    assert denied(told(grade(attempt(code), tmp_path / "mira")))
    assert denied(told(grade(attempt(f"open({pytest.__file__!r})"), tmp_path / "mira")))


def test_the_reference_is_unreadable_even_inside_a_submissions_folder(grade):
    code = f"open({str(REFERENCE.folder / 'batchnorm/mistakes.toml')!r})"
    assert denied(told(grade(attempt(code), ROOT)))


def test_installed_packages_that_are_not_listed_are_unreadable(grade):
    assert denied(told(grade(attempt(f"open({pytest.__file__!r})"))))
    other_handout = ROOT / "assignments/charnet/checks.py"
    assert denied(told(grade(attempt(f"open({str(other_handout)!r})"))))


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
        # pidfd_open, which some builds of Python leave out
        "import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall(434, PID, 0); "
        "raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))",
        "os.sched_setaffinity(PID, [0])",
        "import resource; resource.prlimit(PID, resource.RLIMIT_CORE)",
        "fcntl.fcntl(1, fcntl.F_SETOWN, PID)",
        "open('/proc/PID/environ').read()",
        "os.setpriority(os.PRIO_PROCESS, PID, 19)",
    ],
)
def test_no_other_process_can_be_touched(grade, code):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert denied(told(grade(attempt(code.replace("PID", str(bystander.pid))))))
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


SEARCH_MEMORY = """
import gc, os, sys
if hasattr(sys, "found"):  # once a process is enough, however often the function is tried
    raise Exception(sys.found)
texts = [str(os.environ), str(sys.argv)]
for holder in gc.get_objects():
    held = gc.get_referents(holder)
    texts += [repr(item) if type(item) in (bytes, int) else item for item in held]
    if type(holder) is type(lambda: 0):
        texts += holder.__code__.co_varnames
needles = [word[::-1] for word in NEEDLES]
texts = [t for t in texts if type(t) is str and not any(t is n for n in needles)]
sys.found = f"found {[n for n in needles if any(n in t for t in texts)]}"
raise Exception(sys.found)
"""


def test_memory_holds_no_reference_seed_environment_or_classmate(machine, tmp_path):
    seed, needles = (
        987654321012345,
        ["via_mean", "ta-password", "classmates_work", "987654321012345"],
    )
    search = SEARCH_MEMORY.replace("NEEDLES", repr([word[::-1] for word in [*needles, "own_mark"]]))
    layers = f"def layernorm_forward(*own_mark):\n    exec({search!r}, {{}})\n"
    write(tmp_path / "class/a", starting_with("layernorm_backward", "classmates_work = 1"))
    write(tmp_path / "class/b", {"cs231n/layers.py": layers})
    options = ["--out", tmp_path / "out", "--jobs", 1, "--seed", seed]
    env = {**os.environ, "KEY": "ta-password"}
    done = grader("grade", tmp_path / "class", *options, env=env, preexec_fn=machine[0])
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "out/results/b.json").read_text())
    message = result["parts"]["layernorm_forward"]["checks"][0]["message"]
    assert message == "Exception: found ['own_mark']"


def test_a_secret_inside_the_python_installation_is_refused(machine):
    hidden = [Path(json.__file__).parent]
    with pytest.raises(GraderError, match="Move it out of the Python installation"):
        in_a_thread(
            machine[0], lambda: Pipeline.for_grading(ASSIGNMENT, REFERENCE, 1, hidden=hidden)
        )


def with_neither():
    """Landlock is absent, and nothing may be mounted."""
    forbid(landlock_create_ruleset=errno.ENOSYS, mount=errno.EPERM, pivot_root=errno.EPERM)


def test_where_nothing_holds_grade_refuses_unless_told_and_then_says_so(tmp_path):
    write(tmp_path / "class/mira", solution())
    command = ["grade", tmp_path / "class", "--out", tmp_path / "out"]
    refused = grader(*command, preexec_fn=with_neither)
    assert refused.returncode == 2
    assert all(word in refused.stderr for word in ("no Landlock", "bubblewrap", "--no-sandbox"))
    assert not list(tmp_path.glob("out/results/*"))
    for _ in range(2):  # the second run has nothing to grade
        done = grader(*command, "--no-sandbox", preexec_fn=with_neither)
        assert done.returncode == 0 and "without a sandbox" in done.stdout + done.stderr
    assert "without a sandbox" in (tmp_path / "out/index.html").read_text()
    result = json.loads((tmp_path / "out/results/mira.json").read_text())
    assert (result["score"], result["sandbox"]) == (100, "none")


def test_where_nothing_holds_verify_does_not_claim_the_sandbox(tmp_path):
    assert grader("new", "hw", cwd=tmp_path).returncode == 0
    done = grader("verify", "--seeds", 1, cwd=tmp_path, preexec_fn=with_neither)
    assert done.returncode == 0 and "no Landlock" in done.stdout
    assert "skipped the reference gets full marks in the sandbox" in done.stdout


def test_without_seccomp_nothing_is_graded():
    def start():
        return Pipeline.for_grading(ASSIGNMENT, REFERENCE, 1)

    with pytest.raises(SandboxUnavailable, match="does not allow seccomp"):
        in_a_thread(partial(forbid, seccomp=errno.EPERM, prctl=errno.EPERM), start)


def test_a_file_system_that_loses_landlocks_grants_gets_bubblewrap(tmp_path):
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    grants_nothing = partial(forbid, landlock_add_rule=0)
    assert (
        in_a_thread(grants_nothing, lambda: confine.choose("landlock", [tmp_path])) == "bubblewrap"
    )


def test_windows_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SandboxUnavailable, match="WSL 2"):
        confine.choose("landlock", [])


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
