"""A text of the submission with what its checks gave, and the proof that leads to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.assignment.parts import Check, Part
from grader.judge.compare import Observations
from grader.mend.observer import Observer
from grader.mend.program import Program
from grader.mend.search import Proposal
from grader.model.edit import Edit, Sources, changed_lines, edited
from grader.model.trail import Place

RIVAL_MARGIN = 4  # an edit that is this nearly as likely has its line shown too


class Step(NamedTuple):
    """One proved edit."""

    probe: Check  # which it was found for
    edit: Edit
    rivals: tuple[Place, ...]  # where another edit would have done nearly as well
    before: Sources
    after: Sources

    @property
    def part(self) -> Part:
        return self.probe.part


class Version(NamedTuple):
    program: Program
    seen: Observations
    steps: tuple[Step, ...] = ()  # that led here from the text as handed in

    def failing(self, part: Part) -> list[Check]:
        return [check for check in part.checks if not self.seen[check].ok]


def prove(
    observer: Observer,
    old: Version,
    parts: Sequence[Part],
    probe: Check,
    proposals: Sequence[Proposal],
) -> Version | None:
    """The first proposal, run afresh on the secret inputs: the probe passes and nothing breaks."""
    best, *others = proposals
    as_good = [other for other in others if other.passed >= best.passed]
    rivals = [
        other.edits[-1].places[0] for other in as_good if other.rank <= best.rank + RIVAL_MARGIN
    ]
    text, steps = old.program.sources, list(old.steps)
    for edit in best.edits:
        before, text = text, edited(text, [edit])
        steps.append(
            Step(probe, edit, tuple(rivals if edit is best.edits[-1] else ()), before, text)
        )

    lines = changed_lines(old.program.sources, text)
    changed = list(map(old.program.function_at, lines))
    names = {function.name.partition(".")[0] for function in changed if function}
    seen = dict(old.seen)
    for part in parts:
        stalls = any(old.seen[check].outcome.fatal for check in part.checks)
        is_due = None in changed or (old.failing(part) and not stalls)
        if is_due or names & _all_that_it_runs(part, old.program):
            seen |= observer.observe(text, [part])
            if parts.index(part) <= parts.index(probe.part):
                seen |= observer.over_stand_ins(text, part, seen)
    broken = [check for check in seen if old.seen[check].ok and not seen[check].ok]
    if not seen[probe].ok or not all(map(observer.key.counts_work, broken)):
        return None
    ran = [check for check in seen if not old.seen[check].outcome.failure]
    stops = {Place(*frame[:2]) for check in ran for frame in seen[check].outcome.trace}
    earlier = [check for check in ran if parts.index(check.part) < parts.index(probe.part)]
    if not stops.isdisjoint(lines) or any(seen[check].outcome.failure for check in earlier):
        return None  # the edit fits some inputs by accident
    return Version(Program(text, old.program.assignment), seen, tuple(steps))


def _all_that_it_runs(part: Part, program: Program) -> set[str]:
    names = program.mentions([*part.functions, *part.layers])
    return names.union(*(_all_that_it_runs(other, program) for other in part.needs))
