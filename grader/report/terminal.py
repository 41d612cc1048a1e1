"""A result as text: a table by part, then each fault at its line."""

import os
import sys
import textwrap

from grader.model.result import MAY_RISE, STATUS_WORDS, CheckResult, FaultResult, Result, Status
from grader.report.faults import (
    CHARGED_ONCE,
    Account,
    account_of,
    check_of,
    keeps_its_points,
    short_print,
    sort_faults,
    state_of,
    where_to_start,
)

WIDTH = 80
_PRINTED_LINES = 8
_BOLD, _DIM, _RED, _GREEN, _YELLOW = "1", "2", "31", "32", "33"
_COLOURS: dict[Status, str] = {
    "passed": _GREEN,
    "failed": _RED,
    "crashed": _RED,
    "timeout": _RED,
    "unimplemented": _YELLOW,
    "blocked": _YELLOW,
}


def can_redraw() -> bool:
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()
    return True


def use_colour() -> bool:
    return can_redraw() and not os.environ.get("NO_COLOR")


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def _wrap(text: str, first: str = "  ") -> str:
    indent = " " * len(first)
    return textwrap.fill(
        text, WIDTH, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
    )


def _paragraphs(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block)


def describe(result: Result, colour: bool = False) -> str:
    notes = [_wrap(note, "Note: ") for note in result["notes"]]
    return _paragraphs(_table(result, colour), *_findings(result, colour), *notes)


def describe_briefly(result: Result, colour: bool = False) -> str:
    """For a small window: the score in a line, the first fault, and a line for each other."""
    parts = result["parts"].values()
    passed = sum(part["status"] == "passed" for part in parts)
    score = f"{result['score'] or 0:g} / {result['max_score']:g}"
    head = f"{_paint(score, _BOLD, colour)}   {passed} of {len(parts)} parts pass"
    return _paragraphs(head, *_findings(result, colour, most_in_full=1))


def describe_so_far(result: Result, colour: bool = False) -> str:
    """Before the search, points are not yet known."""
    table = _table(result, colour, final=False)
    return _paragraphs(table, _paint("Looking for the faulty line...", _DIM, colour))


def _table(result: Result, colour: bool, final: bool = True) -> str:
    width = max(map(len, [*result["parts"], "total"]))

    def row(name: str, score: float, most: float) -> str:
        points = f"{score:5g}" if final else "  ..."
        return f"  {name:{width}} {points} / {most:<4g}"

    lines = [_paint(result["title"], _BOLD, colour), ""]
    for name, part in result["parts"].items():
        state = state_of(name, result) if final else STATUS_WORDS[part["status"]]
        style = _DIM if final and keeps_its_points(part) else _COLOURS[part["status"]]
        if not final and state == "passed" and any(c["message"] for c in part["checks"]):
            state, style = "", _DIM  # it passes only on a ruling that the search may undo
        points = row(name, part["score"], part["max_score"])
        lines.append(f"{points} {_paint(state, style, colour)}".rstrip())
    total = row("total", result["score"] or 0, result["max_score"]).rstrip()
    return "\n".join([*lines, _paint(total, _BOLD, colour)])


def _findings(result: Result, colour: bool, most_in_full: int | None = None) -> list[str]:
    first, parts = result["fix_first"], result["parts"]
    if not first:
        return [_paint("Every check passes.", _GREEN, colour)]
    wrong, unwritten, waiting = sort_faults(result["faults"], result)
    failing = [check for check in parts[first]["checks"] if check["status"] != "passed"]
    blocks = []
    in_full = wrong[:most_in_full]
    for number, fault in enumerate(in_full, 1):
        blocks.append(describe_fault(fault, result, colour, f"{number}. " if wrong[1:] else ""))
        check = check_of(fault, result)
        if check and check["status"] == "failed" and not (fault["kind"] or fault["mistake"]):
            blocks.append(_evidence(check, colour, fault["message"]))
    rest = list(enumerate(wrong, 1))[len(in_full) :]
    blocks.append("\n".join(_headline(fault, result, number) for number, fault in rest))
    if not result["faults"]:  # it lies in a part that was not asked for
        blocks.append(_evidence(failing[0], colour))
    blocks.append(_printed(failing[0], colour))
    if unwritten:
        name = unwritten[0]["part"]
        start = _wrap(f"{where_to_start(name, result)} {parts[name]['message']}".strip())
        blocks.append(f"{_paint(f'To write next: {name}', _BOLD, colour)}\n{start}".strip())
    blocks += [_wrap(fault["message"], f"{fault['part']}: ") for fault in waiting]
    for name, part in parts.items():
        if MAY_RISE in part["message"]:
            blocks.append(_wrap(part["message"], f"{name}: "))
            break
    if any(map(keeps_its_points, parts.values())):
        blocks.append(_paint(CHARGED_ONCE, _DIM, colour))
    return blocks


