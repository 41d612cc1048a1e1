"""The edits to try on a failing run, the likeliest first. Each is made only when its turn nears."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from grader.assignment.parts import Part
from grader.assignment.script import names_set
from grader.mend.edits import of_function
from grader.mend.edits.outside import misnamed
from grader.mend.edits.repeated import difference, together
from grader.mend.edits.scope import Scope
from grader.mend.edits.statements import indentation
from grader.mend.edits.steps import for_every_use, missing_steps
from grader.mend.edits.typos import typos
from grader.mend.functions import Function
from grader.mend.key import Expected
from grader.mend.statement_edits import REPEATED_TIERS, Batch, Scales, StatementEdits, Weighed
from grader.mend.suspects import CRASHES, Suspects, Suspicion
from grader.model.edit import Edit, Kind, Sources, Splice
from grader.model.trail import Place

MOST_STATEMENTS = 120
SAME_KIND = -1.5  # off the surprise: where one edit helped, the next is likely to be like it


class Candidates:
    def __init__(
        self, suspects: Suspects, part: Part, expected: Expected, made: Sequence[Edit]
    ) -> None:
        self.suspects, self.program = suspects, suspects.program
        self._part, self._keys = part, list(expected)
        favoured = {edit.kind: SAME_KIND for edit in made}
        favoured |= suspects.favoured_kinds(expected.values())
        self._scales = Scales(suspects.odd_settings, favoured)
        self._statements: list[StatementEdits] = []

    @property
    def made(self) -> int:
        return self._scales.weighed

    def __iter__(self) -> Iterator[Edit]:
        batches = sorted(self._plan(), key=lambda batch: batch[0], reverse=True)
        waiting: list[Weighed] = []
        given: set[tuple[Splice, ...]] = set()
        while batches or waiting:
            if batches and (not waiting or batches[-1][0] <= waiting[0][0]):
                for weighed in batches.pop()[1]():
                    heapq.heappush(waiting, weighed)
                continue
            surprise, splices, edit = heapq.heappop(waiting)
            if splices not in given and _fits(edit, self.program.sources):
                given.add(splices)
                yield Edit(splices, edit.kind, surprise, edit.places)

    def _plan(self) -> Iterator[Batch]:
        trail = self.suspects.trail
        ran = [f for f in dict.fromkeys(map(self.program.function_at, trail.lines)) if f]
        if broken := [function for function in ran if function.broken]:
            yield 0, partial(self._weighed, 0, typos, broken[-1])
            return
        functions = list(dict.fromkeys([*ran, *self.program.functions_of(self._part)]))
        files = list(dict.fromkeys(function.file for function in functions))
        for function, name in self.program.misnamed(self._part):
            yield 0, partial(self._weighed, 0, misnamed, function, name)
        self._statements += self._constants_read(ran, files)
        for function in (function for function in functions if not function.broken):
            scope = Scope(function, self.program, trail, files, self._keys, self.suspects.lacking)
            yield 0, partial(self._weighed, 0, of_function, scope)
            for statement in function.statements if function in ran else ():
                did_run = not scope.ran.isdisjoint(statement.lines)
                if did_run and function.written:
                    shift = CRASHES if scope.stops_at(statement) else 0
                    yield 1 + shift, partial(self._weighed, shift, missing_steps, scope, statement)
                if not function.written.isdisjoint(statement.lines):
                    suspicion = self.suspects.suspicion(function, statement) if did_run else None
                    self._statements.append(
                        StatementEdits(scope, statement, suspicion, self._scales)
                    )
        self._statements.sort(key=lambda item: item.suspicion)
        del self._statements[MOST_STATEMENTS:]
        for item in self._statements:
            if item.did_run:
                yield from item.batches()
            else:  # perhaps it should have run
                shift = 2 * CRASHES if trail.is_endless else 0  # and ended the loop
                yield (
                    1.5 + shift,
                    partial(self._weighed, shift, indentation, item.scope, item.statement),
                )

    def _constants_read(
        self, ran: Sequence[Function], files: Sequence[str]
    ) -> Iterator[StatementEdits]:
        """Statements outside the functions leave no trail, so those count whose names are used."""
        words = {word for function in ran if function.takes_input for word in function.words}
        for added in (self.program.module(file).added for file in files):
            scope = Scope(added, self.program, self.suspects.trail, files, self._keys, ())
            for statement in added.statements:
                if words.intersection(names_set(statement.node)):
                    yield StatementEdits(scope, statement, Suspicion(0, 0, 0), self._scales)

    def _weighed(
        self, shift: float, rule: Callable[..., Iterable[Edit]], *given: object
    ) -> list[Weighed]:
        found = [(edit.surprise + shift, edit.splices, edit) for edit in rule(*given)]
        self._scales.weighed += len(found)
        return found

    def changing(self, taken: str, put: str, thoroughly: Collection[Place] = ()) -> list[Edit]:
        """The edits that make this change, on any line. A crash hides lines, so those count too."""
        sources, found = self.program.sources, dict[tuple[Splice, ...], Edit]()
        taken_word, put_word = (max(words.split(), key=len, default="") for words in (taken, put))
        for item in self._statements:
            place = Place(item.scope.function.file, item.statement.node.lineno)
            tiers = REPEATED_TIERS + (1 if place in thoroughly else 0)
            for surprise, splices, edit in item.likely(tiers) if taken_word in item.text else ():
                _, start, end, new = splices[0]
                might = put_word in new and taken_word in item.scope.function.module.text[start:end]
                if might and len(splices) == 1 and difference(edit, sources)[1:] == (taken, put):
                    found.setdefault(splices, edit._replace(surprise=surprise))
        return [edit for edit in found.values() if _fits(edit, sources)]

    def moved(self, edit: Edit) -> list[Edit]:
        """The same change on other lines, since a later line can make up for a lost factor.

        Also the reverse change, which mends the other side of a mismatch.
        """
        _, taken, put = difference(edit, self.program.sources)
        near = []
        if edit.kind is Kind.MISSING:
            near = self.suspects.makers(self.suspects.start_of(edit.places[0]))
            near += [maker for place in near for maker in self.suspects.makers(place)]
        return self.changing(taken, put, near) + self.changing(put, taken)

    def as_steps(self, edit: Edit) -> list[Edit]:
        """The edit of a variable's use, made as a statement of its own."""
        holding = (item for item in self._statements if item.holds(edit.places[0]))
        return [e for item in holding for e in for_every_use(item.scope, item.statement, edit)]

    def repeating(self, edit: Edit) -> list[Edit]:
        """The edit with the same change at other places: in its function, or anywhere."""
        if len(edit.splices) > 1:
            return []
        alike = self.changing(*difference(edit, self.program.sources)[1:])
        # Once it is known to help, the other places are as suspect as its own.
        alike = [edit, *(other._replace(surprise=edit.surprise) for other in alike)]
        function = self.program.function_at(edit.places[0])
        near = [other for other in alike if self.program.function_at(other.places[0]) is function]
        made = {other.splices: other for group in (alike, near) for other in together(group)}
        return [other for other in made.values() if edit.splices[0] in other.splices]


def _fits(edit: Edit, sources: Sources) -> bool:
    """Whether it changes something, and adds no line."""
    for file, start, end, new in edit.splices:
        old = sources[file][start:end]
        if new == old or ("\n" in new and new.count("\n") > old.count("\n")):
            return False
    return True
