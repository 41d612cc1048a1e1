"""The notebook builder, and the batch-norm notebook run in a real kernel."""

import json
import tomllib
import zipfile

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbclient import NotebookClient
from support import ASSIGNMENT, LAYERS, NET, ROOT, solution, write

from grader.assignment.notebook import build_notebook
from grader.authoring.dropping import without_passages
from grader.errors import GraderError
from grader.student.handout import handout_files

SOURCE = without_passages((ASSIGNMENT.folder / "notebook.md").read_text("utf-8"), ASSIGNMENT)
NUMBERS = """
import json
final = lambda runs: [solver.val_acc_history[-1] for solver in runs.values()]
print(json.dumps({
    "errors": errors,
    "deep": {name: solver.val_acc_history for name, solver in deep.items()},
    "sweep": {name: final(runs) for name, runs in sweep.items()},
    "spreads": {f"{name} {scale}": spread for (name, scale), spread in spreads.items()},
    "traces": traces,
    "batchnorm": final(batchnorm_runs),
    "layernorm": final(layernorm_runs),
}, default=float))
"""


def cells(source):
    notebook = nbformat.reads(build_notebook(source), 4)
    nbformat.validate(notebook)
    return [(cell.cell_type, cell.source) for cell in notebook.cells]


texts = st.text('aé#$ \\"\n', max_size=20).map(lambda text: f"x{text}x")


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["code", "markdown"]), texts), max_size=6))
def test_cells_come_back_as_written(wanted):
    source = "".join(f"```python\n{t}\n```\n" if k == "code" else f"{t}\n---\n" for k, t in wanted)
    assert cells(source) == cells(source.replace("\n", "\r\n")) == wanted
    assert build_notebook(source) == build_notebook(source)


def test_other_fences_stay_in_the_markdown():
    assert cells("a\n```text\n---\n```\nb") == [("markdown", "a\n```text\n---\n```\nb")]


@pytest.mark.parametrize("rest", ["", "text\n```python\ny\n```\n"])
def test_an_unclosed_fence_is_named(rest):
    with pytest.raises(GraderError, match="line 2"):
        build_notebook(f"a\n```python\nx\n{rest}")


def test_each_question_is_one_cell_with_a_model_answer():
    asked = [text for _, text in cells(SOURCE) if "Inline Question" in text]
    questions = ASSIGNMENT.manifest.questions
    for text, question in zip(asked, questions, strict=True):
        assert text.startswith(f"## Inline Question {question.number}\n")
        assert text.endswith("## Answer:\n\n[FILL THIS IN]")
    answers = tomllib.loads((ROOT / "reference/batchnorm/answers.toml").read_text())
    assert list(answers) == [question.id for question in questions]


def execute(folder, files, *code, whole=True, assignment=ASSIGNMENT):
    """The code cells, after running them top to bottom. A cell that raises fails the test."""
    write(folder, handout_files(assignment) | files)
    source = (assignment.folder / "notebook.md").read_text(encoding="utf-8")
    notebook = nbformat.reads(build_notebook(source if whole else ""), 4)
    notebook.cells += map(nbformat.v4.new_code_cell, code)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shown(cell, kind="text/plain"):
    return "".join(out.get("data", {}).get(kind, out.get("text", "")) for out in cell.outputs)


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solved")
    *ran, last = execute(folder, solution(), NUMBERS)
    return folder, ran, json.loads(shown(last))


def test_the_reference_runs_from_top_to_bottom(solved):
    folder, ran, numbers = solved
    checks = [cell for cell in ran if cell.source.startswith("grader.check")]
    assert all("Every check passes" in shown(cell) for cell in checks)
    assert all(f'"{part}"' in "".join(c.source for c in checks) for part in ASSIGNMENT.parts)
    outputs = [output for cell in ran for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 8
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert max(numbers["errors"].values()) < 1e-6
    assert LAYERS in zipfile.ZipFile(folder / "batchnorm-submission.zip").namelist()


def test_batch_norm_converges_faster(solved):
    deep = solved[2]["deep"]
    assert deep["batch norm"][3] > deep["no norm"][-1]
    assert deep["batch norm"][-1] > 0.75


def test_batch_norm_tolerates_bad_initial_scales(solved):
    sweep, spreads = solved[2]["sweep"], solved[2]["spreads"]
    assert sum(accuracy > 0.6 for accuracy in sweep["batch norm"]) >= 5
    assert sum(accuracy > 0.6 for accuracy in sweep["no norm"]) == 1
    for what in ("activations", "gradients"):
        ratio = {name: max(spread[what]) / min(spread[what]) for name, spread in spreads.items()}
        assert min(ratio["no norm 0.02"], ratio["no norm 1"]) > 1000
        assert max(ratio["batch norm 0.02"], ratio["batch norm 1"]) < 10


def test_small_batches_hurt_batch_norm_and_not_layer_norm(solved):
    five, ten, fifty = solved[2]["batchnorm"]
    assert five + 0.1 < ten
    assert five + 0.15 < fifty
    assert min(solved[2]["layernorm"]) > max(max(solved[2]["layernorm"]) - 0.12, five + 0.1)


def test_low_momentum_is_noisy_and_high_momentum_lags(solved):
    gaps = {
        momentum: [a - b for a, b in zip(trace["running"], trace["true"], strict=True)]
        for momentum, trace in solved[2]["traces"].items()
    }
    assert max(gaps["0.99"][:200]) < 0
    assert sum(map(abs, gaps["0.9"][50:])) < sum(map(abs, gaps["0.5"][50:]))


def test_the_blank_starter_explains_itself(tmp_path):
    for cell in execute(tmp_path, {}):
        assert "Traceback" not in shown(cell)
        if cell.source.startswith("grader.check"):
            assert "not implemented yet" in shown(cell, "text/html").lower()
        elif "= experiments." in cell.source:
            assert shown(cell).startswith("Finish ")


def test_cells_see_the_files_as_last_saved(tmp_path):
    def save(file, *edits):
        return f"open({file!r}, 'w', encoding='utf-8').write({solution(*edits)[file]!r})\n"

    means = "experiments.before_and_after([1], [3]).mean().round()"
    sign = ("out = gamma * x_hat + beta", "out = gamma * x_hat - beta")
    big_batch = ("X = X.astype(self.dtype)", "X = X.astype(self.dtype); assert len(X) < 999")
    _, right, wrong, check, unparsed, stopped = execute(
        tmp_path,
        solution(),
        "import grader\nfrom cs231n import experiments",
        f"print({means})",
        f"{save(LAYERS, sign)}print({means})",
        "print(grader.check('batchnorm_forward').passed)",
        f"{save(LAYERS, (sign[0], 'out = gamma * * beta'))}experiments.deep_net(2, 0.1, 1)",
        f"{save(LAYERS)}{save(NET, big_batch)}experiments.deep_net(2, 0.1, 1)",
        whole=False,
    )
    assert shown(right).endswith(">3.0\n")
    assert shown(wrong).endswith(">-3.0\n")
    assert "until these parts pass: batchnorm_forward" in shown(wrong)
    assert shown(check) == "False\n"
    assert shown(unparsed).startswith("Finish batchnorm_forward first (crashed)")
    assert "stopped with AssertionError" in shown(stopped)
    assert "assert len(X) < 999" in shown(stopped)
