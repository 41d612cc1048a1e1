"""Mend it, and go on: part by part, find an edit, prove it, and carry on from the mended text."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from grader.assignment.parts import Check, Part
from grader.judge.compare import Observations
from grader.judge.findings import Findings
from grader.mend.bench import Bench
from grader.mend.faults import fail_alike, find_faults
from grader.mend.observer import OWN, Observer
from grader.mend.program import Program
from grader.mend.repeats import could_make_the_calls, earlier_like
from grader.mend.search import Proposal, Search, share_code
from grader.mend.unwritten import awaits_code, is_unwritten
from grader.mend.version import Version, prove
from grader.model.edit import Sources
from grader.model.outcome import Frame, Outcome
from grader.model.trail import Place, Trail
from grader.sandbox.session import StandIns
from grader.sandbox.watching import PLAIN_RUN

EFFORT = 450_000  # for one submission; runs.py has the unit
SMALL_SHARE, USUAL_SHARE, LARGE_SHARE = 0.08, 0.28, 0.5  # of what is left, for one search
MOST_EDITS = 10
MOST_PROOFS = 3  # for one search


def mend(
    observer: Observer, sources: Sources, parts: Sequence[Part], seen: Observations, search: bool
) -> Findings:
    """`seen` is what the parts' checks gave for the sources as handed in."""
    mending = _Mending(observer, sources, parts, seen)
    mending.effort = EFFORT if search else 0
    with closing(mending.bench), _collector_paused():
        for part in parts:
            if mending.now.failing(part):
                mending.take(part)
    return find_faults(observer, sources, parts, mending.now.steps, mending.findings())


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A search makes many small objects, and Python would look through them all again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _can_be_followed(outcome: Outcome) -> bool:
    """On the bench, which a check that ended its process would end too."""
    return outcome.ran_away or not (outcome.fatal or outcome.failure == "blocked")


