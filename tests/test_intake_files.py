"""Which file is which within one submission, and what is never read."""

import gzip
import os
import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest
from downloads import loose, notebook, question, save_zip, tarred, under, zipped
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENT, LAYERS, NET, ROOT, write

from grader.intake import listing
from grader.intake.read import read_entry, read_path
from grader.lms.download import find_entries

NOTEBOOK, UTILS = ASSIGNMENT.manifest.notebook, "cs231n/layer_utils.py"
WORK = {LAYERS: "layers = 1\n", NET: "net = 1\n", UTILS: "utils = 1\n"}
OTHER = {path: text.replace("1", "2") for path, text in WORK.items()}
BESIDE = {NOTEBOOK: notebook(question(1, "Mine."))}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


def texts(submission):
    assert submission.problem is None
    return {path: source.text for path, source in submission.sources.items()}


@pytest.fixture(params=["folder", "zip"])
def read(request, tmp_path):
    save = write if request.param == "folder" else save_zip
    name = "mira" if request.param == "folder" else "mira.zip"
    return lambda files: read_path(save(tmp_path / name, files), ASSIGNMENT)


SAME_WORK = {
    "deep": under("/".join("abcdefghijklmnopqrstuvwxyz"), WORK),
    "loose": loose(WORK),
    "inside of the package": {path.removeprefix("cs231n/"): text for path, text in WORK.items()},
    "package renamed": {path.replace("cs231n", "mine"): text for path, text in WORK.items()},
    "package in capitals": {path.replace("cs231n", "CS231n"): text for path, text in WORK.items()},
    "renamed": dict(
        zip(["Layers (1).py", "fc_net-1.py", "layer_utils.py.txt"], WORK.values(), strict=True)
    ),
    "zip in a zip": {"a.zip": zipped({"b/b.zip": zipped(under("c", WORK))})},
    "zip and a loose file": {"a.zip": zipped({LAYERS: WORK[LAYERS], NET: WORK[NET]})}
    | {"layer_utils.py": WORK[UTILS]},
    "tar in a zip": {"a.zip": zipped({"b.tar-1.gz": tarred(WORK)})},
    "backslashes": {"a.zip": zipped({p.replace("/", "\\"): text for p, text in WORK.items()})},
    "clutter": WORK
    | under("__MACOSX", OTHER)
    | under(".ipynb_checkpoints", OTHER)
    | under("cs231n/.old", OTHER)
    | under("cs231n/env", OTHER | {"pyvenv.cfg": ""})
    | {"scripts/plot.py": "", "cs231n/data.npy": "", "data.zip": "not opened"},
    "beside the notebook": under("a1", OTHER) | under("a2", WORK | BESIDE) | under("a3", OTHER),
    "same twice": under("a", WORK) | under("b", WORK),
    "beside an untouched handout": under("a", ASSIGNMENT.starter | BESIDE) | under("b", WORK),
    "an older zip beside it": under("a", WORK) | {"submission.zip": zipped(OTHER | BESIDE)},
    "zipped beside an untouched handout": ASSIGNMENT.starter | {"a.zip": zipped(WORK)},
    "a copy beside it": WORK | {"cs231n/layers copy.py": "old"},
    "otter attempts": {
        "hw_2026_10_01T09_00_00_000001.zip": zipped(OTHER),
        "hw_2026_10_01T18_00_00_000001.zip": zipped(WORK),
    },
}


@pytest.mark.parametrize("case", SAME_WORK)
def test_files_find_their_place(read, case):
    assert texts(read(SAME_WORK[case])) == WORK


def test_own_modules_come_along(read):
    mine = {"tools.py": "a", "cs231n/extra/more.py": "b", "cs231n/__init__.py": "c"}
    assert texts(read(under("hw", WORK | mine))) == WORK | mine


def test_trees_are_not_mixed(read):
    submission = read(under("a1", OTHER) | under("a2", {LAYERS: "mine"} | BESIDE))
    assert texts(submission) == {LAYERS: "mine"}
    assert submission.notes[0] == "Graded a2/cs231n/layers.py, not a1/cs231n/layers.py."


