"""What an assignment grades, for how many points and within which limits."""

from dataclasses import dataclass
from typing import NamedTuple


class Limits(NamedTuple):
    """What one check may use."""

    cpu_seconds: float = 1.5
    sleep_seconds: float = 2
    wall_seconds: float = 120
    memory_mb: float = 512


class Faults(NamedTuple):
    """How faults are shown and priced."""

    lines: bool = True  # whether students are shown the faulty line
    pricing: str = "slips"  # or "checks": each check that fails costs its points
    share: float = 0.2  # of its part, for a fault whose mistake states none


class Question(NamedTuple):
    """A written question, headed `Inline Question NUMBER` in the notebook."""

    number: int
    title: str
    points: float

    @property
    def id(self) -> str:
        return f"q{self.number}"


@dataclass(frozen=True)
class Manifest:
    name: str
    title: str
    files: tuple[str, ...]  # what students fill in, as paths in the handout
    parts: dict[str, float]  # points
    notebook: str | None
    imports: tuple[str, ...]  # allowed beside the standard library
    limits: Limits
    questions: tuple[Question, ...]
    faults: Faults = Faults()  # noqa: RUF009 - a tuple
    dropped_questions: tuple[int, ...] = ()  # those with 0 points, which `questions` lacks

    @property
    def in_notebook(self) -> bool:
        """Whether students write their code in the notebook itself."""
        return self.notebook in self.files

    @property
    def max_score(self) -> float:
        return sum(self.parts.values())
