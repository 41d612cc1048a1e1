"""What a student may see of a result."""

from grader.model.manifest import Manifest
from grader.model.result import FaultResult, PartResult, Result

WITHOUT_LINES = "This assignment does not show the line."


def for_student(result: Result, manifest: Manifest) -> Result:
    """Never the mend, which would give the answer; and no line where the author says so."""
    faults = []
    for fault in result["faults"]:
        shown: FaultResult = fault.copy()
        shown.pop("mend", None)
        shown.pop("signature", None)
        if not manifest.faults.lines and fault["lines"]:
            message = f"{fault.get('error', '')}\n{WITHOUT_LINES}".strip()
            shown.update({"file": "", "lines": [], "where": [], "excerpt": [], "kind": ""})
            shown.update({"proved": False, "message": message})
        faults.append(shown)
    parts = result["parts"]
    if not manifest.faults.lines:
        parts = {name: _without_traces(part) for name, part in parts.items()}
    return {**result, "faults": faults, "parts": parts}


def _without_traces(part: PartResult) -> PartResult:
    return {**part, "checks": [{**check, "trace": []} for check in part["checks"]]}
