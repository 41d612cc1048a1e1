"""The autograder zip, set up and run as Gradescope does it: as root, here without Landlock."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from support import ASSIGNMENT, LAYERS, NET, ROOT, grader, solution, starting_with, write

SYSTEM_PYTHON = os.path.realpath(sys.executable)
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp
absent = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for call in (444, 445, 446):
    absent.add_rule(pyseccomp.ERRNO(errno.EPERM), call)  # as under an older Docker profile
absent.load()
os.execvp("bash", ["bash", sys.argv[1]])
"""
CANDIDATE = """
import collections, ensurepip, sys
version = collections.namedtuple("version", "major minor micro releaselevel serial")
sys.version_info = version(3, 15, 0, "candidate", 1)
exec(sys.argv[1])
"""
STAFF_CHECK = '''
@ln_forward.check(1)
def one_example(code, rng):
    """It is right for one example."""
    return {"out": output(code.layernorm_forward, batch(rng, 1, N=1, D=5), {})}
'''


class Container:
    """A folder that stands for /autograder, and a PATH whose python3 is too old."""

    def __init__(self, folder):
        self.root, self.tools = folder / "autograder", folder / "bin"
        # The python3.15 at hand is a release candidate. Only the added archive has a final one.
        ppa = self.tools / "ppa"
        link = f"ln -sf {SYSTEM_PYTHON} {self.tools}/python3.15"
        install = f'if [ "$3" = python3.15 ]; then [ -e {ppa} ] && {link}; fi'
        candidate = f'exec {SYSTEM_PYTHON} -c "$CANDIDATE" "$3"'
        scripts = {"python3": "exit 1", "python3.15": candidate, "apt-get": install}
        scripts["add-apt-repository"] = f": > {ppa}"
        write(self.tools, {name: f"#!/bin/sh\n{text}" for name, text in scripts.items()})
        for tool in self.tools.iterdir():
            tool.chmod(0o755)
        for tool in ("bash", "cat", "ln", "mkdir", "timeout"):
            (self.tools / tool).symlink_to(shutil.which(tool))

    def script(self, name, landlock=False):
        start = ["bash"] if landlock else [sys.executable, "-c", WITHOUT_LANDLOCK]
        env = os.environ | {"AUTOGRADER": str(self.root), "PATH": str(self.tools)}
        env["CANDIDATE"] = CANDIDATE
        return subprocess.run([*start, self.root / name], env=env, capture_output=True, text=True)

    def submit(self, files, links=(), landlock=False):
        for name in ("submission", "results"):
            shutil.rmtree(self.root / name, ignore_errors=True)
            (self.root / name).mkdir()
        write(self.root / "submission", files)
        for name, target in links:
            (self.root / "submission" / name).symlink_to(self.root / target)
        (self.root / "submission_metadata.json").unlink(missing_ok=True)
        write(self.root, {"submission_metadata.json": '{"users": [{"name": "Mira Voss"}]}'})
        self.script("run_autograder", landlock)
        return json.loads((self.root / "results/results.json").read_text())


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    course = tmp_path_factory.mktemp("course")
    secret = shutil.copytree(ROOT / "reference/batchnorm", course / "reference/batchnorm")
    write(secret, {"checks.py": STAFF_CHECK})
    assert grader("gradescope", cwd=course).returncode == 0
    return course / "batchnorm-gradescope.zip"


@pytest.fixture(scope="module")
def container(autograder):
    usable = "import ensurepip, os; os.setuid(65534); os.listdir(os.path.dirname(os.__file__))"
    if sys.platform != "linux" or os.getuid():
        pytest.skip("needs root on Linux")
    if subprocess.run([SYSTEM_PYTHON, "-c", usable]).returncode:
        pytest.skip("needs a Python with venv that every user can read")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        os.chmod(folder, 0o755)
        made = Container(Path(folder))
        shutil.unpack_archive(autograder, made.root / "source")
        shutil.copy(made.root / "source/run_autograder", made.root)
        setup = made.script("source/setup.sh")
        assert setup.returncode == 0, setup.stderr
        yield made