@pytest.mark.parametrize(
    "names", [("a/cs231n/layers.py", "b/c/cs231n/layers.py"), ("layers.py", "layers (1).py")]
)
def test_rivals_are_named_and_none_is_guessed(read, names):
    submission = read(dict(zip(names, "12", strict=True)))
    assert all(name in submission.problem for name in names)
    assert submission.sources == {}


def test_the_folder_pointed_at_wins_over_a_backup_inside_it(tmp_path):
    write(tmp_path, WORK | BESIDE | under("backup", OTHER | BESIDE))
    assert texts(read_path(tmp_path, ASSIGNMENT)) == WORK


def test_checking_never_falls_back_on_a_zip_packed_earlier(tmp_path):
    write(tmp_path, ASSIGNMENT.starter | {"submission.zip": zipped(WORK)})
    assert texts(read_path(tmp_path, ASSIGNMENT, answers=False)) == ASSIGNMENT.starter


def test_no_code_is_a_problem_that_says_what_came(read):
    assert read({"work.pdf": "x"}).problem.endswith("handed in: work.pdf")


@pytest.mark.parametrize(
    "data",
    [
        "x = 'é'\ny = 2\n".encode("utf-8-sig"),
        "x = 'é'\r\ny = 2\r\n".encode(),
        "x = 'é'\ry = 2\r".encode(),
        "x = 'é'\r\ny = 2\r\n".encode("utf-16"),
        "x = 'é'\ny = 2  # ".encode() + "均值\n".encode("gbk"),
        b"# caf\xe9\n" + "x = 'é'\ny = 2\n".encode(),
        "# coding: cp1252\nx = 'é'\ny = 2\n".encode("cp1252"),
        "# coding: nonsense\nx = 'é'\ny = 2\n".encode(),
    ],
)
def test_source_as_editors_save_it(tmp_path, data):
    text = texts(read_path(write(tmp_path, {LAYERS: data}), ASSIGNMENT))[LAYERS]
    assert "x = 'é'\ny = 2" in text
    assert text[0] in "x#"


def test_an_empty_upload_is_pointed_out(read):
    assert read(WORK | {NET: ""}).held[0].startswith(f"{NET} is empty.")


def test_a_module_that_is_imported_and_left_out_holds_the_grade(read):
    huge = {"cs231n/table.py": "#" * (listing.MAX_SOURCE + 1), LAYERS: "from . import table"}
    assert "table.py is larger than the limit" in read(WORK | huge).held[0]


def test_only_a_graded_file_can_be_too_large(read):
    huge = "#" * (listing.MAX_SOURCE + 1)
    submission = read(WORK | {"cs231n/table.py": huge})
    assert texts(submission) == WORK
    assert "table.py is larger than the limit of 1 MB" in submission.notes[-1]
    assert submission.held == []
    assert "layers.py is larger than the limit" in read(WORK | {LAYERS: huge}).problem


@posix
def test_links_and_pipes_are_never_followed(tmp_path):
    outside = write(tmp_path / "outside", OTHER)
    folder = write(tmp_path / "class", under("helper", WORK))
    for name in ("file", "package", "pipe"):
        (folder / name).mkdir()
    (folder / "whole").symlink_to(outside)
    (folder / "file/layers.py").symlink_to(outside / LAYERS)
    (folder / "package/cs231n").symlink_to(outside / "cs231n")
    (folder / "helper/cs231n/extra.py").symlink_to(outside / LAYERS)
    os.mkfifo(folder / "pipe/layers.py")
    entries = find_entries(folder, ASSIGNMENT.manifest).entries
    found = {entry.student: read_entry(entry, ASSIGNMENT) for entry in entries}
    assert texts(found.pop("helper")) == WORK
    assert ["never followed" in submission.problem for submission in found.values()] == [True] * 4
    assert texts(read_path(folder / "whole", ASSIGNMENT)) == OTHER


