"""All that running a submission found out. Prices and words are made from this alone."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from grader.assignment.mistakes import Mistake
from grader.assignment.parts import Check, Part
from grader.judge.compare import Observations
from grader.model.edit import Kind, Sources
from grader.model.outcome import Outcome
from grader.model.signature import Signature
from grader.model.trail import Place, Trail


class Mend(NamedTuple):
    """A small edit that is proved to remove a fault."""

    kind: Kind
    places: tuple[Place, ...]  # where to point, best first
    changed: tuple[Place, ...]  # the lines that it changes
    repeated: bool  # it is one edit made at several places
    edits: int  # more than one, if it took several on one line
    size: float  # what it and the mends before it add to their function, as a share of the whole
    stop: Outcome | None = None  # how the fault makes a check stop, if it does


class Fault(NamedTuple):
    part: Part  # the first that it makes fail, which pays for it
    checks: frozenset[Check]  # those of that part that it makes fail
    mistake: Mistake | None = None
    mend: Mend | None = None
    computes: bool = False  # without a mend: its values show it to be the named mistake
    signature: Signature | None = None  # if no edit of the solution names it


@dataclass(frozen=True)
class Findings:
    handed_in: Observations
    mended: Observations  # of the text with every mend made
    text: Sources  # that text
    telling: frozenset[Check]  # the checks that only real work can pass
    faults: list[Fault] = field(default_factory=list)
    trails: dict[Check, Trail] = field(default_factory=dict)  # of checks that still fail
    passing: dict[Part, list[Trail]] = field(default_factory=dict)  # of related checks that pass
    # Checks that still fail just as one of an earlier part does, each with that one.
    repeats: dict[Check, Check] = field(default_factory=dict)
    unwritten: frozenset[Part] = frozenset()

    def wrong_part_called(self, check: Check) -> Part | None:
        """An earlier part with no mend, whose code a failing check ran for want of a right one.

        The parts that it needs or follows are left out: pricing has rules for those.
        """
        part, compared, trail = check.part, self.mended[check], self.trails.get(check)
        called = {frame.function for frame in compared.outcome.trace}
        called = (called | (trail.functions if trail else set())) - set(part.functions)
        unmended = (
            f.part for f in self.faults if not f.mend and not self.telling.isdisjoint(f.checks)
        )
        for other in takewhile(lambda other: other is not part, unmended):
            is_linked = other in (*part.needs, *part.follows)
            was_served = other in part.beneath and not compared.lacks_stand_ins
            if not (is_linked or was_served) and called.intersection(other.functions):
                return other
        return None

    def layers_called(self, part: Part) -> list[Part]:
        """The parts beneath this one that its failing checks ran, or stopped in."""
        failing = [self.mended[check] for check in part.checks if not self.mended[check].ok]
        trails = [self.trails[c.check] for c in failing if c.check in self.trails]
        called = {call.function for trail in trails for call in trail.calls}
        called |= {frame.function for c in failing for frame in c.outcome.trace}
        if any(compared.outcome.failure == "blocked" for compared in failing):
            return part.beneath
        return [other for other in part.beneath if called.intersection(other.functions)]
