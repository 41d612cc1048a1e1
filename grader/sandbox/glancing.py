"""Works out many edits of formulas in a single run, with the variables that it finds at each.

Most edits raise at once, or give numbers that lead nowhere. To see that costs a fraction of a try.
"""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from grader.assignment.values import Array, direction
from grader.model.glance import NUDGE, Glance
from grader.sandbox.digests import LARGE, digest, size_of
from grader.sandbox.steps import copied
from grader.sandbox.watching import Counter, variables

MOST_VISITS = 24  # of a formula in a loop
MOST_ITEMS = 200  # of a list or dict that is put back after each edit
MOST_GROWTH = 100  # of an array's size through one edit, such as a list of sizes for one size
MOST_BITS = 50_000  # of a whole number that an edit gives
GLANCES_A_LARGE_ARRAY = 2
_SCALARS = (int, float, bool, str, range, type(None), np.float64, np.float32, np.int64, np.bool_)
_RAISED = sentinel("_RAISED")  # in place of a value
Saved = list[tuple[Any, Any]]  # lists and dicts, each with its contents


class Finished(BaseException):
    """Every edit has been seen, so the rest of the check need not run."""


class Asked(NamedTuple):
    written: str
    edited: Sequence[str]
    adds_to: str  # `total +`, if the statement is `total += formula`
    may_raise: bool  # whether the check stopped here


class Known(NamedTuple):
    """Digests of values."""

    all: Collection[str]  # the solution's
    lacking: Collection[str]  # those that the code does not make, or does not give back
    wrong: Collection[str]  # what it gives back in their place


class Tour(Counter):
    """Watches a run that stops by at each formula, and goes on as if it had not."""

    def __init__(
        self,
        formulas: Sequence[Stop],
        files: Collection[str],
        most_lines: int,
        layers: Collection[str],
    ) -> None:
        super().__init__(files, most_lines, layers)
        self._formulas, self._lines_each = formulas, most_lines
        self._is_visiting = False  # an edit may call a function that holds another formula
        self._passed: list[tuple[Array, Array]] = []  # arguments, each with its contents

    def stop_at(self, formula: Stop) -> None:
        if self._is_visiting or formula.is_done:
            return
        self._is_visiting = True
        try:
            formula.visit(sys._getframe(1), self)
        finally:
            self._is_visiting = False
        if all(other.is_done for other in self._formulas):
            raise Finished

    def enter(self, code: CodeType, offset: int) -> None:
        if self._is_visiting and code.co_filename in self.files:
            arguments = sys._getframe(1).f_locals.values()
            self._passed += [(array, array.copy()) for array in _arrays(arguments)]
        super().enter(code, offset)

    def value_of(self, code: CodeType, names: dict[str, Any]) -> Any:
        """If it calls a function that writes into its arguments, that is undone."""
        self.most_lines, self._passed = self.lines + self._lines_each, []
        try:
            value = eval(code, names)
        except Exception:
            value = _RAISED
        if self._passed:
            changed = [(now, old) for now, old in self._passed if now.tobytes() != old.tobytes()]
            value = copied(value) if changed and value is not _RAISED else value
            for now, old in reversed(changed):
                np.copyto(now, old)
        return value


class Stop:
    """One formula on the tour, with its edits.

    An edit that changes nothing at one visit is worked out again at the next.
    """

    def __init__(self, asked: Asked, known: Known, given: set[object]) -> None:
        self._asked, self._known = asked, known
        self._given = given  # sketches of the values that its edits have given so far
        self._saved: Saved = []
        self._visits, self._file, self._has_effects = 0, "", False
        self._alike = list(range(len(asked.edited)))  # those that have changed nothing so far
        self.glances = [Glance.UNSEEN] * len(asked.edited)
        self.worked_out = 0

    @property
    def is_done(self) -> bool:
        return not self._alike

    def visit(self, frame: FrameType, tour: Tour) -> None:
        self._tour, names = tour, {**frame.f_globals, **frame.f_locals}
        self._visits, self._file = self._visits + 1, frame.f_code.co_filename
        saved = [(holder, holder.copy()) for holder in _holders(variables(frame).values())]
        value = self._first_value(names, saved)
        if (value is _RAISED and not self._asked.may_raise) or self._visits > MOST_VISITS:
            self._alike = []
        else:
            self._work_out_edits(value, names)
        _put_back(saved)

    def _work_out_edits(self, value: Any, names: dict[str, Any]) -> None:
        written = self._asked.written
        form, own = _form(value), _first_digest(value)
        self._given.add((self._visits, _sketch(value)))
        steady = _form(self._value(written, names)) == form  # not if it draws at random
        alike = []
        most = math.inf if value is _RAISED else max(MOST_GROWTH * size_of(value), LARGE)
        for number in self._alike:
            try:
                other = self._value(self._asked.edited[number], names)
            except SyntaxError:  # it is no longer a mere formula
                continue
            if other is _RAISED or size_of(other) > most:
                self.glances[number] = Glance.FUTILE
            elif not steady:
                self.glances[number] = Glance.UNCLEAR
            elif _form(other) == form:
                alike.append(number)
            else:
                self.glances[number] = self._glance(other, None if value is _RAISED else own, names)
        self._alike = alike

    def run_ended(self, early: bool) -> None:
        """A call may give the same value and still do something else."""
        if self._visits:
            for number in () if early else self._alike:
                self.glances[number] = Glance.UNLIKE if self._has_effects else Glance.FUTILE
            self._alike = []

    def _first_value(self, names: dict[str, Any], saved: Saved) -> Any:
        """If it may change a list or a dict, they are put back after each edit from now on."""
        self._saved, lines = [], self._tour.lines
        value = self._value(self._asked.written, names)
        resized = any(len(holder) != len(contents) for holder, contents in saved)
        if resized or value is None or self._tour.lines > lines:
            self._saved, self._has_effects = saved, True
            _put_back(saved)
        return value

    def _value(self, text: str, names: dict[str, Any]) -> Any:
        self.worked_out += 1
        value = self._tour.value_of(_compiled(text, self._file), names)
        _put_back(self._saved)
        self.worked_out += size_of(value) // LARGE * GLANCES_A_LARGE_ARRAY
        return value

    def _glance(self, value: Any, before: str | None, names: dict[str, Any]) -> Glance:
        """`before` is the digest of the formula as written; None if that raises."""
        own, sketch = _first_digest(value), _sketch(value)
        if own in self._known.lacking:
            return Glance.PROMISING
        if sketch and (self._visits, sketch) in self._given:
            return Glance.DOUBTFUL
        self._given.add((self._visits, sketch))
        if self._asked.adds_to:
            total = self._value(f"{self._asked.adds_to} __added__", {**names, "__added__": value})
            if digest(total) in self._known.lacking:
                return Glance.PROMISING
        if not own or own == before or not self._known.all:
            return Glance.UNCLEAR
        if before in self._known.wrong:  # nothing follows that could still put it right
            return Glance.DOUBTFUL
        if type(value) is not tuple:
            return Glance.UNLIKE
        # A layer gives the same in every style of right code.
        return Glance.UNCLEAR if own in self._known.all else Glance.DOUBTFUL


