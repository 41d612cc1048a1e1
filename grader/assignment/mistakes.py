"""mistakes.toml: known mistakes, each a few words and small edits of the solution.

One that was kept from a class has a recorded signature in place of edits.
"""

from collections.abc import Collection
from typing import NamedTuple

from grader.assignment.manifest import Table
from grader.errors import Problems
from grader.model.result import Diagnosis
from grader.model.signature import Signature

SIGNS = ("crash", "unpacked-out-of-order", "extra-axis", "other-dtype", "changed-argument")
_KEYS = ("title", "saw", "why", "look", "share", "unwritten", "sign", "edits", "recorded")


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
) -> tuple[dict[str, Mistake], list[Form], dict[str, Signature]]:
    top = Table.parse(text, file, None)
    mistakes, forms, kept = {}, [], {}
    problems = Problems()
    for name in top.values:
        with problems.noting():
            table = top.table(name, _KEYS)
            if "recorded" in table.values:
                mistakes[name], kept[name] = _kept(name, table, parts)
                continue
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
    return mistakes, forms, kept


def _kept(name: str, table: Table, parts: Collection[str]) -> tuple[Mistake, Signature]:
    for key in sorted(table.values.keys() & {"edits", "sign", "unwritten"}):
        raise table.error(key, "cannot stand beside `recorded`")
    recorded = table.table("recorded", ("part", *Signature.__annotations__))
    if (part := recorded.text("part")) not in parts:
        raise recorded.error("part", f"is not a part; use {', '.join(parts)}")
    as_written = "as `grader keep` wrote it"
    numbers = recorded.get("numbers")
    if not isinstance(numbers, list) or not all(map(_is_sketch, numbers)):
        raise recorded.error("numbers", f"must be {as_written}")
    signature = Signature(
        checks=recorded.text("checks", r"\w+", as_written),
        words=recorded.text("words", r"\w+", as_written),
        numbers=numbers,
        mend=recorded.text("mend", r"\w*", as_written),
    )
    why, look = (table.text(key) if key in table.values else "" for key in ("why", "look"))
    diagnosis = Diagnosis(title=table.text("title"), saw=table.text("saw"), why=why, look=look)
    share = table.share("share") if "share" in table.values else None
    return Mistake(name, diagnosis, [part], share, False, ""), signature


def _is_sketch(row: object) -> bool:
    return isinstance(row, list) and len(row) > 1 and all(type(n) in (int, float) for n in row)


def _edit(line: object, table: Table, part: str) -> Edit:
    if not isinstance(line, str) or " =>" not in line:
        raise table.error(part, f'has {line!r}, which is not "old => new"')
    function = None
    if line.startswith("@"):
        function, _, line = line[1:].partition(" ")
    old, _, new = line.partition(" =>")
    return Edit(function, old, new.removeprefix(" "))
