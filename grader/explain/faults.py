"""Each fault as a report shows it, in the order to fix."""

from grader.assignment.parts import Check
from grader.explain.code import changes, excerpt, shown_number
from grader.explain.readings import readings
from grader.explain.statuses import part_waited_for, unwritten_part_called
from grader.judge.findings import Fault, Findings
from grader.judge.pricing import Prices
from grader.mend.key import Key
from grader.model.result import FaultResult
from grader.model.submission import Submission
from grader.model.trail import Place
lazy from grader.explain.places import Lead, find_lead
lazy from grader.mend.program import Program

MOST_LINES = 3


def in_order(findings: Findings, prices: Prices) -> list[tuple[Fault, float]]:
    """Wrong code comes first, by what it costs or blocks. Then what is unwritten, then speed."""

    def turn(item: tuple[Fault, float]) -> tuple[int, float]:
        fault = item[0]
        if fault.part in findings.unwritten:
            return 1, 0
        stopped = all(unwritten_part_called(check, findings) for check in fault.checks)
        if stopped or _only_waits(fault, findings):
            return 3, 0
        if all(check.kind == "speed" for check in fault.checks):
            return 2, 0
        resting = [
            check
            for check, compared in findings.handed_in.items()
            if not compared.ok and fault.part in check.part.prerequisites
        ]
        return 0, -sum(prices.rulings[check].worth for check in (*fault.checks, *resting))

    return sorted(prices.costs, key=turn)


def _only_waits(fault: Fault, findings: Findings) -> bool:
    """Whether its points are lost through another part."""
    return all(fault.checks.isdisjoint(found.checks) for found in findings.faults)


def _checks_of(fault: Fault) -> list[Check]:
    return [check for check in fault.part.checks if check in fault.checks]


def first_check(fault: Fault, findings: Findings) -> Check:
    """The one that shows it most plainly."""
    checks = _checks_of(fault)
    return next((check for check in checks if not findings.mended[check].ok), checks[0])


def describe_fault(
    fault: Fault, cost: float, findings: Findings, submission: Submission, key: Key
) -> tuple[FaultResult, list[Place]]:
    """With the places that it points at."""
    places, message, check = _places_and_words(fault, cost, findings, key)
    places = [place for place in dict.fromkeys(places) if _is_shown(place, submission)]
    file = places[0].file if places else ""
    lines = [place.line for place in places if place.file == file][:MOST_LINES]
    source = submission.sources.get(file)
    whole = all(findings.mended[check].ok for check in fault.part.checks)
    result = FaultResult(
        part=fault.part.name,
        file=file,
        lines=[shown_number(source, line) for line in lines] if source else [],
        proved=fault.mend is not None and whole,
        mistake=fault.mistake.id if fault.mistake else None,
        cost=cost,
        kind=str(fault.mend.kind) if fault.mend else "",
        message=message,
        where=[source.describe(line) for line in lines] if source else [],
        excerpt=excerpt(source, lines) if source else [],
        checks=[check.name, *(c.name for c in _checks_of(fault) if c is not check)],
    )
    stop = fault.mend.stop if fault.mend else findings.mended[check].outcome
    if stop and stop.message and message.startswith(stop.message):
        if fault.mend or stop.failure == "crashed":
            result["error"] = stop.message
        if stop.failure == "timeout":
            result["timed_out"] = True
    if fault.signature and cost:
        result["signature"] = fault.signature
    if fault.signature and fault.mistake:
        result["by_signature"] = True
    if fault.mend:
        result["mend"] = changes(submission, findings.text, fault.mend.changed)
    return result, [Place(file, line) for line in lines]


def _is_shown(place: Place, submission: Submission) -> bool:
    source = submission.sources.get(place.file)
    return source is not None and 0 < place.line <= source.text.count("\n") + 1


def _places_and_words(
    fault: Fault, cost: float, findings: Findings, key: Key
) -> tuple[list[Place], str, Check]:
    """With the check that they come from."""
    check = first_check(fault, findings)
    if fault.mend:
        return list(fault.mend.places), _mended(fault, cost, findings), _checks_of(fault)[0]
    if fault.part in findings.unwritten and not fault.mistake:
        return [], "This part is not written yet.", check
    compared = findings.mended[check]
    waited_for = part_waited_for(check, findings) if compared.outcome.failure else None
    if waited_for and not all(findings.mended[other].ok for other in waited_for.checks):
        return [], f"It cannot run until `{waited_for.name}` does.", check
    if called := findings.wrong_part_called(check):
        words = f"It calls the code of `{called.name}`, which is still wrong. Fix that first."
        return [], words, check
    if _only_waits(fault, findings):
        return [], "These checks count once the faults before them are put right.", check

    program = Program(findings.text, key.assignment)
    passing, leads = findings.passing.get(fault.part, []), {}
    for other in (c for c in fault.part.checks if c in fault.checks and not findings.mended[c].ok):
        trail = findings.trails.get(other)
        landmarks = key.public.landmarks(other) if trail else None
        leads[other] = find_lead(findings.mended[other], trail, landmarks, program, passing)
    check = min(leads, key=lambda c: (not leads[c].places, leads[c].is_guess), default=check)
    compared, lead = findings.mended[check], leads.get(check, Lead([], ""))
    reading = next(iter(readings(compared)), "")
    said = compared.outcome.message or lead.words or f"It fails this check: {check.title} {reading}"
    return lead.places, said if said == lead.words else f"{said}\n{lead.words}".strip(), check


def _mended(fault: Fault, cost: float, findings: Findings) -> str:
    assert fault.mend
    part, mend = fault.part, fault.mend
    if mend.repeated:
        claim = "The same change on each of these lines"
    elif mend.edits > 1 and len(mend.changed) > 1:
        claim = "A few changes on these lines"
    else:
        change = "One change" if mend.edits == 1 else "A few changes"
        claim = f"{change} on {'this line' if len(mend.places) == 1 else 'one of these lines'}"
    verb = "makes" if mend.edits == 1 or mend.repeated else "make"
    others = sum(other.part is part for other in findings.faults) - 1
    if not all(findings.mended[check].ok for check in part.checks):
        sentence = f"{claim} {verb} some of the failing checks pass."
    elif others:
        sentence = f"{claim} {verb} the part right, once its other faults are mended too."
    else:
        sentence = f"{claim} {verb} the part right."
    if not cost:
        sentence += " It follows from an earlier fault, and costs nothing more."
    return f"{mend.stop.message}\n{sentence}" if mend.stop else sentence
