"""What a student and a TA do on Windows, with a real Windows Python under Wine.

    python tests/wine.py FOLDER

It needs `wine` and `micromamba`. FOLDER keeps the Python and its packages between runs.

Wine 8 has two gaps of its own. It gives no other process's CPU time, so a loop is stopped as if
it slept. It accepts a job's memory limit and ignores it, so a hog is stopped by its size instead.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
from support import LAYERS, grader, solution, starting_with, write
from support import ROOT as REPOSITORY

FOLDER = Path(sys.argv[1]).resolve()
WORK = FOLDER / "my work é"
SCRIPTS = FOLDER / "venv/Scripts"
WINE = {
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",  # Wine's C library is too small for numpy
    "LC_ALL": "C.UTF-8",
}
failures = []


def wine(program, *args, cwd=FOLDER):
    """Its exit code and output. Wine's Python cannot write to a file, so this is a pipe."""
    done = subprocess.run(
        ["nice", "wine", program, *map(str, args)],
        cwd=cwd,
        env=os.environ | WINE,
        input=b"",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=900,
    )
    return done.returncode, done.stdout.decode("cp1252", errors="replace")


def expect(what, ran, code, *words):
    ok = ran[0] == code and all(word in ran[1] for word in words)
    print(f"{'ok    ' if ok else 'FAILED'}  {what}", flush=True)
    if not ok:
        failures.append(what)
        print(f"exit code {ran[0]}\n{ran[1][-3000:]}")


def install():
    """As the release's README says. Returns the handout."""
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    if not SCRIPTS.exists():
        create = ["micromamba", "create", "-y", "-q", "-p", FOLDER / "python", "-c", "conda-forge"]
        subprocess.run([*create, "--platform", "win-64", "python=3.15"], check=True)
        expect("python -m venv", wine(FOLDER / "python/python.exe", "-m", "venv", "venv"), 0)
    grader("release", "--out", WORK / "release.zip", check=True)
    shutil.unpack_archive(WORK / "release.zip", WORK)
    handout = WORK / "batchnorm"
    (wheel,) = handout.glob("*.whl")
    expect("pip install", wine(SCRIPTS / "pip.exe", "install", wheel.name, cwd=handout), 0)
    return handout


def as_saved_on_windows(files):
    return {name: text.replace("\n", "\r\n") for name, text in files.items()}


def accident(code):
    return starting_with("layernorm_backward", code)


def be_a_student(handout):
    def run(files, *args, program="grader.exe"):
        write(handout, as_saved_on_windows(files))
        return wine(SCRIPTS / program, *args, cwd=handout)

    wrong = solution(mistakes=["bn-test-no-eps"])
    expect("check: right", run(solution(), "check"), 0, "100 / 100")
    expect("check: wrong", run(wrong, "check"), 1, "bn-test-no-eps")
    for what, code, words in [
        ("a loop", "while True: pass", ["was stopped", "while True: pass"]),
        ("a sleep", "import time; time.sleep(600)", ["slept", "time.sleep(600)"]),
        ("a memory hog", "held = [np.ones(10**6) for _ in iter(int, 1)]", ["MB of memory"]),
        ("a crash", "import faulthandler; faulthandler._read_null()", ["segmentation fault"]),
    ]:
        expect(f"check: {what}", run(accident(code), "check"), 1, *words)
    expect("pytest: wrong", run(wrong, "-q", program="pytest.exe"), 1, "failed")
    expect("pytest: right", run(solution(), "-q", program="pytest.exe"), 0, "passed")
    expect("pack", run(solution(), "pack"), 0, "100 / 100")


def be_a_ta(handout):
    def run(*args):
        return wine(SCRIPTS / "grader.exe", *args, cwd=WORK)

    shutil.copytree(REPOSITORY / "reference", WORK / "reference")
    write(WORK / "class/Zoë", as_saved_on_windows(solution(mistakes=["bn-test-no-eps"])))
    write(WORK / "class/omar", {**solution(), LAYERS: accident("while True: pass")[LAYERS]})
    for packed in handout.glob("*.zip"):
        shutil.copy(packed, WORK / "class/mira.zip")
    command = ["grade", "class", "--out", "out", "--jobs", 2]
    expect("grade refuses", run(*command), 2, "WSL 2", "--no-sandbox")
    expect("grade --no-sandbox", run(*command, "--no-sandbox"), 0, "Graded 3", "without a sandbox")
    results = [json.loads(path.read_bytes()) for path in WORK.glob("out/results/*.json")]
    full = {result["student"]: result["score"] == 100 for result in results if result["score"]}
    expect("its scores", (full != {"mira": True, "omar": False, "Zoë": False}, str(full)), False)
    expect("grade again", run(*command, "--no-sandbox"), 0, "unchanged")
    expect("export", run("export", "out"), 0)


def left_running():
    processes = psutil.process_iter(["name", "environ"])
    ours = [p for p in processes if (p.info["environ"] or {}).items() >= WINE.items()]
    return [p.info["name"] for p in ours if p.info["name"] in ("python.exe", "grader.exe")]


if __name__ == "__main__":
    handout = install()
    be_a_student(handout)
    be_a_ta(handout)
    left = left_running()
    expect("no process is left", (len(left), str(left)), 0)
    sys.exit(bool(failures))