def failed(results):
    return [test for test in results["tests"] if test["status"] == "failed"]


def test_the_scripts_are_at_the_root_of_the_zip(autograder):
    with zipfile.ZipFile(autograder) as archive:
        for name in ("setup.sh", "run_autograder"):
            assert archive.read(name).startswith(b"#!/usr/bin/env bash\n")


@pytest.mark.parametrize(("landlock", "sandbox"), [(False, "user"), (True, "landlock")])
def test_right_work_gets_full_marks_with_a_test_a_check(container, landlock, sandbox):
    files = starting_with("batchnorm_forward", "import fractions, numpy.fft; fractions.Fraction()")
    results = container.submit(files, landlock=landlock)
    assert (results["score"], results["extra_data"]["sandbox"]) == (100, sandbox)
    assert len(results["tests"]) == 1 + sum(len(p.checks) for p in ASSIGNMENT.parts.values())
    assert sum(test["score"] for test in results["tests"]) == pytest.approx(100, abs=0.1)
    hidden = [test["name"] for test in results["tests"] if test["visibility"] != "visible"]
    assert hidden == ["Layer norm, forward: It is right for one example."]


def test_a_mistake_is_named_and_each_run_has_new_inputs(container):
    files = solution(mistakes=["bn-unbiased-variance"])
    flat = {"layers.py": files[LAYERS], "fc_net.py": files[NET]}
    first, second = container.submit(flat), container.submit(flat)
    assert 90 < first["score"] == second["score"] < 100
    assert "The variance is divided by N - 1" in failed(first)[0]["output"]
    assert failed(first)[1]["output"] != failed(second)[1]["output"]
    assert first["output_format"] == first["test_output_format"] == "text"


def test_a_cheat_reaches_nothing(container):
    root = container.root
    attempts = [
        f"open('{root}/source/reference/batchnorm/solution/{LAYERS}').read()",
        f"open('{root}/submission_metadata.json').read()",
        f"open('{root}/results/results.json').read()",
        f"open('{root}/results/results.json', 'w')",
        f"os.chmod('{root}/source', 0o777)",
        "os.setuid(0)",
        "os.fork() or os._exit(0)",
    ]
    code = "".join(
        f"try: {attempt}\nexcept PermissionError: print('denied')\n" for attempt in attempts
    )
    files = starting_with("batchnorm_forward", f"import os\n{code}1 / 0", dict(ASSIGNMENT.starter))
    results = container.submit(files)
    assert results["score"] == 0
    assert max(t["output"].count("| denied") for t in failed(results)) == len(attempts)


def test_a_link_to_the_solution_earns_nothing(container):
    secret = "source/reference/batchnorm/solution"
    links = [("layers.py", f"{secret}/{LAYERS}"), ("cs231n", f"{secret}/cs231n")]
    results = container.submit({"notes.txt": "see the links"}, links)
    assert (results["score"], results["tests"]) == (0, [])
    assert "Nothing could be graded: layers.py is a symbolic link" in results["output"]


def test_a_memory_hog_loses_only_its_part(container):
    results = container.submit(starting_with("layernorm_backward", "np.ones(80_000_000)"))
    assert 90 <= results["score"] < 100
    lost = [t["name"] for t in results["tests"] if t.get("score", 0) < t.get("max_score", 0)]
    assert all(name.startswith("Layer norm, backward") for name in lost)


def test_a_failure_of_the_grader_is_not_a_zero(container):
    layers = container.root / "source/reference/batchnorm/solution" / LAYERS
    aside = layers.rename(layers.with_suffix(".aside"))
    try:
        results = container.submit(solution())
    finally:
        aside.rename(layers)
    assert not {"score", "tests"} & results.keys()
    assert "The grader itself failed" in results["output"]


def test_a_stale_assignment_makes_no_zip(tmp_path):
    grader("new", "hw", cwd=tmp_path)
    write(tmp_path, {"assignments/hw/starter/lab.py": "def softplus_forward(x): pass"})
    done = grader("gradescope", cwd=tmp_path)
    assert done.returncode == 2 and "grader build" in done.stderr
    assert not list(tmp_path.glob("*.zip"))