def test_zip_members_that_leave_or_link_are_not_read(tmp_path):
    link = zipfile.ZipInfo(LAYERS)
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    leaving = {f"{start}{LAYERS}": "x" for start in ("../", "a/../../", "/", "C:\\")}
    assert texts(read_path(save_zip(tmp_path / "a.zip", WORK | leaving), ASSIGNMENT)) == WORK
    linked = read_path(save_zip(tmp_path / "b.zip", {link: "../elsewhere.py"}), ASSIGNMENT)
    assert "never followed" in linked.problem
    assert sorted(os.listdir(tmp_path)) == ["a.zip", "b.zip"]


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth else WORK)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "damaged or is not a zip"),
        (zipped({"in.zip": bytes(11 * 2**20)}), "over 100 times its size"),
        (nested(5), "nested 4 deep"),
        (zipped({f"{n}.zip": zipped({}) for n in range(101)}), "limit is 100 archives"),
        (zipped(under("a/" * 5000 + "a", WORK)), "nested deeper than the limit"),
        (zipped({f"{n}/layers.py": "" for n in range(101)}), "past the limit of 100 files"),
        (zipped({"a.ipynb": notebook("\n" * 100_001)}), "limit of 100,000 lines"),
        (zipped({"a.ipynb": notebook("#" * (2**24 + 1))}), "16 MB in its cells"),
        (zipped(WORK, zipfile.ZIP_BZIP2), "unusual method"),
        (zipped(WORK).replace(b"\x14\x00\x00\x00\x08", b"\x14\x00\x01\x00\x08"), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_zips_are_refused_with_the_cause(tmp_path, data, cause):
    assert cause in read_path(write(tmp_path, {"a.zip": data}) / "a.zip", ASSIGNMENT).problem


def header(kind, size, name=LAYERS):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, size, "../elsewhere.py"
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "damaged or is not a tar"),
        (tarred(WORK)[:80], "damaged or is not a tar"),
        (header(tarfile.REGTYPE, 2**40, "data.bin"), "unpacks to more than the limit"),
        (header(tarfile.XHDTYPE, 2**32), "header of over 1 MB"),
        (header(tarfile.GNUTYPE_SPARSE, 0), "sparse"),
        (header(tarfile.SYMTYPE, 0), "never followed"),
        (header(tarfile.LNKTYPE, 0), "never followed"),
        (tarred(under("..", WORK)), "handed in: nothing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tars_are_refused_with_the_cause(tmp_path, data, cause):
    assert cause in read_path(write(tmp_path, {"a.tgz": data}) / "a.tgz", ASSIGNMENT).problem
    assert os.listdir(tmp_path) == ["a.tgz"]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_NAMES", "more than the limit"), ("MAX_ZIP_LIST", "too many"), ("MAX_READ", "unpacks")],
)
def test_limits_on_the_whole(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(listing, limit, 200)
    files = {f"{n}.zip": zipped({"a": ""}) for n in range(9)}
    files |= {f"data/{n}.png": "" for n in range(300)}
    assert cause in read_path(save_zip(tmp_path / "a.zip", files), ASSIGNMENT).problem


def test_data_and_environments_are_not_read(read, monkeypatch):
    monkeypatch.setattr(listing, "MAX_READ", 1000)
    monkeypatch.setattr(listing, "MAX_NAMES", 30)
    venv = under("venv", {f"lib/m{n}.py": "" for n in range(99)} | {"pyvenv.cfg": ""})
    assert texts(read(WORK | venv | {"cs231n/datasets/cifar": bytes(10**6)})) == WORK


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(st.integers(0, 10**4), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_zip_never_raises_or_alters_code(tmp_path_factory, damage):
    data = bytearray(zipped({zipfile.ZipInfo(k): v for k, v in (WORK | BESIDE).items()}))
    for position, byte in damage.items():
        data[position % len(data)] = byte
    folder = write(tmp_path_factory.getbasetemp(), {"damaged.zip": bytes(data)})
    submission = read_path(folder / "damaged.zip", ASSIGNMENT)
    assert submission.problem or {s.text for s in submission.sources.values()} <= {*WORK.values()}


def test_checking_a_folder_imports_nothing_heavy(tmp_path):
    write(tmp_path, ASSIGNMENT.starter | BESIDE)
    code = (
        "import sys, pathlib; from grader.assignment.public import find_assignment;"
        "before = set(sys.modules); from grader.intake.read import read_path;"
        "assert read_path(pathlib.Path(sys.argv[1]), find_assignment(), False).sources;"
        "print({'nbformat', 'yaml', 'zipfile', 'numpy'} & set(sys.modules) - before)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=ROOT, text=True)
    assert printed.strip() == "set()"
