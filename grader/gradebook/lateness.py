"""How late a submission was, from all that its download and the gradebook say. Never a guess."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from grader.gradebook.policy import Policy
from grader.lms.systems import system_of
from grader.lms.table import HandIn
from grader.lms.times import clock_time
from grader.model.result import Result


class Lateness(NamedTuple):
    days: int | None = None  # None if nothing tells
    doubt: str = ""  # why a person must say, if lateness costs anything
    late: bool = False  # for certain, though the days be unknown


def lateness_of(
    result: Result, policy: Policy, extension: float, hand_ins: Sequence[HandIn]
) -> Lateness:
    """`hand_ins` are the gradebook's, one for each member of a team."""
    if result["submitted"] and policy.due:
        return Lateness(policy.days_late(datetime.fromisoformat(result["submitted"]), extension))
    if result["late"]:
        return Lateness(None, "Late by an unknown time", late=True)
    if hand_ins:
        found = {_from_gradebook(hand_in, policy, extension) for hand_in in hand_ins}
        differ = Lateness(None, "The gradebook has the team's members late by different times")
        return found.pop() if len(found) == 1 else differ
    system = system_of(result)
    if system and system.lateness == "gradebook":
        return Lateness(
            None, f"Only {system.title}'s worksheet tells if it was late; give that to the export"
        )
    if system and system.lateness == "times" and policy.due:
        return Lateness(None, "The download gives no time that can be read")
    return Lateness()


def _from_gradebook(hand_in: HandIn, policy: Policy, extension: float) -> Lateness:
    time = clock_time(hand_in.time) if policy.due and not hand_in.own_due_date else None
    if hand_in.late_by is None:
        if time:
            return Lateness(policy.days_late(time, extension))
        return Lateness(None, "The gradebook gives no time that can be read" if policy.due else "")
    least, most = (policy.days_in(seconds, extension) for seconds in hand_in.late_by)
    if time is None:
        if least == most:
            return Lateness(int(least))
        return Lateness(None, "Late by a time that the gradebook gives too roughly", late=True)
    for seconds in (0, 59):  # the gradebook shows none
        days = policy.days_late(time + timedelta(seconds=seconds), extension)
        if least <= days <= most:
            return Lateness(days)
    return Lateness(None, f"The gradebook and `--due` disagree on how late {hand_in.time} is")


def same_hand_in(one: HandIn, other: HandIn) -> bool:
    """A classmate's late work can be the first sign of a due date, which changes nothing here."""

    def facts(hand_in: HandIn) -> tuple[bool, tuple[float, float]]:
        return hand_in.draft, hand_in.late_by or (0, 0)

    same_time = one.time == other.time or clock_time(one.time) == clock_time(other.time)
    return same_time and facts(one) == facts(other)
