"""What a student may see of a result."""

from grader.model.manifest import Manifest
from grader.model.result import FaultResult, Result

WITHOUT_LINES = "This assignment does not show the line."


def for_student(result: Result, manifest: Manifest) -> Result:
    """Never the mend, which would give the answer; and no line where the author says so."""
    faults = []
    for fault in result["faults"]:
        shown: FaultResult = fault.copy()
        shown.pop("mend", None)
        if not manifest.faults.lines and fault["lines"]:
            shown.update({"file": "", "lines": [], "where": [], "excerpt": [], "kind": ""})
            shown.update({"proved": False, "message": WITHOUT_LINES})
        faults.append(shown)
    return {**result, "faults": faults}
