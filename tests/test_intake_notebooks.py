"""Code and written answers in notebooks."""

import json
import tracemalloc

import pytest
from downloads import markdown, notebook, question, save_zip, under
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENT, LAYERS, NET, lost, solution, write

from grader.assignment.regions import definitions
from grader.intake.read import read_path

NOTEBOOK = ASSIGNMENT.manifest.notebook
SOLVED = solution()
CELLS = {
    name: definition.text
    for path in (LAYERS, NET)
    for name, definition in definitions(SOLVED[path]).items()
    if "YOUR CODE" in definition.text
}
SCRATCH = "def batchnorm_forward(x, gamma, beta, bn_param):\n    return 'scratch', None"


@pytest.fixture
def read(tmp_path):
    def read(*cells, files=None, name=NOTEBOOK, **options):
        write(tmp_path, {name: notebook(*cells)} | (files or {}))
        return read_path(tmp_path, ASSIGNMENT, **options)

    return read


def texts(submission):
    assert submission.problem is None
    return {path: source.text for path, source in submission.sources.items()}


@pytest.mark.parametrize("files", [{}, ASSIGNMENT.starter], ids=["alone", "beside the starter"])
def test_a_solved_notebook_earns_full_marks(read, grade, files):
    submission = read(
        "%matplotlib inline\n!pip install x\npip install y\nimport numpy as np; train()\n"
        "from cs231n.layers import *\nfrom cs231n.classifiers.fc_net import *\nimport torch",
        SCRATCH,
        *(f"%%time\n{text}\nplt.plot(train())" for text in reversed(CELLS.values())),
        definitions(ASSIGNMENT.starter[LAYERS])["layernorm_forward"].text,
        "%%bash\ndef batchnorm_backward(): pass",
        "while True:\n    train()",
        files=files,
        answers=False,
    )
    modules = texts(submission)
    assert not any(word in modules[LAYERS] + modules[NET] for word in ("train()", "torch", "plt"))
    assert lost(grade(modules)) == {}


def test_writefile_makes_modules(read, grade):
    files = solution(("import numpy as np", "import numpy as np\nfrom .mine import ROOT"))
    files[LAYERS] = files[LAYERS].replace("np.sqrt(", "ROOT(")
    files["cs231n/mine.py"] = "from numpy import sqrt as ROOT"
    names = (LAYERS, NET, "cs231n/mine.py")
    submission = read(*(f"%%writefile {path}\n{files[path]}" for path in names))
    assert lost(grade(texts(submission))) == {}


def test_helpers_imports_and_constants_come_along_in_any_order(read):
    submission = read(
        "def batchnorm_forward(x, scale=SCALE):\n    %time x\n"
        "    return (twice(x)\n        % 7) * scale + floor(HALF)",
        "  def twice(x):\n      return m.fabs(x) * 2",
        "batchnorm_backward = batchnorm_forward\nx = load()",
        "import math as m\nfrom math import *\nSCALE = 5\nSCALE = SCALE * 2\nHALF = float('1.5')",
    )
    module = {}
    exec(texts(submission)[LAYERS], module)
    assert module["batchnorm_forward"](-4) == module["batchnorm_backward"](4) == 11
    assert module["relu_forward"](-1)[0] == 0  # given, so from the starter


@pytest.mark.parametrize("slip", ["    oops = (", "  oops = 1", "oops = 1", '    """oops'])
def test_a_syntax_error_costs_one_function_and_points_to_its_cell(read, grade, slip):
    cells = dict(CELLS)
    cells["layernorm_backward"] = (
        f"def layernorm_backward(dout, cache):\n    a = 1\n{slip}\n    return a"
    )
    submission = read(markdown("Hello"), "\n\n".join(cells.values()) + "\ntrain()")
    source = submission.sources[LAYERS]
    line = "\n\n".join(cells.values()).split("\n").index(slip) + 1
    described = source.describe(source.text.split("\n").index(slip) + 1)
    assert described == f"{NOTEBOOK}, cell 2, line {line}"
    assert "train()" not in source.text + submission.sources[NET].text
    assert lost(grade(texts(submission))).keys() <= {"layernorm_backward", "fc_layernorm"}


def test_a_scratch_cell_never_overrides_a_written_file(read):
    submission = read(SCRATCH, "def relu_forward(x): pass", files=SOLVED)
    assert texts(submission) == SOLVED
    assert "define batchnorm_forward; the .py file counts" in submission.notes[0]


