"""A small change to a student's text."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from grader.model.trail import Place

Sources = Mapping[str, str]  # by path in the handout


class Kind(StrEnum):
    """What a student is told of an edit."""

    SIGN = "a sign"
    OPERATOR = "an operator"
    AXIS = "an axis or a shape"
    VARIABLE = "another variable belongs here"
    SPELLING = "a misspelt or unknown name"
    IMPORT = "a missing import"
    HIDDEN = "a variable hides a function of the same name"
    TARGET = "the result goes to the wrong name"
    DISCARDED = "the result is not kept"
    RETURN = "the result is not returned"
    FUNCTION = "another function belongs here"
    CONSTANT = "a constant"
    INDEX = "an index or a count"
    KEY = "a key or other text in quotes"
    BRACKETS = "brackets"
    SURPLUS = "something that does not belong"
    MISSING = "something is left out"
    ORDER = "the order"
    CONDITION = "a condition"
    INDENTATION = "indentation"
    STEP = "a missing step"
    IN_PLACE = "a value is changed in place"
    SHARED = "one object is shared where each needs its own"
    GRADIENT = "where the gradient flows"
    GIVEN = "it differs from the handout"
    UNLIKE = "a part of the expression"
    SEVERAL = "more than one thing is off"
    SYNTAX = "a syntax error"
    MERGE = "markers left by a merge conflict"


class Splice(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`. It adds no line."""

    file: str
    start: int
    end: int
    text: str


class Piece(NamedTuple):
    """An edited function, or with no name a whole file."""

    file: str
    function: str
    text: str


class Edit(NamedTuple):
    splices: tuple[Splice, ...]  # several, if it is repeated or its places belong together
    kind: Kind
    surprise: float  # how unlikely the slip is: each unit makes it about e times rarer
    places: tuple[Place, ...]  # where to point, best first


def spliced(text: str, splices: Iterable[Splice], offset: int = 0) -> str:
    """`text` begins at `offset` in its file. Every line keeps its number."""
    for _, start, end, new in sorted(splices, reverse=True):
        start, end = start - offset, end - offset
        lines_lost = text.count("\n", start, end) - new.count("\n")
        whole_lines = text[end : end + 1] in ("\n", "")
        padding = ("\n" if whole_lines else " \\\n") * lines_lost
        text = text[:start] + new + padding + text[end:]
    return text


def edited(sources: Sources, edits: Iterable[Edit]) -> dict[str, str]:
    """Each edit applies to the text that the one before it made."""
    texts = dict(sources)
    for edit in edits:
        for file in {splice.file for splice in edit.splices}:
            texts[file] = spliced(texts[file], [s for s in edit.splices if s.file == file])
    return texts


def changed_lines(before: Sources, after: Sources) -> list[Place]:
    return [
        Place(file, number)
        for file in before
        if before[file] != after[file]
        for number, (old, new) in enumerate(
            zip(before[file].split("\n"), after[file].split("\n"), strict=True), 1
        )
        if old != new
    ]
