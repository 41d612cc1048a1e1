"""Decides a part's points and status, so that one mistake costs once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grader.assignment.parts import Check, Part
from grader.judge.compare import Compared
from grader.judge.diagnose import Finding, diagnose
from grader.judge.key import Key
from grader.judge.result import Status
from grader.judge.signs import DETECTORS

ERROR_GROWTH = 4  # a backward pass may be this many times as far off as its forward pass
_SEVERITY: tuple[Status, ...] = ("timeout", "crashed", "failed")


@dataclass
class Ruling:
    """On one check."""

    compared: Compared
    status: Status
    worth: float
    message: str = ""
    refund: float = 0  # of a failed check's points, because its mistake is charged already

    @property
    def score(self) -> float:
        return self.worth if self.status == "passed" else self.refund


@dataclass
class Verdict:
    """On one part."""

    part: Part
    rulings: dict[Check, Ruling]
    mistakes: list[str] = field(default_factory=list)
    status: Status = "passed"
    message: str = ""

    @property
    def score(self) -> float:
        return sum(ruling.score for ruling in self.rulings.values())

    @property
    def runs(self) -> bool:
        outcomes = [ruling.compared.outcome for ruling in self.rulings.values()]
        return self.status != "unimplemented" and any(not outcome.failure for outcome in outcomes)

    @property
    def stalled(self) -> bool:
        return any(ruling.compared.outcome.fatal for ruling in self.rulings.values())


class PartJudge:
    def __init__(
        self,
        part: Part,
        checks: Sequence[Compared],
        earlier: Mapping[str, Verdict],
        key: Key,
        sources: Mapping[str, str],  # of the student's functions
    ) -> None:
        self.part, self.checks, self.key, self.sources = part, checks, key, sources
        self.points = key.assignment.manifest.parts[part.name]
        scale = self.points / sum(check.points for check in part.checks)
        self.rulings = {c.check: Ruling(c, _status(c), c.check.points * scale) for c in checks}
        self.verdict = Verdict(part, self.rulings)
        self.earlier = earlier
        self.upstream = [earlier[other.name] for other in (*part.needs, *part.follows)]
        # Without a reference to serve right ones, the student's own layers are in the way.
        beneath = [earlier[other.name] for other in part.beneath] if not key.solution else []
        self.unsound = [verdict for verdict in beneath if verdict.status != "passed"]

    def decide(self) -> Verdict:
        for ruling in self.rulings.values():
            ruling.message = ruling.compared.outcome.message
            self._blame_prerequisite(ruling)
        if any(ruling.status != "passed" for ruling in self.rulings.values()):
            finding = self._find_mistakes()
            for ruling in self.rulings.values():
                if ruling.status in ("failed", "crashed") and (
                    why := self._excuse(ruling, finding)
                ):
                    ruling.status, ruling.message = "passed", why
            self._name_mistakes(finding)
            self._require_substance(finding)
            self._cap(finding)
            self._sum_up()
        return self.verdict

    def _ruling(self, check: Check) -> Ruling:
        return (self.verdict if check.part is self.part else self.earlier[check.part.name]).rulings[
            check
        ]

    def _blame_prerequisite(self, ruling: Ruling) -> None:
        after = ruling.compared.check.after
        if after and self._ruling(after).status != "passed":
            ruling.status = "blocked"
            ruling.message = f"It counts once `{after.id}` passes."
        elif ruling.status in ("crashed", "timeout", "blocked"):
            called = {frame.function for frame in ruling.compared.outcome.trace}
            for other in [*(self.earlier[need.name] for need in self.part.needs), *self.unsound]:
                if not other.runs or called & {*other.part.functions} - {*self.part.functions}:
                    ruling.status = "blocked"
                    ruling.message = f"It needs `{other.part.name}`, which does not run yet."
                    return

    def _find_mistakes(self) -> Finding:
        checks = [r.compared for r in self.rulings.values() if r.status != "blocked"]
        if self.rulings[self.part.checks[0]].status == "unimplemented" or not checks:
            return Finding([], {})
        inherited = {mistake for verdict in self.upstream for mistake in verdict.mistakes}
        return diagnose(self.part, checks, self.key, inherited)

    def _name_mistakes(self, finding: Finding) -> None:
        charged = [r.compared for r in self.rulings.values() if r.status in ("failed", "crashed")]
        if not charged:
            return
        self.verdict.mistakes = list(finding.mistakes)
        unexplained = [c for c in charged if c.check.name not in finding.explained]
        if finding.mistakes:
            unexplained = [c for c in unexplained if self.key.fingerprinted(c.check)]
        own, needed = (
            "\n".join(self.sources.get(name, "") for part in parts for name in part.functions)
            for parts in ([self.part], self.part.needs)
        )
        for mistake in self.key.mistakes.values():
            applies = mistake.sign and self.part.name in mistake.parts and not self.unsound
            if applies and DETECTORS[mistake.sign](unexplained, own, needed):
                self.verdict.mistakes.append(mistake.id)

    def _excuse(self, ruling: Ruling, finding: Finding) -> str:
        """Why a check that went wrong keeps its points."""
        compared, check = ruling.compared, ruling.compared.check
        causes = finding.explained.get(check.name, set())
        if causes and causes.isdisjoint(finding.mistakes):
            return f"It is off only through a mistake that is charged earlier ({', '.join(sorted(causes))})."
        if not causes and self._follows_premise(compared):
            return "It is right for your own forward pass, whose slip is charged there."
        base = self._ruling(check.builds_on) if check.builds_on else None
        if base and not base.compared.ok:
            if base.compared.check.part is self.part:
                same_fault = not causes and compared.near
            else:
                same_fault = self.rulings[self.part.checks[0]].status == "passed"
            if same_fault or (base.status == "passed" and not self.key.fingerprinted(check)):
                return f"It builds on `{base.compared.check.id}`, and a fault is charged once."
        return ""

    def _follows_premise(self, compared: Compared) -> bool:
        """The sandbox's word on numeric gradients is taken only for values near the truth."""
        slips = [value for value in compared.having("premise") if not value.ok]
        others = [r for v in (*self.upstream, self.verdict) for r in v.rulings.values()]
        charged = any(r.status != "passed" and r.compared is not compared for r in others)
        if not (slips and charged and compared.near and all(value.near for value in slips)):
            return False
        allowed = ERROR_GROWTH * max(value.error for value in slips)
        consistent = any(value.ok for value in compared.having("slopes"))
        return consistent or all(value.error < min(allowed, 0.3) for value in compared.wrong)

    def _require_substance(self, finding: Finding) -> None:
        """Junk has the right shape too, and a range is easy to forge."""
        anchored = {
            check: any(wanted.anchors for wanted in self.key.expected[check.id].values())
            for check in self.rulings
        }
        if not any(anchored.values()) or any(
            self.key.mistakes[m].share < 1 for m in finding.mistakes
        ):
            return
        if not any(anchored[c] and (r.score or r.compared.near) for c, r in self.rulings.items()):
            for ruling in self.rulings.values():
                if ruling.status == "passed":
                    ruling.status = "blocked"
                    ruling.message = "It counts once this part computes something right."

    def _cap(self, finding: Finding) -> None:
        share = sum(self.key.mistakes[mistake].share for mistake in finding.mistakes)
        to_charge = max(round(2 * share * self.points) / 2, 0.5)
        for check, ruling in self.rulings.items():
            if ruling.status in ("failed", "crashed") and check.name in finding.explained:
                charged = min(ruling.worth, to_charge)
                ruling.refund, to_charge = ruling.worth - charged, to_charge - charged

    def _sum_up(self) -> None:
        verdict = self.verdict
        open_rulings = [ruling for ruling in self.rulings.values() if ruling.status != "passed"]
        if not open_rulings:
            return
        statuses = [ruling.status for ruling in open_rulings]
        unwritten = any(self.key.mistakes[mistake].unwritten for mistake in verdict.mistakes)
        unwritten |= any(
            other.status == "unimplemented" and other.part.functions == self.part.functions
            for other in (self.earlier[need.name] for need in self.part.needs)
        )
        if unwritten or (not verdict.score and statuses[0] == "unimplemented"):
            verdict.status = "unimplemented"
            for ruling in self.rulings.values():
                ruling.status, ruling.refund = "unimplemented", 0
            verdict.message = open_rulings[0].message if statuses[0] == "unimplemented" else ""
            return
        rest: Status = "failed" if "unimplemented" in statuses else "blocked"
        verdict.status = next((status for status in _SEVERITY if status in statuses), rest)
        if verdict.status == "blocked":
            verdict.message = open_rulings[0].message
        if self.unsound:
            verdict.message = (
                f"Fix `{self.unsound[0].part.name}` first. When you are graded, this part runs "
                "over right layers, so its score may rise."
            )


def _status(compared: Compared) -> Status:
    if compared.outcome.failure:
        return compared.outcome.failure
    if compared.ok:
        return "passed"
    nothing = all(
        value.observed is None and not value.passes
        for value in compared.values
        if value.expected.role in ("equal", "within", "work")
    )
    return "unimplemented" if nothing and compared.check.kind != "state" else "failed"
