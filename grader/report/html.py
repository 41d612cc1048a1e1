"""A student's feedback as HTML: a whole page, or a fragment for a notebook cell."""

from collections import defaultdict
from typing import Any

from markupsafe import Markup

from grader.gradebook.standing import Standing
from grader.model.manifest import Manifest
from grader.model.result import KIND_WORDS, CheckResult, Result
from grader.report.highlight import code_lines
from grader.report.pages import render
from grader.report.text import clip

MOST_BYTES = 150_000
_TEXT_LIMITS = (16_000, 8000, 4000, 2000, 1000, 500, 250, 100, 40)  # tried until the page fits
_KEPT_WHOLE = {"mistakes", "functions", "fix_first", "series", "regions", "file"}


def student_report(result: Result, manifest: Manifest, standing: Standing | None = None) -> str:
    questions = manifest.questions
    max_total = manifest.max_score + sum(question.points for question in questions)
    standing = standing or Standing(result["score"], None, max_total)
    homes = _homes(result)
    if result["fix_first"]:  # its diagnoses head the page
        homes |= dict.fromkeys(result["parts"][result["fix_first"]]["mistakes"], "")
    return _fitted("report.html", result, homes=homes, standing=standing, questions=questions)


def fragment(result: Result) -> str:
    """Its styles reach nothing outside it, and its colours follow the text around it."""
    return _fitted("fragment.html", result, homes=_homes(result))


def _fitted(template: str, result: Result, **context: Any) -> str:
    """Cut the longest texts ever shorter until the page is small enough to upload and to read."""
    for limit in _TEXT_LIMITS:
        page = render(
            template,
            # Shortening takes as long as rendering, and few results need it.
            result=result if limit == _TEXT_LIMITS[0] else _shortened(result, limit),
            code=_code(result, most_lines=limit // 40),
            kinds=_tally(result),
            **context,
        )
        if len(page.encode()) <= MOST_BYTES:
            break
    return page


def _shortened(value: Any, limit: int, key: str = "") -> Any:
    if key in _KEPT_WHOLE:
        return value
    if isinstance(value, str):
        return clip(value, limit // 4 if key == "printed" else limit)
    if isinstance(value, dict):
        return {name: _shortened(item, limit, name) for name, item in value.items()}
    if isinstance(value, list):
        most = len(value) if key == "checks" else limit // 200
        kept = value[max(len(value) - most, 0) :] if key == "trace" else value[:most]
        return [_shortened(item, limit) for item in kept]
    return value


def _checks(result: Result) -> list[CheckResult]:
    return [check for part in result["parts"].values() for check in part["checks"]]


def _tally(result: Result) -> dict[str, tuple[int, int]]:
    """Checks passed and checks run, by kind."""
    passes = defaultdict(list)
    for check in _checks(result):
        passes[check["kind"]].append(check["status"] == "passed")
    return {word: (sum(passes[k]), len(passes[k])) for k, word in KIND_WORDS.items() if passes[k]}


def _code(result: Result, most_lines: int) -> dict[str, Markup]:
    failing = defaultdict(set)
    for check in _checks(result):
        for location in check["trace"] if check["status"] != "passed" else ():
            failing[location["file"]].add(location["line"])
    return {
        name: code_lines(listing, failing[listing["file"]], most_lines)
        for name, listing in result["listings"].items()
    }


def _homes(result: Result) -> dict[str, str]:
    """The one part that shows each function and each diagnosis, which parts may share."""
    parts, homes = result["parts"], dict[str, str]()
    for name in sorted(
        parts, key=lambda n: (n != result["fix_first"], parts[n]["status"] == "passed")
    ):
        for shown in parts[name]["functions"] + parts[name]["mistakes"]:
            homes.setdefault(shown, name)
    return homes
