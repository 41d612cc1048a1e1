"""Looks for a few small edits after which a failing check passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from grader.assignment.parts import Check, Part
from grader.mend.bench import Bench, Report
from grader.mend.candidates import Candidates
from grader.mend.edits import difference
from grader.mend.functions import Program
from grader.mend.key import Key
from grader.mend.suspects import Suspects
from grader.model.edit import Edit, Kind, edited
from grader.model.trail import Trail
from grader.sandbox.session import StandIns

# Effort is counted in lines run or compiled, so that no clock decides a grade.
EFFORT_A_TRY, EFFORT_AN_EDIT, EFFORT_A_SERVED_CALL, ELEMENTS_A_LINE = 22, 1.2, 40, 400
BATCH_EFFORT = 2000
MOST_EDITS = 3  # to make one check pass
# Once an edit works, others are still tried: this much more surprising, and for this much effort.
FOR_RIVALS, FOR_RIVALS_IF_PARTIAL = (2, 30_000), (3.2, 60_000)
RIVALS_TRIED = 180  # at least, however long a try takes
# How much less surprising an edit counts as for each thing that it puts right.
A_CHECK, A_VALUE, A_LANDMARK = 3, 2, 1.2
A_REPEAT = 1  # and how much more, if one slip would have to be made at several places
A_REDIRECTION = 1.5  # or if it renames a result to suit a later line, which is likelier at fault


class Proposal(NamedTuple):
    edits: tuple[Edit, ...]  # each applies to the text that the one before it made
    rank: float  # lower is likelier


@dataclass
class Search:
    bench: Bench
    key: Key  # one that is no secret
    probe: Check  # the failing check to put right
    witnesses: Sequence[Check]  # others, to tell a good edit from a harmful one
    stand_ins: StandIns
    passing: Sequence[Trail]  # of related checks that pass
    spent: float = 0
    misses_the_fault: bool = False  # on this key's inputs, the check passes as it is

    def proposals(self, program: Program, effort: float, depth: int = 1) -> list[Proposal]:
        """The likeliest first. Single edits go first; then those that help get a second."""
        stop = self.spent + effort
        trail = self.bench.trail(program.sources, self.probe, self.stand_ins)
        if trail is None:
            return []
        tries = _Tries(self, program, trail)
        if not tries.before or self.probe.id in tries.before.passed:
            self.misses_the_fault |= depth == 1 and tries.before is not None
            return []
        tries.run_until(self.spent + effort * (0.6 if depth < MOST_EDITS else 1))
        for lead in tries.leads() if depth < MOST_EDITS and not tries.hits else ():
            if self.spent >= stop - effort * 0.1:
                break
            changed = Program(edited(program.sources, [lead]), program.assignment)
            if found := self.proposals(changed, effort * 0.12, depth + 1):
                return [Proposal((lead, *other.edits), other.rank) for other in found]
        tries.run_until(stop)
        tries.try_elsewhere()
        return sorted(tries.hits, key=lambda proposal: proposal.rank)


def _share_code(part: Part, other: Part) -> bool:
    return part in (other, *other.needs, *other.follows) or bool({*part.needs} & {*other.needs})


class _Tries:
    """The single edits of one text, tried in order."""

    def __init__(self, search: Search, program: Program, trail: Trail) -> None:
        self.search, self.program, self.trail = search, program, trail
        self.most_lines = 2000 + 10 * min(trail.steps, 3000)
        self.hits: list[Proposal] = []
        self.complete = False  # one of them leaves no related check failing
        self.helpful: list[tuple[float, Edit]] = []
        self.give_up_above = self.give_up_at = float("inf")
        self.before = next(iter(self._try([None])), None)
        key, part = search.key, search.probe.part
        suspects = Suspects(
            program, trail, key.landmarks(search.probe), search.passing, part.needed_functions
        )
        self.candidates = Candidates(
            suspects, program.functions_of(part), list(key.expected(search.probe))
        )
        self.edits = iter(self.candidates)

    def _try(self, edits: Sequence[Edit | None]) -> list[Report]:
        search = self.search
        checks = [search.probe, *search.witnesses]
        reports, lines = search.bench.try_edits(
            self.program, edits, checks, search.stand_ins, self.most_lines
        )
        search.spent += lines + sum(map(self._effort, edits))
        return reports

    def _effort(self, edit: Edit | None) -> float:
        """Beside the lines that it will run."""
        function = self.program.function_holding(edit.splices[0]) if edit else None
        served = len(self.trail.calls) if self.search.stand_ins.served else 0
        effort = (
            EFFORT_A_TRY + self.trail.elements / ELEMENTS_A_LINE + served * EFFORT_A_SERVED_CALL
        )
        return effort + (len(function.code) if function else 0)

    def run_until(self, spent: float) -> None:
        search = self.search
        while search.spent < min(spent, self.give_up_at) and search.bench.usable:
            batch, effort, made = [], 0.0, self.candidates.made
            for edit in self.edits:
                if edit.surprise > self.give_up_above:
                    break
                batch.append(edit)
                effort += self._effort(edit) + min(self.trail.steps, 3000)
                if effort > BATCH_EFFORT:
                    break
            search.spent += EFFORT_AN_EDIT * (self.candidates.made - made)
            if not batch:
                return
            for edit, report in zip(batch, self._try(batch), strict=False):
                self._weigh(edit, report)

    def _weigh(self, edit: Edit, after: Report) -> None:
        before, probe = self.before, self.search.probe
        assert before
        gain = A_LANDMARK * (after.reached - before.reached)
        if probe.id in after.passed:
            if before.passed <= after.passed:
                gain -= A_REPEAT if len(edit.places) == len(edit.splices) > 1 else 0
                gain -= A_REDIRECTION if edit.kind is Kind.TARGET and len(edit.places) > 1 else 0
                self.hits.append(
                    Proposal((edit,), edit.surprise - gain - A_CHECK * len(after.passed))
                )
                self._allow_for_rivals(edit, after)
            return
        if before.right < 0 <= after.right:
            gain += A_VALUE * (1 + after.right) - min(after.error / 7, 1.5)
        elif (before.right < 0) == (after.right < 0):
            nearer = 1 - after.error / before.error if before.error else 0
            gain += A_VALUE * (after.right - before.right) + 6 * max(nearer, -0.1)
        else:
            return
        if gain > 0.3:
            self.helpful.append((edit.surprise - 1.5 * gain, edit))

    def _allow_for_rivals(self, edit: Edit, after: Report) -> None:
        """Look on a little for a better edit, and longer while related checks still fail."""
        search, part = self.search, self.search.probe.part
        related = {check.id for check in search.witnesses if _share_code(part, check.part)}
        self.complete |= related <= after.passed
        margin, effort = FOR_RIVALS if self.complete else FOR_RIVALS_IF_PARTIAL
        effort = max(effort, RIVALS_TRIED * int(self._effort(edit) + min(self.trail.steps, 3000)))
        self.give_up_above = min(self.give_up_above, edit.surprise + margin)
        self.give_up_at = min(self.give_up_at, search.spent + effort)

    def try_elsewhere(self) -> None:
        """A change that works on one line may belong on another, where it puts more right."""
        if not self.hits:
            return
        sources, made = self.program.sources, self.candidates.made
        changes = {difference(hit.edits[0], sources)[1:] for hit in self.hits}
        changes |= {(put, taken) for taken, put in changes}  # the other side of a mismatch
        words = {word for _, put in changes for word in put.split()[-1:]}
        most = self.give_up_above + (1 if self.complete else 3)
        rest = takewhile(lambda edit: edit.surprise < most, self.edits)
        alike = (edit for edit in rest if any(word in edit.splices[0].text for word in words))
        batch = list(islice((e for e in alike if difference(e, sources)[1:] in changes), 40))
        self.search.spent += EFFORT_AN_EDIT * (self.candidates.made - made)
        for edit, report in zip(batch, self._try(batch) if batch else (), strict=False):
            self._weigh(edit, report)

    def leads(self) -> Iterator[Edit]:
        """The edits that help most without being enough."""
        for _, edit in sorted(self.helpful, key=lambda item: item[0])[:3]:
            yield edit
