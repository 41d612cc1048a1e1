"""Runs the edits of one text on the bench, and counts the effort that this takes.

Effort is counted in lines run or compiled, so that no clock decides a grade.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.assignment.parts import Check
from grader.mend.bench import NO_EDIT, Bench, Report, Try
from grader.mend.formulas import Formula, Formulas, pieces_with
from grader.mend.program import Program
from grader.model.edit import Edit
from grader.model.glance import NUDGE, Glance
from grader.model.trail import Place, Trail
from grader.sandbox.session import StandIns
from grader.sandbox.watching import as_effort

# Beside the lines that run.
A_TRY, A_GLANCE, A_FORMULA, AN_EDIT_MADE, A_SERVED_CALL = 22, 7, 15, 1.2, 40
ELEMENTS_A_LINE = 400
MOST_STEPS = 3000  # that a run is expected to take
MOST_NUDGED = 60


@dataclass
class Effort:
    spent: float = 0


class Runs:
    """`checks` begins with the one to put right, which left the trail."""

    def __init__(
        self,
        bench: Bench,
        program: Program,
        checks: Sequence[Check],
        trail: Trail,
        stand_ins: StandIns,
        effort: Effort,
    ) -> None:
        self._bench, self._program, self._checks = bench, program, checks
        self._trail, self._stand_ins, self._effort = trail, stand_ins, effort
        self._formulas = Formulas(program)
        self._alone: dict[Edit, Formula] = {}  # the edits that a glance could work out
        self.promising: set[Edit] = set()
        # An endless run is measured up to its last new line.
        steps = max(trail.first_steps.values(), default=0) if trail.is_endless else trail.steps
        self._steps = min(steps, MOST_STEPS)
        self._most_lines = 2000 + 10 * self._steps
        if trail.is_endless:  # as it is after most edits
            self._steps = self._most_lines
        served = len(trail.calls) if stand_ins.served else 0
        self._a_run = A_TRY + trail.elements / ELEMENTS_A_LINE + served * A_SERVED_CALL

    def unedited(self) -> Report | None:
        return next(iter(self._run([NO_EDIT])), None)

    def effort_of(self, edit: Edit) -> float:
        """What trying it is expected to take."""
        return self._a_run + as_effort(self._steps) + self._lines_to_compile(edit)

    def tries(self, edits: Sequence[Edit]) -> list[Report]:
        self._effort.spent += sum(map(self._lines_to_compile, edits))
        return self._run(list(map(self._as_try, edits)))

    def _as_try(self, edit: Edit) -> Try:
        if formula := self._alone.get(edit):
            return self._in_place_of(formula, formula.text(edit))
        return Try(pieces_with(edit, self._program))

    def _in_place_of(self, formula: Formula, text: str) -> Try:
        return Try([self._formulas.hooked(formula.function)], (formula.start, text))

    def glances(self, edits: Sequence[Edit]) -> list[Glance]:
        by_formula: dict[Formula, list[Edit]] = {}
        for edit in edits:
            if formula := self._formulas.holding(edit):
                by_formula.setdefault(formula, []).append(edit)
        if not by_formula:
            return [Glance.UNSEEN] * len(edits)
        found, lines = self._bench.glance(
            self._program,
            map(self._formulas.hooked, dict.fromkeys(formula.function for formula in by_formula)),
            by_formula,
            self._checks[0],
            self._trail,
            self._stand_ins,
            self._most_lines,
        )
        self._effort.spent += lines + self._a_run
        self._effort.spent += A_GLANCE * len(found) + A_FORMULA * len(by_formula)
        self.promising.update(edit for edit, glance in found.items() if glance is Glance.PROMISING)
        for formula, own in by_formula.items():
            seen = (edit for edit in own if found.get(edit, Glance.UNSEEN) is not Glance.UNSEEN)
            self._alone |= dict.fromkeys(seen, formula)
        return [found.get(edit, Glance.UNSEEN) for edit in edits]

    def feeds(self, before: Report) -> dict[Place, bool]:
        """Move each line's result a little, to see what depends on it.

        True for a line that moves only wrong values, and False for one that moves none of them.
        """
        ran = map(self._formulas.at, filter(self._program.is_written, self._trail.lines))
        nudged = [f for f in dict.fromkeys(ran) if f and f.gives_a_value][:MOST_NUDGED]
        nudges = [self._in_place_of(f, f"{NUDGE}(({f.text()}\n))") for f in nudged]
        found = {
            Place(formula.function.file, formula.lines.start): after.error != before.error
            for formula, after in zip(nudged, self._run(nudges), strict=False)
            if after.right >= before.right
        }
        return found if any(found.values()) else {}  # no nudge moves a wrong shape

    def _lines_to_compile(self, edit: Edit) -> int:
        if edit in self._alone:
            return 0
        function = self._program.function_holding(splice := edit.splices[0])
        return len(function.code if function else self._program.module(splice.file).lines)

    def _run(self, tries: Sequence[Try]) -> list[Report]:
        if not tries:
            return []
        reports, lines = self._bench.try_edits(
            self._program, tries, self._checks, self._stand_ins, self._most_lines
        )
        self._effort.spent += lines + self._a_run * len(tries)
        return reports
