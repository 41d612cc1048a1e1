"""`grader grade` through the real command: reruns, interruptions and failures."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from downloads import save_zip
from support import LAYERS, ROOT, grader, solution, starting_with, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")

RIGHT = solution()
WRONG = starting_with("layernorm_backward", "raise ValueError")
SLOW = starting_with("layernorm_backward", "while True: pass")


def hand_in(folder, **works):
    for student, files in works.items():
        write(folder / "in" / student, files)


def grade(folder, *options, code=0, **process):
    done = grader("grade", folder / "in", "--out", folder / "out", *options, **process)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def results(folder):
    return {p.stem: json.loads(p.read_text()) for p in (folder / "out/results").glob("*.json")}


def scores(folder):
    return {student: result["score"] for student, result in results(folder).items()}


def wait_for(condition):
    for _ in range(6000):
        if value := condition():
            return value
        time.sleep(0.01)
    raise AssertionError("it never happened")


@contextmanager
def running(folder, *options):
    """The command, from when its first result is on disk."""
    command = [sys.executable, "-m", "grader", "grade", folder / "in", "--out", folder / "out"]
    with psutil.Popen(
        [*command, *options], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            wait_for(lambda: results(folder) or process.poll() is not None)
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    hand_in(folder, mira=RIGHT, tom=WRONG)
    write(folder / "in", {"dov.zip": "broken off"})
    grade(folder)
    return folder


@pytest.fixture
def graded(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "class")


def test_everyone_gets_a_result_and_a_report(first_run):
    found = scores(first_run)
    assert found["mira"] == 100 and 0 < found["tom"] < 100 and found["dov"] is None
    assert {p.stem for p in (first_run / "out/reports").iterdir()} == found.keys()
    assert "could not be graded" in (first_run / "out/grades.csv").read_text()
    assert "tom" in (first_run / "out/index.html").read_text()


def test_the_seed_is_secret(first_run):
    kept = first_run / "out/.grader/seed.json"
    seed = json.loads(kept.read_text())["seed"]
    assert kept.stat().st_mode & 0o777 == 0o600 and seed.bit_length() > 96
    for path in (first_run / "out").rglob("*.*"):
        assert path == kept or path.is_dir() or str(seed) not in path.read_text()


def test_a_rerun_grades_only_what_changed_and_says_why(graded):
    before = scores(graded)["tom"]
    report = (graded / "out/reports/mira.html").stat().st_mtime_ns
    for _ in range(2):
        assert "Graded 0, 3 unchanged" in grade(graded)
    hand_in(graded, tom=RIGHT)
    said = grade(graded)
    assert "Graded 1, 2 unchanged" in said
    assert f"tom: code {before:g} -> 100 (+{100 - before:g}): their code changed" in said
    moved = (graded / "out/changes.txt").read_text().splitlines()[-1]
    assert moved.startswith("  layernorm_backward: ") and " -> 10 (+" in moved
    assert (graded / "out/reports/mira.html").stat().st_mtime_ns == report


def test_going_back_to_earlier_work_is_graded_like_any_change(graded):
    before = scores(graded)["tom"]
    for work, score in ((RIGHT, 100), (WRONG, before)):
        hand_in(graded, tom=work)
        assert "Graded 1," in grade(graded) and scores(graded)["tom"] == score


def test_what_was_deleted_or_damaged_is_made_again(graded):
    grade(graded)
    (graded / "out/reports/mira.html").unlink()
    (graded / "out/results/tom.json").write_text("")
    assert "Graded 1, 2 unchanged" in grade(graded)
    assert (graded / "out/reports/mira.html").exists() and scores(graded)["tom"] > 0


@pytest.mark.parametrize("changed", ["seed", "sandbox", "checks", "reference"])
def test_a_change_of_the_rules_regrades_everyone(graded, changed):
    options = {"seed": ["--seed", 7], "sandbox": ["--no-sandbox"]}.get(changed)
    if changed == "checks":
        options = ["--assignment", shutil.copytree(ROOT / "assignments/batchnorm", graded / "a")]
        edited = graded / "a/checks.py"
    if changed == "reference":
        options = ["--reference", shutil.copytree(ROOT / "reference", graded / "r")]
        edited = graded / "r/batchnorm/solution" / LAYERS
    if changed in ("checks", "reference"):
        edited.write_text(edited.read_text() + "\n# edited\n")
    before = results(graded)["mira"]["digests"]
    assert "Graded 3." in grade(graded, *options)
    after = results(graded)["mira"]["digests"]
    assert {name for name in after if after[name] != before[name]} - {"download"} == {changed}


def test_an_absent_student_keeps_their_result_and_is_flagged_once_it_is_outdated(graded):
    before = results(graded)["tom"]
    shutil.rmtree(graded / "in/tom")
    assert "kept as they were (1): tom" in grade(graded)
    assert "tom: Not in the last download" in grade(graded, "--seed", 7)
    assert results(graded)["tom"] == before


def test_the_folder_of_another_assignment_is_refused(graded):
    other = shutil.copytree(ROOT / "assignments/batchnorm", graded / "other") / "assignment.toml"
    other.write_text(other.read_text().replace('name = "batchnorm"', 'name = "other"'))
    shutil.copytree(ROOT / "reference/batchnorm", graded / "r/other")
    before = results(graded)
    said = grade(graded, "--assignment", other.parent, "--reference", graded / "r", code=2)
    assert "holds results of batchnorm" in said and results(graded) == before


@pytest.mark.parametrize("name", ["grades.csv", "q1.html", "changes.txt", "canvas-upload.csv"])
def test_a_persons_own_files_are_not_overwritten(tmp_path, name):
    hand_in(tmp_path, mira=RIGHT)
    write(tmp_path / "out", {name: "mine"})
    assert f"{name} would be overwritten" in grade(tmp_path, code=2)
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {name: "mine"}


@pytest.mark.parametrize("option", ["--roster", "--against"])
def test_a_first_run_that_is_refused_leaves_the_folder_as_it_was(tmp_path, option):
    hand_in(tmp_path, mira=RIGHT)
    write(tmp_path / "out", {"notes.txt": "mine"})
    assert "is missing" in grade(tmp_path, option, tmp_path / "gone", code=2)
    assert os.listdir(tmp_path / "out") == ["notes.txt"]


def test_one_handout_given_as_a_class_leaves_no_output_folder(tmp_path):
    grader("new", "hw", cwd=tmp_path)
    manifest = tmp_path / "assignments/hw/assignment.toml"
    manifest.write_text(f'notebook = "own.ipynb"\n{manifest.read_text()}')
    work = {"lab.py": "", "own.ipynb": "{}", "grader.toml": 'assignment = "hw"'}
    write(tmp_path / "bob", work)
    done = grader("grade", "bob", "--out", "new/out", cwd=tmp_path)
    assert "Assignment: hw" in done.stdout  # only then is the notebook known to be no student
    assert "holds no submissions" in done.stderr and not (tmp_path / "new").exists()


@pytest.mark.parametrize("out", ["mira", "mira/cs231n", "mira/out"])
def test_the_output_may_not_lie_among_a_students_files(tmp_path, out):
    hand_in(tmp_path, mira=RIGHT, tom=RIGHT)
    before = sorted(tmp_path.rglob("*"))
    run = grader("grade", tmp_path / "in", "--out", tmp_path / "in" / out)
    assert (run.returncode, sorted(tmp_path.rglob("*"))) == (2, before)
    assert "choose an --out folder elsewhere" in run.stderr


def test_a_result_of_another_format_is_named_and_kept(graded):
    path = graded / "out/results/mira.json"
    path.write_text(later := json.dumps({"format": 99, "whose": "mira"}))
    for said in (grade(graded, code=2), grader("export", graded / "out").stderr):
        assert "mira.json is of format 99" in said
    assert path.read_text() == later


def test_names_reach_the_terminal_as_text(tmp_path):
    code = "\x1b]0;owned\x07\x9b2J\r\u202e"
    hand_in(tmp_path, **{f"mira{code}": {f"{code}.pdf": "", f"a{code}.zip": "broken"}})
    write(tmp_path / "in", {f"{code}.txt": ""})
    save_zip(tmp_path / "in/tom.zip", {f"{code}/layers.py": "1", f"b{code}/layers.py": "2"})
    said = grade(tmp_path) + grader("export", tmp_path / "out").stdout
    said += grader("check", tmp_path / "in/tom.zip").stdout + grader("check", code).stderr
    assert said.count(r"\x1b]0;owned\x07") > 4
    assert said.replace("\n", "").isprintable()


def test_the_output_may_lie_in_the_download(tmp_path):
    hand_in(tmp_path, mira=RIGHT)
    for expected in ("Graded 1.", "Graded 0, 1 unchanged"):
        assert expected in grader("grade", tmp_path / "in", "--out", tmp_path / "in/out").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_a_stopped_run_leaves_no_process_and_resumes(tmp_path, stop):
    hand_in(tmp_path, a=RIGHT, b=SLOW, c=RIGHT)
    with running(tmp_path, "--jobs", "1") as process:
        family = wait_for(lambda: len(f := process.children(recursive=True)) >= 3 and f)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[0]
        wait_for(lambda: not any(map(alive, family)))
    assert "did not finish" in grader("export", tmp_path / "out").stderr
    hand_in(tmp_path, b=RIGHT)
    assert "Graded 2, 1 unchanged" in grade(tmp_path)
    assert scores(tmp_path) == {"a": 100, "b": 100, "c": 100}


def test_a_second_run_is_locked_out_and_a_killed_worker_gives_no_zero(tmp_path):
    hand_in(tmp_path, a=RIGHT, b=SLOW, c=RIGHT)
    with running(tmp_path, "--jobs", "1") as process:
        (worker,) = process.children()
        worker.suspend()
        assert "another grader is working" in grade(tmp_path, code=2)
        worker.kill()
        assert "the grader failed on 1" in process.communicate()[0] and process.returncode == 1
    assert scores(tmp_path) == {"a": 100, "b": None, "c": 100}
    assert "the grader had failed before" in grade(tmp_path)
    assert scores(tmp_path)["b"] > 0


def test_a_full_disk_loses_nothing(graded):
    import resource

    before = results(graded)
    hand_in(graded, tom=RIGHT)
    said = grade(
        graded, code=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert "File too large" in said and results(graded) == before
    assert "Graded 1, 2 unchanged" in grade(graded) and scores(graded)["tom"] == 100


def with_fault(folder, code):
    """An environment whose Python processes all start by running `code`."""
    write(folder / "fault", {"sitecustomize.py": code})
    return os.environ | {"PYTHONPATH": str(folder / "fault")}


@pytest.mark.parametrize("error", ["errors.GraderError", "RuntimeError"])
def test_nothing_is_graded_where_the_sandbox_cannot_hold(tmp_path, error):
    hand_in(tmp_path, mira=RIGHT)
    write(tmp_path / "in", {"dov.zip": "broken off"})
    fault = (
        "import grader.sandbox.selftest as selftest, grader.errors as errors\n"
        f"def prove(*_): raise {error}('the sandbox leaks')\n"
        "selftest.prove = prove"
    )
    assert "the sandbox leaks" in grade(tmp_path, code=2, env=with_fault(tmp_path, fault))
    assert not results(tmp_path)


def test_a_fault_of_the_grader_is_for_the_ta_and_is_tried_again(tmp_path):
    hand_in(tmp_path, mira=RIGHT)
    fault = "import grader.pipeline as p\np.Pipeline.grade = lambda *_: {}['the solution']"
    assert "the solution" in grade(tmp_path, code=1, env=with_fault(tmp_path, fault))
    assert scores(tmp_path) == {"mira": None}
    assert "the solution" not in (tmp_path / "out/reports/mira.html").read_text()
    grade(tmp_path)
    assert scores(tmp_path) == {"mira": 100}


def test_a_fault_of_the_grader_replaces_no_result_of_the_same_work(graded):
    before = scores(graded)
    hand_in(graded, tom=RIGHT)
    fault = "import grader.pipeline as p\np.Pipeline.grade = lambda *_: 1 / 0"
    said = grade(graded, "--seed", 7, code=1, env=with_fault(graded, fault))
    assert "earlier result was kept" in said and "ZeroDivisionError" in said
    assert scores(graded) == before | {"tom": None}
    assert "The grader failed" in results(graded)["mira"]["held"][0]
    grade(graded)
    assert (scores(graded)["tom"], results(graded)["mira"]["held"]) == (100, [])
