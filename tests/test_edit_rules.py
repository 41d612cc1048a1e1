"""The rules meet any Python. One that raised would leave a student without a grade."""

import ast
import os
import random
from itertools import islice
from typing import get_args

import pytest
from support import ASSIGNMENT, LAYERS, ROOT

from grader.mend.candidates import Candidates
from grader.mend.program import Program
from grader.mend.suspects import Suspects
from grader.model.edit import edited
from grader.model.trail import Landmarks, Place, Sort, Trail

ROUNDS = int(os.environ.get("ROUNDS", "1"))
FILES = sorted((ROOT / "grader").rglob("[!_]*.py"))


def made_up_trail(function, rng):
    """All its lines ran, its names held anything, and it may have stopped anywhere."""
    lines = {Place(LAYERS, line): step for step, line in enumerate(function.code)}
    names = sorted({node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)})
    sorts = {name: rng.choice(get_args(Sort)) for name in names if rng.random() < 0.7}
    crash = rng.sample(list(lines), rng.randint(0, 1))
    by_function = {f"{LAYERS}:{function.name}": sorts}
    return Trail(lines, [], [], by_function, {}, crash, 0, len(lines), lines, [], False)


def edits_of_some_function(rng):
    sources = {**ASSIGNMENT.starter, LAYERS: rng.choice(FILES).read_text(encoding="utf-8")}
    program = Program(sources, ASSIGNMENT)
    functions = list(program.module(LAYERS).functions.values())
    for function in rng.sample(functions, min(len(functions), 1)):
        suspects = Suspects(program, made_up_trail(function, rng), Landmarks([], []))
        candidates = Candidates(suspects, ASSIGNMENT.parts["batchnorm_forward"], {}, ())
        yield from ((sources, edit) for edit in islice(candidates, 0, 5000, 20))


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_no_rule_raises_and_no_edit_moves_a_line(seed):
    rng = random.Random(seed)
    edits = [found for _ in range(20) for found in edits_of_some_function(rng)]
    assert edits
    for sources, edit in edits:
        assert edited(sources, [edit])[LAYERS].count("\n") == sources[LAYERS].count("\n"), edit
