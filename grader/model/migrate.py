"""Opens results that an earlier release stored."""

from typing import Any, cast

from grader.model.result import FaultResult, PartResult, Result


def upgraded(stored: dict[str, Any]) -> Result:
    """A stored result in today's format. One from a later release is returned as it is."""
    if stored["format"] == 1 and "faults" not in stored:
        faults = [
            _unplaced_fault(name, part)
            for name, part in stored["parts"].items()
            if part["score"] < part["max_score"]
        ]
        stored = {**stored, "faults": faults}
    if stored["format"] == 1:
        stored = {"held": [], **stored}
    return cast(Result, stored)


def _unplaced_fault(name: str, part: PartResult) -> FaultResult:
    """Release 0.1.0 knew what a part lost, but not where."""
    return FaultResult(
        part=name,
        file="",
        lines=[],
        proved=False,
        mistake=part["mistakes"][0] if part["mistakes"] else None,
        cost=round(part["max_score"] - part["score"], 2),
        kind="",
        message=part["message"],
        where=[],
        excerpt=[],
    )
