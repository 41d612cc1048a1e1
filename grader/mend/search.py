"""Looks for a few small edits after which a failing check passes."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.assignment.parts import Check, Part
from grader.mend.bench import Bench, Report
from grader.mend.candidates import Candidates
from grader.mend.edits.repeated import difference
from grader.mend.key import Key
from grader.mend.program import Program
from grader.mend.queue import Queue
from grader.mend.runs import AN_EDIT_MADE, Effort, Runs
from grader.mend.suspects import Suspects
from grader.model.edit import Edit, Kind, Splice, edited
from grader.model.glance import Glance
from grader.model.trail import Place, Trail
from grader.sandbox.session import StandIns

BATCH_EFFORT = 2000
MOST_REPEATED = 8  # changes, in one search, that are also tried at several places at once
MOST_MOVED = 20  # other places at which a change that works is tried
MOST_DEPTH = 3  # edits, to make one check pass
FIRST_SHARE, SINGLES_SHARE, A_LEADS_SHARE = 0.2, 0.75, 0.1  # of a search's effort
# How much less surprising an edit counts as for each thing that it puts right.
A_CHECK, A_VALUE, A_LANDMARK = 6, 2, 1.2
A_REPEAT = 1  # and how much more, if one slip would have to be made at several places
A_REDIRECTION = 1.5  # or if it renames a result to suit a later line, which is likelier at fault


class Rivalry(NamedTuple):
    """Once an edit works, how far others are still tried."""

    surprise: float  # beyond its own
    wait: float  # the same, with the delay that a glance gave them
    effort: float
    tries: int  # at least, however much effort a try takes


FOR_RIVALS = Rivalry(2, 3.3, 20_000, 150)
FOR_RIVALS_IF_IN_DOUBT = Rivalry(3.5, 5, 36_000, 150)


class Proposal(NamedTuple):
    edits: tuple[Edit, ...]  # each applies to the text that the one before it made
    rank: float  # lower is likelier
    passed: int  # checks


@dataclass
class Search:
    bench: Bench
    key: Key  # one that is no secret
    probe: Check  # the failing check to put right
    witnesses: Sequence[Check]  # others, to tell a good edit from a harmful one
    stand_ins: StandIns
    passing: Sequence[Trail]  # of related checks that pass
    ran_away: bool  # the probe, as it was observed
    refuted: Collection[tuple[Splice, ...]] = ()  # edits that passed here, but were not proved
    effort: Effort = field(default_factory=Effort)
    misses_the_fault: bool = False  # on this key's inputs, the check passes as it is
    feeds: Mapping[Place, bool] = field(default_factory=dict)  # as in a Trail

    @property
    def spent(self) -> float:
        return self.effort.spent

    def proposals(
        self, program: Program, effort: float, made: Sequence[Edit] = ()
    ) -> list[Proposal]:
        """The likeliest first. Single edits go first; then those that help get a second.

        `made` are the edits that helped on the way to this program.
        """
        stop = self.spent + effort
        trail = self.bench.trail(program.sources, self.probe, self.stand_ins, self.ran_away)
        if trail is None:
            return []
        tries = _Tries(self, program, trail, made)
        if not tries.before or self.probe.id in tries.before.passed:
            self.misses_the_fault |= not made and tries.before is not None
            return []
        self.feeds = self.feeds if made else tries.feeds
        if len(made) + 1 < MOST_DEPTH:
            tries.run_until(stop - effort * (1 - FIRST_SHARE))
            for lead in tries.strong_leads():
                if found := self._after(lead, program, effort * FIRST_SHARE, made):
                    return found
            tries.run_until(stop - effort * (1 - SINGLES_SHARE))
            for lead in tries.leads():
                if self.spent >= stop - effort * A_LEADS_SHARE / 2:
                    break
                share = max(effort * A_LEADS_SHARE, (stop - self.spent) / 4)
                if found := self._after(lead, program, share, made):
                    return found
        tries.run_until(stop)
        tries.try_elsewhere()
        return tries.best_first()

    def _after(
        self, lead: Edit, program: Program, effort: float, made: Sequence[Edit]
    ) -> list[Proposal]:
        changed = Program(edited(program.sources, [lead]), program.assignment)
        found = self.proposals(changed, effort, [*made, lead])
        return [Proposal((lead, *other.edits), *other[1:]) for other in found]


def share_code(part: Part, other: Part) -> bool:
    return part in (other, *other.needs, *other.follows) or bool({*part.needs} & {*other.needs})


def _is_within(smaller: Proposal, larger: Proposal) -> bool:
    """Whether a part of an edit does as well, so that its other places are innocent."""
    is_a_part = set(smaller.edits[0].splices) < set(larger.edits[0].splices)
    return is_a_part and smaller.passed >= larger.passed


class _Tries:
    """The single edits of one text, tried in order."""

    def __init__(
        self, search: Search, program: Program, trail: Trail, made: Sequence[Edit]
    ) -> None:
        self.search, self.program = search, program
        key, probe = search.key, search.probe
        checks = [probe, *search.witnesses]
        self.runs = Runs(search.bench, program, checks, trail, search.stand_ins, search.effort)
        self.before = before = self.runs.unedited()
        gives_wrong_values = before and before.right >= 0 and probe.id not in before.passed
        self.feeds = self.runs.feeds(before) if before and gives_wrong_values else {}
        trail, proven = trail._replace(feeds=self.feeds), program.graded_before(probe.part)
        suspects = Suspects(program, trail, key.landmarks(probe), search.passing, proven)
        self.candidates = Candidates(suspects, probe.part, key.expected(probe), made)
        self.queue = Queue(iter(self.candidates))
        self.asks_for_numbers = bool(key.numbers(probe))
        self.counted = 0  # of the edits made
        self.tried = set(search.refuted)
        self.repeated: dict[bool, set[tuple[Kind, str, str]]] = {False: set(), True: set()}
        self.helpful: list[tuple[float, Edit]] = []
        self.strong: set[Edit] = set()  # those of them that put a whole value right
        self.hits: list[Proposal] = []
        self.complete = False  # one of them leaves no related check failing
        self.settled: dict[tuple[Place, ...], float] = {}  # the lines of those, with the surprise
        self.rejoins: Place | None = None  # where one of those gives a value of the solution's
        self.give_up_at = math.inf

    def _try(self, edits: Iterable[Edit]) -> None:
        self.search.effort.spent += AN_EDIT_MADE * (self.candidates.made - self.counted)
        self.counted = self.candidates.made
        new = [edit for edit in edits if edit.splices not in self.tried]
        self.tried.update(edit.splices for edit in new)
        for edit, report in zip(new, self.runs.tries(new), strict=False):
            self._weigh(edit, report)

    def run_until(self, spent: float) -> None:
        search, queue = self.search, self.queue
        while search.spent < min(spent, self.give_up_at) and search.bench.usable:
            if queue.is_empty:
                return
            batch, effort = [], 0.0
            for edit in queue.due():
                if self._is_outdone(edit):
                    continue
                batch.append(edit)
                effort += self.runs.effort_of(edit)
                if effort > BATCH_EFFORT:
                    break
            if not batch:
                queue.look_further(self.runs.glances)
            self._try(batch)

    def _is_outdone(self, edit: Edit) -> bool:
        if edit.surprise > self.settled.get(edit.places, math.inf):
            return True
        if self.rejoins is None or edit in self.runs.promising:
            return False
        # Only an earlier line could then be the true fault, and only one that feeds it.
        place, function_at = min(edit.places), self.program.function_at
        is_later = place >= self.rejoins and function_at(place) is function_at(self.rejoins)
        return is_later or (bool(self.feeds) and not self.feeds.get(edit.places[0]))

    def _weigh(self, edit: Edit, after: Report) -> None:
        before, probe = self.before, self.search.probe
        assert before
        gain = A_LANDMARK * (after.reached - before.reached)
        if probe.id in after.passed:
            if before.passed <= after.passed:
                gain -= A_REPEAT if len(edit.places) == len(edit.splices) > 1 else 0
                gain -= A_REDIRECTION if edit.kind is Kind.TARGET and len(edit.places) > 1 else 0
                rank = edit.surprise - gain - A_CHECK * len(after.passed)
                self.hits.append(Proposal((edit,), rank, len(after.passed)))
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
            if after.right > before.right >= 0:
                self.strong.add(edit)
        gets_further = after.right < 0 and after.error < before.error
        if after.right > before.right or after.reached > before.reached or gets_further:
            self._try_repeated(edit)

    def _try_repeated(self, edit: Edit) -> None:
        """An edit that puts something right may be needed at more places."""
        change = difference(edit, self.program.sources)
        # Many edits get past a crash by avoiding its line. They must not crowd out those on it.
        repeated = self.repeated[edit.places[0] in self.candidates.suspects.crash]
        if len(repeated) < MOST_REPEATED and change not in repeated:
            repeated.add(change)
            self._try(self.candidates.repeating(edit))

    def _allow_for_rivals(self, edit: Edit, after: Report) -> None:
        """Look on a little for a better edit, and longer while related checks still fail."""
        search, part = self.search, self.search.probe.part
        related = {check.id for check in search.witnesses if share_code(part, check.part)}
        if related <= after.passed:
            if edit in self.runs.promising and not self.complete:
                self.rejoins = edit.places[0]
            self.complete = True
            if edit.kind is not Kind.INDEX:  # a count may be right for these sizes only
                self.settled[edit.places] = min(
                    edit.surprise, self.settled.get(edit.places, math.inf)
                )
        # One change at several places may only make up for a single wrong number before them.
        is_repeated = len({splice.text for splice in edit.splices}) < len(edit.splices)
        is_plain = self.complete and not (is_repeated and self.asks_for_numbers)
        margin, wait, effort, tries = FOR_RIVALS if is_plain else FOR_RIVALS_IF_IN_DOUBT
        effort = max(effort, tries * self.runs.effort_of(edit))
        self.queue.most_surprise = min(self.queue.most_surprise, edit.surprise + margin)
        self.queue.last_turn = min(self.queue.last_turn, edit.surprise + wait)
        self.give_up_at = min(self.give_up_at, search.spent + effort)

    def try_elsewhere(self) -> None:
        """A change that works on one line may belong on another, where it puts more right."""
        best = [hit.edits[0] for hit in self.best_first()[:3]]
        most = self.queue.most_surprise + (3 if self.complete else 4)
        for edit in best:
            alike = self.candidates.moved(edit)
            alike = sorted((e for e in alike if e.surprise < most), key=lambda e: e.surprise)[
                :MOST_MOVED
            ]
            glances = zip(alike, self.runs.glances(alike), strict=True)
            self._try(other for other, glance in glances if glance is not Glance.FUTILE)
            if not self.complete:
                self._try(self.candidates.repeating(edit))
        for hit in () if self.complete else self.best_first()[:3]:
            self._try(self.candidates.as_steps(hit.edits[0]))

    def best_first(self) -> list[Proposal]:
        """Of two that are as likely, the later line may only make up for the earlier."""
        several = [hit for hit in self.hits if len(hit.edits[0].splices) > 1]
        wider = {hit for hit in several if any(_is_within(other, hit) for other in self.hits)}
        needed = (hit for hit in self.hits if hit not in wider)
        return sorted(needed, key=lambda hit: (round(hit.rank, 6), hit.edits[0].splices))

    def leads(self) -> list[Edit]:
        """The edits that help most, if none is enough."""
        ranked = [] if self.hits else sorted(self.helpful, key=lambda item: item[0])
        return [edit for _, edit in ranked[:3]]

    def strong_leads(self) -> list[Edit]:
        """The best lead, if it is so plain that two edits are likelier than one rare edit."""
        return [edit for edit in self.leads()[:1] if edit in self.strong]
