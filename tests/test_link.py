"""The limits on a child, and telling its own doing from the machine's."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support import ASSIGNMENT, ROOT

from grader.errors import SandboxError
from grader.model.manifest import Limits
from grader.sandbox.link import Link, Stopped
from grader.sandbox.process import launcher
from grader.sandbox.spawned import Spawner

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="the fork server")
LIMITS = Limits(cpu_seconds=0.3, sleep_seconds=0.4, wall_seconds=0.5)


@pytest.fixture(scope="module", params=[pytest.param("forked", marks=linux), "spawned"])
def children(request):
    made = launcher(ASSIGNMENT, "none") if request.param == "forked" else Spawner(ASSIGNMENT)
    with closing(made):
        yield made


def running(children, code, limits=LIMITS):
    """A link to a child whose next reply comes once `code` has run, and the child's id."""
    process = children.start()
    link = Link(process, limits._replace(wall_seconds=120))
    link.send(job(f"import os, time\n{code}"))
    assert link.reply() == {"ready": True}
    link._limits = limits
    return link, process.pid


def outcome_of(link):
    with pytest.raises(Stopped) as stop:
        link.reply()
    return stop.value.outcome


def job(code):
    return {
        "sources": {"m.py": code},
        "load": ["m.py"],
        "folder": None,
        "definitions_only": [],
        "watchdog": 0,
    }


def test_several_children_live_at_once(children):
    links = [running(children, f"print({number})")[0] for number in range(3)]
    links.pop(0).close()
    assert [link.reply()["printed"] for link in links] == ["1\n", "2\n"]
    for link in links:
        link.close()


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_from_outside_is_told_as_such(children, name):
    link, pid = running(children, "time.sleep(60)")
    os.kill(pid, getattr(signal, name))
    outcome = outcome_of(link)
    assert outcome.outside and name in outcome.message


def test_a_child_that_is_held_is_not_to_blame(children):
    link, pid = running(children, "time.sleep(60)")
    os.kill(pid, signal.SIGSTOP)
    assert outcome_of(link).outside


@pytest.mark.parametrize(
    "code",
    [
        "os._exit(137)",
        "os.abort()",
        "import ctypes; ctypes.string_at(0)",
        "os.closerange(0, 64); time.sleep(60)",
        "while True: pass",
        "time.sleep(60)",
    ],
)
def test_what_code_does_to_itself_is_its_own(children, code):
    assert not outcome_of(running(children, code)[0]).outside


@linux
def test_sleep_counts_though_the_child_keeps_talking():
    chatter = """
import gc
channel = next(o for o in gc.get_objects() if type(o).__name__ == "Channel")
while True:
    channel.replies.write(b" "), channel.replies.flush(), time.sleep(0.02)
"""
    with closing(launcher(ASSIGNMENT, "none")) as children:
        outcome = outcome_of(running(children, chatter, LIMITS._replace(wall_seconds=60))[0])
    assert "slept" in outcome.message


def test_spent_adds_up_cpu_and_sleep(children):
    code = "end = time.process_time() + 0.3\nwhile time.process_time() < end: pass\ntime.sleep(0.6)"
    link, _ = running(children, code, Limits(sleep_seconds=30))
    link.reply()
    link.close()
    assert link.spent > 0.45


def test_a_child_that_reads_nothing_does_not_block_the_sender(children):
    link, _ = running(children, "time.sleep(60)")
    link.send(b" " * 3_000_000)
    assert "slept" in outcome_of(link).message


@linux
def test_the_death_of_the_server_is_from_outside():
    with closing(launcher(ASSIGNMENT, "none")) as children:
        link, _ = running(children, "time.sleep(60)")
        os.kill(children._pid, signal.SIGKILL)
        assert outcome_of(link).outside
        with pytest.raises(SandboxError, match="server has stopped"):
            children.start()


@linux
def test_a_pause_of_the_whole_run_counts_for_nothing():
    script = """
import test_link as t
link, pid = t.running(t.launcher(t.ASSIGNMENT, "none"), "time.sleep(0.2)")
print(pid, flush=True)
print(list(link.reply()))
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True) as run:
        pids = [run.pid, int(run.stdout.readline())]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(1)  # longer than every limit
        for pid in reversed(pids):
            os.kill(pid, signal.SIGCONT)
        assert "values" in run.communicate()[0]
