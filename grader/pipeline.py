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
from grader.judge.assemble import fill, list_functions
from grader.judge.compare import Compared, compare
from grader.judge.key import Key, LiveKey, RecordedKey
from grader.judge.marking import PartJudge
from grader.judge.verdict import Verdict
from grader.model.result import Confinement, Result, ungraded
from grader.model.submission import Submission
from grader.sandbox.process import Launcher, launcher
from grader.sandbox.session import Session

if TYPE_CHECKING:
    from grader.assignment.reference import Reference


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
        from grader.sandbox import confine, selftest

        assignment = reference.with_staff_checks(assignment)
        hidden = [path.resolve() for path in (reference.folder, *hidden) if path.exists()]
        confinement = confine.choose(confinement, hidden)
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
        """Run a part's checks, and those that fail once more over right versions of its `over`."""
        # What has hung or died once is not called again, so that a loop costs the batch little.
        stalled = [
            name
            for verdict in earlier.values()
            if verdict.stalled
            for name in verdict.part.functions
            if name not in part.functions or verdict.part in part.needs
        ]

        def run(checks: Sequence[Check], stand_ins: bool) -> list[Compared]:
            reference = self.key.solution if stand_ins else None
            pairs = zip(checks, session.run(checks, stalled, stand_ins, reference), strict=True)
            return [compare(check, seen, self.key.expected[check.id]) for check, seen in pairs]

        own = {compared.check: compared for compared in run(part.checks, stand_ins=False)}
        failed = [check for check, compared in own.items() if not compared.ok]
        if part.over and failed and _may_be_spared(own[failed[0]]):
            for retried in run(failed, stand_ins=True):
                first = own[retried.check]
                if not retried.outcome.failure or _stopped_beneath(first):
                    own[retried.check] = _with_slopes(retried, first)
        return list(own.values())


def _with_slopes(retried: Compared, first: Compared) -> Compared:
    """Numeric gradients are not taken again over served functions."""
    taken = {value.name: value for value in first.having("slopes")}
    values = [taken.get(v.name, v) if v.observed is None else v for v in retried.values]
    return replace(retried, values=values)


def _stopped_beneath(compared: Compared) -> bool:
    """Whether it stopped in, or for want of, something that the part only calls."""
    outcome, part = compared.outcome, compared.check.part
    names = {*part.graded_beneath, *part.named_beneath}
    inside = any(frame.function in names for frame in outcome.trace)
    return inside or outcome.failure == "blocked" or "NoneType" in outcome.message


def _may_be_spared(compared: Compared) -> bool:
    if compared.outcome.failure == "timeout":
        return _stopped_beneath(compared)
    if compared.outcome.failure == "unimplemented":  # only a part of its own is charged elsewhere
        graded = compared.check.part.graded_beneath
        return any(frame.function in graded for frame in compared.outcome.trace)
    return True
