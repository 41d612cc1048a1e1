"""A result as text: a table by part, then the first thing to fix."""

import os
import sys
import textwrap

from grader.model.result import (
    KIND_WORDS,
    MAY_RISE,
    STATUS_WORDS,
    CheckResult,
    PartResult,
    Result,
    Status,
)

WIDTH = 80
_BOLD, _DIM = "1", "2"
_COLOURS: dict[Status, str] = {
    "passed": "32",
    "failed": "31",
    "crashed": "31",
    "timeout": "31",
    "unimplemented": "33",
    "blocked": "33",
}


def use_colour() -> bool:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()
    return True


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def _wrap(text: str, first: str = "  ") -> str:
    indent = " " * len(first)
    return textwrap.fill(
        text, WIDTH, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
    )


def describe(result: Result, colour: bool = False) -> str:
    parts = result["parts"]
    width = max(map(len, [*parts, "total"]))
    lines = [_paint(result["title"], _BOLD, colour), ""]
    for name, part in parts.items():
        status = _paint(STATUS_WORDS[part["status"]], _COLOURS[part["status"]], colour)
        wrong = {KIND_WORDS[c["kind"]]: 0 for c in part["checks"] if c["status"] == "failed"}
        kinds = _paint(f" ({', '.join(wrong)})", _DIM, colour) if wrong else ""
        lines.append(
            f"  {name:{width}} {part['score']:5g} / {part['max_score']:<4g} {status}{kinds}"
        )
    total = f"  {'total':{width}} {result['score'] or 0:5g} / {result['max_score']:g}"
    lines += [_paint(total, _BOLD, colour), ""]
    if first := result["fix_first"]:
        lines.append(_paint(f"Fix first: {first}", _BOLD, colour) + _where(result, parts[first]))
        failing = next(check for check in parts[first]["checks"] if check["status"] != "passed")
        lines += ["", describe_check(result, first, failing, colour)]
        for name, part in parts.items():
            if name != first and MAY_RISE in part["message"]:
                lines += ["", _wrap(part["message"], f"{name}: ")]
                break
    else:
        lines.append(_paint("Every check passes.", _COLOURS["passed"], colour))
    for note in result["notes"]:
        lines += ["", _wrap(note, "Note: ")]
    return "\n".join(lines)


def _where(result: Result, part: PartResult) -> str:
    listings = [
        result["listings"][name] for name in part["functions"] if name in result["listings"]
    ]
    return f" ({listings[0]['where']})" if listings else ""


def describe_check(result: Result, part_name: str, check: CheckResult, colour: bool = False) -> str:
    """Why a check did not pass, with the mistakes named in its part."""
    part = result["parts"][part_name]
    blocks = []
    if check["status"] == "unimplemented":
        detail = check["message"] or part["message"]
        blocks.append(_wrap(f"{', '.join(part['functions'])}: not implemented yet. {detail}"))
    else:
        lines = [_wrap(f"{STATUS_WORDS[check['status']].capitalize()}: {check['title']}")]
        for place in check["trace"]:
            lines.append(_paint(f"    {place['where']}, in {place['function']}", _DIM, colour))
            lines.append(f"      {place['text']}")
        if check["status"] != "failed":
            lines.append(_paint(_wrap(check["message"], "    "), _COLOURS[check["status"]], colour))
        lines += [_wrap(reading, "    - ") for reading in check["readings"]]
        for value in [value for value in check["values"] if not value["ok"]][:1]:
            lines.append(_paint(f"    {value['name']}", _DIM, colour))
            lines += [
                f"      expected  {value['expected']}",
                f"      observed  {value['observed']}",
            ]
        blocks.append("\n".join(lines))
        if part["message"] not in ("", check["message"]):
            blocks.append(_wrap(part["message"]))
    if printed := check["printed"].rstrip().splitlines():
        shown = [*printed[:10], *(["..."] if len(printed) > 10 else [])]
        blocks.append(
            "\n".join(["  Your code printed:", *(f"    | {line[:200]}" for line in shown)])
        )
    for mistake in part["mistakes"]:
        told = result["diagnoses"][mistake]
        title = _paint(f"  {told['title']}", _BOLD, colour) + _paint(f" [{mistake}]", _DIM, colour)
        labelled = (("Seen", told["saw"]), ("Why", told["why"]), ("Look", told["look"]))
        blocks.append("\n".join([title, *(_wrap(t, f"    {n + ':':6}") for n, t in labelled)]))
    return "\n\n".join(blocks)
