"""Runs checks on a text of the submission, in a fresh process for each text."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from grader.assignment.parts import Check, Part
from grader.assignment.regions import definitions
from grader.intake.progress import stubs
from grader.judge.compare import Compared, Observations, compare
from grader.judge.fingerprint import fingerprint
from grader.mend.key import Key
from grader.model.edit import Sources
from grader.model.outcome import Outcome
from grader.sandbox.process import Launcher
from grader.sandbox.runner import Unservable
from grader.sandbox.session import History, Session, StandIns

OWN = StandIns()


class Observer:
    def __init__(self, launcher: Launcher, key: Key, folder: Path | None) -> None:
        self.launcher, self.key, self.folder = launcher, key, folder
        self.history = History()
        self._session: Session | None = None

    def new_session(self, sources: Sources) -> Session:
        return Session(self.launcher, self.key.assignment, sources, self.folder, self.history)

    def close(self) -> None:
        if self._session:
            self._session.close()

    def observe(self, sources: Sources, parts: Iterable[Part]) -> Observations:
        """Over the student's own versions of everything."""
        checks = [check for part in parts for check in part.checks]
        return {compared.check: compared for compared in self._run(sources, checks, OWN)}

    def stand_ins(self, sources: Sources, part: Part, seen: Observations) -> StandIns:
        """Right versions of what the part only calls, wherever the student's may not be."""
        assignment = self.key.assignment
        to_write = stubs(assignment)
        given = [name for name in part.named_beneath if name not in to_write]
        files = {assignment.homes[name] for name in given}
        own = {n: d.text for file in files for n, d in definitions(sources[file]).items()}
        stated = {n: d.text for f in files for n, d in definitions(assignment.starter[f]).items()}
        served = [name for name in part.named_beneath if name in to_write]
        if not all(seen[check].ok for other in part.beneath for check in other.checks):
            served += part.graded_beneath
        if all(own.get(name) == stated.get(name) for name in given):
            given = []
        if served and self.key.solution:
            return StandIns(given, served, self.key.solution)
        return StandIns(given)

    def over_stand_ins(self, sources: Sources, part: Part, seen: Observations) -> Observations:
        """The part's failing checks again, where right versions of what it calls change them."""
        failed = [check for check in part.checks if not seen[check].ok]
        stand_ins = self.stand_ins(sources, part, seen) if part.over and failed else OWN
        if not (stand_ins.given or stand_ins.served) or _stops_by_itself(seen[failed[0]]):
            return {}
        changed = {}
        for retried in self._run(sources, failed, stand_ins):
            own = seen[retried.check]
            # Code may rely on its own version in some way, such as by the form of its cache.
            breaks = retried.outcome.failure and not own.outcome.failure
            breaks = breaks or retried.outcome.error == Unservable.__name__
            own.lacks_stand_ins = bool(breaks or self.key.assignment.manifest.in_notebook)
            same_crash = retried.outcome.trace[-1:] == own.outcome.trace[-1:]
            if not breaks and (retried.ok or not same_crash or _differ(retried, own)):
                retried.over_stand_ins = True
                changed[retried.check] = retried
        return changed

    def on_public_inputs(
        self, sources: Sources, checks: Sequence[Check], seen: Observations
    ) -> list[Compared]:
        """Checks of one part, which gave `seen`. Those that are slow are not run again."""
        public, found = self.key.public, []
        for check in checks:
            before = seen[check]
            known = public is self.key or before.on_public_inputs or self.key.counts_work(check)
            if known or before.outcome.fatal or before.outcome.failure in ("timeout", "blocked"):
                found.append(before)
                continue
            stand_ins = self.stand_ins(sources, check.part, seen) if before.over_stand_ins else OWN
            [outcome] = self._session_for(sources).run([check], public.seeds, stand_ins, False)
            found.append(compare(check, outcome, public.expected(check)))
        return found

    def _session_for(self, sources: Sources) -> Session:
        if self._session is None or self._session.sources != sources:
            self.close()
            self._session = self.new_session(sources)
        return self._session

    def _run(
        self, sources: Sources, checks: Sequence[Check], stand_ins: StandIns
    ) -> list[Compared]:
        """On the secret inputs. The public ones decide a close call, so that no seed does."""
        session = self._session_for(sources)
        found = self._compared(session, checks, self.key, stand_ins)
        close = [compared.check for compared in found.values() if compared.is_close_call]
        if close and self.key.public is not self.key:
            found |= self._compared(session, close, self.key.public, stand_ins)
        return list(found.values())

    def _compared(
        self, session: Session, checks: Sequence[Check], key: Key, stand_ins: StandIns
    ) -> Observations:
        found: Observations = {}
        for in_detail in (False, True):
            outcomes = session.run(checks, key.seeds, stand_ins, in_detail)
            for check, outcome in zip(checks, outcomes, strict=True):
                if not (in_detail and outcome.failure):
                    outcome = _with_breaches(outcome, check, key, session.sources)
                    found[check] = compare(check, outcome, key.expected(check))
                    found[check].on_public_inputs = key is not self.key
            checks = [check for check in checks if self._wants_detail(found[check])]
            if not in_detail and any(_work_is_in_doubt(found[check]) for check in checks):
                session.close()  # code that remembers its answers would do no work a second time
        return found

    def _wants_detail(self, compared: Compared) -> bool:
        """Whether to run it again, with its numeric gradients, baseline and further curves."""
        if compared.wrong:
            return bool(compared.having("slopes", "curve", "work"))
        if not self.key.solution:  # in a self-check, they are worth seeing beside right work too
            return bool(compared.having("curve", "work"))
        return _work_is_in_doubt(compared)


def _work_is_in_doubt(compared: Compared) -> bool:
    return any(value.work and not value.work.is_plain_pass for value in compared.values)


def _with_breaches(outcome: Outcome, check: Check, key: Key, sources: Sources) -> Outcome:
    """A rule is broken whatever the sandbox says, even that the check crashed."""
    found = key.breaches(check, sources)
    if found and check.is_rule and outcome.failure:
        return Outcome(dict(found))
    return outcome._replace(values=outcome.values | found) if found else outcome


def _differ(one: Compared, other: Compared) -> bool:
    return one.outcome.failure != other.outcome.failure or fingerprint([one]) != fingerprint(
        [other]
    )


def _stops_by_itself(compared: Compared) -> bool:
    """Whether it hangs or is unwritten in its own code, which no stand-in would change."""
    outcome, part = compared.outcome, compared.check.part
    beneath = any(frame.function in part.layers for frame in outcome.trace)
    if outcome.failure == "unimplemented":
        return bool(outcome.trace) and not any(
            f.function in part.graded_beneath for f in outcome.trace
        )
    return outcome.failure == "timeout" and not beneath