def _headline(fault: FaultResult, result: Result, number: int) -> str:
    place = fault["where"][0] if fault["where"] else fault["part"]
    return _wrap(f"{account_of(fault, result).title} ({place})", f"{number}. ")


def describe_fault(fault: FaultResult, result: Result, colour: bool = False, lead: str = "") -> str:
    it = account_of(fault, result)
    title = _paint(_wrap(it.title, lead), _BOLD, colour)
    price = _paint(it.cost, _RED if fault["cost"] else _DIM, colour)
    about = f"  {fault['part']}, {price}"
    if it.diagnosis:
        about += _paint(f" [{fault['mistake']}]", _DIM, colour)
    head = [title, about]
    if it.place:
        head.append(_wrap(f"A lead, not proved: {it.place}" if it.is_lead else it.place))
    words = [_paint(_wrap(line), _RED, colour) for line in it.error.splitlines()]
    words += [_wrap(line) for line in it.said.splitlines()]
    if told := it.diagnosis:
        labelled = (("Seen", told["saw"]), ("Why", told["why"]), ("Look", told["look"]))
        words += [_wrap(text, f"  {label + ':':6}") for label, text in labelled if text]
    return _paragraphs("\n".join(head), _code(it, colour), "\n".join(words))


def _code(it: Account, colour: bool) -> str:
    width = max((len(str(line["number"])) for line in it.excerpt if line), default=0)
    mark, style = ("?", _YELLOW) if it.is_lead else (">", _RED)
    rows = []
    for line in it.excerpt:
        if line is None:
            rows.append(_paint(f"    {'':{width}} :", _DIM, colour))
        elif line["marked"]:
            margin = _paint(f"  {mark} {line['number']:{width}} |", style, colour)
            rows.append(f"{margin} {_paint(line['text'], _BOLD, colour)}")
        else:
            row = f"    {line['number']:{width}} | {line['text']}".rstrip()
            rows.append(_paint(row, _DIM, colour))
    return "\n".join(rows)


def _evidence(check: CheckResult, colour: bool, told: str = "") -> str:
    """What one check saw, less what has been `told` already."""
    lines = []
    if check["title"] not in told:
        lines.append(_wrap(f"{STATUS_WORDS[check['status']].capitalize()}: {check['title']}"))
    for place in check["trace"]:
        lines.append(_paint(f"    {place['where']}, in {place['function']}", _DIM, colour))
        lines.append(f"      {place['text']}")
    if check["message"] and (check["status"] != "failed" or not check["values"]):
        lines.append(_wrap(check["message"], "    "))
    lines += [_wrap(reading, "    - ") for reading in check["readings"] if reading not in told]
    for value in [value for value in check["values"] if not value["ok"]][:1]:
        lines.append(_paint(f"    {value['name']}", _DIM, colour))
        lines += [f"      expected  {value['expected']}", f"      observed  {value['observed']}"]
    return "\n".join(lines)


def _printed(check: CheckResult, colour: bool) -> str:
    lines = short_print(check["printed"], _PRINTED_LINES, WIDTH - 6)
    heading = _paint("  Your code printed:", _DIM, colour)
    return "\n".join([heading, *(f"    | {line}" for line in lines)]) if lines else ""


def describe_check(result: Result, part_name: str, check: CheckResult) -> str:
    """What a check that did not pass saw. It tells nothing of any fault."""
    part = result["parts"][part_name]
    if check["status"] == "unimplemented":
        detail = check["message"] or part["message"]
        return _wrap(f"{', '.join(part['functions'])}: not implemented yet. {detail}")
    aside = _wrap(part["message"]) if part["message"] != check["message"] else ""
    return _paragraphs(_evidence(check, colour=False), aside, _printed(check, colour=False))


def describe_failure(result: Result, part_name: str, check: CheckResult) -> str:
    """A check by itself, as a test: the faults that it shows, then what it saw."""
    wrong = sort_faults(result["faults"], result).wrong
    own = [f for f in wrong if f["part"] == part_name and check["name"] in f.get("checks", ())]
    blocks = [describe_fault(fault, result) for fault in own]
    if not any(fault.get("error") for fault in own):
        blocks.append(describe_check(result, part_name, check))
    else:
        blocks.append(_printed(check, colour=False))
    if not own and check["status"] != "unimplemented":
        found = [f"{f['where'][0]} (`{f['part']}`)" for f in wrong if f["where"]]
        blocks.append(_wrap(f"Faults were found at {', '.join(found)}.") if found else "")
    return _paragraphs(*blocks)
