"""Reads answers.toml: each question's model answer, and any rubric items to start from."""

import re
from collections.abc import Sequence
from typing import Any

from grader.assignment.manifest import Table
from grader.model.manifest import Question


def parse_answers(
    text: str, file: str, questions: Sequence[Question]
) -> tuple[dict[str, str], dict[str, dict[str, Any]]]:
    """A question is either its answer, or a table of `answer` and `rubric`."""
    top = Table.parse(text, file, None)
    for key in top.values:  # one that the manifest lacks is that of a dropped question
        if not re.fullmatch(r"q\d+", key):
            raise top.error(key, "must be q and a question's number, such as q1")
    answers, rubrics = {}, {}
    for question in questions:
        if isinstance(top.values.get(question.id), dict):
            table = top.table(question.id, ("answer", "rubric"))
            answers[question.id] = table.text("answer")
            rubric = table.table("rubric", None, {})
            rubrics[question.id] = {name: _item(rubric, name, question) for name in rubric.values}
        elif question.id in top.values:
            answers[question.id] = top.text(question.id)
    return answers, rubrics


def _item(rubric: Table, name: str, question: Question) -> dict[str, Any]:
    item = rubric.table(name, ("cost", "comment"))
    cost = item.get("cost")
    if type(cost) not in (int, float) or not 0 <= cost <= question.points:
        raise item.error("cost", f"must be a number from 0 to {question.points:g}, not {cost!r}")
    return {"cost": cost, "comment": item.text("comment")}
