"""Faults that students share: grouped, named once, and kept in the assignment."""

import json
import random
import re
import shutil
import sys

import pytest
from desks import press, settled
from marking import grades
from support import grader, write

from grader.batch.decisions import open_book
from grader.batch.output import Output
from grader.gradebook.naming import shared_in
from grader.model.signature import is_same
from grader.similar.clues import Kind, Profile

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")

RIGHT = "x, out = cache\n    dx = dout * np.exp(x - out)"
SIGN = "x, out = cache\n    dx = dout * np.exp(x + out)"
BACKWARDS = {
    "right": RIGHT,
    "ottilie": SIGN,
    "bram": "before, after = cache\n    slope = np.exp(after + before)\n    dx = slope * dout",
    "cleo": "dx = np.zeros_like(dout)",
    "dov": "dx = np.zeros(cache[0].shape)",
    "edda": "x, out = cache\n    dx = -dout * np.exp(x - out)",  # a sign too, but another
}
TITLE, SENTENCE = 'The "slope" grows <b>without</b> bound', "It must stay below 1 \\ für all x."


def run(course, *args, code=0):
    done = grader(*args, cwd=course)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def hand_in(course, folder, backwards):
    solved = (course / "reference/soft/solution/lab.py").read_text()
    assert RIGHT in solved
    files = {f"{name}/lab.py": solved.replace(RIGHT, code) for name, code in backwards.items()}
    write(course / folder, files)


def grade(course, folder="class", out="out", *options):
    return run(course, "grade", folder, "--out", out, "--jobs", 1, *options)


def groups(out):
    """Each id, by who has it."""
    output = Output(out)
    output.read_settings()
    return {" ".join(it.students): id for id, it in shared_in(open_book(output)).items()}


def keep(course, *options, code=0):
    id = groups(course / "out")["bram ottilie"]
    words = ("--title", TITLE, "--sentence", SENTENCE, "--price", 2.5)
    return id, run(course, "keep", "out", id, *words, *options, code=code)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = tmp_path_factory.mktemp("course")
    run(course, "new", "soft")
    (course / "reference/soft/mistakes.toml").unlink()
    run(course, "build")
    hand_in(course, "class", BACKWARDS)
    grade(course)
    return course


@pytest.fixture
def course(graded, tmp_path):
    course = shutil.copytree(graded, tmp_path / "course")
    settings = course / "out/record/settings.json"
    settings.write_text(settings.read_text().replace(str(graded), str(course)))
    return course


@pytest.fixture
def out(course):
    return course / "out"


def test_the_same_fault_is_one_group_however_it_is_written_and_whatever_the_seed(course, out):
    found = groups(out)
    assert found.keys() == {"bram ottilie", "cleo dov"}
    page = (out / "index.html").read_text()
    assert page.count("No name yet") == 2
    assert "dx = dout * np.exp(x + out)" in page and "after + before" not in page  # the shortest
    assert all(id in run(course, "keep", "out") for id in found.values())
    grade(course, "class", "other", "--seed", 5)
    assert groups(course / "other") == found


def test_a_mended_fault_is_evidence_for_similar_work(out):
    profile = Profile.decode(Output(out).profile("ottilie").read_bytes().split(b"\n")[2])
    assert [line for _, line in profile.work.mistakes] == ["dx = dout * np.exp(x + out)"]
    assert Kind.MISTAKE in profile.pieces[:, 0]


def test_a_name_given_at_the_desk_reaches_each_report_and_late_work(course, out, start, sit):
    before, desk = grades(out, "code"), start()
    page = sit(desk)
    press(page, "Shift+P")
    page.get_by_role("row").filter(has_text="x + out").get_by_text("Name and price").click()
    settled(page)
    press(page, TITLE, "Tab", SENTENCE, "Tab", "9", "Enter")
    assert "from 0 to 4" in page.locator("#toast").inner_text()
    page.locator("#points").fill("2.5")
    press(page, "Enter")
    assert page.locator("h1").inner_text() == TITLE
    assert not (course / "reference/soft/mistakes.toml").exists()

    hand_in(course, "late", {"finn": "a, b = cache\n    dx = dout * np.exp(a) * np.exp(b)"})
    grade(course, "late", "out", "--seed", 6)
    assert grades(out, "code") == before | dict.fromkeys(["bram", "finn", "ottilie"], "7.5")
    told = {path.stem for path in out.glob("reports/*") if "für all x" in path.read_text()}
    assert told == {"bram", "finn", "ottilie"}
    assert "<b>without" not in (out / "reports/finn.html").read_text()

    page.get_by_text("Save and keep").click()
    settled(page)
    assert "Kept in" in page.locator("#toast").inner_text()
    assert "für all x" in (course / "reference/soft/mistakes.toml").read_text()
    page.get_by_text("Take back").click()
    settled(page)
    run(course, "export", "out")
    assert grades(out, "code")["bram"] == before["bram"]
    assert "für all x" not in (out / "reports/bram.html").read_text()


