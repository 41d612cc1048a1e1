"""Tries edits inside the sandbox, against expected values whose seed is no secret.

Nothing here is trusted. It only says which of the edits that it was given look promising.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import starmap
from typing import Any

from grader.assignment.observe import Seen
from grader.assignment.parts import Check
from grader.assignment.public import Assignment
from grader.assignment.script import is_notebook
from grader.judge.compare import Compared, Expectation, compare
from grader.model.edit import Piece
from grader.model.outcome import Outcome
from grader.sandbox.digests import LARGE, digest
from grader.sandbox.editing import Editor
from grader.sandbox.glancing import Asked, Finished, Known, Stop, Tour, as_hook
from grader.sandbox.loader import Code, Loader
from grader.sandbox.runner import observe
from grader.sandbox.steps import Shortcut
from grader.sandbox.trailing import Recorder, follow_with
from grader.sandbox.watching import LINES_OF_A_HANG, MOST_LINES, Counter, OutOfLines, as_effort
from grader.sandbox.weighing import Reads, Scale

WITNESS_LINES = 50_000  # for a check that only confirms an edit
LINES_A_GLANCE = 3
MOST_TOURS = 3  # an edit may upset a run, so that it does not get to the later formulas


class Trier:
    loader: Loader
    code: Code
    editor: Editor
    given: dict[tuple[str, int], set[object]]  # by the edits of the formula at each place
    unedited: dict[str, tuple[bool, set[str]]]  # whether a witness passes, and what it calls
    followed: bool  # whether a check has run over this loader

    def __init__(self, assignment: Assignment) -> None:
        self.checks = {c.id: c for part in assignment.parts.values() for c in part.checks}
        self.homes = assignment.homes
        self.seeds: dict[str, int] = {}
        self.expected: dict[str, dict[str, Expectation]] = {}
        self.landmarks: dict[str, set[str]] = {}
        self.missed: set[str] = set()  # digests of what the probe expects, and does not get
        self.wrong: set[str] = set()  # and of what it gets
        self.lines = 0  # run so far, with the weight of heavier work
        # Weighing takes time itself, so plain numpy code on small arrays is spared it.
        self.heavy = bool(set(assignment.manifest.imports) - {"numpy"})
        self.reads = Reads()
        if assignment.data:
            self.reads.listen(assignment.data)
        time.sleep = lambda seconds: None

    def answer(self, request: dict[str, Any], loader: Loader) -> dict[str, Any]:
        if getattr(self, "loader", None) is not loader:
            self.loader, self.code, self.editor = loader, Code(loader, self.homes), Editor(loader)
            self.followed, self.given, self.unedited = False, {}, {}
        for file in filter(is_notebook, loader.sources):
            loader.shortcut = loader.shortcut or Shortcut(loader.sources[file])
            loader.shortcut.remembers = request["search"] != "trail"  # which must see each line run
        self._learn(request)
        answers = {"trail": self.trail, "glances": self.glances, "tries": self.tries}
        return answers[request["search"]](request)

    def _learn(self, request: dict[str, Any]) -> None:
        for name, (seed, values, landmarks) in request["key"].items():
            tolerance = self.checks[name].tolerance
            self.seeds[name], self.landmarks[name] = seed, set(landmarks)
            self.expected[name] = {n: Expectation(Seen(*v), tolerance) for n, v in values.items()}

    def trail(self, request: dict[str, Any]) -> dict[str, Any]:
        check = self.checks[request["check"]]
        self.given, self.missed, self.wrong = {}, set(), set()  # a search begins
        most_lines = LINES_OF_A_HANG if request["ran_away"] else MOST_LINES
        recorder = Recorder(self.loader.sources, most_lines, check.part.layers)
        scale = Scale(recorder, self.reads)
        with scale.weighing() if self.heavy else nullcontext():
            trail = follow_with(check, self.code, self.seeds[check.id], recorder)
        self.followed = True
        if not self.heavy and (recorder.largest >= LARGE or self.reads.bytes):
            self.heavy = True
            return self.trail(request)
        if self.heavy:  # the search sizes its batches by the steps, and they now cover elements
            trail = trail._replace(steps=trail.steps + round(scale.weight), elements=0)
        lines = [[at, trail.first_steps[at], last] for at, last in trail.lines.items()]
        return {"trail": [lines, *trail[1:8], trail.stored, trail.is_endless]}

    def glances(self, request: dict[str, Any]) -> dict[str, Any]:
        """Mostly one run of the check, as far as the edits need."""
        check, before = self.checks[request["check"]], self.lines
        lacking = self.landmarks[check.id] - set(request["made"])
        known = Known(self.landmarks[check.id], lacking | self.missed, self.wrong)
        by_place = {
            (file, start): Stop(Asked(*asked), known, self.given.setdefault((file, start), set()))
            for file, start, *asked in request["formulas"]
        }
        formulas, pieces = list(by_place.values()), list(starmap(Piece, request["pieces"]))
        self.editor.find_functions()
        with suppress(SyntaxError), self.editor.edited(pieces):
            for _ in range(MOST_TOURS):
                tour = Tour(formulas, self.loader.sources, request["most_lines"], check.part.layers)
                self.editor.hook({at: partial(tour.stop_at, it) for at, it in by_place.items()})
                early = isinstance(self._watch(check, tour), Finished | OutOfLines)
                for formula in formulas:
                    formula.run_ended(early)
                if all(formula.is_done for formula in formulas):
                    break
        self.lines += sum(formula.worked_out for formula in formulas) * LINES_A_GLANCE
        return {"glances": [formula.glances for formula in formulas], "lines": self.lines - before}

    def tries(self, request: dict[str, Any]) -> dict[str, Any]:
        """Each try runs the probe, and the witnesses too if the probe passes."""
        probe, *witnesses = (self.checks[name] for name in request["checks"])
        if not (self.editor.modules_searched or self.followed):
            self._run(probe, request["most_lines"])  # which imports all that it needs
        self.editor.find_functions()
        before, reports = self.lines, list[Any]()
        for sent, formula in request["tries"]:
            pieces = list(starmap(Piece, sent))
            try:
                if formula:
                    self.editor.hook({(pieces[0].file, formula[0]): as_hook(formula[1])})
                with self.editor.edited(pieces):
                    if probe.is_staff_only:  # judged outside
                        reports.append(self._observe(probe, request["most_lines"])[0])
                    else:
                        reports.append(self._try(probe, witnesses, pieces, request))
            except SyntaxError, ValueError, NameError, TypeError, AttributeError:
                # The edited text does not even load.
                reports.append(None)
        return {"reports": reports, "lines": self.lines - before}

    def _try(
        self,
        probe: Check,
        witnesses: Sequence[Check],
        pieces: Sequence[Piece],
        request: dict[str, Any],
    ) -> list[Any]:
        compared, counter = self._run(probe, request["most_lines"])
        passed = [probe.id] if compared and compared.ok else []
        if compared and not pieces:
            aligned = [value for value in compared.wrong if value.aligned]
            self.missed = {digest(value.expected.value[()]) for value in aligned} - {""}
            self.wrong = {digest(value.observed[()]) for value in aligned} - {""} - self.missed
        if passed or not pieces:
            passed += self._passing(witnesses, pieces, counter)
        reached = len(counter.digests() & self.landmarks[probe.id])
        if compared is None:
            return [-1, reached, 1 / (1 + counter.lines), passed]
        return [compared.right, reached, compared.distance, passed]

    def _passing(
        self, witnesses: Sequence[Check], pieces: Sequence[Piece], probe_run: Counter
    ) -> Iterator[str]:
        """Once one check hangs, the others get no more lines than the probe, or time would end."""
        most_lines, hangs = WITNESS_LINES if pieces else MOST_LINES, probe_run.ran_out
        for witness in witnesses:
            passed = self._unchanged_verdict(witness, pieces)
            if passed is None:
                compared, run = self._run(witness, probe_run.most_lines if hangs else most_lines)
                passed, hangs = bool(compared and compared.ok), hangs or run.ran_out
                if compared and not pieces:
                    self.unedited[witness.id] = passed, run.entered
            if passed:
                yield witness.id

    def _unchanged_verdict(self, witness: Check, pieces: Sequence[Piece]) -> bool | None:
        """A witness need not run again if it calls none of the edited functions."""
        if pieces and witness.id in self.unedited and pieces[0].function:
            passed, called = self.unedited[witness.id]
            if called.isdisjoint(piece.function for piece in pieces):
                return passed
        return None

    def _run(self, check: Check, most_lines: int) -> tuple[Compared | None, Counter]:
        seen, counter = self._observe(check, most_lines)
        if seen is None:
            return None, counter
        return compare(check, Outcome(seen), self.expected[check.id]), counter

    def _observe(self, check: Check, most_lines: int) -> tuple[dict[str, Any] | None, Counter]:
        counter = Counter(self.loader.sources, most_lines, check.part.layers)
        seen = self._watch(check, counter)
        if isinstance(seen, BaseException):
            return None, counter
        return {name: value.value for name, value in seen.items()}, counter

    def _watch(self, check: Check, counter: Counter) -> dict[str, Seen] | BaseException:
        scale = Scale(counter, self.reads)
        try:
            with counter.watching(), scale.weighing() if self.heavy else nullcontext():
                return observe(check, self.code, self.seeds[check.id])
        except BaseException as error:
            return error.with_traceback(None)
        finally:
            self.lines += as_effort(counter.lines, counter.library_calls) + round(scale.weight)
