"""Runs one submission's checks, starting a new process whenever its code ends the last."""

from collections.abc import Mapping, Sequence
from typing import Any

from grader.assignment.parts import Check
from grader.assignment.public import Assignment
from grader.errors import SandboxError
from grader.intake.progress import stubs
from grader.model.outcome import Frame, Outcome
from grader.model.submission import Submission
from grader.model.wire import Malformed
from grader.sandbox.link import Link, Stopped
from grader.sandbox.loader import Code
from grader.sandbox.process import Launcher
from grader.sandbox.replies import read_frames, read_outcome
from grader.sandbox.service import Service

_TAMPERED = "Your code sent the grader something that is not a result, or far too much."
_MAX_FATAL_IMPORTS = 3


class Session:
    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        submission: Submission,
        seeds: Mapping[str, int],
    ) -> None:
        self._launcher, self._assignment, self._seeds = launcher, assignment, seeds
        self._sources = {file: source.text for file, source in submission.sources.items()}
        self._folder = str(submission.folder.resolve()) if submission.folder else None
        self._link: Link | None = None
        self._definitions_only: list[str] = []
        self._fatal_imports = 0
        self._unloadable: dict[str, Outcome] = {}
        self.notes: dict[Frame, None] = {}  # statements passed over, each with the reason

    def run(
        self,
        checks: Sequence[Check],
        stalled: Sequence[str],
        stand_ins: bool,
        reference: Code | None,
    ) -> list[Outcome]:
        """Run some checks of one part; with `stand_ins`, over right versions of what it calls.

        A call of a `stalled` function fails at once.
        """
        part = checks[0].part
        named = part.named_beneath if stand_ins else []
        to_write = stubs(self._assignment) if named else {}
        given = [name for name in named if name not in to_write]
        secret = [name for name in named if name in to_write]
        served = part.graded_beneath + secret if reference else []
        service = Service(reference, served) if reference else None
        link = self.connect()
        for name in part.functions:
            if failure := self._unloadable.get(self._assignment.homes.get(name, "")):
                return [failure] * len(checks)

        def serve(message: dict[str, Any]) -> bool:
            if service and "call" in message:
                link.send(service.answer(message))
            return service is not None and "call" in message

        numbered = [[part.checks.index(check), self._seeds[check.id]] for check in checks]
        link.send({"part": part.name, "checks": numbered, "stand_ins": [stalled, given, served]})
        outcomes: list[Outcome] = []
        while len(outcomes) < len(checks) and link.open:
            outcomes.append(self._outcome(link, serve)[0])
        skipped = Outcome({}, "blocked", "Not run, because an earlier check had to be stopped.")
        return outcomes + [skipped] * (len(checks) - len(outcomes))

    def _outcome(self, link: Link, handle: Any) -> tuple[Outcome, tuple[Frame, ...]]:
        try:
            reply = link.reply(handle)
            outcome = read_outcome(reply, self._assignment.manifest.limits.memory_mb)
            notes = read_frames(reply.get("notes", []))
        except Malformed:
            return link.stopped("crashed", _TAMPERED).outcome, ()
        except Stopped as stop:
            return stop.outcome, ()
        if outcome.fatal:
            link.close()
        return outcome, notes

    def connect(self) -> Link:
        while not (self._link and self._link.open):
            files = [f for f in self._assignment.manifest.files if f not in self._unloadable]
            self._link = self._start(files)
            for file in files:
                if self._link.open:
                    self._load(self._link, file)
        return self._link

    def _start(self, files: list[str]) -> Link:
        process, limits = self._launcher.start(), self._assignment.manifest.limits
        link = self._link = Link(process, limits)
        link.send(
            {
                "sources": self._sources,
                "load": files,
                "folder": self._folder,
                "definitions_only": self._definitions_only,
                "watchdog": 0 if process.watched else limits.cpu_seconds + limits.sleep_seconds,
            }
        )
        try:
            ready = link.reply().get("ready")
        except (Stopped, Malformed):
            ready = "its process ended at once"
        if ready is not True:
            raise SandboxError(f"the sandbox could not start: {ready}")
        return link

    def _load(self, link: Link, file: str) -> None:
        """If importing ends the process, try again with the definitions alone."""
        outcome, notes = self._outcome(link, lambda message: False)
        self.notes |= dict.fromkeys(notes)
        if not outcome.failure:
            return
        link.close()
        places = [frame for frame in outcome.trace if frame.file in self._sources]
        outermost = next((f for f in reversed(places) if f.function == "<module>"), None)
        suspects = [outermost.file] if outermost else list(self._sources)
        self._fatal_imports += 1
        if set(suspects) <= set(self._definitions_only) or self._fatal_imports > _MAX_FATAL_IMPORTS:
            self._unloadable[file] = outcome
            self._sources[file] = ""  # so that the files that import it still load
        else:
            self._definitions_only += suspects
            place = outermost or Frame(file, 0, "")
            reason = f"{outcome.message} Only the file's definitions were loaded"
            self.notes[place._replace(function=reason)] = None

    def close(self) -> None:
        if self._link:
            self._link.close()
