"""What the judge decided about a part and its checks."""

from dataclasses import dataclass, field
from functools import cached_property

from grader.assignment.parts import Check, Part
from grader.judge.compare import Compared
from grader.model.result import Status


@dataclass(eq=False)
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

    @property
    def charged(self) -> bool:
        return self.status in ("failed", "crashed")

    @property
    def excused(self) -> bool:
        return self.status == "passed" and not self.compared.ok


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
    def miscomputes(self) -> bool:
        """Whether it gives wrong values for ordinary inputs."""
        plain = [
            r for check, r in self.rulings.items() if not check.builds_on and check.kind != "shape"
        ]
        return any(ruling.status == "failed" for ruling in plain)

    @cached_property
    def stalled(self) -> bool:
        """Whether it ended its process without ever having run to its end."""
        fatal = any(ruling.compared.outcome.fatal for ruling in self.rulings.values())
        return fatal and not self.runs
