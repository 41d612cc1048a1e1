"""Words and numbers, made safe and ready for a page."""

import re
from functools import lru_cache
from html import escape
from typing import Literal

from markupsafe import Markup

from grader.gradebook.standing import Standing
from grader.model.result import KIND_WORDS, STATUS_WORDS, Kind, Result, Status, ValueResult
from grader.sheet import to_text

_BACKTICKED = re.compile(r"`([^`\n]+)`")
_USUAL_ROWS, _MOST_ROWS = 4, 8


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [cut short]"


def names_of(result: Result, standing: Standing) -> str:
    return standing.name or ", ".join(p["name"] for p in result["people"] if p.get("name"))


def prose(text: str) -> Markup:
    """Text in which `backticks` mark code."""
    return Markup(_BACKTICKED.sub(r"<code>\1</code>", escape(text)))


def sign(status: Status | Literal["kept"]) -> Markup:
    mark = {"passed": "✓", "unimplemented": "○", "blocked": "○", "kept": "↳"}.get(status, "✗")
    label = "keeps its points" if status == "kept" else STATUS_WORDS[status]
    return Markup(f'<span class="sign {status}" role=img aria-label="{label}">{mark}</span>')


@lru_cache(maxsize=1024)  # a class's reports repeat the same few
def check_heading(status: Status, title: str, kind: Kind, score: float, most: float) -> Markup:
    kept = "<small>kept</small> " if status != "passed" and score else ""
    return Markup(
        f"<summary>{sign(status)} <span class=name>{prose(title)} "
        f"<span class=kind>{KIND_WORDS[kind]}</span></span> "
        f"<span class=points>{kept}{to_text(score)} / {to_text(most)}</span></summary>"
    )


def compare(values: list[ValueResult]) -> Markup:
    """Expected beside observed, the wrong ones first. Of many, the rest are only named."""
    if not values:
        return Markup()
    wrong = [value for value in values if not value["ok"]]
    right = [value for value in values if value["ok"]]
    room = max(_USUAL_ROWS - len(wrong), 0)
    table = "<table class=values><tr><td><th>expected<th>yours" + "".join(
        f"<tr><th>{escape(value['name'])} {'' if value['ok'] else sign('failed')}"
        f"<td>{escape(value['expected'])}<td>{escape(value['observed'])}"
        for value in wrong[:_MOST_ROWS] + right[:room]
    )
    unshown = {"Also wrong": wrong[_MOST_ROWS:], "Also right" if room else "Right": right[room:]}
    names = "".join(
        f"<p class=label>{label}: {escape(', '.join(value['name'] for value in rest))}</p>"
        for label, rest in unshown.items()
        if rest
    )
    return Markup(f"{table}</table>{names}")
