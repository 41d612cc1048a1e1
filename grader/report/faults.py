"""The words for a fault and for a part's state, which the terminal and the pages share."""

import textwrap
from typing import NamedTuple

from grader.model.result import (
    STATUS_WORDS,
    CheckResult,
    Diagnosis,
    FaultResult,
    Kind,
    PartResult,
    Result,
    ShownLine,
)

CHARGED_ONCE = "A fault is charged once: a part that fails only through it keeps its points."
_ENDLESS = "It does not finish"
_UNNAMED: dict[Kind, str] = {
    "value": "A value is wrong",
    "gradient": "A gradient is wrong",
    "shape": "A shape or type is wrong",
    "state": "The running state is wrong",
    "speed": "It does too much work",
}


class Account(NamedTuple):
    """What is told of one fault. In its prose, `backticks` mark code."""

    title: str
    place: str  # empty if none is known
    is_lead: bool  # the place comes from evidence, not from a mend
    excerpt: list[ShownLine | None]  # None stands for lines left out
    error: str
    said: str
    diagnosis: Diagnosis | None
    cost: str


def account_of(fault: FaultResult, result: Result) -> Account:
    error, kind, check = fault.get("error", ""), fault["kind"], check_of(fault, result)
    said = fault["message"].removeprefix(error).strip()
    # An error says what is wrong better than any general advice.
    fits = not error or fault.get("by_signature")
    diagnosis = result["diagnoses"][fault["mistake"]] if fault["mistake"] and fits else None
    if kind and (diagnosis or error):
        said = f"The slip: {kind}. {said}"
    breaks_a_rule = bool(check and not check["max_score"] and check["status"] == "failed")
    if diagnosis:
        title = diagnosis["title"]
    elif fault.get("timed_out"):  # the check's status may be another fault's doing
        title = _ENDLESS
    elif error:
        title = "It stops with an error"
    elif kind:
        title = f"A slip: {kind}"
    elif breaks_a_rule:
        title = "It breaks a rule of the exercise"
    elif check and check["status"] == "timeout":
        title = _ENDLESS
    else:
        title = _UNNAMED[check["kind"]] if check else "A check does not pass"
    return Account(
        title=title,
        place=_place(fault),
        is_lead=bool(fault["lines"]) and not (fault["proved"] or kind or breaks_a_rule),
        excerpt=_excerpt(fault["excerpt"]),
        error=error,
        said=said,
        diagnosis=diagnosis,
        cost=_cost(fault, result),
    )


def _cost(fault: FaultResult, result: Result) -> str:
    if fault["part"] not in result["parts"]:
        return "charged in that part"
    if not fault["cost"]:
        return "no cost"
    return "-1 point" if fault["cost"] == 1 else f"-{fault['cost']:g} points"


def _place(fault: FaultResult) -> str:
    """The best line in full, then the others by number if they lie in the same file or cell."""
    if not fault["where"]:
        return ""
    first, *others = zip(fault["where"], map(str, fault["lines"]), strict=True)
    home = first[0].removesuffix(first[1])
    if not others:
        return first[0]
    if any(where != home + number for where, number in others):
        return f"{first[0]} (also {' and '.join(where for where, _ in others)})"
    numbers = " and ".join(number for _, number in others)
    return f"{first[0]} (also {'lines' if others[1:] else 'line'} {numbers})"


def _excerpt(lines: list[ShownLine]) -> list[ShownLine | None]:
    texts = textwrap.dedent("\n".join(line["text"].expandtabs(4) for line in lines)).split("\n")
    shown: list[ShownLine | None] = []
    for index, line in enumerate(lines):
        if index and line["number"] != lines[index - 1]["number"] + 1:
            shown.append(None)
        shown.append({**line, "text": texts[index]})
    return shown


def check_of(fault: FaultResult, result: Result) -> CheckResult | None:
    """The check that shows it most plainly."""
    part, names = result["parts"].get(fault["part"]), fault.get("checks", [])[:1]
    return next((c for c in part["checks"] if c["name"] in names), None) if part else None


def is_unwritten(fault: FaultResult, result: Result) -> bool:
    part = result["parts"].get(fault["part"])
    return bool(part and part["status"] == "unimplemented") and _is_bare(fault)


def is_waiting(fault: FaultResult, result: Result) -> bool:
    """Its points come back once another fault is put right."""
    check = check_of(fault, result)
    return bool(check and check["status"] == "blocked") and _is_bare(fault)


def _is_bare(fault: FaultResult) -> bool:
    return not (fault["lines"] or fault["mistake"] or fault.get("error"))


class Sorted(NamedTuple):
    """Only wrong code needs more than a line."""

    wrong: list[FaultResult]
    unwritten: list[FaultResult]
    waiting: list[FaultResult]


def sort_faults(faults: list[FaultResult], result: Result) -> Sorted:
    groups = Sorted([], [], [])
    for fault in faults:
        if is_unwritten(fault, result):
            groups.unwritten.append(fault)
        elif is_waiting(fault, result):
            groups.waiting.append(fault)
        else:
            groups.wrong.append(fault)
    return groups


def where_to_start(name: str, result: Result) -> str:
    for function in result["parts"][name]["functions"]:
        if listing := result["listings"].get(function):
            return f"Start with `{function}`, at {listing['where']}."
    return ""


def keeps_its_points(part: PartResult) -> bool:
    return part["status"] != "passed" and part["score"] >= part["max_score"]


def state_of(name: str, result: Result) -> str:
    """What happened to the part as it was handed in, squared with its points."""
    part = result["parts"][name]
    if not keeps_its_points(part):
        return STATUS_WORDS[part["status"]]
    if any(fault["part"] == name for fault in result["faults"]):
        return f"{STATUS_WORDS[part['status']]}, at no cost"
    return "fails only through another part"


def short_print(printed: str, most_lines: int, width: int) -> list[str]:
    lines = printed.strip("\n").splitlines()
    shown = [line if len(line) <= width else f"{line[: width - 3]}..." for line in lines]
    return shown if len(shown) <= most_lines else [*shown[:most_lines], "... and more"]
