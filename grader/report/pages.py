"""What every page shares: the templates, their filters and the content security policy."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.judge.result import KIND_WORDS, STATUS_WORDS

_TEMPLATES = Path(__file__).with_name("templates")
_BACKTICKED = re.compile(r"`([^`\n]+)`")


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [cut short]"


def points(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2):g}"


def prose(text: str) -> Markup:
    """Text in which `backticks` mark code."""
    return Markup(_BACKTICKED.sub(r"<code>\1</code>", str(escape(text))))


@cache
def _asset(*names: str) -> Markup:
    texts = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    return Markup(re.sub(r"\n\s+", "\n", "".join(texts)))


@cache
def _allow(asset: str) -> str:
    """The policy's name for one inline style or script, so that no other can run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(asset.encode()).digest()).decode()}'"


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(points=points, prose=prose, allow=_allow)
_ENVIRONMENT.globals.update(asset=_asset, KIND_WORDS=KIND_WORDS, STATUS_WORDS=STATUS_WORDS)


def render(template: str, **context: Any) -> str:
    page = _ENVIRONMENT.get_template(template).render(context)
    return page.encode(errors="backslashreplace").decode()  # students can print lone surrogates