def test_a_kept_group_is_told_to_grader_check_and_to_the_next_class(course):
    id, _ = keep(course)
    published = [*course.glob("assignments/**/*.*"), course / "reference/soft/mistakes.toml"]
    for path in published:
        assert not re.search(r"ottilie|bram|x \+ out|after \+ before", path.read_text()), path
    run(course, "verify")

    unseen = "z, y = cache\n    dx = np.exp(y + z) * dout"
    hand_in(course, "next", {"gus": unseen, "hana": BACKWARDS["edda"]})
    said = run(course, "check", "next/gus", code=1)
    assert TITLE in said and SENTENCE in said
    assert TITLE not in run(course, "check", "next/hana", code=1)
    grade(course, "next", "next-out")
    result = json.loads((course / "next-out/results/gus.json").read_text())
    assert [(fault["mistake"], fault["cost"]) for fault in result["faults"]] == [(id, 2.5)]

    before = grades(course / "out", "code")
    hand_in(course, "class", {"edda": RIGHT})
    said = grade(course)
    assert "bram: code 7.5 -> 7.5 (+0) with your prices, 9 -> 7.5 (-1.5) without" in said
    assert "edda: code 9 -> 10 (+1): their code" in said  # no price touches her
    assert grades(course / "out", "code") == before | {"edda": "10"}
    assert "kept already" in run(course, "keep", "out", id, code=2)


def test_keeping_says_whose_totals_moved_and_which_uploads_it_set_aside(course, out):
    write(out, {"canvas-upload.csv": "exported"})
    _, said = keep(course, "--sentence", "As Ottilie did.", code=2)  # the price is saved first
    assert "Totals that moved (2): bram 9 -> 7.5; ottilie 9 -> 7.5" in said
    assert "canvas-upload.csv.outdated" in said
    assert "No total moved." in keep(course)[1]


def test_published_values_earn_nothing_without_a_mend(course):
    id, before = groups(course / "out")["cleo dov"], grades(course / "out", "code")
    said = run(course, "keep", "out", id, "--title", "Empty", "--sentence", "Zero.", "--price", 1)
    assert "only where a mend is found" in said
    assert grades(course / "out", "code")["cleo"] == "9"
    grade(course, "class", "next-out")
    assert groups(course / "next-out")["cleo dov"] == id
    assert grades(course / "next-out", "code") == before


def test_changed_checks_are_said_to_make_a_name_stale_and_changed_wording_is_not(course):
    id, _ = keep(course)
    checks = course / "assignments/soft/checks.py"
    checks.write_text(checks.read_text().replace("dx is the gradient", "dx is the derivative"))
    assert "stale" not in run(course, "build")
    checks.write_text(checks.read_text().replace("(4, 3)", "(5, 3)"))
    assert f"`{id}` is stale" in run(course, "build")
    assert f"`{id}` is stale" in run(course, "verify", code=1)
    other = groups(course / "out")["cleo dov"]
    words = ("--title", "Empty", "--sentence", "Zero.")
    assert "have changed" in run(course, "keep", "out", other, *words, code=2)
    said = grade(course)
    assert f"`{id}` is stale" in said and "now reach nobody" in said


def test_a_staff_only_check_does_not_keep_grader_check_from_naming_it(course):
    staff = course / "reference/soft/checks.py"
    staff.write_text(
        "@backward.check(points=1)\ndef hidden_dx(code, rng):\n"
        '    """Wide."""\n'
        "    _, cache = code.softplus_forward(rng.randn(2, 9))\n"
        '    return {"dx": code.softplus_backward(rng.randn(2, 9), cache)}\n'
    )
    grade(course)
    keep(course)
    assert TITLE in run(course, "check", "class/bram", code=1)


def test_the_same_crash_is_grouped_by_its_mend_and_told_in_the_words_given(course):
    crashes = {
        "ivo": "x, out = cache\n    dx = dout * np.expp(x - out)",
        "jun": "a, b = cache\n    dx = np.expp(a - b) * dout",
        "kai": "x, out = cache\n    dx = dout * np.exp(x - outt)",
    }
    hand_in(course, "crashes", crashes)
    grade(course, "crashes", "other")
    [(students, id)] = groups(course / "other").items()
    assert students == "ivo jun"
    run(course, "keep", "other", id, "--title", TITLE, "--sentence", SENTENCE)
    assert "für all x" in (course / "other/reports/jun.html").read_text()
    assert SENTENCE in run(course, "check", "crashes/ivo", code=1)


@pytest.mark.parametrize("sentence", ["As Ottilie did.", "Not `dx = dout * np.exp(x + out)`."])
def test_words_that_hold_a_name_or_code_are_not_published(course, sentence):
    _, said = keep(course, "--sentence", sentence, code=2)
    assert "would be public" in said
    assert not (course / "reference/soft/mistakes.toml").exists()


def test_a_damaged_record_is_refused_by_name(course):
    id, _ = keep(course)
    path = course / "reference/soft/mistakes.toml"
    path.write_text(path.read_text().replace("numbers = [[", 'numbers = [["a", '))
    assert f"`{id}.recorded.numbers` must be" in run(course, "build", code=2)


def test_sameness_is_symmetric_and_allows_only_rounding():
    rng = random.Random(0)
    for _ in range(200):
        rows = [[0.01, *(rng.uniform(-9, 9) for _ in range(3))] for _ in range(rng.randint(1, 5))]
        one = {"checks": "c", "words": "w", "numbers": rows, "mend": ""}
        moved, shift = [list(row) for row in rows], rng.choice([0.001, -0.001, 0.1, -0.1])
        rng.choice(moved)[rng.randint(1, 3)] += shift
        other = one | {"numbers": moved}
        assert is_same(one, other) == is_same(other, one) == (abs(shift) < 0.01)
        assert is_same(one | {"mend": "m"}, other | {"mend": "m"})
        assert not is_same(one, one | {"checks": "d"})
