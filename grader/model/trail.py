"""What a check's run went through: its lines, the values they made and the calls of layers."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

# What a variable held, as far as that decides which edits make sense. "" is unknown.
Sort = Literal["matrix", "vector", "float", "int", "text", "table", "list", "none", "other", ""]


class Place(NamedTuple):
    file: str
    line: int


class Made(NamedTuple):
    """A value that a line gave to a name."""

    place: Place
    call: int  # tells one call of a function from another
    name: str
    digest: str  # equal for equal numbers, however they are shaped or ordered


class Call(NamedTuple):
    """A call of a function that the part only uses, such as a layer."""

    function: str
    digest: str  # of the first array that it returned
    callers: tuple[Place, ...]  # outermost first
    step: int  # how many lines had run by then


class Trail(NamedTuple):
    lines: dict[Place, int]  # each with the step at which it last ran, in that order
    made: list[Made]
    calls: list[Call]
    sorts: dict[str, dict[str, Sort]]  # by "file:function", then by name
    settings: dict[str, str]  # the variables that held a plain float, a text or None
    crash: list[Place]  # where it raised or was stopped, outermost first
    elements: int  # in all the arrays that it made
    steps: int  # lines run, counting each time
    first_steps: dict[Place, int]  # the step at which each line first ran
    stored: list[str]  # the digests of the values that it left in dicts
    is_endless: bool  # it ran out of lines; the crash is then at the head of its loop
    # For the lines that were nudged: whether that moved only wrong values, or none of them.
    feeds: Mapping[Place, bool] = {}

    @property
    def digests(self) -> set[str]:
        made = {made.digest for made in self.made}
        return made.union((call.digest for call in self.calls), self.stored) - {""}

    @property
    def functions(self) -> set[str]:
        """The top-level functions and classes that ran."""
        names = [key.rpartition(":")[2] for key in self.sorts] + [c.function for c in self.calls]
        return {name.partition(".")[0] for name in names}


class Landmarks(NamedTuple):
    """What the solution's run of a check went through. It holds no code and no whole value."""

    digests: list[str]
    calls: list[tuple[str, str]]  # function and digest
