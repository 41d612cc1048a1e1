"""The edits of one statement, each weighed by how suspect the statement is."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from grader.mend import edits
from grader.mend.edits.repeated import in_one_statement
from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site, sites
from grader.mend.edits.statements import GUARD, guarded
from grader.mend.functions import Statement
from grader.mend.suspects import Suspicion
from grader.model.edit import Edit, Kind, Splice
from grader.model.trail import Place

READS_A_SETTING = -1.5  # an edit brings in one that differs from the checks that passed
REPEATED_TIERS = 4  # the first so many: only a likely slip is made twice
# No digest tells these.
_NOT_IN_A_VALUE = {Kind.AXIS, Kind.IN_PLACE, Kind.SHARED, Kind.ORDER, Kind.GRADIENT}
Weighed = tuple[float, tuple[Splice, ...], Edit]  # with the suspicion of its line added in
Batch = tuple[float, Callable[[], Iterable[Weighed]]]  # about its least surprise, and its maker


@dataclass
class Scales:
    """What all the statements of one search share."""

    odd_settings: Collection[str]  # an edit that brings one in is likelier
    favoured: dict[Kind, float]
    weighed: int = 0  # edits, so far


class StatementEdits:
    """A statement of the student's, with its edits as far as they have been made."""

    def __init__(
        self, scope: Scope, statement: Statement, suspicion: Suspicion | None, scales: Scales
    ) -> None:
        self.scope, self.statement, self._scales = scope, statement, scales
        self.did_run, self.suspicion = suspicion is not None, suspicion or Suspicion(9, 9, 0)
        self._made: dict[object, list[Weighed]] = {}

    @cached_property
    def text(self) -> str:
        lines = self.statement.lines
        return "\n".join(self.scope.function.module.lines[lines.start - 1 : lines.stop - 1])

    @cached_property
    def _sites(self) -> dict[bool, list[Site]]:
        """By whether they lie in its value."""
        found: dict[bool, list[Site]] = {False: [], True: []}
        for site in sites(self.scope, self.statement):
            found[site.start >= self.suspicion.value_starts].append(site)
        return found

    def holds(self, place: Place) -> bool:
        return place.file == self.scope.function.file and place.line in self.statement.lines

    def batches(self) -> Iterator[Batch]:
        in_its_value, elsewhere, _ = self.suspicion
        early = READS_A_SETTING if self._scales.odd_settings else 0
        favour = min(self._scales.favoured.values(), default=0)
        yield elsewhere + 0.5 + favour, self._whole
        yield elsewhere + GUARD, lambda: self._weighed(guarded(self.scope, self.statement))
        for tier in edits.TIERS:
            least = tier.least + early + (favour if tier in edits.TIERS[:2] else 0)
            yield elsewhere + least, partial(self._of_tier, tier, False)
            least += elsewhere if tier.changes_shape else in_its_value
            yield least, partial(self._of_tier, tier, True)

    def likely(self, tiers: int) -> Iterator[Weighed]:
        """Those of the first tiers, and all others that have been made."""
        yield from self._whole()
        for number, tier in enumerate(edits.TIERS):
            for in_value in (False, True):
                if number < tiers or (tier, in_value) in self._made:
                    yield from self._of_tier(tier, in_value)

    def _whole(self) -> list[Weighed]:
        if None not in self._made:
            self._made[None] = self._weighed(edits.of_statement(self.scope, self.statement))
        return self._made[None]

    def _of_tier(self, tier: edits.Tier, in_value: bool) -> list[Weighed]:
        if (tier, in_value) not in self._made:
            made = tier.edits(self._sites[in_value])
            if tier in edits.TIERS[:REPEATED_TIERS]:
                made += in_one_statement(made, self.scope.program.sources)
            self._made[tier, in_value] = self._weighed(made)
        return self._made[tier, in_value]

    def _weighed(self, made: Iterable[Edit]) -> list[Weighed]:
        in_its_value, elsewhere, value_starts = self.suspicion
        settings, source = self._scales.odd_settings, self.scope.function.module.text
        favoured, found = self._scales.favoured, []
        for edit in made:
            splices, kind, surprise, _ = edit
            _, start, end, new = splices[0]
            in_value = start >= value_starts and kind not in _NOT_IN_A_VALUE
            surprise += (in_its_value if in_value else elsewhere) + favoured.get(kind, 0)
            if settings and any(name in new and name not in source[start:end] for name in settings):
                surprise += READS_A_SETTING
            found.append((surprise, splices, edit))
        self._scales.weighed += len(found)
        return found
