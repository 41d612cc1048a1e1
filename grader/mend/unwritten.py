"""Tells work that is not written yet from work that is wrong. Only the second is searched."""

from collections.abc import Callable

from grader.assignment.parts import Check, Part
from grader.intake.progress import stubs, unwritten
from grader.judge.compare import Compared
from grader.mend.key import Key
from grader.mend.program import Program
from grader.mend.version import Version
from grader.model.trail import Trail


def is_unwritten(
    part: Part, version: Version, key: Key, trail_of: Callable[[Check], Trail | None]
) -> bool:
    seen, functions = version.seen, version.program.functions_of(part)
    telling = [seen[check] for check in part.checks if check in key.telling]
    if any(compared.ok for compared in telling):
        return False
    first = seen[version.failing(part)[0]]
    if key.assignment.manifest.in_notebook and first.outcome.error == "NotImplementedError":
        return not first.outcome.trace and all(seen[c].outcome.failure for c in part.checks)
    if not functions:  # they may be made in another way than by `def`
        return first.is_empty and not version.program.misnamed(part)
    if any(function.broken for function in functions):
        return False
    if not any(function.written for function in functions):
        return True
    if len(part.functions) == 1:
        lines = functions[0].module.lines[functions[0].lines.start - 1 : functions[-1].lines.stop]
        if unwritten("\n".join(lines), stubs(key.assignment).get(part.functions[0], "")):
            return True
    if not all(compared.is_empty for compared in (first, *telling)):
        return False
    if awaits_code(first, version.program):
        return True
    # Another year's stub differs from ours in its words, but it too works no numbers out.
    trail = trail_of(first.check) if key.public.landmarks(first.check).digests else None
    return trail is not None and not trail.calls and not any(made.digest for made in trail.made)


def awaits_code(compared: Compared, program: Program) -> bool:
    """Whether a check got nothing, with a region still to fill in."""
    part, trace = compared.check.part, compared.outcome.trace
    if not compared.is_empty or any(frame.function in part.layers for frame in trace):
        return False
    return bool(trace) or any(function.has_empty_region for function in program.functions_of(part))
