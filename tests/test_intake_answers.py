"""Whatever a student adds near a question of the real handout is their answer."""

import json
import os

import pytest
from downloads import markdown, notebook
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENT, solution, write

from grader.intake.answers import find_answers
from grader.intake.cells import parse_cells
from grader.intake.read import read_path

NOTEBOOK = ASSIGNMENT.manifest.notebook
HANDOUT = parse_cells((ASSIGNMENT.folder / "starter" / NOTEBOOK).read_bytes())
ASKED = {
    n: next(at for at, cell in enumerate(HANDOUT) if f"## Inline Question {n}" in cell.text)
    for n in (1, 2, 3, 4)
}
BLANK = {"q1": "", "q2": "", "q3": "", "q4": ""}
GAP = "[FILL THIS IN]"


def edited(number, edit=("", ""), before=(), after=(), then=""):
    """The handout, with that question's cell edited, cells around it and text atop the next."""
    texts, at = [cell.text for cell in HANDOUT], ASKED[number]
    assert edit[0] in texts[at]
    texts[at], texts[at + 1] = texts[at].replace(*edit, 1), then + texts[at + 1]
    cells = [t if c.is_code else markdown(t) for t, c in zip(texts, HANDOUT, strict=True)]
    return notebook(*cells[:at], *before, cells[at], *after, *cells[at + 1 :])


def answers(text):
    return find_answers(parse_cells(text.encode()), ASSIGNMENT)


OPTION = "2. The hidden layers have very few features."
WAYS = {
    "above the mark": ({"edit": ("## Answer:", "Mine.\n\n## Answer:")}, "Mine."),
    "with the mark deleted": ({"edit": (f"## Answer:\n\n{GAP}", "Mine.")}, "Mine."),
    "above the heading": ({"edit": ("## Inline", "Mine.\n## Inline")}, "Mine."),
    "in a cell before": ({"before": [markdown("Mine.")]}, "Mine."),
    "under its own headings": (
        {"edit": (GAP, "One."), "after": [markdown("### Why\nTwo."), markdown("# So\nThree.")]},
        "One.\n\n### Why\nTwo.\n\n# So\nThree.",
    ),
    "after its own plot": ({"after": ["plot()", markdown("Mine.")]}, "Mine."),
    "after many cells": ({"after": [*[markdown("")] * 30, markdown("Mine.")]}, "Mine."),
    "printed by code": ({"after": ["print('Mine.')"]}, "```\nprint('Mine.')\n```"),
    "atop the next cell": ({"then": "Mine.\n\n"}, "Mine."),
    "by quoting a choice": ({"edit": (GAP, OPTION)}, OPTION),
    "by marking a choice": ({"edit": (OPTION, f"**{OPTION}**")}, f"**{OPTION}**"),
    "in place of the heading": ({"edit": ("## Inline Question 4", "Mine.")}, "Mine."),
    "nothing but empty cells": ({"before": [markdown("")], "after": ["", markdown(" ")]}, ""),
}


@pytest.mark.parametrize("way", WAYS)
def test_ways_to_answer(way):
    edits, answer = WAYS[way]
    assert answers(edited(4, **edits)) == BLANK | {"q4": answer}


def test_deleting_the_wrong_choices_is_an_answer():
    said = answers(edited(4, ("1. The network is very deep.\n", "")))["q4"]
    assert OPTION in said and "very deep" not in said


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.sampled_from([1, 2, 3, 4]), st.data(), st.sampled_from(["", "### ", "- ", "> "]))
def test_a_line_added_anywhere_in_a_questions_cell_is_its_answer_alone(number, data, start):
    text = HANDOUT[ASKED[number]].text
    lines = text.split("\n")
    lines.insert(data.draw(st.integers(0, len(lines))), f"{start}Because of the mean.")
    expected = BLANK | {f"q{number}": f"{start}Because of the mean."}
    assert answers(edited(number, (text, "\n".join(lines)))) == expected


def read(folder, notebooks):
    return read_path(write(folder, solution() | notebooks), ASSIGNMENT)


def test_answers_are_gathered_from_every_copy_of_the_notebook(tmp_path):
    copies = {
        NOTEBOOK: edited(1, (GAP, "One.")),
        "final.ipynb": edited(2, (GAP, "Two.")),
        "mine.ipynb": edited(2, (GAP, "Other.")),
    }
    both = "[In final.ipynb:]\n\nTwo.\n\n[In mine.ipynb:]\n\nOther."
    assert read(tmp_path, copies).answers == BLANK | {"q1": "One.", "q2": both}
    os.utime(tmp_path / "mine.ipynb", (1e9, 1e9))
    assert read(tmp_path, {}).answers == BLANK | {"q1": "One.", "q2": "Two."}


def in_conflict(ours, theirs):
    conflict = (
        f"<<<<<<< HEAD\n{ours}\n||||||| base\n{json.dumps(GAP)}\n=======\n{theirs}\n>>>>>>> b"
    )
    lines = edited(3, (GAP, "HERE")).split("\n")
    at = next(at for at, line in enumerate(lines) if "HERE" in line)
    return "\n".join([*lines[:at], conflict, *lines[at + 1 :]]), at + 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_both_sides_of_a_merge_conflict_are_read(tmp_path, line_end):
    text, _ = in_conflict('"Ours."', '"Theirs."')
    submission = read(tmp_path, {NOTEBOOK: text.replace("\n", line_end)})
    assert submission.answers == BLANK | {"q3": "Ours.\n\nTheirs."}
    assert "merge conflict" in submission.attention[0]


def test_a_conflict_that_cannot_be_read_is_named(tmp_path):
    text, line = in_conflict('"Ours."', "]]")
    held = read(tmp_path, {NOTEBOOK: text}).held
    assert held[0].startswith(f"{NOTEBOOK} has an unresolved merge conflict at line {line}.")