def test_the_notebook_fills_only_what_the_file_leaves_unwritten(read, grade):
    older_stub = (
        'def layernorm_forward(x, gamma, beta, ln_param):\n    """Other words."""\n'
        "    out = None\n    # START OF YOUR CODE\n    pass\n    # END OF YOUR CODE\n    return out"
    )
    files = SOLVED | {LAYERS: SOLVED[LAYERS].replace(CELLS["layernorm_forward"], older_stub)}
    submission = read(SCRATCH, CELLS["layernorm_forward"], files=files, answers=False)
    assert f"Took layernorm_forward from {NOTEBOOK}." in submission.notes
    assert submission.sources[LAYERS].describe(20) == f"{LAYERS}:20"
    assert lost(grade(texts(submission))) == {}


def test_code_in_another_notebook_is_found(read):
    files = under("hw", {"mine.ipynb": notebook(SCRATCH), "tools.py": "a = 1"})
    submission = read(question(1, "So."), name=f"hw/{NOTEBOOK}", files=files)
    assert "scratch" in texts(submission)[LAYERS]
    assert (submission.sources["tools.py"].text, submission.answers) == ("a = 1", {"q1": "So."})


@pytest.mark.parametrize(
    "maker", ["rng = np.random.default_rng(0)", "try:\n    import rng\nexcept ImportError: pass"]
)
def test_a_name_that_only_running_the_notebook_makes_holds_the_grade(read, maker):
    user = SCRATCH.replace("'scratch'", "rng")
    assert "makes `rng`" in read(maker, user, files=ASSIGNMENT.starter).held[0]
    assert read(user, files=ASSIGNMENT.starter).held == []


def test_the_ta_is_pointed_to_a_document_that_may_hold_a_missing_answer(read):
    submission = read(question(1, "One."), question(2), files=SOLVED | {"mine.pdf": ""})
    assert submission.attention == ["No notebook answers q2, q3, q4; look in mine.pdf."]


def test_in_other_wording_the_text_above_a_blank_is_shown(read):
    cell = markdown("## Inline Question 1\nWhy?\n\nBecause.\n\n## Answer:\n[FILL THIS IN]")
    assert read(cell, files=SOLVED).answers["q1"].endswith("Why?\n\nBecause.")


def test_scratch_notebooks_beside_finished_files_hold_nothing(read):
    submission = read(SCRATCH, name="a.ipynb", files=SOLVED | {"b.ipynb": notebook(SCRATCH + "  ")})
    assert (texts(submission), submission.held) == (SOLVED, [])


def test_two_notebooks_with_different_code_are_named(read):
    submission = read(SCRATCH, name="a.ipynb", files={"b.ipynb": notebook(*CELLS.values())})
    assert submission.problem == "it is unclear which notebook holds the code: a.ipynb, b.ipynb"


@pytest.mark.parametrize("damaged", ["", "{", "[]", '{"cells": [3]}', "[" * 10**5], ids=len)
def test_a_damaged_notebook_matters_only_if_the_work_may_be_in_it(read, damaged):
    assert NOTEBOOK in read(files=ASSIGNMENT.starter | {NOTEBOOK: damaged}).problem
    submission = read(files=SOLVED | {NOTEBOOK: damaged})
    assert (texts(submission), submission.answers) == (SOLVED, {})
    assert NOTEBOOK in submission.held[0]
    assert read(files=SOLVED | {NOTEBOOK: damaged}, answers=False).notes == []


def test_too_much_code_is_refused(read):
    assert "limit of 20,000 lines" in read(SCRATCH, "!a\n" * 20_001).problem


def test_a_small_zip_cannot_fill_the_memory_with_empty_values(tmp_path):
    text = '{"cells": [], "metadata": [' + "{}," * 15_000_000 + "{}]}"
    path = save_zip(tmp_path / "a.zip", SOLVED | {NOTEBOOK: text})
    tracemalloc.start()
    try:
        submission = read_path(path, ASSIGNMENT)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "limit of 2,000,000 values" in submission.held[0]
    assert peak < 4 * len(text)


