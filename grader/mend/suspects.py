"""Which lines of a failing run to suspect."""

import ast
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from grader.judge.compare import ZERO, Expectation
from grader.judge.departure import Departure, depart
from grader.mend.edits.syntax import names_changed, names_in, wasted
from grader.mend.functions import Function, Statement
from grader.mend.program import Program
from grader.model.edit import Kind
from grader.model.trail import Call, Landmarks, Place, Trail
from grader.sandbox.digests import digest

# What each piece of evidence adds to the surprise of an edit on a line.
CLEARED = 1.8  # it made a value that the solution makes too, or went only into such values
RAN_WELL = 0.6  # it also ran in a check that passed
PROVEN = 2.4  # an earlier part has graded its function
PACKED = 0.2  # but the line only fills a cache, into which that part's checks do not look
RAN_EARLY = 0.8  # it last ran before a call whose result was right
RAN_LATE = 3  # it first ran after a call whose result was wrong
FEEDS_ONLY_WRONG, FEEDS_NO_WRONG = -1.2, 3  # of the values that the check looks at
FITS_THE_FAILURE = -2
OUTSIDE_REGIONS = 1.5
FIRST_DOUBT = -0.5  # the first that made a value not known to be right
DEPARTS = -0.5  # the first call whose result is not the solution's
STEERS_CALLS = -0.5  # a loop or a condition, where the calls are not the solution's
LINES_OUT_OF_ORDER = 3  # how far a step may have strayed
CRASHES, FEEDS_CRASH = -1.4, -1


class Suspicion(NamedTuple):
    """The surprise of a slip in a statement."""

    in_its_value: float
    elsewhere: float  # in where the value goes, in its shape, or in when the statement runs
    value_starts: int  # in the file's text


