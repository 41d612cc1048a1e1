"""An author's way, in a course folder of their own: new, build, verify, release and grade."""

import ast
import json
import re
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REFERENCE, ROOT, grader, write

from grader import gradients
from grader.assignment.manifest import parse_manifest
from grader.assignment.public import BUILT_IN, DEFAULT_ASSIGNMENT, find_assignment
from grader.assignment.regions import solution_lines, strip_solution
from grader.authoring.mutate import mutants
from grader.errors import GraderError

SOLUTION, EQUIVALENT = "reference/hw/solution/lab.py", "reference/hw/equivalent.toml"
CHECKS = "assignments/hw/checks.py"
MANIFEST = 'name = "hw"\ntitle = "T"\nfiles = ["lab.py"]\n[parts]\nfirst = 1\n'


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fresh")
    assert grader("new", "hw", cwd=folder).returncode == 0
    return folder


@pytest.fixture
def course(fresh, tmp_path):
    return shutil.copytree(fresh, tmp_path / "course")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_assignment_is_sound_and_needs_no_naming(course):
    done = grader("verify", "--mutate", cwd=course)
    assert done.returncode == 0, done.stdout
    assert "of 6 edits, 6 lose points" in done.stdout


@pytest.mark.parametrize("name", ["hw", "../up", "1st"])
def test_new_overwrites_nothing_and_stays_in_the_course(course, name):
    shutil.rmtree(course / "assignments")
    before = files_in(course.parent)
    assert grader("new", name, cwd=course).returncode == 2
    assert files_in(course.parent) == before


def test_among_several_assignments_none_is_guessed(course):
    grader("new", "other", cwd=course)
    assert "hw, other: choose with --assignment" in grader("build", cwd=course).stderr
    assert grader("build", "--assignment", "other", cwd=course).stdout == "Nothing changed.\n"


def test_inside_a_course_no_other_assignment_is_taken(course):
    before = files_in(course)
    done = grader("release", cwd=course / "assignments/hw")
    assert done.returncode == 2 and f"from the course's folder, {course}" in done.stderr
    assert files_in(course) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (CHECKS, '.check(points=1, kind="shape")', ".check", "line 18: TypeError: a check is"),
        (CHECKS, "points=1,", 'points=1, builds_on="values",', "line 18: TypeError: `builds_on`"),
        (CHECKS, "points=1,", "points=1, after=forward,", "line 18: TypeError: `after`"),
        (CHECKS, '["softplus_forward"]', '"softplus_forward"', "line 7: TypeError: `functions`"),
        (CHECKS, "needs=[forward]", "needs=forward", "line 8: TypeError: `needs`"),
        (CHECKS, "needs=[forward]", 'follows=["forward"]', "line 8: TypeError: `follows`"),
        (CHECKS, '["softplus_forward"]', '["softplus"]', "lists `softplus`, which is no"),
        (SOLUTION, "np.exp(", "np.expp(", "checks.py, line 29: lab.py, line 21: AttributeError"),
    ],
)
def test_build_names_an_authors_slip_and_writes_nothing(course, file, old, new, said):
    edit(course / file, old, new)
    before = files_in(course)
    done = grader("build", cwd=course)
    assert done.returncode == 2 and said in done.stderr
    assert files_in(course) == before


def test_staff_checks_count_in_grade_and_reach_no_student(course):
    right = (course / SOLUTION).read_text()
    naive = right.replace("np.logaddexp(0, x)", "np.log(1 + np.exp(x))")
    write(course / "class", {"ada/lab.py": right, "bao/lab.py": naive})
    assert grader("grade", "class", "--out", "out", "--no-sandbox", cwd=course).returncode == 0
    results = [json.loads(path.read_text()) for path in sorted(course.glob("out/results/*"))]
    assert [result["score"] for result in results] == [10, 9]

    assert grader("release", cwd=course).returncode == 0
    shutil.unpack_archive(course / "hw-release.zip", course / "student")
    handout = write(course / "student/hw", {"lab.py": naive})
    assert grader("check", cwd=handout).returncode == 0
    assert not [path for path, text in files_in(handout).items() if b"large_inputs" in text]


def test_an_unbalanced_marker_publishes_nothing(course):
    edit(course / SOLUTION, "    # END SOLUTION\n", "")
    before = files_in(course)
    for command in ("build", "release", "gradescope"):
        done = grader(command, cwd=course)
        assert done.returncode == 2 and "lab.py:18: unbalanced marker" in done.stderr
    assert files_in(course) == before