def as_hook(text: str) -> Callable[[], list[Any]]:
    """What gives an edited formula's value in its place, so that no function is compiled anew."""
    visits = count(1)

    def nudge(value: Any) -> Any:
        return _nudged(value, 0.01 * (2 + math.sin(next(visits))))  # so that no two cancel

    def value() -> list[Any]:
        frame = sys._getframe(1)
        names = {**frame.f_globals, **frame.f_locals, NUDGE: nudge}
        result = eval(_compiled(text, frame.f_code.co_filename), names)
        if type(result) is int and result.bit_length() > MOST_BITS:
            raise OverflowError  # squared in a loop, it would soon take all of the search's time
        return [result]

    return value


def _nudged(value: Any, share: float) -> Any:
    """Raises TypeError if it holds no numbers, since then a nudge would tell nothing."""
    if type(value) is tuple and any(map(_sketch, value)):
        return tuple(_nudged(item, share) if _sketch(item) else item for item in value)
    if type(value) is int:
        return value + 1
    if not _sketch(value) and type(value) is not float:
        raise TypeError("not a number")
    ways = direction(np.size(value)).reshape(np.shape(value))
    return value + share * ways * (abs(value) + 0.1)


@lru_cache(maxsize=4096)
def _compiled(text: str, file: str) -> CodeType:
    """A comprehension in it is watched as part of the file. The formula itself is no new call."""
    return compile(f"({text}\n)", file, "eval", dont_inherit=True).replace(co_filename="<edit>")


def _put_back(saved: Saved) -> None:
    for holder, contents in saved:
        if type(holder) is list:
            holder[:] = contents
        else:
            holder.clear()
            holder.update(contents)


def _holders(values: Iterable[Any], depth: int = 2) -> Iterator[Any]:
    for value in values:
        if type(value) in (list, dict) and len(value) <= MOST_ITEMS:
            yield value
            if depth > 1:
                yield from _holders(value.values() if type(value) is dict else value, depth - 1)


def _arrays(values: Iterable[Any], depth: int = 2) -> Iterator[Array]:
    for value in values:
        if type(value) is np.ndarray and value.size < LARGE and value.flags.writeable:
            yield value
        elif depth and type(value) is tuple and len(value) <= MOST_ITEMS:
            yield from _arrays(value, depth - 1)


def _first_digest(value: Any) -> str:
    """A layer gives its output first, and then its cache or further gradients."""
    return digest(value[0] if type(value) is tuple and value else value)


def _sketch(value: Any) -> object:
    """Equal for arrays that differ only by rounding. None for anything else."""
    if type(value) not in (np.ndarray, np.float64) or value.dtype.kind != "f":
        return None
    return value.shape, value.dtype, f"{value.ravel().dot(direction(value.size)):.9e}"


def _form(value: Any, depth: int = 4) -> object:
    """Equal only for values that no code could tell apart, except by their identity."""
    kind = type(value)
    if kind is np.ndarray:
        return value.shape, value.dtype, value.tobytes()
    if kind in _SCALARS:
        return kind, repr(value)
    if depth and kind in (tuple, list):
        return kind, [_form(item, depth - 1) for item in value]
    if depth and kind is dict:
        return [(key, _form(item, depth - 1)) for key, item in value.items()]
    return id(value) if callable(value) or value is _RAISED else object()
