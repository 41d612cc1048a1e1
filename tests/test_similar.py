"""Similar work: what is listed, what is not, and what the staff are shown."""

import csv
import importlib
import io
import json
import random
import shutil
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENT, LAYERS, NET, ROOT, grader, solution, submission, write

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.similar.clues import Kind, Profile, Profiler
from grader.similar.findings import compare
from grader.similar.pairs import Index
from grader.similar.syntax import statements
from grader.similar.work import MAX_CODE, Mistake, Passage, Work, work_of

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    disguises = importlib.import_module("disguises")
    independent_solution = importlib.import_module("independent").independent_solution

PROFILER = Profiler(ASSIGNMENT)
OWN = [independent_solution(ASSIGNMENT, random.Random(seed)) for seed in range(40)]
SOURCE = solution()
ESSAY = (
    "With tiny weights the signal shrinks at every layer until nothing is left to learn from, and "
    "with huge ones it blows up. Normalising resets the scale after each layer, so that the curve "
    "stays flat over almost all of the range which we tried, while the plain net only trains in a "
    "narrow band in the middle. I was surprised that the largest scale still hurt both nets, "
    "perhaps because the last layer has no norm behind it and so saturates the softmax at once."
)
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the sandbox")


def disguised(files, *kinds):
    rng = random.Random(0)
    kinds = [*(kinds or disguises.TUNING), disguises.rename]
    return files | {file: disguises.disguised(files[file], kinds, rng) for file in (LAYERS, NET)}


def work(files, **answers):
    handed_in = submission(files)
    handed_in.answers = answers
    return work_of(handed_in, ASSIGNMENT)


CLASS = {f"s{number}": PROFILER.profile(work(files)) for number, files in enumerate(OWN)}


def findings(others=CLASS, **works):
    profiles = others | {name: PROFILER.profile(item) for name, item in works.items()}
    return compare(list(profiles), [], profiles.get, {}, "Lab")


def rows(text):
    found = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    return {(row["student"], row["other"]): row for row in found}


@pytest.mark.parametrize("size", [1, 2, 3, 8, 40])
def test_independent_solutions_raise_no_alarm(size):
    assert findings(dict(list(CLASS.items())[:size])).pairs == 0


@needs_linux
def test_the_independent_solutions_are_right(grade):
    assert {grade(files)["score"] for files in OWN[:4]} == {100}


def test_the_starter_and_what_many_share_are_ignored():
    blank = {f"blank{number}": work(ASSIGNMENT.starter) for number in range(2)}
    taught = {f"taught{number}": work(SOURCE) for number in range(25)}
    assert findings(**blank, **taught).pairs == 0
    assert findings({}, **blank).pairs == 0


def test_the_words_of_another_version_of_the_handout_are_ignored():
    text = ASSIGNMENT.starter[LAYERS].replace("Inputs:", ESSAY)
    for line, words in zip(("mode = ", "N, D = ", "out, cache = "), ESSAY.split(". "), strict=True):
        text = text.replace(f"    {line}", f"    # {words}\n    {line}")
    assert findings(ada=work({LAYERS: text}), bo=work({LAYERS: text})).pairs == 0


def test_a_line_of_the_starter_is_never_marked():
    page = findings(ada=work(SOURCE), bo=work(SOURCE)).html
    assert "<mark>cache = (mean" in page and "<mark>return" not in page


@pytest.mark.parametrize("kind", dict.fromkeys(disguises.TUNING + disguises.HELD_OUT))
def test_a_disguised_copy_is_listed_beside_its_source(kind):
    found = findings(ada=work(SOURCE), bo=work(disguised(SOURCE, kind)))
    assert list(rows(found.csv)) == [("ada", "bo")]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("y = a * b * np.sum(a, axis=0)", "t = a.sum(0) * b; u = 1 * t + 0; v = a * u"),
        ("y = np.exp(a); y += b / 2.0", "z = b / 2 + np.exp(a)"),
        ("y = np.square(a) / np.sqrt(b)", "y = np.multiply(1 / b**0.5, np.power(a, 2))"),
        ("y = np.exp(a) - b", "u, v = -b, np.exp(a)\n y = u + v"),
        ("y = a - b > np.abs(a)", "y = np.abs(a) < a - b"),
    ],
)
def test_one_computation_has_one_hash(one, other):
    def deepest(code):
        return statements(f"def f(a, b):\n {code}", ())[-1].hashes[-2]

    assert deepest(one) == deepest(other) != deepest(one.replace("(a", "(b"))