def test_a_survivor_is_listed_until_it_is_explained(course):
    edit(course / SOLUTION, "    x, out = cache\n", "    x, out = cache\n    x = x + 0.0 * out\n")
    grader("build", cwd=course)
    done = grader("verify", "--mutate", "--seeds", 1, cwd=course)
    listed = done.stdout[done.stdout.index("# lab.py:21") :]
    assert done.returncode == 1
    assert '"@softplus_backward x = x + 0.0 * out => x = x - 0.0 * out" = ""' in listed

    write(course, {EQUIVALENT: listed})
    assert "must be the reason" in grader("verify", "--mutate", "--seeds", 1, cwd=course).stderr
    write(course, {EQUIVALENT: listed.replace('= ""', '= "Zero."') + '"@gone a => b" = "Why."'})
    done = grader("verify", "--mutate", "--seeds", 1, cwd=course)
    assert (
        done.returncode == 0
        and "no longer needed in equivalent.toml: `@gone a => b`" in done.stdout
    )


def test_a_mutant_that_hangs_loses_points(course):
    loop = "    turns = 1\n    while turns:\n        turns -= 1\n    x, out = cache\n"
    edit(course / SOLUTION, "    x, out = cache\n", loop)
    edit(course / "assignments/hw/assignment.toml", "[parts]", "[limits]\ncpu_seconds=0.2\n[parts]")
    grader("build", cwd=course)
    done = grader("verify", "--mutate", "--seeds", 1, cwd=course)
    assert re.findall(r'"@softplus_backward (.*)" =', done.stdout) == ["turns = 1 => turns = 0"]


def test_the_kinds_of_edit_and_only_inside_regions():
    source = "def f(é):\n    a = é + 2\n    b = 'é', é.sum(axis=(0, 2)) - 0.5  # SOLUTION\n"
    made = list(mutants("f.py", source))
    assert {mutant.edit.partition("=> b = ('é', ")[2][:-1] for mutant in made} == {
        "é.sum(axis=(0, 2)) + 0.5",
        "é.sum(axis=(0, 2))",
        "é.sum() - 0.5",
        "é.sum(axis=(0,)) - 0.5",
        "é.sum(axis=(2,)) - 0.5",
        "é.sum(axis=(1, 2)) - 0.5",
        "é.sum(axis=(0, 3)) - 0.5",
        "é.sum(axis=(0, 2)) - 1.0",
    }
    for mutant in made:
        assert mutant.source.endswith(f"    {mutant.edit.partition('=> ')[2]}  # SOLUTION\n")


def test_each_mutant_is_python_and_has_its_own_name():
    for file, source in REFERENCE.solution.items():
        made = list(mutants(file, source))
        assert len({mutant.edit for mutant in made}) == len(made) > 30
        original = ast.dump(ast.parse(source))
        assert all(ast.dump(ast.parse(mutant.source)) != original for mutant in made[::5])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('title = "T"', "", "`title` is missing"),
        ("title", "titel", "`titel` is not a known key"),
        ('"hw"', '"h w"', "`name` must be"),
        ('["lab.py"]', '"lab.py"', "`files` must be a list"),
        ("lab.py", "../lab.py", "`files` must be a list"),
        ("first = 1", "", "`parts` is empty"),
        ("first = 1", 'first = "1"', "`parts.first` must be a number"),
        ("first = 1", "first = 1\n[limits]\ncpu = 1", "`limits.cpu` is not a known key"),
        ("first = 1", "first = 1\n[questions.1]\npoints = 1", "`questions.1.title` is missing"),
    ],
)
def test_a_fault_in_the_manifest_names_its_key(old, new, message):
    with pytest.raises(GraderError, match=re.escape(message)):
        parse_manifest(MANIFEST.replace(old, new))


def test_files_saved_on_windows_build_the_same(course):
    for path in [*course.glob("reference/**/*.*"), *course.glob("assignments/hw/*.[tp]*")]:
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert grader("build", cwd=course).stdout == "Nothing changed.\n"


def function(*lines):
    return "def f():\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        (["### BEGIN SOLUTION", "secret", "### END SOLUTION"], None),
        (["# BEGIN SOLUTION", "secret", "# END SOLUTION"], None),
        (["# BEGIN SOLUTION NO PROMPT", "secret", "# END SOLUTION"], ["pass"]),
        (["a, b = secret  # SOLUTION"], ["a, b = None"]),
        (["return secret # SOLUTION"], ["pass"]),
        (["a = secret  # SOLUTION (or any other way)"], ["a = None"]),
        (["a = secret  # SOLUTION NO PROMPT"], ["pass"]),
    ],
)
def test_the_markers_of_nbgrader_and_otter(lines, left):
    starter = strip_solution(function(*lines), "f.py")
    assert starter.split() == function(*(left or [lines[0], "pass", lines[-1]])).split()


