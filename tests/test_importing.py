"""Notebooks written for nbgrader and otter: imported, released, worked in and graded."""

import ast
import json
import shutil

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import grader, lost, write
from test_authoring import edit, files_in

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.assignment.script import script_of
from grader.authoring.importing.assertions import turn
from grader.demo import sample_class
from grader.intake.read import read_path
from grader.pipeline import Pipeline
from grader.sandbox.link import Link
from grader.sandbox.loader import Loader
from grader.sandbox.steps import Shortcut

v4 = nbformat.v4


def graded(kind, text, name="", **role):
    make = v4.new_code_cell if kind == "code" else v4.new_markdown_cell
    return make(text, metadata={"nbgrader": {"grade_id": name, **role}} if role else {})


NBGRADER = [
    graded("text", "# Spread\n\n![](figure.png)"),
    graded("code", "%matplotlib inline\nimport matplotlib.pyplot as plt\nimport numpy as np"),
    graded("text", "Write the variance of a sample."),
    graded(
        "code",
        "def variance(x):\n    ### BEGIN SOLUTION\n    if len(x) < 2:\n        raise ValueError\n"
        "    gaps = np.asarray(x) - np.mean(x)\n    return (gaps**2).sum() / (len(x) - 1)\n"
        "    ### END SOLUTION",
        "a",
        solution=True,
    ),
    graded(
        "code",
        "from nose.tools import assert_almost_equal, assert_raises\n"
        "assert_raises(ValueError, variance, [1])\nassert variance([3, 3]) == 0\n"
        "### BEGIN HIDDEN TESTS\nwanted = 5443.0\n"
        "assert_almost_equal(variance([1, 8, 132]), wanted - 12.0, places=4)\n"
        "### END HIDDEN TESTS",
        "test variance",
        grade=True,
        points=4,
    ),
    graded("code", "heights = np.loadtxt('heights.txt')\nplt.plot(heights)"),
    graded("text", "Standardise the heights."),
    graded(
        "code",
        "middle = heights.mean()\nscale = np.sqrt(variance(heights))\n"
        "scores = (heights - middle) / scale\nnp.save('saved', scores)",
        "b",
        solution=True,
    ),
    graded(
        "code",
        "### BEGIN HIDDEN TESTS\nassert_almost_equal(scores[2], 1.3486, places=3)\n"
        "assert scores.max() < 1.5\n### END HIDDEN TESTS",
        "scores",
        grade=True,
        points=4,
    ),
    graded("text", "Which of the heights is the largest? Count from zero."),
    graded("code", "scores = 'reused'\nchoice = 2", "c", solution=True),
    graded(
        "code",
        "assert choice in range(4)\n"
        "### BEGIN HIDDEN TESTS\nassert choice == 2\n### END HIDDEN TESTS",
        "choice",
        grade=True,
        points=2,
    ),
    graded("text", "Why is the sum divided by one less than the count?"),
    graded("text", "The mean was fitted.", "why", solution=True, grade=True, points=3),
    graded(
        "text",
        "Draw it.\n=== BEGIN MARK SCHEME ===\nAxes.\n=== END MARK SCHEME ===",
        "d",
        task=True,
        points=1,
    ),
]


def shown(text, output):
    result = v4.new_output("execute_result", {"text/plain": output}, execution_count=1)
    return v4.new_code_cell(text, outputs=[result])


def block(name, *cells, settings=""):
    return [
        v4.new_raw_cell(f"# BEGIN {name}\n{settings}"),
        *cells,
        v4.new_raw_cell(f"# END {name}"),
    ]


OTTER = [
    v4.new_raw_cell("# ASSIGNMENT CONFIG\ngenerate: true"),
    v4.new_code_cell("## Ignore ##\nprivate_note = 1"),
    *block(
        "QUESTION",
        v4.new_markdown_cell("Count the words."),
        *block(
            "SOLUTION",
            v4.new_code_cell(
                "def count(text):\n    words = text.split() # SOLUTION\n"
                "    return {w: words.count(w) for w in words} # SOLUTION"
            ),
        ),
        *block(
            "TESTS",
            shown("count('a') == {'a': 1}", "True"),
            shown("# HIDDEN\ncount('b c b')", "{'b': 2, 'c': 1}"),
            shown("count('a') == 7", "True"),
            v4.new_code_cell(
                '""" # BEGIN TEST CONFIG\npoints: 2\nhidden: true\n""" # END TEST CONFIG\n'
                "def test_empty(count):\n    assert count('') == {}\n\ntest_empty(count)  # IGNORE"
            ),
        ),
        settings="name: q1\npoints: 5",
    ),
    *block(
        "QUESTION",
        v4.new_markdown_cell("What does the count leave out of a text?"),
        *block("SOLUTION", v4.new_markdown_cell("**SOLUTION:** The order of words.")),
        settings="name: q2\nmanual: true\npoints: 2",
    ),
]


