"""What an edit looks like when only its own formula is worked out, and not the whole check."""

from enum import IntEnum

# A dict in the module: functions to call before formulas, by where each formula starts.
# One that returns a list of one value puts that value in the formula's place.
HOOKS = "__hooks__"
NUDGE = "__nudged__"  # a function that such a value may be made with, to move it a little


class Glance(IntEnum):
    UNSEEN = 0  # it changes more than a formula, or one that cannot be worked out alone
    FUTILE = 1  # it raises, or changes nothing
    PROMISING = 2  # it gives numbers that the solution has, and that the code lacked
    UNCLEAR = 3  # it gives something else than numbers, or the same ones in another shape
    UNLIKE = 4  # it gives numbers that the solution does not have
    DOUBTFUL = (
        5  # those of a likelier edit; or a layer's or final result that is not the solution's
    )
