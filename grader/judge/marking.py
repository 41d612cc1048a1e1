"""Decides a part's points and status, so that one mistake costs once."""

from collections.abc import Mapping, Sequence

from grader.assignment.parts import Check, Part
from grader.judge import premises
from grader.judge.compare import JUDGED, Compared
from grader.judge.diagnose import Finding, diagnose
from grader.judge.key import Key
from grader.judge.signs import DETECTORS
from grader.judge.verdict import Ruling, Verdict
from grader.model.result import MAY_RISE, Status

_OWN_FORWARD = "It is off only because your forward pass is, and that is charged there."
_SEVERITY: tuple[Status, ...] = ("timeout", "crashed", "failed")


class PartJudge:
    def __init__(
        self,
        part: Part,
        checks: Sequence[Compared],
        earlier: Mapping[str, Verdict],
        key: Key,
        sources: Mapping[str, str],  # of the student's functions
    ) -> None:
        self.part, self.earlier, self.key, self.sources = part, earlier, key, sources
        self.points = key.assignment.manifest.parts[part.name]
        scale = self.points / sum(check.points for check in part.checks)
        self.rulings = {
            c.check: Ruling(c, _status(c), c.check.points * scale, c.outcome.message)
            for c in checks
        }
        self.first = self.rulings[part.checks[0]]  # the plain case
        self.verdict = Verdict(part, self.rulings)
        self.needed = [earlier[other.name] for other in part.needs]
        self.upstream = self.needed + [earlier[other.name] for other in part.follows]
        # With no reference to serve right ones, the student's own layers are in the way.
        beneath = [] if key.solution else [earlier[other.name] for other in part.beneath]
        self.unsound = [verdict for verdict in beneath if verdict.status != "passed"]

    def decide(self) -> Verdict:
        for ruling in self.rulings.values():
            self._blame_prerequisite(ruling)
        if all(ruling.status == "passed" for ruling in self.rulings.values()):
            return self.verdict
        self._excuse_for_the_forward_pass()
        finding = self._find_mistakes()
        for ruling in self._charged():
            if why := self._excuse(ruling.compared, finding):
                ruling.status, ruling.message = "passed", why
        self._name_mistakes(finding)
        if self._has_substance(finding):
            self._cap(finding)
        else:
            for ruling in self.rulings.values():
                if ruling.status == "passed":
                    ruling.status = "blocked"
                    ruling.message = "It counts once this part computes something right."
        self._sum_up()
        return self.verdict

    def _charged(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings.values() if ruling.charged]

    def _ruling(self, check: Check) -> Ruling:
        verdict = self.verdict if check.part is self.part else self.earlier[check.part.name]
        return verdict.rulings[check]

    def _blame_prerequisite(self, ruling: Ruling) -> None:
        after, outcome = ruling.compared.check.after, ruling.compared.outcome
        if after and self._ruling(after).status != "passed":
            ruling.status, ruling.message = "blocked", f"It counts once `{after.id}` passes."
        elif ruling.status in ("crashed", "timeout", "blocked"):
            called = {frame.function for frame in outcome.trace} - {*self.part.functions}
            # A part beneath may never have been called, so it is blamed only on evidence.
            got_nothing = "NoneType" in outcome.message or ruling.status == "blocked"
            for other in self.needed + self.unsound:
                missing = not other.runs and (got_nothing or other.part in self.part.needs)
                if missing or (other.status != "passed" and called & {*other.part.functions}):
                    ruling.status = "blocked"
                    ruling.message = f"It needs `{other.part.name}`, which does not run yet."
                    return

    def _excuse_for_the_forward_pass(self) -> None:
        """Before any naming: over a wrong forward, a right backward can look like a mistake."""
        if all(verdict.status == "passed" for verdict in self.needed):
            return
        rulings = [r for r in self.rulings.values() if r.status != "passed"]
        in_doubt = [
            ruling
            for ruling in rulings
            if premises.rests_on_a_slip(ruling.compared)
            or (ruling.status == "blocked" and ruling.compared.outcome.failure == "crashed")
        ]
        off_throughout = self.first in in_doubt or premises.rests_on_a_slip(self.first.compared)
        cleared = off_throughout and self._right_on_firm_ground()
        for ruling in rulings:
            # The sandbox's word on numeric gradients is taken only for values near the truth.
            consistent = ruling.compared.near and premises.true_to_a_slip(ruling.compared)
            if consistent or (cleared and ruling in in_doubt):
                ruling.status, ruling.message = "passed", _OWN_FORWARD

    def _right_on_firm_ground(self) -> bool:
        firm = premises.on_firm_ground(self.rulings.values())
        return bool(firm) and all(compared.ok for compared in firm)

    def _find_mistakes(self) -> Finding:
        if not self._charged() or self.first.status == "unimplemented":
            return Finding([], {})
        checks = [r.compared for r in self.rulings.values() if r.charged or r.compared.ok]
        inherited = {mistake for verdict in self.upstream for mistake in verdict.mistakes}
        finding = diagnose(self.part, checks, self.key, inherited)
        if self.needed and self.first.charged and premises.true_to_a_slip(self.first.compared):
            return finding.without(finding.mistakes)  # whatever it resembles, the fault is earlier
        if any(verdict.miscomputes for verdict in self.unsound):  # that can pass for bad wiring
            return finding.without(
                m for m in finding.mistakes if not self.key.mistakes[m].unwritten
            )
        return finding

    def _name_mistakes(self, finding: Finding) -> None:
        if not (charged := [ruling.compared for ruling in self._charged()]):
            return
        self.verdict.mistakes = list(finding.mistakes)
        unexplained = [c for c in charged if c.check.name not in finding.explained]
        if finding.mistakes:
            unexplained = [c for c in unexplained if self.key.fingerprinted(c.check)]
        own, needed = (
            "\n".join(self.sources.get(name, "") for part in parts for name in part.functions)
            for parts in ([self.part], self.part.needs)
        )
        if self.unsound:  # a wrong shape may be the layer's
            unexplained = [c for c in unexplained if c.check.kind != "shape"]
        for mistake in self.key.mistakes.values():
            applies = mistake.sign and self.part.name in mistake.parts
            if applies and DETECTORS[mistake.sign](unexplained, own, needed):
                self.verdict.mistakes.append(mistake.id)

    def _excuse(self, compared: Compared, finding: Finding) -> str:
        """Why a check that went wrong keeps its points."""
        check = compared.check
        causes = finding.explained.get(check.name, set())
        if causes and causes.isdisjoint(finding.mistakes):
            return f"It is off only through {', '.join(sorted(causes))}, which is charged earlier."
        if not causes and self._follows_premise(compared):
            return _OWN_FORWARD
        lean = all(value.passes and value.passes[0] < value.work_limit for value in compared.wrong)
        if check.after and self._ruling(check.after).excused and compared.wrong and lean:
            return _OWN_FORWARD
        base = self._ruling(check.builds_on) if check.builds_on else None
        if base and not base.compared.ok:
            if base.compared.check.part is self.part:
                same_fault = not causes and compared.near and base.compared.near
            else:
                same_fault = self.first.status == "passed"
            if same_fault or (base.excused and not self.key.fingerprinted(check)):
                return f"It builds on `{base.compared.check.id}`, and a fault is charged once."
        return ""

    def _follows_premise(self, compared: Compared) -> bool:
        others = [r for verdict in (*self.upstream, self.verdict) for r in verdict.rulings.values()]
        charged = any(ruling.charged and ruling.compared is not compared for ruling in others)
        if not (charged and premises.rests_on_a_slip(compared)):
            return False
        follows = premises.true_to_a_slip(compared) or premises.no_worse_than_its_slip(compared)
        return (compared.near and follows) or (bool(self.needed) and self._right_on_firm_ground())

    def _has_substance(self, finding: Finding) -> bool:
        """Junk has the right shape too, and a number in a range is easy to forge."""
        anchored = [
            ruling
            for check, ruling in self.rulings.items()
            if any(wanted.anchors for wanted in self.key.expected[check.id].values())
        ]
        return not anchored or any(
            (ruling.status == "passed" and (ruling.compared.ok or ruling.compared.check.after))
            or ruling.compared.near
            or (ruling.compared.check.name in finding.explained and ruling.compared.numbers > 0)
            for ruling in anchored
        )

    def _cap(self, finding: Finding) -> None:
        share = sum(self.key.mistakes[mistake].share for mistake in finding.mistakes)
        to_charge = max(round(2 * share * self.points) / 2, 0.5)
        for ruling in self._charged():
            in_doubt = (
                self.needed and finding.mistakes and premises.rests_on_a_slip(ruling.compared)
            )
            if in_doubt or ruling.compared.check.name in finding.explained:
                taken = min(ruling.worth, to_charge)
                ruling.refund, to_charge = ruling.worth - taken, to_charge - taken

    def _sum_up(self) -> None:
        verdict = self.verdict
        if not (unpassed := [r for r in self.rulings.values() if r.status != "passed"]):
            return
        statuses = [ruling.status for ruling in unpassed]
        stub = not verdict.score and statuses[0] == "unimplemented"
        unwritten = any(self.key.mistakes[name].unwritten for name in verdict.mistakes) or any(
            other.status == "unimplemented" and other.part.functions == self.part.functions
            for other in self.needed
        )
        if stub or unwritten:
            verdict.status, verdict.message = "unimplemented", unpassed[0].message if stub else ""
            for ruling in self.rulings.values():
                ruling.status, ruling.refund = "unimplemented", 0
            return
        otherwise: Status = "failed" if "unimplemented" in statuses else "blocked"
        verdict.status = next((status for status in _SEVERITY if status in statuses), otherwise)
        if self.unsound:
            first = self.unsound[0].part.name
            verdict.message = f"Fix `{first}` first: this part calls it. {MAY_RISE}"
        elif verdict.status == "blocked":
            verdict.message = unpassed[0].message


def _status(compared: Compared) -> Status:
    if compared.outcome.failure:
        return compared.outcome.failure
    if compared.ok:
        return "passed"
    nothing = all(value.observed is None and not value.passes for value in compared.having(*JUDGED))
    return "unimplemented" if nothing and compared.check.kind != "state" else "failed"