def save(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(v4.new_notebook(cells=cells), path)
    return path


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    save(folder / "old/Lab 1.ipynb", NBGRADER)
    (folder / "old/figure.png").write_bytes(b"picture")
    (folder / "old/heights.txt").write_text("1.52 1.71 1.94 1.63")
    (folder / "old/grades.csv").write_text("private")
    done = grader("new", "lab", "--from", "old/Lab 1.ipynb", cwd=folder)
    assert done.returncode == 0, done.stderr
    (folder / "told.txt").write_text(done.stdout)
    return folder


@pytest.fixture(scope="module")
def grade(imported):
    assignment = find_assignment(imported / "assignments/lab")
    reference = read_reference(imported / "reference", assignment)
    with Pipeline.for_grading(assignment, reference, 7) as pipeline:
        yield lambda path: pipeline.grade(read_path(path, assignment))


def worked(imported, folder, *edits, extra=()):
    """The solution's notebook as a student's, with (old, new) edits."""
    cells = nbformat.read(imported / "reference/lab/solution/Lab 1.ipynb", 4).cells
    for old, new in edits:
        cell = next(cell for cell in cells if old in cell.source)
        cell.source = cell.source.replace(old, new)
    return save(folder / "mira.ipynb", [*map(v4.new_code_cell, extra), *cells])


def faulty_lines(result, path):
    cells = nbformat.read(path, 4).cells
    places = [fault["where"][0].split(", ")[1:] for fault in result["faults"] if fault["proved"]]
    return [cells[int(c[5:]) - 1].source.split("\n")[int(n[5:]) - 1].strip() for c, n in places]


def test_it_is_sound_and_says_what_was_not_turned(imported):
    done = grader("verify", "--seeds", 2, cwd=imported)
    assert done.returncode == 0, done.stdout
    told = (imported / "told.txt").read_text()
    assert "Parts: 3, for 10 points" in told and "Written questions: 2" in told
    assert told.count("  - ") == 1 and "`assert scores.max() < 1.5` counts" in told


def test_nothing_secret_is_public_and_no_hidden_value_is_in_a_check(imported):
    public = b"".join(files_in(imported / "assignments").values())
    for secret in (b"132", b"gaps", b"fitted", b"Axes", b"private", b"reused"):
        assert secret not in public
    assert b"picture" in public and not list(imported.rglob("saved*"))
    hidden = (imported / "reference/lab/checks.py").read_text()
    assert not [value for value in ("5443", "12.0", "1.3486", "== 2") if value in hidden]
    nbformat.validate(nbformat.read(imported / "assignments/lab/starter/Lab 1.ipynb", 4))


def test_a_slip_in_a_function_is_shown_once_and_the_search_is_told_no_hidden_value(
    imported, grade, tmp_path, monkeypatch
):
    sent, send = [], Link.send
    monkeypatch.setattr(
        Link, "send", lambda link, message: (sent.append(message), send(link, message))[1]
    )
    path = worked(imported, tmp_path, ("(len(x) - 1)", "(len(x) + 1)"))
    result = grade(path)
    assert faulty_lines(result, path) == ["return (gaps**2).sum() / (len(x) + 1)"]
    assert list(lost(result)) == ["test_variance"] and result["score"] >= 8
    keys = {name: key for message in sent for name, key in message.get("key", {}).items()}
    hidden = [key[1:] for name, key in keys.items() if "hidden" in name]
    assert hidden and all(key == [{}, []] for key in hidden)


@pytest.mark.parametrize("wrong", ["(heights + middle) / scale", "(heights - midle) / scale"])
def test_a_slip_in_a_variable_is_shown_at_its_line(imported, grade, tmp_path, wrong):
    path = worked(imported, tmp_path, ("(heights - middle) / scale", wrong))
    result = grade(path)
    assert faulty_lines(result, path) == [f"scores = {wrong}"]
    assert list(lost(result)) == ["scores"] and 0 < lost(result)["scores"] < 4


def test_the_search_reruns_only_what_an_edit_changes(capsys):
    def seen(last):
        loader.sources = {"n.ipynb": script(last)}
        return loader.notebook().test("part", ["y"], "see('y', y)")["y"].value

    def script(last):
        cell = f"x = [print('slow'), 1]\nz = print('other')\nx.append(2)\n{last}"
        return script_of([(1, cell, ())]).text

    loader = Loader({}, [])
    loader.shortcut = Shortcut(script("y = x.pop()"))
    assert [seen("y = x.pop()"), seen("y = -x.pop()"), seen("y = len(x)")] == [2, -2, 3]
    assert capsys.readouterr().out == "slow\n"


def test_a_function_with_no_mend_still_gets_a_line(imported, grade, tmp_path):
    path = worked(imported, tmp_path, ("(gaps**2).sum() / (len(x) - 1)", "max(gaps) - min(x)"))
    fault = next(fault for fault in grade(path)["faults"] if fault["part"] == "test_variance")
    assert not fault["proved"] and fault["lines"][0] == 6


def test_a_typo_in_a_function_is_mended(imported, grade, tmp_path):
    path = worked(imported, tmp_path, ("if len(x) < 2:", "if len(x) < 2"))
    result = grade(path)
    assert faulty_lines(result, path) == ["if len(x) < 2"]
    assert list(lost(result)) == ["test_variance"]


def test_a_stated_answer_is_never_mended(imported, grade, tmp_path):
    assert lost(grade(worked(imported, tmp_path, ("choice = 2", "choice = 1")))) == {"choice": 2}


def test_what_else_a_notebook_holds_costs_nothing(imported, grade, tmp_path):
    extra = ["!ls\n%time 1", "%%bash\nls -l", "oops(", "1 / 0", "import seaborn\nexit()", "x?"]
    assert not lost(grade(worked(imported, tmp_path, extra=extra)))


def test_a_syntax_error_costs_its_own_part(imported, grade, tmp_path):
    result = grade(worked(imported, tmp_path, ("choice = 2", "choice = = 2")))
    assert lost(result) == {"choice": 2}
    assert result["faults"][0]["where"][0].endswith("line 3")


def test_a_notebook_from_nbgrader_s_own_release_is_graded_with_its_answers(grade, tmp_path):
    cells = [v4.new_code_cell("NAME = 'Mira'"), *NBGRADER[:-1]]
    cells += [graded("text", "Draw it.", "d", task=True), v4.new_markdown_cell("My drawing.")]
    result = grade(save(tmp_path / "Lab 1.ipynb", cells))
    assert not lost(result)
    assert result["answers"] == {"q1": "The mean was fitted.", "q2": "My drawing."}


def test_the_untouched_handout_is_held_with_blank_answers(imported, grade):
    result = grade(imported / "assignments/lab/starter/Lab 1.ipynb")
    assert {part["status"] for part in result["parts"].values()} == {"unimplemented"}
    assert result["held"] and result["answers"] == {"q1": "", "q2": ""}


def test_a_student_checks_and_packs_the_released_notebook(imported, tmp_path):
    assert grader("release", "--out", tmp_path / "r.zip", cwd=imported).returncode == 0
    shutil.unpack_archive(tmp_path / "r.zip", tmp_path)
    assert grader("check", cwd=tmp_path / "lab").returncode == 1
    worked(imported, tmp_path).replace(tmp_path / "lab/Lab 1.ipynb")
    assert grader("check", cwd=tmp_path / "lab").returncode == 0
    assert "Hand in" in grader("pack", cwd=tmp_path / "lab").stdout


def test_no_points_takes_an_exercise_out_of_the_notebook(imported, tmp_path):
    course = shutil.copytree(imported, tmp_path / "course")
    for old in ("choice = 2", "test_variance = 4", "points = 3"):
        edit(course / "assignments/lab/assignment.toml", old, old[:-1] + "0")
    assert grader("build", cwd=course).returncode == 0
    handout = (course / "assignments/lab/starter/Lab 1.ipynb").read_text()
    assert "Which of" not in handout and "choice" not in handout and "Why is" not in handout
    assert "def variance" in handout  # the scores are made with it
    assert grader("verify", "--seeds", 1, cwd=course).returncode == 0


def test_otter_s_points_tests_and_questions(tmp_path):
    done = grader("new", "words", "--from", save(tmp_path / "w.ipynb", OTTER), cwd=tmp_path)
    assert "Cell 11, in q1: left out" in done.stdout and "q1 has 4 of its 5" in done.stdout
    assert grader("verify", "--seeds", 1, cwd=tmp_path).returncode == 0
    handout = (tmp_path / "assignments/words/starter/w.ipynb").read_text()
    assert not [secret for secret in ("order", "b c b", "private", "split") if secret in handout]

    edit(tmp_path / "assignments/words/assignment.toml", '= "slips"', '= "checks"')
    cells = [
        v4.new_code_cell("def count(text):\n    return {w: 1 for w in text.split()}"),
        v4.new_markdown_cell("<!-- BEGIN QUESTION -->\n\nWhat does the count leave out of a text?"),
        v4.new_markdown_cell("Grammar."),
        v4.new_markdown_cell("<!-- END QUESTION -->"),
    ]
    save(tmp_path / "class/mira.ipynb", cells)
    assert grader("grade", "class", "--out", "out", "--jobs", 1, cwd=tmp_path).returncode == 0
    result = json.loads((tmp_path / "out/results/mira.json").read_text())
    assert (result["score"], result["answers"]) == (3, {"q1": "Grammar."})


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([v4.new_code_cell("x = 1")], "neither nbgrader's"),
        (OTTER[:-1], "never ends"),
        ([graded("code", "### BEGIN SOLUTION\nx = 1"), *NBGRADER], "cell 1:1: unbalanced"),
        ([graded("text", "BEGIN SOLUTION x"), *NBGRADER], "cell 1 is text"),
        ([graded("code", "import nonesuch"), *NBGRADER], "imports nonesuch"),
    ],
)
def test_a_notebook_that_cannot_come_in_says_why_and_leaves_nothing(tmp_path, cells, words):
    done = grader("new", "lab", "--from", save(tmp_path / "n.ipynb", cells), cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
    assert not list(tmp_path.glob("*/lab"))


@pytest.mark.parametrize(
    "test",
    [
        "assert f(1) == 4711, 'should be 4711'",
        "assert 4711 == f(1) and f(2) == [4711]",
        "assert np.allclose(f(1), np.array([4711.0]), atol=0.1)",
        "assert math.isclose(f(1), 4711, rel_tol=1e-3)",
        "assert (f(1) == 4711).all()",
        "assert np.all(np.isclose(f(1), 4711))",
        "assert np.max(np.abs(f(1) - 4711)) < 1e-3",
        "assert round(f(1), 2) == 4711",
        "assert f(1) == pytest.approx(4711, abs=0.5)",
        "np.testing.assert_allclose(f(1), 4711, 1e-3, err_msg='no')",
        "pd.testing.assert_frame_equal(f(1), pd.DataFrame([4711]))",
        "a = 4711\nb = a + 1\nx = f(1)\nassert_equal(x, b)",
        "def right(x):\n    return 4711 * x\nassert f(2) == right(2)",
        "for n, wanted in [(1, 4711), (2, 4711)]:\n    assert f(n) == wanted",
        "cases = [(1, 4711)]\nfor n, wanted in cases:\n    assert f(n) == wanted",
        "ys = [4711]\nfor x, y in zip([1], ys):\n    assert f(x) == y",
        "x = np.arange(3)\nassert np.allclose(f(x), x * 4711)",
        "xs = [3, 1]\nf(xs)\nassert xs == [4711]",
    ],
)
def test_what_is_expected_leaves_the_test(test):
    turned = turn(test, {"f"}, hidden=True)
    assert "see(" in turned.text and "4711" not in turned.text and not turned.inside


@pytest.mark.parametrize(
    "test",
    [
        "assert f(1) > 4711",
        "assert f(1) == 4711 or f(2)",
        "assert type(f(1)) == int or f(1) == 4711",
        "if f(1) != 4711:\n    raise ValueError",
        "ys = [4711]\nfor i in range(len(ys)):\n    assert f(i) == ys[i]",
        "for x, y in {1: 4711}.items():\n    assert f(x) == y",
        "def same(a, b):\n    assert a == b\nsame(f(1), 4711)",
        "check(f(1), 4711)",
        "try:\n    assert f(1) == 4711\nexcept AssertionError:\n    raise",
    ],
)
def test_what_cannot_leave_is_listed(test):
    turned = turn(test, {"f"}, hidden=True)
    assert "4711" not in turned.text or turned.inside


def test_the_demo_class_works_in_the_notebook(imported, tmp_path):
    assignment = find_assignment(imported / "assignments/lab")
    files = sample_class(assignment, read_reference(imported / "reference", assignment))
    works = [read_path(path, assignment) for path in write(tmp_path, files).glob("*/Lab 1.ipynb")]
    assert not [work for work in works if work.problem]
    assert {work.answers["q1"] for work in works} == {"", "The mean was fitted."}


def test_autotest_lines_compare_with_the_solution(tmp_path):
    cells = [
        graded("code", "n = 5", "a", solution=True),
        graded(
            "code", "### AUTOTEST type(n); n == 6\n### HASHED AUTOTEST n", "n", grade=True, points=1
        ),
    ]
    done = grader("new", "lab", "--from", save(tmp_path / "n.ipynb", cells), cwd=tmp_path)
    assert done.returncode == 0 and "Not turned" not in done.stdout
    for answer, code in (("5", 0), ("5.0", 1)):
        save(tmp_path / "mira/n.ipynb", [v4.new_code_cell(f"n = {answer}")])
        assert grader("check", "mira", cwd=tmp_path).returncode == code


def test_all_or_nothing_and_a_prompt_left_as_it_was(tmp_path):
    solution = (
        'sides = [3, 4] # SOLUTION NO PROMPT\n""" # BEGIN PROMPT\nsides = [...]\n""" # END PROMPT'
    )
    tests = shown("len(sides) < 3", "True"), shown("# HIDDEN\nsum(sides) == 7", "True")
    inner = *block("SOLUTION", v4.new_code_cell(solution)), *block("TESTS", *tests)
    cells = block("QUESTION", *inner, settings="name: q1\nall_or_nothing: true")
    grader("new", "lab", "--from", save(tmp_path / "n.ipynb", cells), cwd=tmp_path)
    assert grader("verify", "--seeds", 1, cwd=tmp_path).returncode == 0
    save(tmp_path / "class/mira.ipynb", [v4.new_code_cell("sides = [3, 5]")])
    grader("grade", "class", "--out", "out", "--jobs", 1, cwd=tmp_path)
    assert json.loads((tmp_path / "out/results/mira.json").read_text())["score"] == 0


def test_a_variable_that_fails_leaves_the_tests_of_another_alone():
    script = script_of([(1, "a = 1\nb = a / 0", ())]).text
    loader = Loader({"n.ipynb": script}, [])
    assert loader.notebook().test("part", ["a", "b"], "see('a', a)")["a"].value == 1
    with pytest.raises(ZeroDivisionError):
        loader.notebook().test("part", ["a", "b"], "see('b', b)")


def test_none_in_place_of_a_list_is_called_none():
    script = script_of([(1, "def squares(n):\n    print([n**2])", ())]).text
    notebook = Loader({"n.ipynb": script}, []).notebook()
    seen = notebook.test("part", ["squares"], "see('s', squares(1), kind=list)")
    assert seen["s"].value == "None, not a list"


def test_a_rough_public_test_does_not_publish_the_exact_value():
    assert "bool(" in turn("assert abs(x - 3) < 0.5", {"x"}, hidden=False).text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a = 1", "%who", "!ls", "", "# %% cell"]), min_size=1)))
def test_each_line_of_a_script_knows_its_cell(cells):
    script = script_of((n, "\n".join(lines), ()) for n, lines in enumerate(cells, 1))
    ast.parse(script.text)
    for line, (cell, number) in zip(script.text.splitlines(), script.cells, strict=True):
        assert line != "a = 1" or cells[cell - 1][number - 1] == line
