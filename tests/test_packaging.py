"""What ships works outside the checkout, and holds nothing of the reference."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile

import pytest
from support import ROOT, grader, solution, write

from grader.assignment.regions import regions


def solution_lines():
    lines = set()
    for path in ROOT.glob("reference/*/solution/**/*.py"):
        text = path.read_text(encoding="utf-8")
        for first, last in regions(text):
            lines.update(line.strip() for line in text.split("\n")[first - 1 : last])
    # One assignment may give what another asks for, such as reading an option from a dict.
    given = "".join(path.read_text("utf-8") for path in ROOT.glob("assignments/*/starter/**/*.py"))
    return [
        line.encode()
        for line in lines
        if len(line) > 34 and not (".get(" in line and line in given)
    ]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, check=True, capture_output=True)  # the wheel is built from the sdist
    return folder


def test_no_wheel_sdist_or_handout_holds_any_of_the_reference(dist, tmp_path):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        files |= {m.name: sdist.extractfile(m).read() for m in sdist if m.isfile()}
    for assignment in ROOT.glob("assignments/*/assignment.toml"):
        assert (
            grader(
                "start", tmp_path / assignment.parent.name, "--assignment", assignment.parent
            ).returncode
            == 0
        )
    files |= {str(path): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    secret = solution_lines()
    staff_files = {path.read_bytes() for path in ROOT.glob("reference/**/*") if path.is_file()}
    assert len(secret) > 30 and "grader/assignments/batchnorm/key.jsonl" in files
    assert not [name for name, content in files.items() if content in staff_files]
    assert not [(name, line) for name in files for line in secret if line in files[name]]


def test_the_wheel_starts_checks_and_grades_outside_the_checkout(dist, tmp_path):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    assert grader("start", "class/mira", **outside).returncode == 0
    write(tmp_path / "class/mira", solution())
    assert grader("check", "class/mira", **outside).returncode == 0
    command = [
        "grade",
        "class",
        "--out",
        "out",
        *([] if sys.platform == "linux" else ["--no-sandbox"]),
    ]
    refused = grader(*command, **outside)
    assert refused.returncode == 2 and "--reference" in refused.stderr
    assert grader(*command, "--reference", ROOT / "reference", **outside).returncode == 0
    assert json.loads((tmp_path / "out/results/mira.json").read_text())["score"] == 100


def test_the_sandbox_runs_this_grader_though_another_is_installed(tmp_path):
    write(tmp_path, {"site/grader/__init__.py": "raise SystemExit('another grader')"})
    write(tmp_path / "class/mira", solution())
    other = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    script = f"import grader; assert grader.check(path={str(tmp_path / 'class/mira')!r}).passed"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=other, check=True)
