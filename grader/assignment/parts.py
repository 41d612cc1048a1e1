"""Parts and checks: what an author declares in checks.py."""

import inspect
import os
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from grader.errors import GraderError, Problems
from grader.model.result import KIND_WORDS, Kind

CHECK_FILES = ("checks.py", "the staff's checks.py")
# Given the code and a numpy RandomState, returns what it saw, by name.
Observer = Callable[[Any, Any], Mapping[str, Any]]


@dataclass(eq=False)
class Check:
    part: Part
    observe: Observer
    name: str
    title: str
    hint: str
    points: float
    kind: Kind
    tolerance: float
    absolute: float | None
    after: Check | None
    builds_on: Check | None
    is_staff_only: bool = False

    @property
    def id(self) -> str:
        return f"{self.part.name}.{self.name}"

    @property
    def share(self) -> float:
        """Of its part's points."""
        return self.points / sum(check.points for check in self.part.checks)

    @property
    def is_rule(self) -> bool:
        """It has no points, and is there for other checks to come `after`."""
        return not self.points


@dataclass(eq=False)
class Part:
    """A piece of the assignment that has points of its own in the manifest.

    functions: the functions or classes that the student writes for it.
    needs:     parts that it cannot run without.
    follows:   parts that run the same code first. A fault that shows in both is charged there.
    over:      parts and other functions that it only calls. If it fails over the student's
               own, it is tried again over right ones: the starter's if they are given, else
               the reference's, such as those that students bring from an earlier assignment.
    """

    name: str
    title: str
    functions: Sequence[str]
    needs: Sequence[Part] = ()
    follows: Sequence[Part] = ()
    over: Sequence[Part | str] = ()
    checks: list[Check] = field(default_factory=list, init=False)
    # What it lost to parts that have no points.
    dropped_needs: list[Part] = field(default_factory=list, init=False)
    dropped_beneath: list[str] = field(default_factory=list, init=False)
    dropped_checks: list[Check] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        for label, items, kinds, wanted in (
            ("functions", self.functions, str, "names in quotes"),
            ("needs", self.needs, Part, "parts"),
            ("follows", self.follows, Part, "parts"),
            ("over", self.over, (Part, str), "parts and names in quotes"),
        ):
            is_a_list = isinstance(items, Collection) and not isinstance(items, str)
            if not is_a_list or not all(isinstance(item, kinds) for item in items):
                raise TypeError(f"`{label}` of the part {self.name} must be a list of {wanted}")

    def check(
        self,
        points: float,
        kind: Kind = "value",
        *,
        tolerance: float = 1e-4,
        absolute: float | None = None,
        after: Check | None = None,
        builds_on: Check | None = None,
    ) -> Callable[[Observer], Check]:
        """Declare a check. Its docstring's first paragraph is its title, the rest a hint.

        points:    its weight; a part's checks share the manifest's points in proportion.
                   With 0 it is only a rule, for other checks to come `after`.
        tolerance: relative to the size of each expected value.
        absolute:  how far any value may be off besides. By default only true zeros get 1e-6.
        after:     it earns nothing until that check has passed.
        builds_on: it is a special case of that check. Its hint is shown only if that one passes,
                   and it is not charged for a fault that another part pays for.
        """
        if not isinstance(points, Real):
            raise TypeError("a check is declared with its points first, as in `@part.check(2)`")
        for label, other in (("after", after), ("builds_on", builds_on)):
            if not isinstance(other, Check | None):
                raise TypeError(f"`{label}` must be an earlier check, by its name without quotes")

        def declare(observe: Observer) -> Check:
            name = observe.__name__
            title, _, hint = (inspect.getdoc(observe) or "").partition("\n\n")
            for broken, problem in (
                (not title, "needs a docstring, which is its title"),
                (kind not in KIND_WORDS, f"must be of a kind in {', '.join(KIND_WORDS)}"),
                (not points >= 0, "cannot have fewer than 0 points"),
                (any(check.name == name for check in self.checks), "is declared twice"),
            ):
                if broken:
                    raise GraderError(f"the check {self.name}.{name} {problem}")
            title, hint = " ".join(title.split()), " ".join(hint.split())
            limits, links = (tolerance, absolute), (after, builds_on)
            check = Check(self, observe, name, title, hint, points, kind, *limits, *links)
            self.checks.append(check)
            self.checks.sort(key=lambda check: check.is_rule)  # rules are listed last
            return check

        return declare

    @property
    def beneath(self) -> list[Part]:
        return [item for item in self.over if isinstance(item, Part)]

    @property
    def graded_beneath(self) -> list[str]:
        """The functions of the parts in `over`."""
        return [name for part in self.beneath for name in part.functions]

    @property
    def named_beneath(self) -> list[str]:
        """The functions that `over` lists by name."""
        return [item for item in self.over if isinstance(item, str)]

    @property
    def needed_functions(self) -> set[str]:
        """Those of the parts that it needs, which are graded there."""
        return {name for part in self.needs for name in part.functions} - set(self.functions)

    @property
    def layers(self) -> list[str]:
        """All that it only calls."""
        return self.graded_beneath + self.named_beneath + self.dropped_beneath

    @property
    def prerequisites(self) -> list[Part]:
        """Every other part that its verdict depends on."""
        linked = [
            other.part
            for check in self.checks
            for other in (check.after, check.builds_on)
            if other and other.part is not self
        ]
        return [*self.needs, *self.follows, *self.beneath, *linked]


