"""What an edit looks like when only its own formula is worked out, and not the whole check."""

from enum import IntEnum

HOOK = "__formula__"  # the function that is called before a formula, or in its place
NUDGE = "__nudged__"  # and one that such a formula may call, to move a value a little


class Glance(IntEnum):
    UNSEEN = 0  # it changes more than a formula, or one that cannot be worked out alone
    FUTILE = 1  # it raises, or changes nothing
    PROMISING = 2  # it gives numbers that the solution has, and that the code lacked
    UNCLEAR = 3  # it gives something else than numbers, or the same ones in another shape
    UNLIKE = 4  # it gives numbers that the solution does not have
    DOUBTFUL = (
        5  # those of a likelier edit; or a layer's or final result that is not the solution's
    )
