"""A written answer as HTML: markdown, maths and pictures, with nothing that runs or is fetched."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from html import escape, unescape
from typing import Any
lazy from xml.etree.ElementTree import tostring

from markupsafe import Markup
lazy import nh3
lazy from latex2mathml.converter import convert_to_element
lazy from markdown_it import MarkdownIt
lazy from mdit_py_plugins.amsmath import amsmath_plugin
lazy from mdit_py_plugins.dollarmath import dollarmath_plugin

_MOST_TEX = 2000  # characters in one formula
_MACRO = re.compile(r"\\(def|let|(re)?new|provide|Declare)")  # could expand without bound
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[\w+/=]+")
_MATH_TAGS = (
    "math mrow mi mn mo ms mtext mspace mfrac msqrt mroot mstyle msub msup msubsup munder mover "
    "munderover mtable mtr mtd mpadded menclose"
)
_MATH_ATTRIBUTES = {"display", "mathvariant", "stretchy", "accent", "linethickness", "columnalign"}


def markdown(text: str, pictures: Mapping[str, str] | None = None, reflow: bool = False) -> Markup:
    """HTML in the text is shown as it was typed, so that `a<b and c>d` loses nothing.

    A student's line ends are kept; `reflow` is for text that staff wrapped to fit a file.
    """
    return Markup(_parser().render(text, {"pictures": dict(pictures or {}), "reflow": reflow}))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False})
    parser.enable("table").disable(["link", "autolink", "reference"])
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True).use(amsmath_plugin)
    for rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(rule, _formula)
    parser.add_render_rule("image", _picture)
    parser.add_render_rule("softbreak", _line_end)
    for rule in ("th_open", "td_open"):  # their alignment is a style, which the pages forbid
        parser.add_render_rule(rule, lambda _, tokens, at, *rest: f"<{tokens[at].tag}>")
    return parser


def _line_end(_: object, tokens: object, at: int, options: object, env: Any) -> str:
    return "\n" if env["reflow"] else "<br>\n"


def _formula(_: object, tokens: Any, at: int, options: object, env: object) -> str:
    return _mathml(tokens[at].content.strip(), tokens[at].type != "math_inline")


@lru_cache(maxsize=256)
def _mathml(tex: str, block: bool) -> str:
    as_typed = f"<code>${escape(tex)}$</code>"
    if len(tex) > _MOST_TEX or _MACRO.search(tex):
        return as_typed
    try:
        tree = convert_to_element(tex, display="block" if block else "inline")
        for element in tree.iter():  # it mixes character references with text as it was typed
            element.text = element.text and unescape(element.text)
        mathml = tostring(tree, encoding="unicode")
    except Exception:  # it has no common type for what it cannot read
        return as_typed
    # It passes on links and styles.
    return nh3.clean(mathml, set(_MATH_TAGS.split()), attributes={"*": _MATH_ATTRIBUTES})


def _picture(_: object, tokens: Any, at: int, options: object, env: Any) -> str:
    address, label = tokens[at].attrGet("src"), escape(tokens[at].content)
    source = env["pictures"].pop(address, address)  # once each, or a page could be of any size
    if _PICTURE.fullmatch(source):
        return f'<img src="{source}" alt="{label}">'
    return f"<small>[a picture in the notebook{': ' if label else ''}{label}]</small>"