@pytest.mark.parametrize(
    "lines",
    [
        ["# BEGIN SOLUTION", "secret"],
        ["secret", "# END SOLUTION"],
        ["# BEGIN SOLUTION", "# BEGIN SOLUTION", "secret", "# END SOLUTION"],
        ["# BEGIN_SOLUTION", "secret", "# END_SOLUTION"],
        ["'BEGIN SOLUTION'", "secret", "'END SOLUTION'"],
        ["secret  # BEGIN SOLUTION", "secret  # END SOLUTION"],
        ["### BEGIN HIDDEN TESTS", "secret", "### END HIDDEN TESTS"],
        ["a = g(secret,", "      more)  # SOLUTION"],
        ["a = secret  # solution"],
        ["## SOLUTION", "secret"],
    ],
)
def test_a_doubtful_marker_is_refused_with_its_line(lines):
    with pytest.raises(GraderError, match=r"f\.py:[2-4]: "):
        strip_solution(function(*lines), "f.py")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["# BEGIN SOLUTION", "# END SOLUTION", "{}", "{} # SOLUTION"])))
def test_a_starter_keeps_just_the_unmarked_lines(lines):
    source = function(*(line.format(f"line_{n}") for n, line in enumerate(lines, 2)), "return")
    try:
        starter = strip_solution(source, "f.py")
    except GraderError as error:
        assert "unbalanced" in str(error)
    else:
        kept, written = ({*map(int, re.findall(r"line_(\d+)", text))} for text in (starter, source))
        assert kept == written - solution_lines(source)


def test_the_harness_names_no_assignment():
    names = set()
    for manifest in BUILT_IN.glob("*/assignment.toml"):
        assignment = find_assignment(manifest.parent)
        parts = assignment.parts.values()
        coded = {name for part in parts for name in (part.name, *part.functions)}
        names |= {assignment.manifest.name, *(n for n in coded if re.search(r"_|[A-Z]", n))}
        names |= {file.split("/")[0] for file in assignment.manifest.files}
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, names - {DEFAULT_ASSIGNMENT}))})\b")
    texts = files_in(ROOT / "grader").items()
    found = {path: pattern.findall(text.decode()) for path, text in texts if path.suffix != ".pyc"}
    assert len(names) > 10 and not {path: words for path, words in found.items() if words}


@pytest.mark.parametrize(
    ("file", "returned", "words"),
    [
        ("assignments", "{'w': [1, object()]}", "`w[1]` is an object of the type object"),
        ("assignments", "0.5", "must return a dict"),
        ("reference", "undefined", "the staff's checks.py, line"),
    ],
)
def test_a_check_that_cannot_work_stops_the_build(course, file, returned, words):
    with open(course / file / "hw/checks.py", "a") as checks:
        checks.write(
            f'\n@forward.check(1)\ndef slip(code, rng):\n    "Title."\n    return {returned}\n'
        )
    done = grader("build", cwd=course)
    assert done.returncode == 2 and words in done.stderr


def test_a_question_that_intake_would_not_find_stops_the_release(course):
    edit(course / "assignments/hw/assignment.toml", "[parts]", 'notebook = "N.ipynb"\n[parts]')
    with open(course / "assignments/hw/assignment.toml", "a") as manifest:
        manifest.write('[questions]\n1 = { title = "Why", points = 1 }\n')
    write(course, {"assignments/hw/notebook.md": "## Question 1\n\n## Answer:\n\n[FILL THIS IN]\n"})
    assert grader("build", cwd=course).returncode == 0
    assert "## Inline Question 1" in grader("release", cwd=course).stderr


def test_gradients_take_plain_numbers_and_a_lone_gradient():
    def forward(pred, delta):
        return delta * (pred**2).sum(), (pred, delta)

    def backward(dout, cache):
        return 2 * dout * cache[0] * cache[1]

    rng = np.random.RandomState(0)
    seen = gradients(forward, backward, {"pred": np.ones((8, 3)), "delta": 1.5}, 0.7, rng, ["pred"])
    np.testing.assert_allclose(seen["dpred"], np.full((8, 3), 2.1))
    np.testing.assert_allclose(*seen["numeric gradient"].value)


def test_an_import_that_is_not_installed_is_named(course):
    manifest = course / "assignments/hw/assignment.toml"
    lines = [line for line in manifest.read_text().splitlines() if not line.startswith("imports")]
    manifest.write_text("\n".join(['imports = ["numpy", "nonesuch"]', *lines]))
    done = grader("check", "assignments/hw/starter", cwd=course)
    assert done.returncode == 2 and "needs nonesuch, which is not installed" in done.stderr