class Suspects:
    def __init__(
        self,
        program: Program,
        trail: Trail,
        landmarks: Landmarks,
        passing: Sequence[Trail] = (),
        proven: Collection[str] = (),
    ) -> None:
        self.program, self.trail, self.landmarks = program, trail, landmarks
        self.passing = passing  # the trails of related checks that pass
        self.proven = proven  # the functions that earlier parts have graded
        self._reads: dict[Place, Sequence[str]] = {}

    def start_of(self, place: Place) -> Place:
        """The first line of the statement that a line belongs to."""
        statement = self.program.statement_at(place)
        return Place(place.file, statement.node.lineno) if statement else place

    def reads(self, place: Place) -> Sequence[str]:
        if place not in self._reads:
            statement = self.program.statement_at(place)
            self._reads[place] = names_in(statement.node, ast.Load) if statement else []
        return self._reads[place]

    @cached_property
    def doubtful(self) -> dict[Place, bool]:
        """For each line that made a value, in order: whether one is not known to be right."""
        known, found = set(self.landmarks.digests), []
        readers_right: dict[tuple[int, str], bool] = {}
        for made in reversed(self.trail.made):
            right = readers_right.pop((made.call, made.name), False) or made.digest in known
            if right or made.digest:
                found.append((self.start_of(made.place), not right))
                for read in ((made.call, name) for name in self.reads(made.place)):
                    readers_right[read] = right and readers_right.get(read, True)
        doubtful: dict[Place, bool] = {}
        for place, doubt in reversed(found):
            if doubt and not doubtful.get(place):
                doubtful.pop(place, None)  # so that the order is that of the first doubts
            doubtful[place] = doubt or doubtful.get(place, False)
        return doubtful

    @cached_property
    def _repeats_a_value(self) -> set[Place]:
        """The lines that only make an earlier value again, perhaps in another shape."""
        latest: dict[tuple[int, str], str] = {}
        first_made: dict[tuple[int, str], Place] = {}
        found = set()
        for place, call, name, own in self.trail.made:
            is_read = any(latest.get((call, read)) == own for read in self.reads(place))
            if own and (is_read or first_made.setdefault((call, own), place) != place):
                found.add(self.start_of(place))
            latest[call, name] = own
        return found

    @cached_property
    def crash(self) -> list[Place]:
        """Where it stopped, innermost first, in code that this part grades."""
        frames = reversed(self.trail.crash)
        return [self.start_of(place) for place in frames if place in self.trail.lines]

    def makers(self, place: Place) -> list[Place]:
        """The lines that last set or changed what this line reads, latest first."""
        names, function = set(self.reads(place)), self.program.function_at(place)
        found = []
        for earlier in dict.fromkeys(map(self.start_of, reversed(self.trail.lines))):
            statement = self.program.statement_at(earlier)
            if statement is None or earlier == place:
                continue
            near = self.program.function_at(earlier) is function
            visible = {name for name in names if near or name.startswith("self.")}
            assigned = visible.intersection(names_in(statement.node, ast.Store))
            if assigned or visible.intersection(names_changed(statement.node)):
                names -= assigned
                found.append(earlier)
        return found

    @cached_property
    def departure(self) -> Departure | None:
        return depart(self.trail, self.landmarks) if self.landmarks.calls else None

    @cached_property
    def lacking(self) -> list[str]:
        """The layers that the solution calls more often."""
        wanted = Counter(function for function, _ in self.landmarks.calls)
        return sorted(wanted - Counter(call.function for call in self.trail.calls))

    @cached_property
    def departing_lines(self) -> list[Place]:
        """Those of the first call whose result is not the solution's, innermost first."""
        call = self.departure and self.departure.call
        return [self.start_of(place) for place in reversed(call.callers)] if call else []

    @cached_property
    def odd_settings(self) -> set[str]:
        """The settings, such as a large eps, that no passing check had."""
        return {
            name
            for name, value in self.trail.settings.items()
            if (others := {t.settings[name] for t in self.passing if name in t.settings})
            and value not in others
        }

    @cached_property
    def unused(self) -> dict[str, Place]:
        """The results that it works out and never reads."""
        found: dict[str, Place] = {}
        for function in dict.fromkeys(map(self.program.function_at, self.trail.lines)):
            if function and function.name not in self.proven:
                ran = {place.line for place in self.trail.lines if place.file == function.file}
                if self.trail.crash:
                    ran |= {line for line in function.lines if line >= max(ran & {*function.lines})}
                lines = wasted(function, ran).items()
                found |= {name: Place(function.file, line) for name, line in lines if name != "_"}
        return {name: at for name, at in found.items() if self.program.is_written(at)}

    def favoured_kinds(self, expected: Collection[Expectation]) -> dict[Kind, float]:
        """What the look of the failure adds to the surprise of some kinds of edit."""
        if self.trail.crash:
            return {}
        if all(isinstance(wanted.value, str) for wanted in expected):  # no number is in question
            return dict.fromkeys((Kind.AXIS, Kind.IN_PLACE, Kind.SURPLUS), FITS_THE_FAILURE)
        arrays = [wanted.value for wanted in expected if wanted.needs_a_solution]
        digests = {digest(array) for array in arrays if abs(array).max() > ZERO} - {""}
        if digests and digests <= self.trail.digests:  # they are all there, but elsewhere
            return {Kind.ORDER: FITS_THE_FAILURE}
        return {}

    @cached_property
    def first_doubt(self) -> Place | None:
        """The student's first line to make a value that is not known to be right."""
        doubts = (place for place, doubt in self.doubtful.items() if doubt)
        return (
            next(filter(self.program.is_written, doubts), None) if self.landmarks.digests else None
        )

    @cached_property
    def _pointed_at(self) -> dict[Place, float]:
        found = {self.first_doubt: FIRST_DOUBT} if self.first_doubt else {}
        for place in list(found):  # a value may be right for something else, and wrong here
            found |= dict.fromkeys(self.makers(place)[:2], FIRST_DOUBT / 2)
        found |= dict.fromkeys(self.unused.values(), FIRST_DOUBT)
        for place in self.unused.values():  # the next statement is the likeliest to have wanted it
            later = [at for at in self.trail.lines if at.file == place.file and at > place]
            found.setdefault(min(later, default=place), FIRST_DOUBT)
        for place in self.crash or self.departing_lines:
            found |= dict.fromkeys(self.makers(place), FEEDS_CRASH if self.crash else FIRST_DOUBT)
        if self.departure and self.departure.call and self.departure.previous:
            found |= {self.start_of(at): FIRST_DOUBT for at in self.departure.previous.callers}
        found |= dict.fromkeys(self.departing_lines, DEPARTS)
        return found | dict.fromkeys(self.crash, CRASHES)

    @cached_property
    def _ran_well(self) -> set[Place]:
        return {place for trail in self.passing for place in trail.lines}

    @cached_property
    def _goes_astray(self) -> Call | None:
        """The first of two wrong calls in a row. After just one, it may only take another way."""
        known = set(self.landmarks.digests)
        calls = [call for call in self.trail.calls if call.digest and self.landmarks.calls]
        pairs = pairwise(calls)
        return next((a for a, b in pairs if a.digest not in known and b.digest not in known), None)

    def _ran_late(self, function: Function, statement: Statement) -> bool:
        call, steps = self._goes_astray, self.trail.first_steps
        places = (Place(function.file, line) for line in statement.lines)
        first = min((steps[place] for place in places if place in steps), default=0)
        return bool(call and first > call.step + LINES_OUT_OF_ORDER)

    def _of_a_block(self, function: Function, node: ast.stmt) -> float:
        lines = range(node.lineno, (node.end_lineno or 0) + 1)
        inside = {Place(function.file, line) for line in lines}
        calls_layers = any(inside.intersection(call.callers) for call in self.trail.calls)
        if not calls_layers and any(map(self.trail.feeds.get, inside)):
            return FEEDS_ONLY_WRONG
        if not self.departure:
            return 0
        return STEERS_CALLS if self.departure.differences else -STEERS_CALLS

    def suspicion(self, function: Function, statement: Statement) -> Suspicion:
        place = Place(function.file, statement.node.lineno)
        surprise = self._pointed_at.get(place, 0)
        in_a_region = any(place.line in region for region in function.regions)
        if function.is_given or (function.regions and not in_a_region):
            surprise += OUTSIDE_REGIONS
        is_proven = function.name.partition(".")[0] in self.proven and place not in self.crash
        is_as_before = self.odd_settings.isdisjoint(self.reads(place))
        if is_as_before and place in self._ran_well.difference(self.crash, self.departing_lines):
            surprise += RAN_WELL / 2 if place in self._pointed_at else RAN_WELL
        last_right = self.departure and self.departure.previous
        early = last_right and self.trail.lines.get(place, 0) <= last_right.step
        if place in self.crash + self.departing_lines:
            against = 0.0
        elif hasattr(statement.node, "body"):  # loops and conditions decide which calls are made
            against = 0.0
            surprise += self._of_a_block(function, statement.node)
        elif self.doubtful.get(place) is False and _computes(statement.node):
            is_weak = place in self._pointed_at or place in self._repeats_a_value
            # The solution may make this value on the way to its result, and the code stop short.
            stops_short = self.trail.feeds.get(place) and _is_only_returned(function, statement)
            against = 0 if stops_short else CLEARED / 3 if is_weak else CLEARED
        else:
            against = RAN_EARLY if early and place not in self._pointed_at else 0
        feeds = self.trail.feeds.get(place)
        if feeds or (feeds is False and place in self.unused.values()):  # perhaps it should
            surprise += FEEDS_ONLY_WRONG
        elif feeds is False:
            against = max(against, FEEDS_NO_WRONG)
        if self._ran_late(function, statement):
            surprise += RAN_LATE
        if is_proven:
            against += PACKED if _is_only_packed(function, statement) else PROVEN
        value = getattr(statement.node, "value", None)
        starts = function.span(value)[0] if value else function.span(statement.node)[1]
        return Suspicion(surprise + against, surprise + against / 4, starts)


