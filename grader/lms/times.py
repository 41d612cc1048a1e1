"""Times as a system shows them to its users: in their language, and with no zone."""

import re
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

lazy from dateparser.date import DateDataParser

from grader.intake.entry import Entry
from grader.intake.listing import latest_note
from grader.intake.storage import printable

_DAY_AND_MONTH_IN_DIGITS = re.compile(r"(?<![\d/.-])\d\d?[/.-] ?\d\d?[/.-] ?\d{2,4}")
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?):([0-5]\d)(?::([0-5]\d))?(?![\d:.])")


def clock_time(text: str) -> datetime | None:
    """None unless the day and the time are both certain: 01/10/2026 is not."""
    clock = _CLOCK.search(text)
    if not clock:
        return _parsed(text)
    # Parsing is slow, and a class hands in within few hours.
    hour = _parsed(f"{text[: clock.end(1)]}:00{text[clock.end() :]}")
    return hour and hour.replace(minute=int(clock[2]), second=int(clock[3] or 0))


@lru_cache(maxsize=2**14)
def _parsed(text: str) -> datetime | None:
    if len(text) > 100 or not re.search(r"\d{4}", text) or _DAY_AND_MONTH_IN_DIGITS.search(text):
        return None
    found = _parser().get_date_data(text)
    if not found.date_obj or found.period != "time":
        return None
    time: datetime = found.date_obj.replace(tzinfo=None)
    return time


@cache
def _parser() -> Any:
    strict = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True, "RETURN_TIME_AS_PERIOD": True}
    return DateDataParser(settings=strict)


def latest(attempts: dict[str, Entry]) -> Entry:
    """The attempt that counts. They are given by name, which decides where the times do not."""

    def order(name: str) -> tuple[float, int, str]:
        time = attempts[name].submitted
        return datetime.fromisoformat(time).timestamp() if time else 0, len(name), name

    *earlier, last = sorted(attempts, key=order)
    entry = attempts[last]
    if earlier:
        entry.notes.append(latest_note(printable(last), len(attempts)))
    for attempt in (attempts[name] for name in earlier):
        entry.items.update(dict.fromkeys(attempt.items, ""))
        entry.attention += attempt.attention
    if earlier and not all(attempt.submitted for attempt in attempts.values()):
        entry.held.append(
            f"Not every attempt has a time that can be read, and {printable(last)} was graded. "
            "Accept the grade if that is the latest, or take the others out of the download."
        )
    return entry
