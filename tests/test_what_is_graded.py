"""The assignment, the version and the attempt that were meant are the ones that are graded."""

import csv
import json
import os
import shutil
import sys

import pytest
from downloads import (
    Student,
    canvas,
    loose,
    moodle,
    nbgrader,
    notebook,
    on_day,
    save_zip,
    tarred,
    under,
    zipped,
)
from support import ASSIGNMENT, LAYERS, NET, ROOT, grader, solution, starting_with, write

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.assignment.regions import definitions
from grader.batch.choice import choose
from grader.errors import GraderError
from grader.intake.read import read_entry, read_path
from grader.lms.download import find_entries
from grader.student.handout import handout_files

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")

STARTER, RIGHT = ASSIGNMENT.starter, solution()
WRONG = RIGHT | {NET: STARTER[NET]}
BUGGY = starting_with("layernorm_backward", "raise ValueError")
SPATIAL = find_assignment("spatialnorm")
SOLVED_SPATIAL = SPATIAL.starter | read_reference(ROOT / "reference", SPATIAL).solution
NOTEBOOK = ASSIGNMENT.manifest.notebook


def read_one(path):
    (entry,) = find_entries(path, ASSIGNMENT.manifest).entries
    return read_entry(entry, ASSIGNMENT, [SPATIAL])


def is_graded(submission, files):
    return all(submission.sources[path].text == files[path] for path in (LAYERS, NET))


def run(download, out, *options, code=0, cwd=ROOT):
    done = grader("grade", download, "--out", out, "--jobs", 1, *options, cwd=cwd)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def results(out):
    return {path.stem: json.loads(path.read_text()) for path in out.glob("results/*.json")}


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


# Which version


@pytest.mark.parametrize(
    "beside",
    [
        {"cs231n/layers_final.py": RIGHT[LAYERS], "net v2.py": RIGHT[NET]},
        {"final.zip": zipped(RIGHT)},
        {"final.tar.gz": tarred(under("hw", RIGHT))},
        {"final.zip": zipped({"a.py": RIGHT[LAYERS], "b.py": RIGHT[NET]})},
        under("done", RIGHT),
    ],
    ids=lambda files: next(iter(files)),
)
@pytest.mark.parametrize("scribble", ["", "\nimport os  # trying\n"])
def test_real_work_beside_a_starter_is_graded(tmp_path, beside, scribble):
    files = handout_files(ASSIGNMENT) | {LAYERS: STARTER[LAYERS] + scribble} | beside
    submission = read_one(write(tmp_path, under("mira", files)))
    assert is_graded(submission, RIGHT) and submission.held == []


def test_a_module_that_the_graded_file_imports_is_no_version_of_it(tmp_path):
    files = RIGHT | {LAYERS: "from .mine import *\n", "cs231n/mine.py": RIGHT[LAYERS]}
    submission = read_one(write(tmp_path, under("mira", files)))
    assert is_graded(submission, files) and submission.held == submission.passed_over == []


@pytest.mark.parametrize("zip_is_newer", [True, False])
@pytest.mark.parametrize("lms", ["canvas", "moodle"])
def test_the_newer_of_loose_files_and_a_zip_counts(tmp_path, lms, zip_is_newer):
    uploads = [loose(BUGGY), {"fixed.zip": zipped(RIGHT)}]
    if not zip_is_newer:
        uploads = [{"first.zip": zipped(BUGGY)}, loose(RIGHT)]
    if lms == "canvas":
        files = canvas([Student("Mira Voss", 311, uploads[0] | uploads[1])])
    else:
        older, newer = (moodle([Student("Mira Voss", 311, upload)]) for upload in uploads)
        files = on_day(1, older) | on_day(2, newer)
    submission = read_one(save_zip(tmp_path / "class.zip", files))
    assert is_graded(submission, RIGHT) and submission.held == []
    assert [version.sources[LAYERS].text for version in submission.passed_over] == [BUGGY[LAYERS]]


def test_a_newer_upload_of_the_starter_does_not_replace_work(tmp_path):
    files = loose(RIGHT) | {"layers-1.py": STARTER[LAYERS]}
    assert is_graded(read_one(write(tmp_path, canvas([Student("Mira Voss", 311, files)]))), RIGHT)


def test_a_newer_file_of_another_name_counts_except_in_a_working_copy(tmp_path):
    write(tmp_path / "mira", BUGGY | {"cs231n/layers_final.py": RIGHT[LAYERS]})
    os.utime(tmp_path / "mira" / LAYERS, (1e9, 1e9))
    assert is_graded(read_one(tmp_path), RIGHT)
    assert is_graded(read_path(tmp_path / "mira", ASSIGNMENT, answers=False), BUGGY)


