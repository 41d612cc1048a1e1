"""The one way through: a submission runs in the sandbox, and the judge makes its result."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from grader.assignment.parts import Check, Part
from grader.assignment.public import Assignment
from grader.errors import GraderError
from grader.intake.submission import Submission
from grader.judge.assemble import fill, list_functions
from grader.judge.compare import Compared, compare
from grader.judge.key import Key, LiveKey, RecordedKey
from grader.judge.marking import PartJudge
from grader.judge.result import Confinement, Result, ungraded
from grader.judge.verdict import Verdict
from grader.sandbox.outcome import Outcome
from grader.sandbox.process import Launcher, launcher
from grader.sandbox.session import Session

if TYPE_CHECKING:
    from grader.assignment.reference import Reference

_NOT_RUN = Outcome({}, "blocked")


class Pipeline:
    def __init__(
        self,
        key: Key,
        launcher: Launcher,
        confinement: Confinement = "none",
        hidden: Sequence[Path] = (),
    ) -> None:
        self.key, self.assignment = key, key.assignment
        self._launcher, self._confinement, self._hidden = launcher, confinement, hidden

    @classmethod
    def for_checking(cls, assignment: Assignment, fork_self: bool = False) -> Self:
        """A student's own check: the recorded key, and no confinement."""
        assert assignment.parts  # a fault in checks.py is told from here, not from a child
        with ExitStack() as on_error:
            started = on_error.enter_context(closing(launcher(assignment, "none", fork_self)))
            pipeline = cls(RecordedKey(assignment), started)
            on_error.pop_all()
        return pipeline

    @classmethod
    def for_grading(
        cls,
        assignment: Assignment,
        reference: "Reference",
        seed: int,
        confinement: Confinement = "landlock",
        hidden: Sequence[Path] = (),
    ) -> Self:
        """The reference with a secret seed, in a sandbox proved to keep out of `hidden`."""
        from grader.sandbox import selftest

        if confinement != "none":
            selftest.require_linux()
        assignment = reference.with_staff_checks(assignment)
        hidden = [path.resolve() for path in (reference.folder, *hidden) if path.exists()]
        assert assignment.parts
        with ExitStack() as on_error:
            started = on_error.enter_context(closing(launcher(assignment, confinement)))
            pipeline = cls(LiveKey(assignment, reference, seed), started, confinement, hidden)
            if confinement != "none":
                selftest.prove(started, assignment, hidden)
            on_error.pop_all()
        return pipeline

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._launcher.close()

    def grade(self, submission: Submission, parts: Collection[str] | None = None) -> Result:
        """Grade the named parts, or all of them."""
        result = ungraded(
            submission, self.assignment.manifest, self._confinement, submission.problem
        )
        if submission.problem:
            return result
        folder = submission.folder and submission.folder.resolve()
        if folder and any(path.is_relative_to(folder) for path in self._hidden):
            submission = replace(submission, folder=None)
        result["listings"] = list_functions(submission, self.assignment)
        sources = {name: listing["text"] for name, listing in result["listings"].items()}
        verdicts: dict[str, Verdict] = {}
        session = Session(self._launcher, self.assignment, submission, self.key.seeds)
        with closing(session), np.errstate(all="ignore"):
            for part in self._with_prerequisites(parts):
                checks = self._observe(part, session, verdicts)
                verdicts[part.name] = PartJudge(part, checks, verdicts, self.key, sources).decide()
            wanted = [verdict for name, verdict in verdicts.items() if not parts or name in parts]
            return fill(result, wanted, submission, session.notes, self.key)

    def _with_prerequisites(self, names: Collection[str] | None) -> list[Part]:
        parts = self.assignment.parts
        wanted = set(names or parts)
        for name in sorted(wanted - parts.keys()):
            raise GraderError(f"there is no part {name!r}; the parts are {', '.join(parts)}")
        for part in reversed(parts.values()):
            if part.name in wanted:
                wanted.update(other.name for other in part.prerequisites)
        return [part for part in parts.values() if part.name in wanted]

    def _observe(self, part: Part, session: Session, earlier: dict[str, Verdict]) -> list[Compared]:
        def run(checks: Sequence[Check], stand_ins: bool) -> list[Compared]:
            outcomes = session.run(checks, stand_ins, self.key.solution if stand_ins else None)
            pairs = zip(checks, outcomes, strict=True)
            return [compare(check, seen, self.key.expected[check.id]) for check, seen in pairs]

        # What has hung once is not called again, so that a loop costs the batch little.
        below = [earlier[other.name] for other in (*part.needs, *part.beneath)]
        if any(verdict.stalled and not verdict.runs for verdict in below):
            own = [Compared(check, _NOT_RUN, []) for check in part.checks]
            if not self.key.solution or any(earlier[need.name].stalled for need in part.needs):
                return own
        else:
            own = run(part.checks, stand_ins=False)
        if not (failed := [c for c in own if not c.ok]) or not _may_blame_stand_ins(
            part, failed[0]
        ):
            return own
        again = {c.check: c for c in run([c.check for c in failed], stand_ins=True)}
        return [
            again[c.check] if c.check in again and _better(again[c.check], c) else c for c in own
        ]


def _may_blame_stand_ins(part: Part, failed: Compared) -> bool:
    names = {
        name for item in part.over for name in ([item] if isinstance(item, str) else item.functions)
    }
    if failed.outcome.failure == "timeout":
        return any(frame.function in names for frame in failed.outcome.trace)
    return bool(names) and failed.outcome.failure != "unimplemented"


def _better(retried: Compared, own: Compared) -> bool:
    return not retried.outcome.failure or bool(own.outcome.failure)