def test_a_copy_that_does_not_parse_is_listed():
    copy = disguised(SOURCE, disguises.swap_operands, disguises.reorder)
    broken = {file: text.replace("    return ", "  return (") for file, text in copy.items()}
    assert list(rows(findings(ada=work(SOURCE), bo=work(broken)).csv)) == [("ada", "bo")]


def test_helpers_are_compared_only_if_graded_code_reaches_them():
    text = SOURCE[LAYERS].replace("np.sqrt(var + eps)", "root(var)  # not spare(var)")
    text += "\ndef root(v):\n    return half(v)\ndef half(v): return v**0.5\ndef spare(v): pass\n"
    names = {passage.name for passage in work(SOURCE | {LAYERS: text}).passages}
    assert names - ASSIGNMENT.homes.keys() == {"root", "half"}


def test_a_copied_answer_is_listed_though_the_code_differs():
    others = dict(list(CLASS.items())[2:])
    reworded = ESSAY.upper().replace("TINY", "SMALL").replace(", ", "\n")
    found = findings(others, ada=work(OWN[0], q1=ESSAY), bo=work(OWN[1], q1=reworded, q2="No."))
    assert rows(found.csv)["ada", "bo"]["evidence"].startswith("the same words in answer q1")


def test_a_misspelt_comment_or_a_mistake_says_more_than_a_right_formula():
    def score(line, *mistakes):
        passage = Passage("batchnorm_forward", "a.py:1", f"def f(x):\n    {line}")
        twin = PROFILER.profile(Work([passage], list(mistakes)))
        return Index(lambda: [twin, twin, *CLASS.values()]).score(0, 1)

    line = "out = x.cumsum(0) - 3"
    two_formulas = score(f"{line}\n    cache = x.cumprod(1)")
    assert score(line, Mistake("a sign", line)) > two_formulas > score(line) > 0
    assert score(f"{line}  # substract teh meen") > two_formulas


def test_a_shared_mistake_is_named_through_other_names():
    wrong = solution(("centered / std", "centered / var"))
    copy = {file: text.replace("x_hat", "z") for file, text in wrong.items()}
    ada = work(wrong)._replace(mistakes=[Mistake("No root", "x_hat = centered / var")])
    bo = work(copy)._replace(mistakes=[Mistake("No root", "z = centered / var")])
    evidence = rows(findings(ada=ada, bo=bo).csv)["ada", "bo"]["evidence"]
    assert "the same uncommon mistake (No root) at “x_hat = centered / var”" in evidence


def test_a_ring_is_one_group():
    found = findings(**{f"r{n}": work(disguised(SOURCE, disguises.TUNING[n])) for n in range(5)})
    assert {name for pair in rows(found.csv) for name in pair} == {f"r{n}" for n in range(5)}
    assert found.html.count("<h2>") == found.html.count("A group of 5") == 1


@pytest.mark.parametrize("name", ["charnet", "spatialnorm"])
def test_other_assignments(name):
    assignment = find_assignment(name)
    files = read_reference(ROOT / "reference", assignment).solution
    rng, kinds = random.Random(0), [disguises.rename, disguises.swap_operands]
    copy = {file: disguises.disguised(text, kinds, rng) for file, text in files.items()}
    works = {"ada": files, "bo": copy} | {f"s{n}": assignment.starter for n in range(20)}
    profiler = Profiler(assignment)
    profiles = {n: profiler.profile(work_of(submission(f), assignment)) for n, f in works.items()}
    assert list(rows(compare(list(profiles), [], profiles.get, {}, name).csv)) == [("ada", "bo")]


SCRAPS = [
    *"\n\r\f\t\0\\#'\"([{}]):,=*é\ud800",
    '"""',
    "if ",
    "def ",
    "lambda",
    "1e999",
    "x",
    "    ",
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 12_000), st.sampled_from(SCRAPS)), max_size=12))
def test_any_damage_to_the_text_leaves_a_profile_that_can_be_stored(damage):
    text = SOURCE[LAYERS]
    for at, scrap in damage:
        text = text[:at] + scrap + text[at:]
    profile = PROFILER.profile(work(SOURCE | {LAYERS: text}))
    stored = Profile.decode(profile.encode())
    assert stored.work == profile.work and stored.clues.tolist() == profile.clues.tolist()
    for _, passage, start, end in stored.pieces:
        assert 0 <= start < end <= len(stored.work.passages[passage].text)


