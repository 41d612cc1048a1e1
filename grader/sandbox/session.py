"""Runs one text of a submission, starting a new process whenever its code ends the last."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from grader.assignment.data import working_in
from grader.assignment.parts import Check, Part
from grader.assignment.public import Assignment
from grader.errors import SandboxError
from grader.model.outcome import Frame, Outcome, Remark
from grader.model.wire import Malformed
from grader.sandbox.link import Link, Stopped
from grader.sandbox.loader import Code
from grader.sandbox.process import Launcher
from grader.sandbox.replies import read_outcome, read_remarks
from grader.sandbox.service import Service

_TAMPERED = "Your code sent the grader something that is not a result, or far too much."
_MAX_FATAL_IMPORTS = 3
MOST_SECONDS = 60  # of CPU and sleep, for all the processes of one submission
_SKIPPED = Outcome({}, "blocked", "Not run, because an earlier check had to be stopped.")
_OUT_OF_TIME = Outcome({}, "timeout", f"Not run: your code had already taken {MOST_SECONDS} s.")


class StandIns(NamedTuple):
    """Right versions of what a part only calls."""

    given: Sequence[str] = ()  # the starter's
    served: Sequence[str] = ()  # the reference's, which run outside
    reference: Code | None = None


@dataclass
class History:
    """What the sessions of one submission have learnt, so that no stall is waited for twice."""

    definitions_only: list[str] = field(default_factory=list)
    unloadable: dict[str, Outcome] = field(default_factory=dict)
    fatal_imports: int = 0
    deadly: set[tuple[str, ...]] = field(default_factory=set)  # calls in which it died twice over
    passed_over: dict[Remark, None] = field(default_factory=dict)  # statements, with the reason
    removed: dict[Remark, None] = field(default_factory=dict)  # uses of what numpy has removed
    seconds: float = 0  # taken by the processes that have ended
    cut_short: bool = False  # they took so long that some checks were not run


class Session:
    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        sources: Mapping[str, str],
        folder: Path | None = None,
        history: History | None = None,
    ) -> None:
        self._launcher, self._assignment = launcher, assignment
        self.sources, self.history = sources, history or History()
        folder = assignment.data or folder  # staff's data counts, not the student's copy
        self._folder = str(folder.resolve()) if folder else None
        self._link: Link | None = None
        self._stalled: list[Part] = []  # their functions are not called again
        self._asked: set[Part] = set()  # of the present child, and not yet read
        self._killed = 0

    @property
    def out_of_time(self) -> bool:
        return self.history.seconds + (self._link.spent if self._link else 0) > MOST_SECONDS

    def run(
        self,
        checks: Sequence[Check],
        seeds: Mapping[str, int],
        stand_ins: StandIns,
        in_detail: bool,
    ) -> Iterator[Outcome]:
        """The child goes on to later parts while the outcomes of earlier ones are being used."""
        by_part = [list(own) for _, own in groupby(checks, lambda check: check.part)]
        request = partial(self._request, seeds, stand_ins, in_detail)
        for position, own in enumerate(by_part):
            later = [] if stand_ins.served else by_part[position + 1 :]  # answers share the line
            yield from self._run_part(own, later, request, stand_ins)

    def _request(
        self,
        seeds: Mapping[str, int],
        stand_ins: StandIns,
        in_detail: bool,
        checks: Sequence[Check],
    ) -> dict[str, Any]:
        part = checks[0].part
        stalled = [
            name
            for other in self._stalled
            for name in other.functions
            if name not in part.functions or other in part.needs
        ]
        numbered = [[part.checks.index(check), seeds[check.id]] for check in checks]
        names = [stalled, stand_ins.given, stand_ins.served]
        return {"part": part.name, "checks": numbered, "stand_ins": names, "in_detail": in_detail}

    def _unloadable(self, part: Part) -> Outcome | None:
        files = (self._assignment.homes.get(name, "") for name in part.functions)
        return next(filter(None, map(self.history.unloadable.get, files)), None)

    def _run_part(
        self,
        checks: Sequence[Check],
        later: Sequence[Sequence[Check]],
        request: Callable[[Sequence[Check]], dict[str, Any]],
        stand_ins: StandIns,
    ) -> list[Outcome]:
        """A death or stall counts only if it happens again."""
        part = checks[0].part
        outcomes: list[Outcome] = []
        tried_twice: set[Check] = set()
        while (rest := checks[len(outcomes) :]) and not self.out_of_time:
            link = self.connect()
            if failure := self._unloadable(part):
                return [failure] * len(checks)
            if part not in self._asked:
                asked = [own for own in (rest, *later) if not self._unloadable(own[0].part)]
                for own in asked:
                    link.send(request(own))
                self._asked = {own[0].part for own in asked}
            self._asked.remove(part)
            serve = _server(link, stand_ins, self._assignment.data)
            for check in rest:
                outcome = self._outcome(link, serve)
                if not outcome.fatal:
                    outcomes.append(outcome)
                    continue
                calls = tuple(frame.function for frame in outcome.trace)  # a loop stops anywhere
                known = calls and calls in self.history.deadly
                if not outcome.outside and (check in tried_twice or known):
                    self.history.deadly.add(calls)
                    if all(earlier.failure for earlier in outcomes):
                        self._stalled.append(part)
                    return [*outcomes, outcome] + [_SKIPPED] * (len(checks) - len(outcomes) - 1)
                if not outcome.outside:
                    tried_twice.add(check)
                break
        self.history.cut_short |= len(outcomes) < len(checks)
        return outcomes + [_OUT_OF_TIME] * (len(checks) - len(outcomes))

    def ask(self, request: dict[str, Any], stand_ins: StandIns) -> Outcome:
        """One request of the search."""
        link = self.connect()
        link.send({**request, "stand_ins": [[], stand_ins.given, stand_ins.served]})
        return self._outcome(link, _server(link, stand_ins, self._assignment.data))

    def _outcome(self, link: Link, handle: Callable[[dict[str, Any]], bool]) -> Outcome:
        try:
            reply = link.reply(handle)
            outcome = read_outcome(reply, self._assignment.manifest.limits.memory_mb)
            self.history.passed_over |= dict.fromkeys(read_remarks(reply.get("notes", [])))
            self.history.removed |= dict.fromkeys(read_remarks(reply.get("removed", [])))
        except Malformed:
            outcome = link.stopped("crashed", _TAMPERED).outcome
        except Stopped as stop:
            outcome = stop.outcome
        if outcome.fatal:
            self.close()
        self._killed += outcome.outside
        if self._killed > 1:
            raise SandboxError(f"this machine keeps stopping the sandbox: {outcome.message}")
        return outcome

    @property
    def connected(self) -> bool:
        return self._link is not None

    def connect(self) -> Link:
        while self._link is None:
            unloadable = self.history.unloadable
            files = [file for file in self._assignment.manifest.files if file not in unloadable]
            link = self._start(files)
            for file in files:
                if link.open:
                    self._load(link, file)
        return self._link

    def _start(self, files: list[str]) -> Link:
        process, limits = self._launcher.start(), self._assignment.manifest.limits
        link = self._link = Link(process, limits)
        starter = self._assignment.starter  # which the child has already
        own = {file: text for file, text in self.sources.items() if text != starter.get(file)}
        link.send(
            {
                "sources": {**own, **dict.fromkeys(self.history.unloadable, "")},
                "load": files,
                "folder": self._folder,
                "definitions_only": self.history.definitions_only,
            }
        )
        try:
            ready = link.reply().get("ready")
        except Stopped, Malformed:
            ready = "its process ended at once"
        if ready is not True:
            raise SandboxError(f"the sandbox could not start: {ready}")
        return link

    def _load(self, link: Link, file: str) -> None:
        """If importing ends the process, try again with the definitions alone."""
        outcome, history = self._outcome(link, lambda message: False), self.history
        if not outcome.failure or outcome.outside:
            return
        self.close()
        places = [frame for frame in outcome.trace if frame.file in self.sources]
        outermost = next((f for f in reversed(places) if f.function == "<module>"), None)
        suspects = [outermost.file] if outermost else list(self.sources)
        history.fatal_imports += 1
        hopeless = set(suspects) <= set(history.definitions_only)
        if hopeless or history.fatal_imports > _MAX_FATAL_IMPORTS:
            history.unloadable[file] = outcome  # it is sent empty, so that its importers load
        else:
            history.definitions_only += suspects
            place = outermost or Frame(file, 0, "")
            reason = f"{outcome.message} Only the file's definitions were loaded"
            history.passed_over[Remark(place.file, place.line, reason)] = None

    def close(self) -> None:
        if self._link:
            self._link.close()
            self.history.seconds += self._link.spent
            self._link, self._asked = None, set()


def _server(link: Link, stand_ins: StandIns, data: Path | None) -> Callable[[dict[str, Any]], bool]:
    """Answers the calls of served functions, and says whether a message was one."""
    service = Service(stand_ins.reference, stand_ins.served) if stand_ins.reference else None

    def serve(message: dict[str, Any]) -> bool:
        if service is None or "call" not in message:
            return False
        with working_in(data):
            link.send(service.answer(message))
        return True

    return serve
