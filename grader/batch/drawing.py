"""A stored page ends with a digest of what it was drawn from, to tell whether it still holds."""

from dataclasses import replace
from pathlib import Path

from grader.batch.digests import digest, grader_digest
from grader.gradebook.standing import Standing
from grader.model.manifest import Manifest
from grader.model.result import Result
lazy from grader.report.html import staff_page, student_report


def render_report(result: Result, manifest: Manifest, standing: Standing) -> bytes:
    page = student_report(result, manifest, standing) + footer_of(result, manifest, standing)
    return page.encode(errors="backslashreplace")


def render_staff_page(result: Result, manifest: Manifest, standing: Standing) -> bytes:
    page = staff_page(result, manifest, standing) + footer_of(result, manifest, standing)
    return page.encode(errors="backslashreplace")


def footer_of(result: Result, manifest: Manifest, standing: Standing) -> str:
    """The same for a result and for its outline."""
    shown = replace(standing, attention=[], held=False)
    faults = [(fault["mistake"], fault["cost"]) for fault in result["faults"]], result["diagnoses"]
    return drawn_from(result.get("digests"), faults, manifest, shown)


def drawn_from(*values: object) -> str:
    """The grader's own digest covers its version and its templates."""
    return f"<!-- {digest(*values, grader_digest())} -->\n"


def ends_with(path: Path, footer: str) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(-len(footer), 2)
            return file.read() == footer.encode()
    except OSError:
        return False
