"""A student's feedback as HTML: a whole page, or a fragment for a notebook cell."""

from jinja2 import Environment

from grader.assignment.manifest import Manifest
from grader.gradebook.standing import Standing
from grader.judge.result import Result

_PARTS = Environment(autoescape=True).from_string(
    "<p>{{ r.problem or r.score }}</p>{% for p in r.parts.values() %}"
    "<p>{{ p.title }}: {{ p.score }} / {{ p.max_score }}</p>{% endfor %}"
)


def student_report(result: Result, manifest: Manifest, standing: Standing | None = None) -> str:
    return f"<!doctype html><meta charset=utf-8>{fragment(result)}"


def fragment(result: Result) -> str:
    return _PARTS.render(r=result)
