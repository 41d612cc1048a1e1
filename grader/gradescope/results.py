"""A result as Gradescope's results.json."""

import textwrap
from typing import Any

from grader.assignment.public import Assignment
from grader.model.audience import for_student
from grader.model.result import FaultResult, Result
from grader.report.faults import account_of, sort_faults
from grader.report.terminal import describe_check, describe_fault


def gradescope_results(result: Result, assignment: Assignment) -> dict[str, Any]:
    """The faults, then a test a check.

    Checks that `assignment` lacks are staff-only. They wait for publication, as does each fault
    that is told of through one of them.
    """
    result = for_student(result, assignment.manifest)
    public = {check.id for part in assignment.parts.values() for check in part.checks}
    wrong = sort_faults(result["faults"], result).wrong
    tests = [
        {"number": f"0.{i}", **_fault_test(fault, result, public)}
        for i, fault in enumerate(wrong, 1)
    ]
    tests += [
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


def _fault_test(fault: FaultResult, result: Result, public: set[str]) -> dict[str, Any]:
    """It has no score of its own: its cost is taken from the checks."""
    is_public = f"{fault['part']}.{fault['checks'][0]}" in public
    return {
        "name": f"To fix: {account_of(fault, result).title}",
        "status": "failed",
        "output": describe_fault(fault, result),
        "visibility": "visible" if is_public else "after_published",
    }