def test_a_later_assignment_in_the_same_repository_is_not_graded(tmp_path):
    marked = {"grader.toml": 'assignment = "batchnorm"'}
    later = SOLVED_SPATIAL | {"grader.toml": 'assignment = "spatialnorm"'}
    files = on_day(1, under("a", BUGGY | marked)) | on_day(9, under("b", later))
    submission = read_one(save_zip(tmp_path / "mira.zip", files).parent)
    assert is_graded(submission, BUGGY) and submission.held == submission.passed_over == []


FIX = definitions(RIGHT[LAYERS])["layernorm_backward"].text
HELD = {
    "untouched": (STARTER, "Nothing in the handout is filled in"),
    "forgetful": ({LAYERS: RIGHT[LAYERS]}, f"{NET} was not handed in."),
    "rar": (BUGGY | {"fixed.rar": "Rar!"}, "fixed.rar is a kind of archive that is not read"),
    "cut": (BUGGY | {"fixed.zip": zipped(RIGHT)[:-40]}, "fixed.zip is damaged"),
    "undated": (BUGGY | {"cs231n/layers_final.py": RIGHT[LAYERS]}, "would score 100 instead of"),
    "packed": (BUGGY | {"fixed.zip": zipped(RIGHT)}, "would score 100 instead of"),
    "patch": (BUGGY | {"fix.py": FIX}, "fix.py was passed over"),
    "cell": (BUGGY | {NOTEBOOK: notebook(FIX)}, f"{NOTEBOOK} was passed over"),
    "lost": (SOLVED_SPATIAL, "This is work for spatialnorm, not for batchnorm."),
}
SETTLED = {"halfway": WRONG, "backup": RIGHT | {"cs231n/layers_old.py": BUGGY[LAYERS]}}


@pytest.fixture(scope="module")
def mixed_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    for student, files in ({name: HELD[name][0] for name in HELD} | SETTLED).items():
        write(folder / "in" / student, files)
    run(folder / "in", folder / "out", "--code-only")
    return folder / "out"


def statuses(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row["status"] for row in csv.DictReader(file)}


@on_linux
@pytest.mark.parametrize("student", HELD)
def test_a_grade_that_may_be_of_the_wrong_work_waits_for_the_ta(mixed_class, student):
    assert HELD[student][1] in results(mixed_class)[student]["held"][0]
    assert statuses(mixed_class)[student] == "held for your decision"


@on_linux
@pytest.mark.parametrize("student", SETTLED)
def test_half_done_work_and_a_worse_backup_hold_nothing(mixed_class, student):
    assert statuses(mixed_class)[student] == "complete"


@on_linux
def test_the_forgotten_file_settles_the_hold(tmp_path):
    files = canvas([Student("Mira Voss", 311, {LAYERS: RIGHT[LAYERS]})])
    run(save_zip(tmp_path / "class.zip", files), tmp_path / "out", "--code-only")
    run(write(tmp_path / "sent", {"vossmira_311/fc_net.py": RIGHT[NET]}), tmp_path / "out")
    assert results(tmp_path / "out")["vossmira_311"]["score"] == 100
    assert statuses(tmp_path / "out") == {"vossmira_311": "complete"}


# Which assignment


def chosen(download, named=None, subfolder=None):
    return choose(download, download.parent / "out", named, str(ROOT / "reference"), subfolder)


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (RIGHT, "batchnorm"),
        (SOLVED_SPATIAL, "spatialnorm"),
        (handout_files(SPATIAL) | RIGHT, "spatialnorm"),
        (SPATIAL.starter, "spatialnorm"),
        ({"hw.ipynb": notebook(SOLVED_SPATIAL[LAYERS])}, "spatialnorm"),
        (RIGHT | {LAYERS: SOLVED_SPATIAL[LAYERS] + RIGHT[LAYERS]}, "batchnorm"),
    ],
    ids=[
        "its code",
        "another's code",
        "the marker",
        "its starter",
        "a notebook",
        "both in one file",
    ],
)
def test_hand_ins_say_which_assignment_they_are(tmp_path, files, name):
    write(tmp_path / "in", under("mira", files) | under("tom", files) | {"dov.zip": "broken"})
    assert chosen(tmp_path / "in").assignment.manifest.name == name


def test_an_assignment_that_is_not_at_hand_is_asked_for(tmp_path):
    write(tmp_path / "in/mira", RIGHT | {"grader.toml": 'assignment = "hw7"'})
    with pytest.raises(GraderError, match="for hw7; pass its folder"):
        chosen(tmp_path / "in")


