"""The trusted side's end of the process in which edits are tried.

That process is given only keys that are no secret, and nothing that a staff-only check expects.
It can only say which edits look promising.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from grader.assignment.parts import Check
from grader.judge.compare import compare
from grader.mend.formulas import Formula
from grader.mend.key import Key
from grader.mend.observer import Observer
from grader.mend.program import Program
from grader.model.edit import Edit, Piece, Sources
from grader.model.glance import Glance
from grader.model.outcome import Outcome
from grader.model.trail import Trail
from grader.model.wire import Malformed
from grader.sandbox.replies import read_trail
from grader.sandbox.session import Session, StandIns
from grader.sandbox.trying import WITNESS_LINES

MOST_DEATHS = 2


class Try(NamedTuple):
    pieces: list[Piece]
    formula: tuple[int, str] | None = None  # the one hook to use, and what it is to work out


NO_EDIT = Try([])


class Report(NamedTuple):
    """How a check went with one edit."""

    right: int  # values; -1 if it crashed
    reached: int  # landmarks
    error: float  # smaller is nearer to right
    passed: frozenset[str]  # the checks that passed


NO_HELP = Report(-1, 0, 0, frozenset())


class Bench:
    def __init__(self, observer: Observer) -> None:
        self._observer, self._key = observer, observer.key.public
        self._session: Session | None = None
        self._loaded: Sources = {}
        self._told: set[Check] = set()
        self._deaths = 0

    def close(self) -> None:
        if self._session:
            self._session.close()

    def use(self, key: Key) -> None:
        """From now on, run on this key's inputs. It must be no secret."""
        if key is not self._key:
            self._key, self._told = key, set()

    def trail(
        self, sources: Sources, check: Check, stand_ins: StandIns, ran_away: bool
    ) -> Trail | None:
        request = {"search": "trail", "check": check.id, "ran_away": ran_away}
        reply = self._ask(request, sources, [check], stand_ins)
        try:
            return read_trail(reply.get("trail"))
        except Malformed:
            return None

    def glance(
        self,
        program: Program,
        pieces: Iterable[Piece],
        edits: Mapping[Formula, Sequence[Edit]],
        check: Check,
        trail: Trail,
        stand_ins: StandIns,
        most_lines: int,
    ) -> tuple[dict[Edit, Glance], int]:
        """What each edit of each formula looks like, and the lines run."""
        request = {
            "search": "glances",
            "check": check.id,
            "formulas": [_described(formula, own, trail) for formula, own in edits.items()],
            "pieces": list(pieces),
            "made": list(trail.digests),
            "most_lines": most_lines,
        }
        reply = self._ask(request, program.sources, [check], stand_ins)
        found: dict[Edit, Glance] = {}
        try:
            for own, glances in zip(edits.values(), reply["glances"], strict=True):
                found.update(zip(own, map(Glance, glances), strict=True))
            return found, max(int(reply["lines"]), 0)
        except KeyError, TypeError, ValueError, OverflowError:
            return {}, 0

    def try_edits(
        self,
        program: Program,
        tries: Sequence[Try],
        checks: Sequence[Check],
        stand_ins: StandIns,
        most_lines: int,
    ) -> tuple[list[Report], int]:
        """A report on the first check for each try, and the lines run.

        The other checks are run where the first one passes, and with no edit.
        """
        probe, *others = checks
        inside = [check for check in others if not (probe.is_staff_only or check.is_staff_only)]
        reports, lines = self._tries(program, tries, [probe, *inside], stand_ins, most_lines)
        passing = [at for at, r in enumerate(reports) if probe.id in r.passed or tries == [NO_EDIT]]
        for check in (check for check in others if passing and check not in inside):
            again = [tries[at] for at in passing]
            more, ran = self._tries(program, again, [check], stand_ins, WITNESS_LINES)
            lines += ran
            for at, report in zip(passing, more, strict=False):
                reports[at] = reports[at]._replace(passed=reports[at].passed | report.passed)
        return reports, lines

    def _tries(
        self,
        program: Program,
        tries: Sequence[Try],
        checks: Sequence[Check],
        stand_ins: StandIns,
        most_lines: int,
    ) -> tuple[list[Report], int]:
        request = {
            "search": "tries",
            "checks": [check.id for check in checks],
            "tries": list(tries),
            "most_lines": most_lines,
        }
        reply = self._ask(request, program.sources, checks, stand_ins)
        try:
            reports = [self._report(checks[0], sent) for sent in reply["reports"][: len(tries)]]
            return reports, max(int(reply["lines"]), 0)
        except KeyError, TypeError, ValueError, OverflowError:
            return [], 0

    def _report(self, check: Check, sent: Any) -> Report:
        if sent is None:
            return NO_HELP
        if not check.is_staff_only:
            right, reached, error, passed = sent
            return Report(int(right), int(reached), float(error), frozenset(map(str, passed)))
        if not isinstance(sent, dict):
            return NO_HELP
        compared = compare(check, Outcome(sent), self._key.expected(check))
        passed = frozenset([check.id] if compared.ok else [])
        return Report(compared.right, 0, compared.distance, passed)

    @property
    def usable(self) -> bool:
        return self._deaths < MOST_DEATHS and not (self._session and self._session.out_of_time)

    def _ask(
        self,
        request: dict[str, Any],
        sources: Sources,
        checks: Sequence[Check],
        stand_ins: StandIns,
    ) -> dict[str, Any]:
        while self.usable:
            if self._session is None or not self._session.connected:
                self._session = self._observer.new_session(sources)
                self._loaded, self._told = sources, set()
            changed = {file: text for file, text in sources.items() if text != self._loaded[file]}
            key = {check.id: self._public(check) for check in checks if check not in self._told}
            self._loaded = sources
            self._told.update(checks)
            extra = {"sources": changed} if changed else {}
            outcome = self._session.ask({**request, **extra, "key": key}, stand_ins)
            if not outcome.outside:
                self._deaths += outcome.fatal
                return outcome.values
            self._session.connect()  # the same session, which gives up if it happens again
            self._loaded, self._told = self._session.sources, set()
        return {}

    def _public(self, check: Check) -> list[Any]:
        if check.is_staff_only:  # its inputs may be fixed, and then its values are the secret ones
            return [self._key.seeds[check.id], {}, []]
        expected = self._key.expected(check)
        values = {name: [e.role, e.value, e.limits] for name, e in expected.items()}
        return [self._key.seeds[check.id], values, self._key.landmarks(check).digests]


def _described(formula: Formula, edits: Sequence[Edit], trail: Trail) -> list[Any]:
    file = formula.function.file
    may_raise = any(at.file == file and at.line in formula.lines for at in trail.crash)
    edited = list(map(formula.text, edits))
    return [file, formula.start, formula.text(), edited, formula.adds_to, may_raise]
