"""`grader demo`, through the real command."""

import json
import re
from dataclasses import replace

import pytest
from support import ASSIGNMENT, REFERENCE, ROOT, grader, write

from grader import demo
from grader.batch.run import grade_class
from grader.report.html import MOST_BYTES
from grader.sandbox.confine import refusal


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def run(folder):
    done = grader("demo", "--reference", ROOT / "reference", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done


def test_the_class_has_every_kind_of_student(run, folder):
    paths = folder.glob("grader-demo/graded/results/*.json")
    results = [json.loads(path.read_bytes()) for path in paths]
    scores = [result["score"] for result in results]
    assert (len(scores), scores.count(None), scores.count(0)) == (20, 1, 1)
    assert scores.count(100) >= 6
    assert {1, 2} <= {len(result["diagnoses"]) for result in results}
    assert any("SyntaxError" in str(result["parts"]) for result in results)
    assert {bool(result["answers"].get("q1")) for result in results if result["score"]} == {0, 1}


def test_it_says_what_to_open_and_every_link_leads_somewhere(run, folder):
    index = (folder / "grader-demo/graded/index.html").resolve()
    assert run.stdout.split()[-1] == index.as_uri()
    links = set(re.findall(r'"([\w/]+\.html)"', index.read_text(encoding="utf-8")))
    assert len(links - {"similar.html"}) == 20 + len(ASSIGNMENT.manifest.questions)
    assert all(0 < (index.parent / link).stat().st_size < MOST_BYTES for link in links)


def test_it_runs_again(run, folder):
    assert grader("demo", "--reference", ROOT / "reference", cwd=folder).returncode == 0


@pytest.mark.parametrize("path", ["real/layers.py", "mira/cs231n/layers.py"])
def test_other_work_is_neither_overwritten_nor_run(tmp_path, path):
    write(tmp_path / "submissions", {path: "mine"})
    done = grader("demo", "--out", tmp_path)
    assert done.returncode == 2 and "--out" in done.stderr
    assert [p.read_text() for p in tmp_path.rglob("*") if p.is_file()] == ["mine"]


def test_without_a_sandbox_it_runs_unconfined_and_says_so(tmp_path, monkeypatch, capsys):
    def on_a_mac(*args, confinement="landlock"):
        if confinement != "none":
            raise refusal("this system is darwin, not Linux")
        return grade_class(*args, confinement=confinement)

    monkeypatch.setattr(demo, "_NAMES", "ada bao cem")
    monkeypatch.setattr(demo, "grade_class", on_a_mac)
    assert demo.run_demo(tmp_path, ASSIGNMENT, REFERENCE) == 0
    assert "without a sandbox" in capsys.readouterr().out
    assert "ran without a sandbox" in (tmp_path / "graded/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("known", [0, 1, 2])
def test_a_new_assignment_with_few_mistakes_and_no_notebook_gets_a_class(known):
    manifest = replace(ASSIGNMENT.manifest, notebook=None, questions=())
    reference = replace(REFERENCE, forms=REFERENCE.forms[:1] * known)
    files = demo.sample_class(replace(ASSIGNMENT, manifest=manifest), reference)
    assert len({path.split("/")[0] for path in files}) == 20
    assert not any(path.endswith(".ipynb") for path in files)