def test_notebooks_as_they_are_saved(read):
    text = notebook(SCRATCH, question(1, "Größe\n均值"))
    colab = json.loads(text) | {"metadata": {"widgets": {"x": 1}}}
    for cell in colab["cells"]:
        cell.update(id="same", source="".join(cell["source"]).replace("\n", "\r\n"))
    code = {"cell_type": "code", "input": SCRATCH, "outputs": [], "language": "python"}
    sheet = {"cells": [code, question(1, "Größe\n均值")]}
    old = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [sheet]}
    clean = read(files={NOTEBOOK: text})
    assert clean.answers == {"q1": "Größe\n均值"}
    for data in (text.encode("utf-8-sig"), text.encode("utf-16"), *map(json.dumps, (colab, old))):
        assert read(files={NOTEBOOK: data}) == clean


ASKED = markdown("## Inline Question 1:\nWhy?")


@pytest.mark.parametrize(
    ("cells", "answer"),
    [
        ([question(1)], ""),
        ([question(1, "")], ""),
        ([question(1, "**[FILL THIS IN]**\\")], ""),
        ([question(1), markdown("# Next topic\nProse"), markdown("More")], ""),
        ([question(1), "train()  # now"], ""),
        ([question(1, "[FILL THIS IN]\n因为。")], "因为。"),
        ([question(1, "[It is steadier.]")], "It is steadier."),
        ([question(1, "[FILL THIS IN 2]")], "2"),
        ([question(1, "[1] and [2]")], "[1] and [2]"),
        ([question(1, "2.\nInline Question 2 says why.")], "2.\nInline Question 2 says why."),
        ([markdown("**Inline question 1** Why?\n\n**Your Answer:** *Two*")], "*Two*"),
        ([question(1, "One."), markdown("### Why\nTwo.")], "One.\n\n### Why\nTwo."),
        ([ASKED, markdown("## Answer: 3")], "3"),
        ([question(1, "One."), markdown("Two."), "plot()", markdown("Prose")], "One.\n\nTwo."),
        ([question(1), "# bn: 3"], "# bn: 3"),
        (["## Inline Question 1\nWhy?\n## Answer:\nA code cell."], "A code cell."),
        ([question(1, "Kept."), question(1), question(1, "Kept.")], "Kept."),
        ([question(1, "One."), question(1, "Two.")], "One.\n\nTwo."),
        ([markdown("## Inline Question 1\nWhy? Because.")], "Why? Because."),
        ([question(1, "![](data:image/png;base64,AAAA)")], "![](picture:bde6da8e9d3902a8)"),
    ],
)
def test_answers_as_students_write_them(read, cells, answer):
    assert read(*cells, question(9, "Not ours."), files=SOLVED).answers == {"q1": answer}


def test_the_untouched_handout_has_four_blanks(read):
    handout = (ASSIGNMENT.folder / "starter" / NOTEBOOK).read_bytes()
    submission = read(files=ASSIGNMENT.starter | {NOTEBOOK: handout})
    assert submission.answers == {"q1": "", "q2": "", "q3": "", "q4": ""}
    assert (texts(submission), submission.notes) == (ASSIGNMENT.starter, [])


def test_answers_come_from_the_copy_that_has_them(read):
    others = {f"Copy of {NOTEBOOK}": question(1, "Here."), "Dropout.ipynb": question(1, "No.")}
    files = SOLVED | {name: notebook(cell) for name, cell in others.items()}
    assert read(question(1), files=files).answers == {"q1": "Here."}


LINES = st.sampled_from(
    [
        *SCRATCH.split("\n"),
        *("class FullyConnectedNet:", "@wrap", "    '''", '"""', "(", ")", "\\", "\f", "\0", ""),
        *("%%time", "%%writefile a.py", "  !ls", "from . import *", "a = a", "\tb = [", "if a:"),
        *("batchnorm_forward = a", "from a import layernorm_forward", "## Inline Question 1"),
    ]
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(LINES, max_size=8).map("\n".join), max_size=4))
def test_any_cells_give_modules_whose_lines_are_all_accounted_for(tmp_path_factory, cells):
    folder = write(tmp_path_factory.getbasetemp(), {"any.ipynb": notebook(SCRATCH, *cells)})
    for source in read_path(folder / "any.ipynb", ASSIGNMENT).sources.values():
        lines = source.text.split("\n")
        assert len(lines) - 1 <= len(source.cells) <= len(lines)
        for text, (cell, line) in zip(lines, source.cells, strict=False):
            if cell and text.startswith("def "):
                assert text in [SCRATCH, *cells][cell - 1].split("\n")[line - 1]
