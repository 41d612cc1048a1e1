"""What a manifest lists in `imports` works in the sandbox, with all that it loads later."""

import json
import os
import shutil
import sys

import pytest
from support import grader, write

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.model.submission import as_submission
from grader.pipeline import Pipeline

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
FORWARD = "    out = np.logaddexp(0, x)\n"


def course(folder, library, code, **options):
    """The sample assignment, with `code` in its solution."""
    assert grader("new", "lab", cwd=folder).returncode == 0
    manifest = folder / "assignments/lab/assignment.toml"
    manifest.write_text(f'imports = ["numpy", "{library}"]\n{manifest.read_text()}')
    solution = folder / "reference/lab/solution/lab.py"
    lines = "".join(f"    {line}\n" for line in code.splitlines())
    solution.write_text(solution.read_text().replace(FORWARD, FORWARD + lines))
    built = grader("build", cwd=folder, **options)
    assert built.returncode == 0, built.stderr
    return solution.read_text()


def test_scikit_learns_kmeans_works(tmp_path):
    pytest.importorskip("sklearn")
    code = """\
from sklearn.cluster import KMeans
out = out + KMeans(2, n_init=2, random_state=0).fit(x).inertia_ * 0"""
    course(tmp_path, "sklearn", code)
    assignment = find_assignment(tmp_path / "assignments/lab")
    reference = read_reference(tmp_path / "reference", assignment)
    for confinement in ["landlock", "bubblewrap"] if shutil.which("bwrap") else ["landlock"]:
        with Pipeline.for_grading(assignment, reference, 1, confinement) as pipeline:
            result = pipeline.grade(as_submission(reference.solution))
        assert result["score"] == result["max_score"], result["parts"]


def installed(name, module, text, requires=()):
    info = f"{name}-1.0.dist-info"
    headers = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {r}" for r in requires)]
    record = f"{module}.py,,\n{info}/METADATA,,\n"
    return {f"{module}.py": text, f"{info}/METADATA": "\n".join(headers), f"{info}/RECORD": record}


def test_a_library_loads_what_it_requires_and_nothing_else_is_found(tmp_path):
    lazy = """
import importlib.metadata
def one():
    import helper
    return helper.ONE * float(importlib.metadata.version("its_helper"))
"""
    files = installed("a-library", "library", lazy, ["Its-Helper>=1", "other; extra == 'more'"])
    files |= installed("its_helper", "helper", "ONE = 1") | installed("other", "other", "")
    env = os.environ | {"PYTHONPATH": str(write(tmp_path / "site-packages", files))}
    (tmp_path / "course").mkdir()
    solved = course(tmp_path / "course", "library", "import library\nout *= library.one()", env=env)
    stray = solved.replace("import library", "import importlib; importlib.import_module('other')")
    write(tmp_path / "class", {"mira/lab.py": solved, "omar/lab.py": stray})
    for options in [], ["--no-sandbox"]:
        command = ["grade", tmp_path / "class", "--out", tmp_path / "out", "--jobs", 1, *options]
        assert grader(*command, cwd=tmp_path / "course", env=env).returncode == 0
        mira, omar = ((tmp_path / f"out/results/{n}.json").read_text() for n in ("mira", "omar"))
        assert json.loads(mira)["score"] == 10
        assert "No module named 'other'" in omar