class _Mending:
    def __init__(
        self, observer: Observer, sources: Sources, parts: Sequence[Part], seen: Observations
    ) -> None:
        self.observer, self.key, self.parts = observer, observer.key, parts
        self.bench = Bench(observer)
        self.handed_in = dict(seen)
        self.now = Version(Program(sources, self.key.assignment), dict(seen))
        self.effort = 0.0  # left for searches
        self.trails: dict[Check, Trail] = {}
        self.feeds: dict[Check, Mapping[Place, bool]] = {}  # as the last search found
        self.passing: dict[Part, list[Trail]] = {}
        self.repeats: dict[Check, Check] = {}
        self.dead_ends: set[tuple[Frame, ...]] = set()  # crashes for which no mend was found
        self._followed: dict[tuple[Program, Check, bool], Trail | None] = {}
        self.unwritten: set[Part] = set()

    def findings(self) -> Findings:
        return Findings(
            self.handed_in,
            self.now.seen,
            self.now.program.sources,
            self.key.telling,
            trails=self.trails,
            passing=self.passing,
            repeats=self.repeats,
            unwritten=frozenset(self.unwritten),
        )

    def take(self, part: Part) -> None:
        """Mend what can be mended in a part, and gather evidence on the rest."""
        if is_unwritten(part, self.now, self.key, self._trail):
            self.unwritten.add(part)
            return
        retried = self.observer.over_stand_ins(self.now.program.sources, part, self.now.seen)
        self.now.seen.update(retried)
        if not self.now.steps or all(compared.ok for compared in retried.values()):
            self.handed_in |= retried

        before, hopeless = self.now, list[Check]()
        while probes := list(self._probes(part, hopeless)):
            probe = self._hardest_of_the_first(probes)
            if not self._mend_check(probe):
                hopeless += [probe, probes[0]]
        # Edits that put little right, of much that fails alike, may be mere accidents.
        put_right = [c for c, now in self.now.seen.items() if now.ok and not before.seen[c].ok]
        left = self.now.failing(part)
        related = any(
            fail_alike(before.seen[check], before.seen[other], self.key)
            for check in put_right
            for other in left
        )
        if related and 2 * self._worth(put_right) < self._worth(left):
            self.now = before

        for check in self.now.failing(part):
            if trail := self._trail(check):
                self.trails[check] = trail._replace(feeds=self.feeds.get(check, {}))
                if earlier := earlier_like(check, trail, self.trails, self.now, self.key):
                    self.repeats |= dict.fromkeys(self._with_those_skipped(check), earlier)
        if any(check in self.trails for check in part.checks):
            self.passing[part] = self._passing(part)

    def _with_those_skipped(self, check: Check) -> list[Check]:
        """After a check has had to be stopped, the rest of its part is not run."""
        checks, was_stopped = check.part.checks, self.now.seen[check].outcome.fatal
        return checks[checks.index(check) :] if was_stopped else [check]

    def _worth(self, checks: Sequence[Check]) -> float:
        points = self.key.assignment.manifest.parts
        return sum(check.share * points[check.part.name] for check in checks)

    def _probes(self, part: Part, hopeless: Sequence[Check]) -> Iterator[Check]:
        """The failing checks for which a search is worth its effort, in the author's order."""
        seen = self.now.seen
        rules = [check.after for check in part.checks if check.after and check.after.is_rule]
        if not self.effort or len(self.now.steps) >= MOST_EDITS:
            return
        if any(seen[rule].wrong for rule in rules):
            return  # to break a rule is no slip
        for check in self.now.failing(part):
            compared, outcome = seen[check], seen[check].outcome
            rests_on = [c for c in (check.builds_on, check.after) if c and not c.is_rule]
            if check.is_rule or self.key.counts_work(check):
                continue
            if not _can_be_followed(outcome):
                continue
            if awaits_code(compared, self.now.program) or not all(seen[c].ok for c in rests_on):
                continue
            if part.needs and not compared.premise_holds:
                continue
            if outcome.failure and any(map(self._is_broken, part.needs)):
                continue
            if not any(fail_alike(compared, seen[other], self.key) for other in hopeless):
                yield check

    def _hardest_of_the_first(self, probes: Sequence[Check]) -> Check:
        """Of the checks that stop where the first does, the hardest to pass by accident."""
        seen = self.now.seen
        trace = seen[probes[0]].outcome.trace[-1:]
        alike = [check for check in probes if trace and seen[check].outcome.trace[-1:] == trace]
        return max(alike, key=self.key.numbers, default=probes[0])

    def _is_broken(self, part: Part) -> bool:
        """Whether it fails its plainest check, so that nothing on top of it can be right."""
        telling = [check for check in part.checks if check in self.key.telling]
        return part in self.unwritten or not all(self.now.seen[check].ok for check in telling[:1])

    def _stand_ins(self, check: Check) -> StandIns:
        if not self.now.seen[check].over_stand_ins:
            return OWN
        return self.observer.stand_ins(self.now.program.sources, check.part, self.now.seen)

    def _trail(self, check: Check) -> Trail | None:
        outcome = self.now.seen[check].outcome
        if self.key.counts_work(check) or not _can_be_followed(outcome):
            return None
        run = self.now.program, check, self.now.seen[check].over_stand_ins
        if run not in self._followed:
            sources, stand_ins = self.now.program.sources, self._stand_ins(check)
            self._followed[run] = self.bench.trail(sources, check, stand_ins, outcome.ran_away)
        return self._followed[run]

    def _passing(self, part: Part) -> list[Trail]:
        """The trails of a few plain checks that pass, in the part and in those it rests on."""
        checks = [
            check
            for other in (part, *part.needs, *part.follows)
            for check in other.checks
            if self.now.seen[check].ok and check in self.key.telling and not check.builds_on
        ]
        own = [check for check in checks if check.part is part][:4]
        others = [check for check in checks if check.part is not part][: 6 - len(own)]
        return list(filter(None, map(self._trail, own + others)))

    def _mend_check(self, probe: Check) -> bool:
        if probe.part.over and (trail := self._trail(probe)):
            repeats = earlier_like(probe, trail, self.trails, self.now, self.key)
            if repeats or self._runs_a_wrong_layer(probe, trail):
                return False
        outcome = self.now.seen[probe].outcome
        stop = outcome.trace
        if stop in self.dead_ends or (outcome.ran_away and not self._trail(probe)):
            return False
        effort = self._effort_for(probe)
        refuted: list[Proposal] = []
        for share in (1, 0.5):  # an accident of the public inputs may have ended the first search
            proposals = self._proposals(probe, effort * share, refuted)
            for number in range(min(len(proposals), MOST_PROOFS)):
                if proved := prove(self.observer, self.now, self.parts, probe, proposals[number:]):
                    self.now = proved
                    return True
            if not proposals or len(proposals) > MOST_PROOFS or not self.effort:
                break
            refuted = proposals
        if stop:
            self.dead_ends.add(stop)
        return False

    def _effort_for(self, probe: Check) -> float:
        calls_layers = self.key.public.landmarks(probe).calls
        stop = self.now.seen[probe].outcome.trace
        stops_other_parts = any(
            stop and compared.outcome.trace == stop and check.part is not probe.part
            for check, compared in self.now.seen.items()
        )
        if stops_other_parts:  # so much is at stake
            return self.effort * LARGE_SHARE
        needing_calls = [probe] if calls_layers else self.now.failing(probe.part)
        if not all(could_make_the_calls(c, self.now.program, self.key) for c in needing_calls):
            return self.effort * SMALL_SHARE  # a step is missing, unless a name is mistyped
        is_long = calls_layers or ((trail := self._trail(probe)) and trail.steps > PLAIN_RUN)
        return self.effort * (LARGE_SHARE if is_long else USUAL_SHARE)

    def _proposals(self, probe: Check, effort: float, refuted: list[Proposal]) -> list[Proposal]:
        """Where the public inputs do not show the fault, others are drawn."""
        witnesses, passing = self._witnesses(probe), self._passing(probe.part)
        stand_ins, ran_away = self._stand_ins(probe), self.now.seen[probe].outcome.ran_away
        proposals: list[Proposal] = []
        for key in self.key.open_keys():
            self.bench.use(key)
            search = Search(self.bench, key, probe, witnesses, stand_ins, passing, ran_away)
            search.refuted = [proposal.edits[-1].splices for proposal in refuted]
            proposals = search.proposals(self.now.program, effort)
            self.feeds[probe] = search.feeds
            self.effort = max(self.effort - search.spent, 0)
            if not search.misses_the_fault or not self.effort:
                break
        self.bench.use(self.key.public)
        return proposals

    def _witnesses(self, probe: Check) -> list[Check]:
        """The rest of its part, and the hardest check of each other part, a failing one first.

        A layer needs no slow witnesses that only call layers.
        """
        key, seen, found = self.key, self.now.seen, []
        is_a_layer = not key.public.landmarks(probe).calls
        for part in (probe.part, *(other for other in self.parts if other is not probe.part)):
            quick = [c for c in part.checks if not (key.counts_work(c) or key.is_training_run(c))]
            if part is probe.part:
                found += [check for check in quick if check is not probe]
            elif part not in self.unwritten and not any(seen[c].outcome.fatal for c in quick):
                plain = [c for c in quick if not c.builds_on or not seen[c].ok]
                for hardest in sorted(plain, key=lambda c: (seen[c].ok, -key.numbers(c)))[:1]:
                    only_calls = is_a_layer and key.public.landmarks(hardest).calls
                    if not only_calls or share_code(probe.part, part):
                        found.append(hardest)
        return found

    def _runs_a_wrong_layer(self, probe: Check, trail: Trail) -> bool:
        """Without the reference, no right version can stand in for a part that is wrong."""
        called = {call.function for call in trail.calls}
        wrong = [part for part in probe.part.beneath if self._is_broken(part)]
        return not self.key.solution and any(called.intersection(p.functions) for p in wrong)
