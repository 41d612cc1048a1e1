"""mistakes.toml: known mistakes, each a few words and small edits of the solution."""

from collections.abc import Collection
from typing import NamedTuple

from grader.assignment.manifest import Table
from grader.errors import Problems
from grader.model.result import Diagnosis

SIGNS = ("crash", "unpacked-out-of-order", "extra-axis", "other-dtype", "changed-argument")
_KEYS = ("title", "saw", "why", "look", "share", "unwritten", "sign", "edits")


class Mistake(NamedTuple):
    """What may be said in public of a mistake."""

    id: str
    diagnosis: Diagnosis
    parts: list[str]
    share: float | None  # the most of its part's points that it costs; None: as any slip
    unwritten: bool  # it means that the part was not attempted
    sign: str  # one of SIGNS, if it has too many forms to be known by fingerprints


class Edit(NamedTuple):
    function: str | None  # None: the part's first
    old: str
    new: str


class Form(NamedTuple):
    """One way to make a mistake."""

    mistake: str
    part: str
    edits: tuple[Edit, ...]
    alike: tuple[str, ...]  # parts that compute the same thing, and so can be wrong in its ways


def parse_mistakes(
    text: str, file: str, parts: Collection[str]
) -> tuple[dict[str, Mistake], list[Form]]:
    top = Table.parse(text, file, None)
    mistakes, forms = {}, []
    problems = Problems()
    for name in top.values:
        with problems.noting():
            table = top.table(name, _KEYS)
            edits = table.table("edits", None)
            homes = dict.fromkeys(part for key in edits.values for part in key.split())
            for part in homes.keys() - set(parts):
                raise edits.error(part, f"is not a part; use {', '.join(parts)}")
            has_sign = "sign" in table.values
            mistakes[name] = Mistake(
                name,
                Diagnosis(
                    title=table.text("title"),
                    saw=table.text("saw"),
                    why=table.text("why"),
                    look=table.text("look"),
                ),
                list(homes),
                table.share("share") if "share" in table.values else None,
                table.get("unwritten", False) is True,
                table.text("sign", "|".join(SIGNS), " or ".join(SIGNS)) if has_sign else "",
            )
            for key, written in edits.values.items():
                if not isinstance(written, list) or not written:
                    raise edits.error(key, 'must be a list of forms, such as ["old => new"]')
                for form in written:
                    lines = form if isinstance(form, list) else [form]
                    made = tuple(_edit(line, edits, key) for line in lines)
                    forms += [Form(name, part, made, tuple(key.split())) for part in key.split()]
    problems.raise_any()
    return mistakes, forms


def _edit(line: object, table: Table, part: str) -> Edit:
    if not isinstance(line, str) or " =>" not in line:
        raise table.error(part, f'has {line!r}, which is not "old => new"')
    function = None
    if line.startswith("@"):
        function, _, line = line[1:].partition(" ")
    old, _, new = line.partition(" =>")
    return Edit(function, old, new.removeprefix(" "))
