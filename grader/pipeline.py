"""The one way through: observe, mend, price, explain."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from pathlib import Path
from typing import Self

import numpy as np

from grader.assignment.parts import Part
from grader.assignment.public import Assignment
from grader.errors import GraderError
from grader.explain.assemble import add_notes, fill
from grader.judge.compare import Compared
from grader.judge.findings import Findings
from grader.judge.pricing import price
from grader.mend.key import Key, RecordedKey
from grader.mend.observer import Observer
from grader.model.edit import Sources
from grader.model.result import Confinement, Result, ungraded
from grader.model.submission import Submission
from grader.sandbox.process import Launcher, launcher
lazy from grader.assignment.reference import Reference
lazy from grader.mend.live_key import LiveKey
lazy from grader.mend.mending import mend
lazy from grader.sandbox import confine, selftest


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
        reference: Reference,
        seed: int,
        confinement: Confinement = "landlock",
        hidden: Sequence[Path] = (),
    ) -> Self:
        """The reference with a secret seed, in a sandbox proved to keep out of `hidden`."""
        assignment = reference.with_staff_checks(assignment)
        hidden = [path.resolve() for path in (reference.folder, *hidden) if path.exists()]
        confinement = confine.choose(confinement, hidden)
        assert assignment.parts
        with ExitStack() as on_error:
            started = on_error.enter_context(closing(launcher(assignment, confinement)))
            pipeline = cls(LiveKey(assignment, reference, seed), started, confinement, hidden)
            if confinement != "none":
                selftest.prove(started, assignment, hidden)
            pipeline._require_full_marks(reference)
            on_error.pop_all()
        return pipeline

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._launcher.close()

    def grade(
        self,
        submission: Submission,
        parts: Collection[str] | None = None,
        before_searching: Callable[[Result], None] | None = None,
        search: bool = True,
    ) -> Result:
        """Grade the named parts, or all of them.

        If a check fails, `before_searching` is shown what the checks alone would give.
        Without `search`, faults are named and placed, but no mend is looked for.
        """
        manifest = self.assignment.manifest
        result = ungraded(submission, manifest, self._confinement, submission.problem)
        if submission.problem:
            return result
        folder = submission.folder and submission.folder.resolve()
        if folder and any(path.is_relative_to(folder) for path in self._hidden):
            folder = None
        sources = self.assignment.starter | {f: s.text for f, s in submission.sources.items()}
        to_run = self._with_prerequisites(parts)
        wanted = [part for part in to_run if not parts or part.name in parts]

        def write(into: Result, findings: Findings) -> Result:
            fill(into, wanted, findings, price(findings, to_run, manifest), submission, self.key)
            return into

        observer = Observer(self._launcher, self.key, folder)
        with closing(observer), np.errstate(all="ignore"):
            seen = observer.observe(sources, to_run)
            findings = Findings(seen, seen, sources, self.key.telling)
            if not all(compared.ok for compared in seen.values()):
                if before_searching:
                    before_searching(write(deepcopy(result), findings))
                findings = mend(observer, sources, to_run, seen, search)
            observer.close()  # its process ends while the result is written
            write(result, findings)
        add_notes(result, submission, observer.history, self.key)
        return result

    def failures(self, sources: Sources, parts: Collection[str] | None = None) -> list[Compared]:
        """The checks that one of our own texts fails, and no more than that."""
        observer = Observer(self._launcher, self.key, None)
        with closing(observer), np.errstate(all="ignore"):
            texts = {**self.assignment.starter, **sources}
            seen = observer.observe(texts, self._with_prerequisites(parts))
        return [compared for compared in seen.values() if not compared.ok]

    def _require_full_marks(self, reference: Reference) -> None:
        """Whatever the solution loses here, every student would lose too."""
        if failed := self.failures(reference.solution):
            first = failed[0]
            cause = first.outcome.message or f"`{first.wrong[0].name}` is not as expected."
            if first.outcome.fatal and first.outcome.failure == "crashed":
                cause += (
                    " It may need more `memory_mb`. A library that starts threads or processes, "
                    "as JAX does, cannot be confined, and runs only with --no-sandbox."
                )
            raise GraderError(
                f"the reference itself fails {len(failed)} checks in the sandbox here, so nobody "
                f"is graded. The first is {first.check.id}: {cause}"
            )

    def _with_prerequisites(self, names: Collection[str] | None) -> list[Part]:
        parts = self.assignment.parts
        wanted = set(names or parts)
        for name in sorted(wanted - parts.keys()):
            raise GraderError(f"there is no part {name!r}; the parts are {', '.join(parts)}")
        for part in reversed(parts.values()):
            if part.name in wanted:
                wanted.update(other.name for other in part.prerequisites)
        return [part for part in parts.values() if part.name in wanted]
