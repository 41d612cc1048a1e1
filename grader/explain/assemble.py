"""Writes what was found, and what it costs, into a Result."""

from collections.abc import Sequence

from grader.assignment.parts import Check, Part
from grader.explain import exhibits
from grader.explain.code import function_around, list_functions, locate
from grader.explain.faults import describe_fault, in_order
from grader.explain.readings import readings
from grader.explain.statuses import check_status, part_status
from grader.judge.findings import Findings
from grader.judge.pricing import TRUE_GRADIENT, Prices, Ruling
from grader.mend.key import Key
from grader.model.result import MAY_RISE, CheckResult, PartResult, Result
from grader.model.submission import Submission
from grader.sandbox.session import History
lazy from grader.mend.signing import stale

LARGE_CHARGE = 0.1  # of the whole assignment
SLOW_SECONDS = 20


def fill(
    result: Result,
    parts: Sequence[Part],
    findings: Findings,
    prices: Prices,
    submission: Submission,
    key: Key,
) -> None:
    for part in parts:
        result["parts"][part.name] = _part(part, findings, prices, submission, key)
    for file, source in submission.sources.items():
        own = [n for part in parts for n in part.functions if key.assignment.homes.get(n) == file]
        if own:
            result["listings"] |= list_functions(source, file, own)

    for fault, cost in in_order(findings, prices):
        if fault.part not in parts and not fault.mend:
            continue
        cost = _tidy(cost) if fault.part in parts else 0
        described, places = describe_fault(fault, cost, findings, submission, key)
        if fault.part not in parts:
            elsewhere = f"It is in `{fault.part.name}`, on which this rests."
            described["message"] = f"{described['message']} {elsewhere}".strip()
        result["faults"].append(described)
        if fault.mistake:
            result["diagnoses"][fault.mistake.id] = fault.mistake.diagnosis
        if shown := result["parts"].get(fault.part.name):
            if fault.mistake and fault.mistake.id not in shown["mistakes"]:
                shown["mistakes"].append(fault.mistake.id)
            for file, line in places:  # it may lie in a helper
                name = function_around(submission.sources[file], line)
                if name and name not in shown["functions"]:
                    shown["functions"].append(name)
                    result["listings"] |= list_functions(submission.sources[file], file, [name])

    shown_parts = result["parts"]
    result["score"] = _tidy(sum(part["score"] for part in shown_parts.values()))
    result["max_score"] = _tidy(sum(part["max_score"] for part in shown_parts.values()))
    unfinished = [name for name, part in shown_parts.items() if part["status"] != "passed"]
    by_faults = [fault["part"] for fault in result["faults"] if fault["part"] in unfinished]
    result["fix_first"] = next(iter(by_faults + unfinished), None)
    result["attention"] += _undecided(parts, findings, prices, key)


def add_notes(result: Result, submission: Submission, history: History, key: Key) -> None:
    if key.lacks_staff_checks:
        result["notes"].append("Grading also runs hidden checks, so your score there may differ.")
    for file in key.assignment.manifest.files:
        if file not in submission.sources:
            result["notes"].append(f"`{file}` was not handed in.")
    for file, line, reason in list(history.passed_over)[:40]:
        if source := submission.sources.get(file):
            where = source.describe(line) if line else source.origin
            result["notes"].append(f"A statement at {where} was passed over: {reason.rstrip('.')}.")
    for file, line, advice in list(history.removed)[:20]:
        if source := submission.sources.get(file):
            result["notes"].append(f"At {source.describe(line)}: {advice}. It costs no points.")
    if unnamed := {f["part"] for f in result["faults"] if "signature" in f and not f["mistake"]}:
        result["attention"] += stale(key, unnamed)
    if history.cut_short:  # on a slow machine it may be right, so a person decides
        result["held"].append(
            "Its code ran or slept for so long that some checks were not run. "
            "Accept the grade, or override those parts."
        )
    elif history.seconds > SLOW_SECONDS:
        result["attention"].append(f"Its code ran or slept for over {SLOW_SECONDS} s in all.")


