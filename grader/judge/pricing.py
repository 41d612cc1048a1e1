"""Points, as one pure function of what was found.

Checks are marked on the mended text, so a mended fault has no fallout. It has a price instead.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from grader.assignment.parts import Check, Part
from grader.judge.compare import Compared, Comparison, Observations
from grader.judge.findings import Fault, Findings
from grader.model.manifest import Manifest

SLIP_SIZE = 0.2  # a mend that adds less of its function than this undoes a slip
ANSWER_SIZE = 0.5  # one that adds this much writes the answer, and saves nothing
ALIKE = 0.7  # the cosine above which a wrong value is still the quantity that was asked for
TRUE_GRADIENT = "It is the true gradient of your own forward pass."
NO_SUBSTANCE = "It counts once this part computes something right."


class Ruling(NamedTuple):
    """On one check."""

    worth: float
    score: float
    reason: str = ""  # why the score is not what the check's own outcome would give


class Prices(NamedTuple):
    rulings: Mapping[Check, Ruling]
    costs: tuple[tuple[Fault, float], ...]  # a part's add up to what it lost


def price(findings: Findings, parts: Iterable[Part], manifest: Manifest) -> Prices:
    rulings: dict[Check, Ruling] = {}
    costs: list[tuple[Fault, float]] = []
    by_slips = manifest.faults.pricing == "slips"
    marked = findings.mended if by_slips else findings.handed_in
    earned: set[Check] = set()
    for part in parts:
        points = manifest.parts[part.name]
        worth = {check: check.share * points for check in part.checks}
        faults = [fault for fault in findings.faults if fault.part is part]
        lost, reasons = _mark(part, marked, findings, earned, by_slips)
        earned.update(check for check in part.checks if check not in lost)

        # What no fault accounts for goes with one that has no mend, or else stands alone:
        # the part is unwritten, or rests on one that does not run.
        paying = [fault for fault in faults if not (fault.mend and by_slips)]
        if rest := frozenset(lost).difference(*(fault.checks for fault in paying)):
            joins = next((fault for fault in paying if not fault.computes), None)
            widened = joins._replace(checks=joins.checks | rest) if joins else Fault(part, rest)
            faults = [fault for fault in faults if fault is not joins] + [widened]

        unpaid = dict(worth)  # a check's points can be taken once
        for fault in faults:
            if fault.mend and by_slips:
                checks = [c for c in fault.checks - lost if not _is_charged_already(c, findings)]
            else:
                checks = list(fault.checks & lost)
            share = _share(fault, manifest) if by_slips else 1
            most = max(round(2 * share * points) / 2, 0.5) if share < 1 else math.inf
            cost = _take(most, sorted(checks, key=part.checks.index), unpaid)
            if cost or fault.mend:
                costs.append((fault, cost))
        rulings |= {c: Ruling(worth[c], unpaid[c], reasons.get(c, "")) for c in part.checks}
    return Prices(rulings, tuple(costs))


def _is_charged_already(check: Check, findings: Findings) -> bool:
    """Whether a mended fault only carries on one that an earlier part has paid for."""
    base = check.builds_on
    paid = base and base.part is not check.part and any(base in f.checks for f in findings.faults)
    return bool(paid) or check in findings.repeats or _is_true_gradient(findings.handed_in[check])


def _take(price: float, checks: list[Check], unpaid: dict[Check, float]) -> float:
    """Takes the price from these checks in turn. No fault costs more than the checks it fails."""
    taken = 0.0
    for check in checks:
        amount = min(unpaid[check], price - taken)
        unpaid[check] -= amount
        taken += amount
    return taken


def _share(fault: Fault, manifest: Manifest) -> float:
    """The most that a fault costs, as a share of its part."""
    usual = manifest.faults.share
    stated = fault.mistake.share if fault.mistake else None
    if not fault.mend:
        return (stated or usual) if fault.computes else 1
    if stated:
        return stated
    if not fault.mistake:  # a known one is one slip, however many edits undo it
        usual = min(usual * (1 + fault.mend.edits) / 2, 1)
    growth = (fault.mend.size - SLIP_SIZE) / (ANSWER_SIZE - SLIP_SIZE)
    return usual + (1 - usual) * min(max(growth, 0), 1)


def _mark(
    part: Part, seen: Observations, findings: Findings, earned: set[Check], by_slips: bool
) -> tuple[set[Check], dict[Check, str]]:
    """The checks that earn nothing, and the reason wherever that is not plain."""
    if part in findings.unwritten:
        return set(part.checks), {}
    lost: set[Check] = set()
    reasons: dict[Check, str] = {}
    for check in part.checks:
        after = check.after
        if after and not _is_met(after, seen, earned | (set(part.checks) - lost)):
            lost.add(check)
            reasons[check] = f"It counts once `{after.id}` passes."
        elif not seen[check].ok:
            reason = _why_it_still_earns(seen[check], findings, lost) if by_slips else ""
            if reason or fits_a_right_forward(check, seen):
                reasons[check] = reason or TRUE_GRADIENT
            else:
                lost.add(check)

    # Junk has the right shape too, and a number in a range is easy to forge.
    telling = [c for c in part.checks if c in findings.telling]
    named = any(fault.computes for fault in findings.faults if fault.part is part and by_slips)
    if telling and not named and lost.issuperset(telling):
        reasons |= {check: NO_SUBSTANCE for check in part.checks if check not in lost}
        lost.update(part.checks)
    return lost, reasons


def _is_met(after: Check, seen: Observations, earning: set[Check]) -> bool:
    return not seen[after].wrong if after.is_rule else after in earning


def _why_it_still_earns(compared: Compared, findings: Findings, lost: set[Check]) -> str:
    """A check that fails through an earlier fault with no mend is not charged for it again."""
    check, seen = compared.check, findings.mended
    if _is_true_gradient(compared) or _is_true_gradient(findings.handed_in[check]):
        return TRUE_GRADIENT
    if earlier := findings.repeats.get(check):
        return f"It goes wrong in the same way as `{earlier.id}`, and a fault is charged once."
    if (
        findings.faults
        and not compared.premise_holds
        and _right_where_its_premise_holds(compared, seen)
    ):
        return "It is off only where the stage before it is, and that is charged there."
    if (base := check.builds_on) and not seen[base].ok:
        first = check.part.checks[0]
        sound = seen[first].ok or first in findings.repeats
        if base not in lost if base.part is check.part else sound:
            return f"It builds on `{base.id}`, and a fault is charged once."
    if check.after and not seen[check.after].ok and any(map(_is_lean, compared.wrong)):
        return TRUE_GRADIENT
    return ""


def _is_lean(value: Comparison) -> bool:
    work = value.work
    return bool(work and work.passes and work.passes[0] < work.limit)


def _right_where_its_premise_holds(compared: Compared, seen: Observations) -> bool:
    others = [seen[check] for check in compared.check.part.checks]
    decided = [other for other in others if other.having("premise") and other.premise_holds]
    shown_right = {value.name for other in decided for value in other.values}
    return all(other.ok for other in decided) and {v.name for v in compared.wrong} <= shown_right


def fits_a_right_forward(check: Check, seen: Observations) -> bool:
    """The forward pass is not the solution's, yet passes all its checks: it draws at random."""
    needed = [seen[other] for part in check.part.needs for other in part.checks]
    return bool(needed) and all(other.ok for other in needed) and _is_true_gradient(seen[check])


def _is_true_gradient(compared: Compared) -> bool:
    """Whether a backward pass fits its own forward pass, which is not the solution's.

    Only the sandbox can say so, and so it is believed only of values that resemble the right ones.
    """
    if compared.premise_holds or not any(value.ok for value in compared.having("slopes")):
        return False
    values = compared.wrong + compared.having("premise")
    return all(map(_points_alike, values)) or _differs_by_chance(compared)


def _points_alike(value: Comparison) -> bool:
    if value.ok or not value.aligned:
        return value.ok
    seen, wanted = value.observed, value.expected.value
    return bool(np.vdot(seen, wanted).real > ALIKE * np.linalg.norm(seen) * np.linalg.norm(wanted))


def _differs_by_chance(compared: Compared) -> bool:
    """As after another random mask: each value is right, or is zero here or in the solution."""
    for value in compared.wrong + compared.having("premise"):
        if not value.aligned or not value.observed.any():
            return False
        both = (value.observed != 0) & (value.expected.value != 0)
        if not both.any() or value.wrong[both].any():
            return False
    return True