def blame(error: Exception, modules: Collection[str] = ()) -> str:
    """An error in an author's code, with the innermost line of their checks, then of `modules`."""
    frames, where = traceback.extract_tb(error.__traceback__), ""
    for files in (CHECK_FILES, modules):
        if own := [frame for frame in frames if frame.filename in files]:
            where += f"{own[-1].filename}, line {own[-1].lineno}: "
    return f"{where}{type(error).__name__}: {error}"


def load_parts(public: str, staff_only: str, names: list[str]) -> dict[str, Part]:
    """Run checks.py and return its parts: the named ones in that order, then the dropped ones."""
    namespace: dict[str, Any] = {"__name__": "checks", "__file__": os.path.abspath("checks.py")}
    try:
        exec(compile(public, CHECK_FILES[0], "exec"), namespace)
        shown = {c for part in namespace.values() if isinstance(part, Part) for c in part.checks}
        exec(compile(staff_only, CHECK_FILES[1], "exec"), namespace)
    except GraderError:
        raise
    except Exception as error:
        raise GraderError(blame(error)) from None
    declared = {part.name: part for part in namespace.values() if isinstance(part, Part)}
    problems = Problems()
    for name in sorted(set(names) - declared.keys()):
        problems.append(f"the part {name} is in `parts` in the manifest but not in checks.py")
    problems.raise_any()
    for position, name in enumerate(names):
        part = declared[name]
        for check in part.checks:
            check.is_staff_only = check not in shown
        _unlink_dropped(part, names)
        part.checks.sort(key=lambda check: check.is_rule)
        if not any(check.points for check in part.checks):
            problems.append(f"the part {name} has no checks with points")
        for earlier in part.prerequisites:
            if earlier.name not in names[:position]:
                problems.append(f"`parts` in the manifest must list {earlier.name} before {name}")
    problems.raise_any()
    return {name: declared[name] for name in names} | declared


def _unlink_dropped(part: Part, kept: Sequence[str]) -> None:
    """Let a part stand without those that have no points."""
    part.dropped_needs = [other for other in part.needs if other.name not in kept]
    dropped = [other for other in part.beneath if other.name not in kept]
    part.dropped_beneath = [name for other in dropped for name in other.functions]
    part.needs = [other for other in part.needs if other.name in kept]
    part.follows = [other for other in part.follows if other.name in kept]
    part.over = [item for item in part.over if item not in dropped]
    for check in list(part.checks):
        base, after = check.builds_on, check.after
        if base and (base.part.name not in kept or base not in base.part.checks):
            if set(base.part.functions) <= set(part.functions):
                part.checks.remove(check)  # a special case of what is no longer asked for
                part.dropped_checks.append(check)
                continue
            check.builds_on = None
        if after and after.part.name not in kept and after.is_rule:
            after.part = part
            part.checks.append(after)
        elif after and (after.part.name not in kept or after not in after.part.checks):
            check.after = None
