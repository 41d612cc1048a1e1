"""Writes verdicts out as a Result, pointing into the student's own code."""

from collections.abc import Iterable, Mapping

from grader.assignment.public import Assignment
from grader.assignment.regions import definitions, regions
from grader.intake.progress import stubs, unwritten
from grader.judge import exhibits
from grader.judge.evidence import readings
from grader.judge.key import Key
from grader.judge.verdict import Ruling, Verdict
from grader.model.migrate import upgraded
from grader.model.outcome import Frame, clean
from grader.model.result import CheckResult, Listing, Location, PartResult, Result
from grader.model.submission import Submission

MAX_LISTING = 40_000  # characters


def list_functions(submission: Submission, assignment: Assignment) -> dict[str, Listing]:
    wanted = {name for part in assignment.parts.values() for name in part.functions}
    listings = {}
    for file in assignment.manifest.files:
        source = submission.sources.get(file)
        for name, (line, text) in definitions(source.text).items() if source else ():
            if source and name in wanted and assignment.homes.get(name) == file:
                listings[name] = Listing(
                    file=file,
                    where=source.describe(line),
                    function=name,
                    first_line=line,
                    text=clean(text, MAX_LISTING),
                    regions=regions(text[:MAX_LISTING], line),
                )
    return listings


def _untouched(verdict: Verdict, listings: Mapping[str, Listing], assignment: Assignment) -> bool:
    """A stub that could not run, or that returns something, does not show itself by running."""
    if verdict.score or not set(verdict.part.functions) <= listings.keys():
        return False
    pairs = [(listings[n]["text"], stubs(assignment).get(n, "")) for n in verdict.part.functions]
    if verdict.status == "blocked":
        return all(unwritten(text, stub) for text, stub in pairs)
    return all(text == stub for text, stub in pairs)


def fill(
    result: Result,
    verdicts: Iterable[Verdict],
    submission: Submission,
    notes: Iterable[Frame],
    key: Key,
) -> Result:
    """`result` already has its listings."""
    parts = result["parts"]
    for verdict in verdicts:
        parts[verdict.part.name] = _part(verdict, result["listings"], submission, key)
        result["diagnoses"] |= {name: key.mistakes[name].diagnosis for name in verdict.mistakes}
    result["score"] = _tidy(sum(part["score"] for part in parts.values()))
    result["max_score"] = _tidy(sum(part["max_score"] for part in parts.values()))
    result["faults"] = upgraded({k: v for k, v in result.items() if k != "faults"})["faults"]
    unfinished = [name for name, part in parts.items() if part["status"] != "passed"]
    result["fix_first"] = min(
        unfinished, key=lambda n: parts[n]["status"] == "blocked", default=None
    )
    for file in key.assignment.manifest.files:
        if file not in submission.sources:
            result["notes"].append(f"`{file}` was not handed in.")
    for file, line, reason in notes:
        if file in submission.sources:
            where = (
                submission.sources[file].describe(line) if line else submission.sources[file].origin
            )
            result["notes"].append(f"A statement at {where} was passed over: {reason.rstrip('.')}.")
    return result


def _tidy(points: float) -> float:
    return round(points) if abs(points - round(points)) < 0.005 else round(points, 2)


def _part(
    verdict: Verdict, listings: Mapping[str, Listing], submission: Submission, key: Key
) -> PartResult:
    part, status, message = verdict.part, verdict.status, verdict.message
    checks = [_check(ruling, verdict, submission) for ruling in verdict.rulings.values()]
    if status != "unimplemented" and _untouched(verdict, listings, key.assignment):
        status, message, verdict.mistakes = "unimplemented", "", []
    if status == "unimplemented":
        for check in checks:
            check.update(
                {"status": status, "message": "", "readings": [], "values": [], "figures": []}
            )
    return PartResult(
        title=part.title,
        status=status,
        score=_tidy(verdict.score),
        max_score=key.assignment.manifest.parts[part.name],
        message=message,
        mistakes=verdict.mistakes,
        checks=checks,
        functions=list(part.functions),
    )


def _check(ruling: Ruling, verdict: Verdict, submission: Submission) -> CheckResult:
    compared, check = ruling.compared, ruling.compared.check
    message, found = ruling.message, []
    if ruling.status == "failed":
        names = [f"`{value.name}`" for value in compared.wrong]
        listed = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
        message = f"Not as expected: {listed}."
        found = readings(compared)
    if ruling.charged:
        base = verdict.rulings.get(check.builds_on) if check.builds_on else None
        if check.hint and not verdict.mistakes and (not base or base.compared.ok):
            found.append(check.hint)
        if kept := _tidy(ruling.refund):
            found.append(f"A mistake costs once, so this check keeps {kept} of its points.")
    return CheckResult(
        name=check.name,
        title=check.title,
        kind=check.kind,
        status=ruling.status,
        score=_tidy(ruling.score),
        max_score=_tidy(ruling.worth),
        message=message,
        readings=found,
        values=exhibits.rows(compared) if ruling.status != "blocked" else [],
        trace=_locate(compared.outcome.trace, submission),
        printed=compared.outcome.printed if ruling.status != "passed" else "",
        figures=exhibits.figures(compared) if ruling.status != "blocked" else [],
    )


def _locate(trace: Iterable[Frame], submission: Submission) -> list[Location]:
    locations = []
    for file, line, function in trace:
        source = submission.sources.get(file)
        lines = source.text.split("\n") if source else []
        if source and 0 < line <= len(lines):
            text = clean(lines[line - 1].strip(), 300)
            where = source.describe(line)
            locations.append(
                Location(file=file, line=line, where=where, function=function, text=text)
            )
    return locations[-6:]
