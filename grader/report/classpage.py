"""The staff's pages: the class at a glance, and each written question across the class."""

from html import escape

from grader.assignment.manifest import Manifest
from grader.gradebook.standing import Standing
from grader.judge.result import Result


class ClassPages:
    def __init__(self, manifest: Manifest, model_answers: dict[str, str]) -> None:
        self.rows: list[str] = []

    def add(self, result: Result, standing: Standing) -> None:
        self.rows.append(f"{result['student']}: {standing.code}")

    def render(self, missing: list[str], strays: list[str]) -> dict[str, str]:
        lines = "".join(f"<p>{escape(row)}</p>" for row in [*self.rows, *missing, *strays])
        return {"index.html": f"<!doctype html><meta charset=utf-8>{lines}"}