def _undecided(parts: Sequence[Part], findings: Findings, prices: Prices, key: Key) -> list[str]:
    """What the TA should know, because the checks could not settle it."""
    found, seen = [], findings.mended
    for part in parts:
        for check in part.checks:
            for value in seen[check].having("work"):
                if value.work and value.work.ok and not value.work.counted:
                    found.append(f"`{part.name}` keeps its points uncounted. {value.work.reading}")
    unrun = [check for check in findings.repeats if seen[check].outcome.failure]
    kept = sum(prices.rulings[check].score for check in unrun)
    if kept >= LARGE_CHARGE * key.assignment.manifest.max_score:
        names = ", ".join(dict.fromkeys(f"`{check.part.name}`" for check in unrun))
        found.append(
            f"An earlier part has paid for the error that also stops {names}, so {_tidy(kept):g} "
            "points are kept for code that could not run. Read it: it may have other faults."
        )
    for part in parts:
        if part in findings.unwritten or all(seen[check].ok for check in part.checks):
            continue
        in_doubt = [check for check in prices.rulings if _rests_on(check, part, findings)]
        lost = sum(prices.rulings[check].worth - prices.rulings[check].score for check in in_doubt)
        if lost >= LARGE_CHARGE * key.assignment.manifest.max_score:
            names = ", ".join(dict.fromkeys(f"`{check.part.name}`" for check in in_doubt))
            found.append(
                f"No mend was found for `{part.name}`, so {names} could not be judged apart from "
                f"it and lost {_tidy(lost):g} points. Read them: they may be right."
            )
    return found


def _rests_on(check: Check, part: Part, findings: Findings) -> bool:
    """Whether it could not be judged apart from another part that is wrong."""
    compared = findings.mended[check]
    if compared.ok or check.part in findings.unwritten:
        return False
    is_stopped = bool(compared.outcome.failure) or not compared.premise_holds
    if is_stopped and _needs(check.part, part):
        return True
    return findings.wrong_part_called(check) is part


def _needs(part: Part, other: Part) -> bool:
    return any(needed is other or _needs(needed, other) for needed in part.needs)


def _tidy(points: float) -> float:
    return round(points) if abs(points - round(points)) < 0.005 else round(points, 2)


def _part(
    part: Part, findings: Findings, prices: Prices, submission: Submission, key: Key
) -> PartResult:
    checks = [_check(c, findings, prices.rulings[c], submission) for c in part.checks]
    status, message = part_status([check["status"] for check in checks]), ""
    seen = findings.mended
    unsound = [
        p for p in findings.layers_called(part) if not all(seen[check].ok for check in p.checks)
    ]
    if status == "unimplemented":
        outcome = findings.handed_in[part.checks[0]].outcome
        message = outcome.message if outcome.failure == "unimplemented" else ""
    elif unsound and not key.solution and not all(seen[check].ok for check in part.checks):
        message = f"Fix `{unsound[0].name}` first: this part calls it. {MAY_RISE}"
    elif status == "blocked":
        message = next(check["message"] for check in checks if check["status"] == "blocked")
    return PartResult(
        title=part.title,
        status=status,
        score=_tidy(sum(prices.rulings[check].score for check in part.checks)),
        max_score=key.assignment.manifest.parts[part.name],
        message=message,
        mistakes=[],
        checks=checks,
        functions=list(part.functions),
    )


def _check(check: Check, findings: Findings, ruling: Ruling, submission: Submission) -> CheckResult:
    compared = findings.handed_in[check]
    status, message = check_status(check, findings, ruling)
    faults = [fault for fault in findings.faults if check in fault.checks]
    only_fallout = not compared.ok and not faults and findings.mended[check].ok
    found = []
    if status == "failed" and compared.wrong:
        names = [f"`{value.name}`" for value in compared.wrong]
        listed = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
        message = f"Not as expected: {listed}."
        found = [] if only_fallout else readings(compared)
        base_passes = not check.builds_on or findings.handed_in[check.builds_on].ok
        explained = only_fallout or ruling.reason or any(f.mend or f.mistake for f in faults)
        if check.hint and base_passes and not explained and not compared.is_empty:
            found.append(check.hint)
    if status not in ("passed", "unimplemented") and ruling.score:
        if only_fallout:
            found.append("It fails only through a fault that is charged in another part.")
        elif ruling.reason == TRUE_GRADIENT or not faults or ruling.score == ruling.worth:
            found.append(ruling.reason or "Its fault is charged once, so it keeps its points.")
    in_full = status not in ("blocked", "unimplemented") and not only_fallout
    return CheckResult(
        name=check.name,
        title=check.title,
        kind=check.kind,
        status=status,
        score=_tidy(ruling.score),
        max_score=_tidy(ruling.worth),
        message=message,
        readings=found,
        values=exhibits.rows(compared) if in_full else [],
        trace=locate(compared.outcome.trace, submission) if status != "unimplemented" else [],
        printed=compared.outcome.printed if in_full and status != "passed" else "",
        figures=exhibits.figures(compared) if in_full else [],
    )