@pytest.mark.parametrize(
    "line",
    [
        "y = " + "x + " * 9000 + "x",
        "y = " + "-" * 900 + "x",
        "y = 0x" + "f" * 9000,
        "x = x * x;" * 9000,
    ],
    ids=["long sum", "deep", "huge number", "doubling"],
)
def test_extreme_code_is_read_within_bounds(line):
    text = f"def batchnorm_forward(x):\n    z = x.cumsum(0)\n    {line}\n"
    profile = PROFILER.profile(work({LAYERS: text}))
    assert len(profile.work.passages[0].text) <= MAX_CODE
    assert Kind.CODE in profile.pieces[:, 0]


def test_the_page_marks_what_is_shared_and_keeps_text_as_text(browser, tmp_path):
    comment = "# <script>alert(1)</script> substract teh meen"
    files = solution(("mean = x.mean(axis=0)", f"mean = x.mean(axis=0)  {comment}"))
    found = findings(**{"=<b>ada": work(files), "bo": work(files)})
    assert list(rows(found.csv)) == [("'=<b>ada", "bo")]
    with browser.new_page() as page:
        page.goto(write(tmp_path, {"page.html": found.html}).joinpath("page.html").as_uri())
        page.get_by_text("=<b>ada").first.click()
        left, right = page.locator("pre").all()[:2]
        assert comment in left.inner_text() and page.locator("script").count() == 0
        assert "teh meen" in "".join(right.locator("mark").all_inner_texts())
        assert left.bounding_box()["y"] == right.bounding_box()["y"]


def grade_class(folder, *options, code=0):
    done = grader("grade", folder / "in", "--out", folder / "out", "--jobs", 1, *options)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
    if code:
        return done.stderr
    return list(rows((folder / "out/similar.csv").read_text(encoding="utf-8")))


@needs_linux
def test_students_of_earlier_downloads_are_compared_and_reports_say_nothing(tmp_path):
    write(tmp_path / "in/ada", SOURCE)
    write(tmp_path / "in/cy", OWN[0])
    assert grade_class(tmp_path) == []
    report = (tmp_path / "out/reports/ada.html").read_bytes()
    shutil.rmtree(tmp_path / "in")
    write(tmp_path / "in/bo", disguised(SOURCE, disguises.swap_operands))
    assert grade_class(tmp_path) == [("ada", "bo")]
    assert (tmp_path / "out/reports/ada.html").read_bytes() == report
    assert json.loads((tmp_path / "out/results/bo.json").read_bytes())["score"] == 100

    written = (tmp_path / "out/similar.html").stat().st_mtime_ns
    grade_class(tmp_path)
    assert (tmp_path / "out/similar.html").stat().st_mtime_ns == written

    shutil.rmtree(tmp_path / "out/.grader/similar")  # as in a folder of an earlier release
    (tmp_path / "out/similar.csv").unlink()
    assert grade_class(tmp_path) == [("ada", "bo")]

    write(tmp_path, {"roster.csv": "login,group\nada,A\nbo,A\ncy,B\n"})
    assert grade_class(tmp_path, "--roster", tmp_path / "roster.csv") == []
    section = "".join(f"absent{number},A\n" for number in range(9))
    write(tmp_path, {"roster.csv": "login,group\nada,A\nbo,A\ncy,B\n" + section})
    assert grade_class(tmp_path) == [("ada", "bo")]


@needs_linux
def test_outside_work_is_remembered_and_never_graded(tmp_path):
    write(tmp_path / "in/ada", disguised(SOURCE, disguises.reorder))
    write(tmp_path / "in/cy", OWN[0])
    old = tmp_path / "in/2025"
    for name in ("eve", "fay"):  # a pair of their own, which is not this class's concern
        write(old / name, OWN[1])
    assert grade_class(tmp_path, "--against", old) == []
    write(old / "gus", SOURCE)
    assert grade_class(tmp_path) == [("ada", "2025/gus")]
    assert {path.stem for path in (tmp_path / "out/results").iterdir()} == {"ada", "cy"}

    shutil.rmtree(old)
    assert "2025 is missing" in grade_class(tmp_path, code=2)
    one = write(tmp_path / "one", SOURCE)
    assert grade_class(tmp_path, "--against", one) == [("ada", "one/")]
    loose = write(tmp_path / "web", {"blog.py": SOURCE[LAYERS] + SOURCE[NET]})
    assert grade_class(tmp_path, "--against", loose) == [("ada", "web/blog.py")]
    empty = write(tmp_path / "empty", {"notes.txt": ""})
    assert "holds no work on batchnorm" in grade_class(tmp_path, "--against", empty, code=2)
    assert grade_class(tmp_path, "--against", "") == []
