"""The edits to try on a failing run, the likeliest first. Each is made only when its turn nears."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from grader.mend import edits
from grader.mend.edits.scope import Scope
from grader.mend.edits.statements import indentation
from grader.mend.edits.steps import missing_steps, restored
from grader.mend.edits.typos import typos
from grader.mend.functions import Function, Statement
from grader.mend.suspects import READS_A_SETTING, Suspects, Suspicion
from grader.model.edit import Edit, Kind, Sources, Splice
from grader.model.trail import Place

MOST_STATEMENTS = 120
_NOT_IN_A_VALUE = (Kind.AXIS, Kind.IN_PLACE, Kind.ORDER, Kind.GRADIENT)  # no digest tells these
Batch = tuple[float, Callable[[], Iterable[Edit]]]  # the least surprise in it, and how to make it


class Candidates:
    def __init__(self, suspects: Suspects, graded: Sequence[Function], keys: Sequence[str]) -> None:
        self.suspects, self.program = suspects, suspects.program
        self.graded, self.keys = graded, keys
        self.made = 0
        self._likely = cache(
            lambda scope, at: list(edits.likely(scope, scope.function.statements[at]))
        )

    def __iter__(self) -> Iterator[Edit]:
        batches = sorted(self._batches(), key=lambda batch: batch[0], reverse=True)
        waiting: list[tuple[float, tuple[Splice, ...], Edit]] = []
        given: set[tuple[Splice, ...]] = set()
        while batches or waiting:
            if batches and (not waiting or batches[-1][0] <= waiting[0][0]):
                for edit in batches.pop()[1]():
                    self.made += 1
                    heapq.heappush(waiting, (round(edit.surprise, 6), edit.splices, edit))
                continue
            edit = heapq.heappop(waiting)[2]
            if edit.splices not in given and _fits(edit, self.program.sources):
                given.add(edit.splices)
                yield edit

    def _batches(self) -> Iterator[Batch]:
        trail = self.suspects.trail
        ran = [f for f in dict.fromkeys(map(self.program.function_at, trail.lines)) if f]
        if broken := [function for function in ran if function.broken]:
            yield 0, partial(typos, broken[-1])
            return
        functions = list(dict.fromkeys([*ran, *self.graded]))
        files = list(dict.fromkeys(function.file for function in functions))
        statements: list[tuple[Scope, int, Suspicion | None]] = []  # None: it did not run
        for function in (function for function in functions if not function.broken):
            scope = Scope(function, self.program, trail, files, self.keys)
            yield 1, partial(restored, scope)
            for at, statement in enumerate(function.statements if function in ran else ()):
                did_run = any(Place(function.file, line) in trail.lines for line in statement.lines)
                if did_run and function.written:
                    yield 1, partial(missing_steps, scope, statement)
                if not function.written.isdisjoint(statement.lines):
                    suspicion = self.suspects.suspicion(function, statement) if did_run else None
                    statements.append((scope, at, suspicion))
        statements.sort(key=lambda item: item[2] or Suspicion(9, 9, 0))
        statements = statements[:MOST_STATEMENTS]

        for scope, at, suspicion in statements:
            if suspicion:
                likely = partial(self._likely, scope, at)
                unlikely = partial(edits.unlikely, scope, scope.function.statements[at])
                yield suspicion.elsewhere + 0.5, partial(self._weighed, likely, suspicion)
                bonus = READS_A_SETTING if self.suspects.odd_settings else 0
                least = suspicion.in_its_value + edits.UNLIKELY_FROM + bonus
                yield least, partial(self._weighed, unlikely, suspicion)
            else:  # perhaps it should have run
                yield 1.5, partial(indentation, scope, scope.function.statements[at])
        if suspicions := [suspicion.elsewhere for _, _, suspicion in statements if suspicion]:
            yield min(suspicions) + edits.REPEATED_FROM, partial(self._repeated, statements)

    def _weighed(self, make: Callable[[], Iterable[Edit]], suspicion: Suspicion) -> Iterator[Edit]:
        for edit in make():
            yield edit._replace(surprise=edit.surprise + self._extra(edit, suspicion))

    def _extra(self, edit: Edit, suspicion: Suspicion) -> float:
        file, start, end, new = edit.splices[0]
        in_value = start >= suspicion.value_starts and edit.kind not in _NOT_IN_A_VALUE
        extra = suspicion.in_its_value if in_value else suspicion.elsewhere
        for name in self.suspects.odd_settings:
            if name in new and name not in self.program.sources[file][start:end]:
                return extra + READS_A_SETTING
        return extra

    def _repeated(
        self, statements: Sequence[tuple[Scope, int, Suspicion | None]]
    ) -> Iterator[Edit]:
        """A crash hides the later places, so statements that did not run take part too."""
        of_line: dict[Place, Suspicion] = {}
        by_statement = []
        for scope, at, suspicion in statements:
            statement: Statement = scope.function.statements[at]
            by_statement.append((scope.function.name, self._likely(scope, at)))
            if suspicion:
                of_line |= {Place(scope.function.file, line): suspicion for line in statement.lines}
        for edit in edits.repeated(by_statement, self.program.sources):
            if extras := [self._extra(edit, of_line[at]) for at in edit.places if at in of_line]:
                yield edit._replace(surprise=edit.surprise + sum(extras) / len(extras))


def _fits(edit: Edit, sources: Sources) -> bool:
    """Whether it changes something, and adds no line."""
    for file, start, end, new in edit.splices:
        old = sources[file][start:end]
        if new == old or new.count("\n") > old.count("\n"):
            return False
    return True
