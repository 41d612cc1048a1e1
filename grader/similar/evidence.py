"""What two works share, in words and as marked text."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from grader.similar.clues import Kind, Piece, Profile
from grader.similar.pairs import Index
from grader.similar.work import Passage

CONTEXT = 2  # unmarked lines shown around a marked one
Line = list[tuple[str, bool]]  # runs of text, and whether each is marked


class Side(NamedTuple):
    """One work of a pair, with its pieces that hold a rare clue which the other has too."""

    profile: Profile
    pieces: list[Piece]
    others: list[int]  # for each piece, how few other works share it with the two

    def text(self, piece: Piece) -> str:
        return self.profile.work.passages[piece.passage].text[piece.start : piece.end]


def side_of(profile: Profile, other: Profile, index: Index) -> Side:
    places = index.places(profile.clues)
    shared = np.isin(profile.clues, other.clues) & (index.weights[places] > 0)
    rarest_first = np.argsort(index.holders[places[shared]], kind="stable")
    owners, first = np.unique(profile.owners[shared][rarest_first], return_index=True)
    others = index.holders[places[shared]][rarest_first][first] - 2
    return Side(profile, [Piece(*row) for row in profile.pieces[owners].tolist()], others.tolist())


def in_words(side: Side) -> list[str]:
    """A phrase for each kind of evidence, with its rarest example."""
    found: dict[int, dict[str, tuple[int, Piece]]] = {kind: {} for kind in Kind}
    for others, piece in sorted(zip(side.others, side.pieces, strict=True)):
        found[piece.kind].setdefault(" ".join(side.text(piece).split()), (others, piece))

    def places(kind: Kind) -> str:
        indexes = sorted({piece.passage for _, piece in found[kind].values()})
        return ", ".join(side.profile.work.passages[index].name for index in indexes)

    def example(kind: Kind) -> str:
        text = max(found[kind], key=lambda text: (-found[kind][text][0], len(text)))
        return f"“{text[:120]}”"

    phrases = []
    for text in found[Kind.MISTAKE]:
        for title, line in side.profile.work.mistakes:
            if " ".join(line.split()) in text:
                phrases.append(f"the same uncommon mistake ({title}) on a like line: “{text[:120]}”")
    if code := found[Kind.CODE]:
        alone = sum(others == 0 for others, _ in code.values())
        phrases.append(
            f"uncommon statements: {len(code)} alike, {alone} of them in nobody else's work "
            f"({places(Kind.CODE)})"
        )
    if found[Kind.COMMENT]:
        phrases.append(f"the same words in comments, such as {example(Kind.COMMENT)}")
    if found[Kind.ANSWER]:
        phrases.append(f"the same words in {places(Kind.ANSWER)}, such as {example(Kind.ANSWER)}")
    if len(names := list(found[Kind.NAME])) > 2:
        phrases.append(f"{len(names)} uncommon names, such as {', '.join(names[:3])}")
    return phrases


class Excerpt(NamedTuple):
    passage: Passage
    lines: list[Line | None]  # None stands for lines left out


def side_by_side(left: Side, right: Side) -> Iterator[list[Excerpt | None]]:
    """A row for each passage with a mark on either side. A helper may stand alone."""
    excerpts = [
        {passage.name: _excerpt(side, at) for at, passage in enumerate(side.profile.work.passages)}
        for side in (left, right)
    ]
    for name in excerpts[0] | excerpts[1]:
        if any(row := [found.get(name) for found in excerpts]):
            yield row


def _excerpt(side: Side, index: int) -> Excerpt | None:
    passage = side.profile.work.passages[index]
    marked = np.zeros(len(passage.text), bool)
    for piece in side.pieces:
        if piece.passage == index:
            marked[piece.start : piece.end] = True
    if not marked.any():
        return None
    lines: list[Line] = []
    start = 0
    for text in passage.text.split("\n"):
        flags = marked[start : start + len(text)].tolist()
        indent = len(text) - len(text.lstrip())
        flags[:indent] = [False] * indent
        runs = groupby(zip(text, flags, strict=True), key=lambda item: item[1])
        lines.append([("".join(letter for letter, _ in run), flag) for flag, run in runs])
        start += len(text) + 1
    has_mark = [any(flag for _, flag in line) for line in lines]
    shown: list[Line | None] = []
    for at, line in enumerate(lines):
        if not passage.where or any(has_mark[max(at - CONTEXT, 0) : at + CONTEXT + 1]):
            shown.append(line)
        elif shown[-1:] != [None]:
            shown.append(None)
    return Excerpt(passage, shown)
