"""Compares a class, and draws similar.csv and similar.html."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from grader.report.pages import render
from grader.sheet import Cell, to_csv
from grader.similar.clues import Profile
from grader.similar.evidence import Side, in_words, side_by_side, side_of
from grader.similar.pairs import LISTED_FROM, Index, Pair, groups_of

SHOWN = 100  # pairs that the page sets side by side
ROWS_EACH = 4  # a large ring would otherwise fill the sheet with every pair of its members


class Findings(NamedTuple):
    pairs: int
    csv: str
    html: str


def compare(
    students: Sequence[str],
    outside: Sequence[str],
    profile_of: Callable[[str], Profile],
    teams: Mapping[str, Collection[str]],
    title: str,
) -> Findings:
    """Two students who have one of their `teams` in common are partners, and are not paired."""
    names = [*students, *outside]
    index = Index(lambda: map(profile_of, names))
    profile_of = lru_cache(maxsize=200)(profile_of)
    memberships = [set(teams.get(name, ())) for name in names]
    pairs = index.pairs(len(students), lambda a, b: bool(memberships[a] & memberships[b]))
    groups = groups_of(pairs)

    def side(one: int, other: int) -> Side:
        return side_of(profile_of(names[one]), profile_of(names[other]), index)

    links = {pair for group in groups for pair in group.links}
    sizes = {member: len(group.members) for group in groups for member in group.members}
    evidence: dict[Pair, list[str]] = {}
    rows: list[list[Cell]] = []
    listed: Counter[int] = Counter()
    for pair in pairs:
        score, first, second = pair
        if pair in links or min(listed[first], listed[second]) < ROWS_EACH:
            listed.update([first, second])
            evidence[pair] = in_words(side(first, second), index.shares(first, second))
            ring = [f"part of a group of {sizes[first]}"] if sizes[first] > 2 else []
            rows.append([names[first], names[second], score, "; ".join(evidence[pair] + ring)])

    shown: dict[Pair, Any] = {
        pair: side_by_side(side(pair.first, pair.second), side(pair.second, pair.first))
        for pair in [pair for pair in pairs if pair in links][:SHOWN]
    }
    page = render(
        "similar.html",
        title=f"Similar work: {title}",
        names=names,
        students=len(students),
        groups=groups,
        evidence=evidence,
        shown=shown,
        listed_from=LISTED_FROM,
    )
    return Findings(len(rows), to_csv([["student", "other", "score", "evidence"], *rows]), page)
