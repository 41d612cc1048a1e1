"""The zip for students, installed and used with no repository and no network."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from downloads import save_zip
from support import ASSIGNMENT, LAYERS, REFERENCE, ROOT, grader, solution, write


def unzip(path, folder):
    shutil.unpack_archive(path, folder)
    (handout,) = folder.iterdir()
    return handout


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    assert grader("release", cwd=folder).returncode == 0
    return folder / "batchnorm-release.zip"


@pytest.fixture(scope="module")
def installed(released):
    """Runs a module in a new environment that has the released wheel and our dependencies."""
    (wheel,) = unzip(released, released.parent / "unzipped").glob("*.whl")
    home = released.parent / "venv"
    venv.create(home, symlinks=os.name == "posix")
    paths = sysconfig.get_paths("venv", vars={"base": home})
    python = Path(paths["scripts"], Path(sys.executable).name)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--no-compile", wheel], check=True, capture_output=True)
    # A folder named in a .pth file has its own .pth files ignored, so the checkout stays unseen.
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def run(*args, cwd):
        return subprocess.run([python, "-I", "-m", *args], cwd=cwd, capture_output=True, text=True)

    return run


@pytest.fixture
def own(tmp_path):
    """An author's own assignment, with a solution left lying in its folder."""
    folder = Path(shutil.copytree(ASSIGNMENT.folder, tmp_path / "mine"))
    manifest = (folder / "assignment.toml").read_text().replace('"batchnorm"', '"mine"', 1)
    return write(folder, {"assignment.toml": manifest, "solution.py": solution()[LAYERS]})


def contents(archive):
    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            yield from contents(opened.open(name)) if name.endswith(".whl") else ()
            yield name, opened.read(name)


def assert_holds_no_reference(path):
    given = "".join(ASSIGNMENT.starter.values())
    lines = {line.strip() for text in REFERENCE.solution.values() for line in text.splitlines()}
    lines |= set((ROOT / "reference/batchnorm/answers.toml").read_text().splitlines())
    secrets = [line.encode() for line in lines if len(line) > 40 and line not in given]
    assert len(secrets) > 20
    whole = {file.read_bytes() for file in (ROOT / "reference").rglob("*") if file.is_file()}
    for name, content in contents(path):
        assert "__pycache__" not in name
        assert not content or content not in whole, name
        assert not [line for line in secrets if line in content], name


def test_it_holds_nothing_of_the_reference(released):
    assert_holds_no_reference(released)


def test_it_holds_no_other_assignment(released):
    names = [name.split("/") for name, _ in contents(released)]
    assert {name[2] for name in names if name[:2] == ["grader", "assignments"]} == {"batchnorm"}


def test_pack_warns_of_every_blank_answer(released, installed, tmp_path):
    handout = unzip(released, tmp_path)
    said = " ".join(installed("grader", "pack", cwd=handout).stdout.split())
    assert "No answer to Inline Question 1, 2, 3, 4." in said


def test_last_weeks_handout_works_with_this_weeks_wheel(installed, tmp_path):
    assert grader("release", "--assignment", "spatialnorm", cwd=tmp_path).returncode == 0
    handout = unzip(tmp_path / "spatialnorm-release.zip", tmp_path / "student")
    assert "spatialnorm-submission.zip" in installed("grader", "pack", cwd=handout).stdout
    checked = installed("grader", "check", "spatialnorm-submission.zip", cwd=handout)
    assert (checked.returncode, "Spatial batch norm" in checked.stdout) == (1, True)


def test_a_zip_that_grader_did_not_write_is_not_overwritten(tmp_path):
    mine = save_zip(tmp_path / "batchnorm-release.zip", {"notes.txt": "mine"})
    before = mine.read_bytes()
    run = grader("release", cwd=tmp_path)
    assert (run.returncode, mine.read_bytes()) == (2, before)
    assert "grader did not write it" in run.stderr


def test_a_student_needs_only_the_zip(released, installed, tmp_path):
    handout = unzip(released, tmp_path)
    (wheel,) = handout.glob("*.whl")
    assert f"./{wheel.name}" in (handout / "README.md").read_text(encoding="utf-8")
    assert installed("grader", "check", cwd=handout).returncode == 1
    write(handout, solution())
    assert installed("pytest", "-p", "no:hypothesispytest", cwd=handout).returncode == 0
    assert "100 / 100" in installed("grader", "pack", cwd=handout).stdout


def test_an_installed_wheel_releases_the_same_zip(released, installed, tmp_path):
    assert installed("grader", "release", "--out", "again.zip", cwd=tmp_path).stderr == ""
    assert (tmp_path / "again.zip").read_bytes() == released.read_bytes()


def test_an_authors_own_assignment_travels_in_the_handout(installed, own, tmp_path):
    assert installed("grader", "release", "--assignment", own, cwd=tmp_path).stderr == ""
    shutil.rmtree(own)
    assert_holds_no_reference(tmp_path / "mine-release.zip")
    handout = write(unzip(tmp_path / "mine-release.zip", tmp_path / "student"), solution())
    packed = installed("grader", "pack", cwd=handout).stdout
    assert "100 / 100" in packed
    assert "mine-submission.zip" in packed


def test_a_starter_solved_in_place_is_refused(own, tmp_path):
    write(own / "starter", {LAYERS: solution()[LAYERS]})
    run = grader("release", "--assignment", own, cwd=tmp_path)
    assert (run.returncode, list(tmp_path.glob("*.zip"))) == (2, [])
    assert "already earns points in batchnorm_forward" in run.stderr
