"""The course's rules for turning a result into a total."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from grader.errors import GraderError
from grader.sheet import to_number


@dataclass(frozen=True)
class Policy:
    due: str = ""
    grace: float = 0  # minutes
    penalty: str = "0"  # a day: points, or a share of full marks such as 10%
    code_only: bool = False  # written answers do not count
    scaled: Sequence[float] = ()  # full marks, and the gradebook's maximum that they were scaled to

    def __post_init__(self) -> None:
        if self.due:
            self.deadline()
        if not 0 <= self.grace < 10**6:
            raise GraderError(f"--grace must be a number of minutes, not {self.grace:g}")
        self.points_a_day(100)

    def deadline(self) -> datetime:
        # Only year-first dates with a zone mean the same to everyone.
        match = re.fullmatch(
            r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?) *(?:([+-][\d:]+|Z)|(UTC|\w+/[\w/+-]+))",
            self.due.strip(),
        )
        try:
            if match:
                time = datetime.fromisoformat(match[1] + (match[2] or ""))
                return time.replace(tzinfo=ZoneInfo(match[3])) if match[3] else time
        except ValueError, OSError, ZoneInfoNotFoundError:
            pass
        raise GraderError(
            f"--due {self.due!r} is not a date, time and known time zone, such as "
            "'2026-10-01 23:59 America/New_York' or '2026-10-01 23:59 -04:00'"
        )

    def points_a_day(self, full_marks: float) -> float:
        amount = to_number(self.penalty.removesuffix("%"))
        if amount is None:
            raise GraderError(f"--penalty must be like 5 (points) or 10%, not {self.penalty!r}")
        return amount * full_marks / 100 if self.penalty.endswith("%") else amount

    def scaled_to(self, full_marks: float) -> float | None:
        """The gradebook's maximum, if the last export scaled these full marks to it."""
        return self.scaled[1] if self.scaled and self.scaled[0] == full_marks else None

    def days_late(self, submitted: datetime, extension: float) -> int:
        """Days begun since the grace period ended. A time with no zone is in the due date's."""
        submitted = submitted.replace(tzinfo=submitted.tzinfo or self.deadline().tzinfo)
        deadline = self.deadline() + timedelta(days=extension)  # by the zone's wall clock
        end = deadline.astimezone(UTC) + timedelta(minutes=self.grace)
        return max(0, math.ceil((submitted - end) / timedelta(days=1)))

    def days_in(self, seconds_late: float, extension: float) -> float:
        days = (seconds_late - 60 * self.grace) / 86400 - extension
        return days if math.isinf(days) else max(0, math.ceil(days))
