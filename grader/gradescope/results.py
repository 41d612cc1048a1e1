"""A result as Gradescope's results.json."""

import textwrap
from typing import Any

from grader.assignment.public import Assignment
from grader.model.result import Result
from grader.report.terminal import describe_check


def gradescope_results(result: Result, assignment: Assignment) -> dict[str, Any]:
    """A test a check. Those that `assignment` lacks are staff-only, and wait for publication."""
    public = {check.id for part in assignment.parts.values() for check in part.checks}
    tests = [
        {
            "number": f"{i}.{j}",
            "name": f"{part['title']}: {check['title']}",
            "score": check["score"],
            "max_score": check["max_score"],
            "status": "passed" if check["status"] == "passed" else "failed",
            "output": check["message"]
            if check["status"] == "passed"
            else textwrap.dedent(describe_check(result, name, check)),
            "visibility": "visible" if f"{name}.{check['name']}" in public else "after_published",
        }
        for i, (name, part) in enumerate(result["parts"].items(), 1)
        for j, check in enumerate(part["checks"], 1)
    ]
    unread = f"Nothing could be graded: {result['problem']}. Put that right and submit again."
    return {
        # Without a score, Gradescope would blame the autograder for an upload with no code in it.
        "score": result["score"] or 0,
        "output": "\n".join([unread] if result["problem"] else result["notes"]),
        # Any other format would render what a student printed as HTML.
        **dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text"),
        "stdout_visibility": "hidden",
        "extra_data": {
            "graded": not result["problem"],
            "mistakes": list(result["diagnoses"]),
            "sandbox": result["sandbox"],
        },
        "tests": tests,
    }