def _readers(function: Function, statement: Statement) -> list[ast.stmt]:
    names, line = set(names_in(statement.node, ast.Store)), statement.node.lineno
    later = (other.node for other in function.statements if other.node.lineno > line)
    return [node for node in later if names.intersection(names_in(node, ast.Load))]


def _is_only_returned(function: Function, statement: Statement) -> bool:
    readers = _readers(function, statement)
    return bool(readers) and all(isinstance(node, ast.Return) for node in readers)


def _is_only_packed(function: Function, statement: Statement) -> bool:
    """Whether it fills a tuple, a dict or a record, or makes a value for nothing else."""
    readers = _readers(function, statement)
    return _packs(statement.node) or (bool(readers) and all(map(_packs, readers)))


def _packs(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Name()], ast.Tuple() | ast.List() | ast.Dict() | ast.Call(ast.Name())):
            return True
        case ast.Assign([ast.Subscript(_, ast.Constant(str())) | ast.Attribute()]):
            return True
        case ast.Expr(ast.Call(ast.Attribute(_, "append"))):
            return True
        case ast.Return(ast.Tuple(items)):
            return any(isinstance(item, ast.Tuple | ast.List | ast.Dict) for item in items)
    return False


def _computes(statement: ast.stmt) -> bool:
    """A line that only passes values on may pass on right ones that belong elsewhere."""
    return any(isinstance(node, ast.BinOp | ast.Call) for node in ast.walk(statement))
