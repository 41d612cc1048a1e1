"""An output folder that release 0.1.0 wrote.

stored/graded-0.1.0.zip holds `in/` and the `out/` of `grader grade in --out out --seed 1`, with
a reference that has no model answers. Its hand-ins are the starter with a line or two added.
"""

import csv
import json
import re
import shutil
import sys

import pytest
from support import ROOT, grader, solution, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")


@pytest.fixture
def out(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/graded-0.1.0.zip", tmp_path)
    return tmp_path / "out"


def results(out):
    return {path.stem: json.loads(path.read_text()) for path in out.glob("results/*.json")}


def sheet(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: (row["code"], row["q1"]) for row in csv.DictReader(file)}


def test_it_opens_whole(out):
    before = results(out), sheet(out)
    assert grader("export", out).returncode == 0
    assert (results(out), sheet(out)) == before
    assert before[1]["ada"][1] == "2.5" and len(before[1]) == 5
    assert "It keeps the spread even." in (out / "q1.html").read_text()


def test_its_regrade_lists_every_score_that_moved(out):
    before, seed = results(out), (out / ".grader/seed.json").read_text()
    download = out.parent / "in"
    write(download / "ben", solution())
    shutil.rmtree(download / "eve")
    run = grader("grade", download, "--out", out, "--jobs", 1)
    assert run.returncode == 0, run.stderr
    after = results(out)

    def scores(result):
        return {name: part["score"] for name, part in result["parts"].items()}

    moved = {
        student: {
            part for part, score in scores(old).items() if scores(after[student])[part] != score
        }
        for student, old in before.items()
        if (old["score"], scores(old)) != (after[student]["score"], scores(after[student]))
    }
    assert {"ben", "cy"} <= moved.keys()  # cy's work is in a file that 0.1.0 passed over
    for text in (run.stdout, (out / "changes.txt").read_text()):
        entries = re.findall(r"(\w+): code .*\n((?:  \w+: [\d.]+ -> .*\n)*)", text)
        assert {who: set(re.findall(r"(?m)^  (\w+):", parts)) for who, parts in entries} == moved
    assert after["eve"] == before["eve"] and sheet(out)["ada"][1] == "2.5"
    assert (out / ".grader/seed.json").read_text() == seed
