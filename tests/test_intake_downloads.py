"""Whose files are whose, in each layout."""

import multiprocessing
import pickle
import sys
import unicodedata
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import PureWindowsPath

import pytest
from downloads import (
    Student,
    canvas,
    gradescope,
    moodle,
    nbgrader,
    plain,
    save_zip,
    tarred,
    under,
    zipped,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENT, LAYERS, NET, write

from grader.errors import GraderError
from grader.intake.read import read_entry
from grader.lms.download import find_entries


def work(who):
    return {LAYERS: f"who = {who!r}\n", NET: f"net = {who!r}\n"}


def read_all(path, skip=()):
    download = find_entries(path, ASSIGNMENT.manifest, skip)
    entries = pickle.loads(pickle.dumps(download.entries))
    return download, {entry.student: read_entry(entry, ASSIGNMENT) for entry in entries}


def graded(submission):
    assert submission.problem is None
    return {path: submission.sources[path].text for path in (LAYERS, NET)}


MIRA = Student("Mira Voss", 311, work("mira"), late=True)
ZOE = Student("Zoë Adé", 42, work("zoe"))
TIME = "2026-10-01T18:00:00+00:00"
IN_MOODLE = ("Moodle", "Mira Voss_311", {"name": "Mira Voss", "moodle_id": "311"}, None)
LAYOUTS = [
    (plain, "plain", "miravoss", {"login": "miravoss"}, None),
    (canvas, "Canvas", "vossmira_311", {"name": "vossmira", "canvas_id": "311"}, None),
    (moodle, *IN_MOODLE),
    (partial(moodle, flat=True), *IN_MOODLE),
    (nbgrader, "nbgrader", "miravoss", {"login": "miravoss"}, TIME),
    (
        gradescope,
        "Gradescope",
        MIRA.email,
        {"name": "Mira Voss", "sis_id": "000311", "email": MIRA.email},
        TIME,
    ),
]


@pytest.mark.parametrize("form", ["folder", "zip", "wrapped zip", "tar"])
@pytest.mark.parametrize(("build", "layout", "student", "person", "time"), LAYOUTS)
def test_every_layout(tmp_path, form, build, layout, student, person, time):
    files = build([MIRA, ZOE]) | {".DS_Store": "", "__MACOSX/._x": ""}
    if form == "folder":
        path = write(tmp_path, files)
    elif form == "tar":
        path = write(tmp_path, {"d.tar.gz": tarred(files)}) / "d.tar.gz"
    else:
        path = save_zip(tmp_path / "d.zip", files if form == "zip" else under("week 3", files))
    download, found = read_all(path)
    assert layout in download.layout
    assert download.strays == []
    mira = found.pop(student)
    assert (graded(mira), mira.people, mira.submitted) == (work("mira"), [person], time)
    assert mira.late == (layout == "Canvas")
    assert [graded(other) for other in found.values()] == [work("zoe")]


def test_a_download_is_found_inside_a_folder_or_another_zip(tmp_path):
    inner = {"submissions.zip": zipped(canvas([MIRA, ZOE]))}
    for path in (write(tmp_path / "in", inner), save_zip(tmp_path / "outer.zip", inner)):
        assert graded(read_all(path)[1]["adézoë_42"]) == work("zoe")


def test_plain_folder_takes_folders_zips_and_notebooks_but_not_the_staffs_folders(tmp_path):
    files = under("ana", work("ana")) | {"bo.ZIP": zipped(work("bo")), "cy.ipynb": "{}"}
    files |= {"list.csv": "", "runs/out/x.py": ""} | under("ana/reference", work("staff"))
    download, found = read_all(
        write(tmp_path, files), [tmp_path / "runs/out", tmp_path / "ana/reference"]
    )
    assert list(found) == ["ana", "bo", "cy"]
    assert (graded(found["ana"]), graded(found["bo"])) == (work("ana"), work("bo"))
    assert found["ana"].folder is None  # the sandbox may read this folder
    assert download.strays == ["list.csv: not a folder, archive or notebook"]


def test_a_class_of_one_keeps_its_name(tmp_path):
    write(tmp_path, under("ana/deep/er", work("ana")))
    assert read_all(tmp_path)[1]["ana"].folder == tmp_path / "ana/deep/er"


@pytest.mark.parametrize(
    ("files", "message"), [({}, "holds no submissions"), (work("me"), "part of one submission")]
)
def test_what_is_not_a_class_is_refused(tmp_path, files, message):
    with pytest.raises(GraderError, match=message):
        read_all(write(tmp_path, files))


def test_a_damaged_download_is_named(tmp_path):
    write(tmp_path, {"cut.zip": zipped(plain([MIRA]))[:-30]})
    with pytest.raises(GraderError, match=r"cut\.zip.* damaged"):
        read_all(tmp_path / "cut.zip")


def test_canvas_oddities(tmp_path):
    files = {
        "vossmira_311_90210_layers.py": "old",
        "vossmira_LATE_311_90555_layers-1.py": "new",
        "team_1_412_90300_layers.py": "team",
        "leebo_77_90301_2026001_hw.zip": zipped({LAYERS: "bo"}),
        "LATE_anon_aB3xZ_90400_layers.py": "anon",
        "ngcy_9_text.html": "<p>sorry</p>",
        "whose.zip": "",
    }
    download, found = read_all(write(tmp_path, files))
    assert {name: s.sources[LAYERS].text for name, s in found.items() if not s.problem} == {
        "vossmira_311": "new",
        "team_1_412": "team",
        "leebo_77": "bo",
        "anon_aB3xZ": "anon",
    }
    assert "Graded layers-1.py, not layers.py." in found["vossmira_311"].notes
    assert found["vossmira_311"].late
    assert found["anon_aB3xZ"].late
    assert "text.html" in found["ngcy_9"].problem
    assert download.strays == ["whose.zip: nothing in a Canvas download says whose it is"]


@pytest.mark.parametrize("name", ["hw_2026_10_0{}T18_00_00_000000", "hw_2_2047{}_a{}"])
def test_numbered_names_are_not_taken_for_canvas(tmp_path, name):
    names = [name.format(n, n) for n in (1, 2)]
    _, found = read_all(write(tmp_path, {f"{n}.zip": zipped(work(n)) for n in names}))
    assert {name: graded(s) for name, s in found.items()} == {n: work(n) for n in names}


def test_moodle_oddities(tmp_path):
    files = under("Bo Lee_7_assignsubmission_file_", work("bo"))
    files |= under("Default group_assignsubmission_file", work("rest"))
    for owner in ("Bo Lee_7", "Bo Lee_8"):
        files[f"{owner}_assignsubmission_onlinetext_/onlinetext.html"] = "hello"
    _, found = read_all(write(tmp_path, files))
    assert graded(found["Bo Lee_7"]) == work("bo")
    assert "found no" in found["Bo Lee_8"].problem
    assert found["Default group"].people == [{"moodle_group": "Default group"}]


def test_gradescope_groups_attempts_and_gaps(tmp_path):
    again = Student("Mira Voss", 311, work("again"), submitted="2026-10-02 09:00:00")
    pair = Student("Bo Lee", 7, work("pair"), partners=(ZOE,))
    files = gradescope([again, MIRA, pair, ZOE, Student("Cy Ng", 9, {})])
    metadata = "assignment_77_export/submission_metadata.yml"
    files[metadata] = files[metadata].replace("0.0\nsub", "0.0\n...\nsub").replace("'", "")
    files["assignment_77_export/submission_1/layers.py"] = ""
    download, found = read_all(save_zip(tmp_path / "export.zip", files))
    assert graded(found[MIRA.email]) == work("again")
    assert found[MIRA.email].notes[0].startswith("Of 2 attempts the latest counts")
    group = found[f"{pair.email}+{ZOE.email}"]
    assert [person["sis_id"] for person in group.people] == ["000007", "000042"]
    assert "is not in the download" in found["cyng@example.edu"].problem
    assert [stray.split(":")[0] for stray in download.strays] == ["submission_1"]


def test_a_time_of_uncertain_zone_is_not_guessed(tmp_path):
    files = nbgrader([MIRA]) | {"source/batchnorm/layers.py": "solution"}
    files["submitted/miravoss/batchnorm/timestamp.txt"] = "2026-10-01 18:00:00.000000 CST"
    (mira,) = read_all(write(tmp_path, files))[1].values()
    assert (graded(mira), mira.submitted) == (work("mira"), None)
    assert "CST" in mira.attention[0]


@pytest.mark.parametrize(
    ("zone", "time"), [("", TIME), (" America/Los_Angeles", "2026-10-01T18:00:00-07:00")]
)
def test_nbgraders_other_spellings_of_a_time(tmp_path, zone, time):
    stamp = {"submitted/miravoss/batchnorm/timestamp.txt": f"2026-10-01 18:00:00.000000{zone}\n"}
    assert read_all(write(tmp_path, nbgrader([MIRA]) | stamp))[1]["miravoss"].submitted == time


@pytest.mark.parametrize(
    ("suffix", "compression"),
    [(".tar", ""), (".tar.gz", "gz"), (".TGZ", "gz"), (".tar.bz2", "bz2"), (".tar.xz", "xz")],
)
def test_a_tar_in_a_plain_folder_is_a_students(tmp_path, suffix, compression):
    files = {f"mira{suffix}": tarred(under(".", work("mira")), compression), "zoe.rar": "Rar!"}
    download, found = read_all(write(tmp_path, files))
    assert (graded(found["mira"]), download.strays) == (work("mira"), [])
    assert "make it a zip or a tar" in found["zoe"].problem


def test_canvas_renames_a_students_own_module_too(tmp_path):
    files = {"layers.py": "", "Tools.py": "old", "Tools-1.py": "new", "more-2.py": "only"}
    (mira,) = read_all(write(tmp_path, canvas([Student("Mira Voss", 311, files)])))[1].values()
    assert (mira.sources["Tools.py"].text, mira.sources["more.py"].text) == ("new", "only")


NAMES = st.text("aAéÉe\u0301ß_~:*. ", min_size=1, max_size=3) | st.sampled_from(
    ["con", "NUL.x", "com1", "ss", "x" * 300, "x" * 301, "=1+1", "界" * 90]
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.sets(NAMES.filter(lambda name: name[0] != "." and name[1:] != ":"), min_size=2))
def test_students_never_share_a_name(tmp_path_factory, names):
    def students(names):
        files = {f"{name}/{LAYERS}": name for name in names}
        path = save_zip(tmp_path_factory.mktemp("names") / "class.zip", files)
        return {s.sources[LAYERS].text: name for name, s in read_all(path)[1].items()}

    found = students(names)
    assert found.keys() == names
    assert len({unicodedata.normalize("NFD", n).casefold() for n in found.values()}) == len(names)
    for name in found.values():
        assert len(name.encode()) < 120
        assert not set(name) & set('<>:"/\\|?*')
        assert name == name.strip(". ")
        assert PureWindowsPath(name).name.split(".")[0].lower() not in ("con", "nul", "com1")
    assert students(names | {"newcomer"}) == found | {"newcomer": "newcomer"}


def test_a_folder_and_a_zip_of_one_name_stay_apart(tmp_path):
    _, found = read_all(write(tmp_path, under("bo", work("a")) | {"bo.zip": zipped(work("b"))}))
    assert sorted(graded(s)[LAYERS] for s in found.values()) == ["who = 'a'\n", "who = 'b'\n"]
    assert all("also named bo" in s.held[0] for s in found.values())


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_large_zip_is_parsed_once_a_process_and_read_in_forks(tmp_path, monkeypatch):
    names = [f"s{n:04}" for n in range(2000)]
    path = save_zip(tmp_path / "class.zip", {f"{name}/{LAYERS}": name * 99 for name in names})
    opened, real = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda file: opened.append(1) or real(file))
    entries = find_entries(path, ASSIGNMENT.manifest).entries
    read = partial(read_entry, assignment=ASSIGNMENT)
    assert [read(entry).student for entry in entries[:9]] == names[:9]
    assert len(opened) == 1
    with ProcessPoolExecutor(3, multiprocessing.get_context("fork")) as pool:
        texts = [s.sources[LAYERS].text for s in pool.map(read, entries, chunksize=100)]
    assert texts == [name * 99 for name in names]
