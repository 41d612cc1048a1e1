"""What happened to the code as it was handed in. Points are another matter."""

from grader.assignment.parts import Check, Part
from grader.judge.findings import Findings
from grader.judge.pricing import Ruling, fits_a_right_forward
from grader.model.result import Status

_WORST_FIRST: tuple[Status, ...] = ("timeout", "crashed", "failed")


def check_status(check: Check, findings: Findings, ruling: Ruling) -> tuple[Status, str]:
    """With the reason, where the check could not really be run or counted."""
    compared, seen = findings.handed_in[check], findings.handed_in
    outcome = compared.outcome
    if check.part in findings.unwritten:
        return "unimplemented", ""
    if check.after and not check.after.is_rule and not seen[check.after].ok:
        return "blocked", f"It counts once `{check.after.id}` passes."
    if compared.ok:
        return ("blocked", ruling.reason) if ruling.reason and not ruling.score else ("passed", "")
    if fits_a_right_forward(check, seen):
        return "passed", ruling.reason
    if not outcome.failure:
        return "failed", ""
    if waited_for := part_waited_for(check, findings):
        return "blocked", f"It needs `{waited_for.name}`, which does not run yet."
    if outcome.failure == "unimplemented" and findings.mended[check].ok:
        return "failed", outcome.message
    return outcome.failure, outcome.message


def part_waited_for(check: Check, findings: Findings) -> Part | None:
    """The earlier part through which a check could not run."""
    part, seen = check.part, findings.handed_in
    outcome = seen[check].outcome
    called = {frame.function for frame in outcome.trace} - {*part.functions}
    trail = findings.trails.get(check)
    layers = {call.function for call in trail.calls} if trail else set()
    for other in (*part.needs, *(() if seen[check].over_stand_ins else part.beneath)):
        outcomes = [seen[c].outcome for c in other.checks if c in findings.telling]
        runs = other not in findings.unwritten and not all(o.failure for o in outcomes)
        used = other in part.needs or layers & {*other.functions} or outcome.failure == "blocked"
        fails = any(earlier.failure for earlier in outcomes)
        if (used and not runs) or (fails and called & {*other.functions}):
            return other
    return unwritten_part_called(check, findings)


def unwritten_part_called(check: Check, findings: Findings) -> Part | None:
    """The other part in whose unwritten function a check stopped."""
    outcome = findings.handed_in[check].outcome
    if outcome.error != "NotImplementedError" or not outcome.trace:
        return None
    name = outcome.trace[-1].function
    parts = (other.part for other in findings.handed_in if other.part in findings.unwritten)
    owner = next((part for part in parts if name in part.functions), None)
    return None if name in check.part.functions else owner


def part_status(statuses: list[Status]) -> Status:
    unpassed = [status for status in statuses if status != "passed"]
    if not unpassed or set(statuses) == {"unimplemented"}:
        return statuses[0]
    otherwise: Status = "failed" if "unimplemented" in unpassed else "blocked"
    return next((status for status in _WORST_FIRST if status in unpassed), otherwise)
