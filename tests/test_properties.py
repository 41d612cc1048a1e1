"""What must hold of the marks, on random slips in each of our assignments.

ROUNDS in the environment sets how many are drawn, for a longer run.
"""

import ast
import os
import random
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest
from support import ROOT, lost, submission

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.assignment.regions import regions, solution_lines
from grader.authoring.mutate import mutants
from grader.pipeline import Pipeline

ROUNDS = range(int(os.environ.get("ROUNDS", 2)))


class Course:
    def __init__(self, name, stack):
        self.assignment = assignment = find_assignment(name)
        self.reference = reference = read_reference(ROOT / "reference", assignment)
        bare = replace(reference, mistakes={}, forms=[])
        self.grade, self.other_seed, self.unnamed, self.check = (
            self._grading(stack.enter_context(pipeline))
            for pipeline in (
                Pipeline.for_grading(assignment, reference, 1, "none"),
                Pipeline.for_grading(assignment, reference, 2, "none"),
                Pipeline.for_grading(assignment, bare, 1, "none"),
                Pipeline.for_checking(assignment),
            )
        )
        graded = {function for part in assignment.parts.values() for function in part.functions}
        made = [mutant for item in reference.solution.items() for mutant in mutants(*item)]
        self.slips = [m for m in made if m.function in graded and self._is_one_line(m)]

    def _is_one_line(self, mutant):
        right = self.reference.solution[mutant.file]
        # To leave a whole statement out is missing work, and no slip.
        return mutant.source.count("\n") == right.count("\n") and "=> pass" not in mutant.edit

    def _grading(self, pipeline):
        return lambda files: pipeline.grade(submission(files))

    def with_slips(self, *slips):
        files = {file: text.split("\n") for file, text in self.reference.solution.items()}
        for slip in slips:
            files[slip.file][slip.line - 1] = slip.source.split("\n")[slip.line - 1]
        return {file: "\n".join(lines) for file, lines in files.items()}

    def filled_with(self, fill):
        """The solution with each region replaced by what `fill` makes of its indent and names."""
        files = {}
        for file, text in self.reference.solution.items():
            lines, marked = text.split("\n"), solution_lines(text)
            for first, last in regions(text):
                indent = re.match(r"\s*", lines[first - 1])[0]
                function = max(
                    (n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)),
                    key=lambda node: node.lineno if node.lineno < first else 0,
                )
                results = re.findall(r"\w+", lines[function.end_lineno - 1])[1:]
                arguments = [
                    argument.arg for argument in function.args.args if argument.arg != "self"
                ]
                assert marked.issuperset(range(first, last + 1))
                lines[first - 1 : last] = [indent + fill(results, arguments)] + [""] * (
                    last - first
                )
            files[file] = "\n".join(lines)
        return files


@pytest.fixture(scope="module", params=["batchnorm", "spatialnorm", "charnet"])
def course(request):
    with ExitStack() as stack:
        yield Course(request.param, stack)


@pytest.mark.parametrize("seed", ROUNDS)
def test_a_second_bug_never_raises_a_score(course, seed):
    rng = random.Random(seed)
    one = rng.choice(course.slips)
    near = [s for s in course.slips if s.function == one.function] if seed % 2 else course.slips
    other = rng.choice([slip for slip in near if slip.line != one.line])
    alone = [course.grade(course.with_slips(slip))["score"] for slip in (one, other)]
    both = course.grade(course.with_slips(one, other))
    cancel = all(part["status"] == "passed" for part in both["parts"].values())
    assert cancel or both["score"] <= min(alone), (one.edit, other.edit)


@pytest.mark.parametrize("seed", ROUNDS)
def test_a_slip_costs_the_same_everywhere_and_in_one_part(course, seed):
    slip = random.Random(1000 + seed).choice(course.slips)
    files = course.with_slips(slip)
    result = course.grade(files)
    assert len(lost(result)) <= 1, slip.edit
    assert sum(fault["cost"] for fault in result["faults"]) == pytest.approx(
        result["max_score"] - result["score"], abs=0.02
    )
    assert lost(course.other_seed(files)) == lost(result), slip.edit
    if all(fault["proved"] for fault in result["faults"]):
        assert lost(course.check(files)) == lost(result), slip.edit
        for part, points in lost(course.unnamed(files)).items():
            assert (
                abs(points - lost(result)[part]) <= 0.11 * result["parts"][part]["max_score"] + 0.5
            )


@pytest.mark.parametrize("seed", ROUNDS)
def test_stubs_and_junk_earn_nothing(course, seed):
    rng = random.Random(seed)

    def junk(results, arguments):
        arguments = arguments[:3] or ["0"]
        forms = ["{}", "{} * {}", "{} + {}"] if seed else ["{}"]
        values = (rng.choice(forms).format(*rng.choices(arguments, k=2)) for _ in results)
        steps = [
            f"{r} = {value}" for r, value in zip(results, values, strict=True) if r.isidentifier()
        ]
        return "; ".join(steps[:3]) or "pass"

    assert course.grade(course.filled_with(junk))["score"] == 0