def test_hand_ins_with_two_handouts_each_need_a_choice(tmp_path):
    both = under("a", handout_files(ASSIGNMENT)) | under("b", handout_files(SPATIAL))
    write(tmp_path / "in/mira", both)
    with pytest.raises(GraderError, match="batchnorm or spatialnorm: choose with --assignment"):
        chosen(tmp_path / "in")


@on_linux
def test_a_class_is_graded_as_what_it_is_and_never_as_another(tmp_path):
    this_week, out = write(tmp_path / "week2", under("mira", SOLVED_SPATIAL)), tmp_path / "out"
    said = run(this_week, out, "--assignment", "batchnorm", code=2)
    assert "are for spatialnorm, not batchnorm" in said and not out.exists()
    assert "Assignment: spatialnorm" in run(this_week, out)
    assert results(out)["mira"]["score"] == 100
    before = snapshot(out)
    said = run(write(tmp_path / "week1", under("mira", RIGHT)), out, code=2)
    assert "are for batchnorm, not spatialnorm" in said and snapshot(out) == before


@on_linux
def test_edited_points_stay_wherever_the_regrade_is_run(tmp_path):
    clone, out = tmp_path / "clone", tmp_path / "out"
    for folder in ("assignments/batchnorm", "reference/batchnorm"):
        shutil.copytree(ROOT / folder, clone / folder)
    manifest = clone / "assignments/batchnorm/assignment.toml"
    manifest.write_text(manifest.read_text().replace("fc_dropout = 5", "fc_dropout = 25"))
    download = write(tmp_path / "in", under("mira", RIGHT))
    run(download, out, "--reference", clone / "reference", cwd=tmp_path)
    for options in ([], ["--reference", ROOT / "reference"], ["--assignment", "batchnorm"]):
        assert f"from {manifest.parent}" in run(download, out, *options)
        assert results(out)["mira"]["score"] == 120
    clone.rename(tmp_path / "moved")
    said = run(download, out, "--reference", tmp_path / "nowhere", code=2, cwd=tmp_path)
    assert "was graded with other points" in said


def two_assignments(folder, first, second, work=SOLVED_SPATIAL):
    files = nbgrader([Student("Mira Voss", 1, RIGHT)], first)
    files |= nbgrader([Student("Mira Voss", 1, work), Student("Tom Lund", 2, work)], second)
    return write(folder / "course", files) / "submitted"


@pytest.mark.parametrize("folders", [("batchnorm", "spatialnorm"), ("ps1", "ps2")])
def test_nbgraders_folder_follows_from_the_assignment(tmp_path, folders):
    download = two_assignments(tmp_path, *folders)
    assert chosen(download, "batchnorm").subfolder == folders[0]
    assert chosen(download, "spatialnorm").subfolder == folders[1]
    assert chosen(download, subfolder=folders[1]).assignment.manifest.name == "spatialnorm"
    with pytest.raises(GraderError, match="choose one with --subfolder"):
        chosen(download)


@on_linux
def test_a_subfolder_is_graded_alone_and_remembered(tmp_path):
    download, out = two_assignments(tmp_path, "ps1", "ps2", work=WRONG), tmp_path / "out"
    assert "ps1, ps2: choose one with --subfolder" in run(download, out, code=2)
    assert "has a folder 'ps3'" in run(download, out, "--subfolder", "ps3", code=2)
    run(download, out, "--subfolder", "ps1")
    assert "Graded 0, 1 unchanged" in run(download, out)
    (mira,) = results(out).values()
    assert (mira["score"], mira["submitted"]) == (100, "2026-10-01T18:00:00+00:00")


# Which attempt


def moodle_download(folder, day, files):
    return save_zip(folder / f"{day}.zip", on_day(day, moodle([Student("Mira Voss", 7, files)])))


@on_linux
def test_an_older_download_never_replaces_a_newer_result(tmp_path):
    out = tmp_path / "out"
    first, second = moodle_download(tmp_path, 2, WRONG), moodle_download(tmp_path, 3, RIGHT)
    run(first, out)
    run(second, out)
    (shelved,) = out.glob("record/earlier/Mira Voss_7.*.json")
    assert json.loads(shelved.read_text())["score"] < 100
    assert "the newer was kept (1): Mira Voss_7" in run(first, out)
    assert [(r["score"], r["held"]) for r in results(out).values()] == [(100, [])]

    # Work that was never seen has only its dates against it.
    run(moodle_download(tmp_path, 1, BUGGY), out)
    (mira,) = results(out).values()
    assert mira["score"] == 100 and "dated earlier" in mira["held"][0]
    run(moodle_download(tmp_path, 4, RIGHT), out)
    assert [(r["score"], r["held"]) for r in results(out).values()] == [(100, [])]
    assert "Graded 0, 1 unchanged" in run(moodle_download(tmp_path, 5, RIGHT), out)
