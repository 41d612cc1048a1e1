"""What tells that two faults are the same, however the code is written."""

import hashlib
from typing import TypedDict


class Signature(TypedDict):
    """Digests and numbers only, so that it can be published: it holds no code and no text."""

    checks: str  # of what the part's checks expect; it changes when they do
    words: str  # of which values are wrong, and of how where that is no number
    numbers: list[list[float]]  # of each other value: how close a match must be, then projections
    mend: str  # of its mend, if that says which fault it is; else empty


def is_same(one: Signature, other: Signature) -> bool:
    if one["checks"] != other["checks"]:
        return False
    if one["mend"] and one["mend"] == other["mend"]:
        return True
    if one["words"] != other["words"] or len(one["numbers"]) != len(other["numbers"]):
        return False
    return all(
        abs(a - b) <= min(mine[0], theirs[0])
        for mine, theirs in zip(one["numbers"], other["numbers"], strict=True)
        for a, b in zip(mine[1:], theirs[1:], strict=False)
    )


def short_digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]
