"""Judging a backward pass over a forward pass that is wrong, and charged elsewhere."""

from collections.abc import Iterable

from grader.judge.compare import Compared
from grader.judge.verdict import Ruling

ERROR_GROWTH = 4  # a backward pass may be this many times as far off as its forward pass


def rests_on_a_slip(compared: Compared) -> bool:
    return not all(value.ok for value in compared.having("premise"))


def true_to_a_slip(compared: Compared) -> bool:
    """Whether the sandbox says that it is the exact gradient of its own wrong forward pass."""
    return rests_on_a_slip(compared) and any(value.ok for value in compared.having("slopes"))


def no_worse_than_its_slip(compared: Compared) -> bool:
    errors = [value.error for value in compared.having("premise") if not value.ok]
    allowed = min(ERROR_GROWTH * max(errors, default=0), 0.3)
    return bool(errors) and all(value.error < allowed for value in compared.wrong)


def on_firm_ground(rulings: Iterable[Ruling]) -> list[Compared]:
    """The checks whose inputs the forward pass gets right, and so show the backward alone."""
    having = [ruling.compared for ruling in rulings if ruling.compared.having("premise")]
    return [compared for compared in having if not rests_on_a_slip(compared)]
