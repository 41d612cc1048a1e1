"""Where to look for a fault that no mend was found for. None of this is proof."""

import ast
import re
from typing import NamedTuple

from grader.judge.compare import Compared
from grader.mend.edits.syntax import names_in
from grader.mend.functions import TopLevel
from grader.mend.program import Program
from grader.mend.suspects import Suspects
from grader.model.trail import Call, Landmarks, Place, Trail

MOST_LINES_OF_A_BRANCH = 4


class Lead(NamedTuple):
    places: list[Place]
    words: str
    is_guess: bool = False


def find_lead(
    compared: Compared,
    trail: Trail | None,
    landmarks: Landmarks | None,
    program: Program,
    passing: list[Trail],
) -> Lead:
    for value in compared.wrong:
        if value.work:
            return Lead([Place(*place) for place in value.work.costly], value.work.reading)
        if value.breach:
            return Lead(list(value.breach.places), value.breach.reading)
    ran_away = compared.outcome.ran_away
    if trail and trail.is_endless and ran_away:
        return Lead(trail.crash[-1:], "This loop had not ended.")
    if trail is None or landmarks is None or ran_away:
        frames = [Place(frame.file, frame.line) for frame in reversed(compared.outcome.trace)]
        return Lead([place for place in frames if program.is_written(place)][:1], "")
    suspects = Suspects(
        program, trail, landmarks, passing, program.graded_before(compared.check.part)
    )
    lead = (
        _crash(compared, suspects)
        or _departure(suspects)
        or _unused(suspects)
        or _feeding(compared, suspects)
        or _wrong_value(compared, suspects)
        or _run_only_here(suspects, passing)
        or _setting(suspects)
    )
    for trail_that_passes in () if lead.places or compared.check.is_rule else reversed(passing):
        if found := _run_only_here(suspects, [trail_that_passes]):
            return found._replace(words="")  # the check's own words say more
    if lead.is_guess and program.assignment.manifest.in_notebook:
        own = program.functions_of(compared.check.part)
        if not any(program.function_at(place) in own for place in lead.places):
            return _own_work(compared, suspects) or lead
    return lead


def _own_work(compared: Compared, suspects: Suspects) -> Lead | None:
    """The last lines of what the part asks for. A test may call its values by any name."""
    program = suspects.program
    ran = dict.fromkeys(map(suspects.start_of, reversed(suspects.trail.lines)))
    for name in compared.check.part.functions:
        lines = []
        for place in _written(suspects, list(ran)):
            function, statement = program.function_at(place), program.statement_at(place)
            if not function or not statement or hasattr(statement.node, "body"):
                continue
            sets_it = isinstance(function, TopLevel) and name in names_in(statement.node, ast.Store)
            if sets_it or function.name.partition(".")[0] == name:
                lines.append(place)
        if lines:
            words = f"The check tests `{name}`, whose work ends here. The cause may lie earlier."
            return Lead(lines, words, is_guess=True)
    return None


def _written(suspects: Suspects, places: list[Place]) -> list[Place]:
    """Those that are the student's own work."""
    functions = {place: suspects.program.function_at(place) for place in places}
    return [at for at, f in functions.items() if f and at.line in f.written and not f.is_given]


def _crash(compared: Compared, suspects: Suspects) -> Lead | None:
    outcome = compared.outcome
    if outcome.failure != "crashed":
        return None
    if outcome.error == "SyntaxError" and outcome.trace:
        return Lead([Place(*outcome.trace[-1][:2])], "")
    if not suspects.crash:  # the check could not use what came back
        heads = suspects.program.functions_of(compared.check.part)[:1]
        return Lead(
            list(suspects.trail.lines)[-1:] or [Place(f.file, f.lines.start) for f in heads], ""
        )
    stopped = _written(suspects, suspects.crash)[:1] or suspects.crash[:1]
    earlier = suspects.departing_lines[-1:] + suspects.makers(stopped[0])[:1]
    earlier += _conditions(suspects, stopped) + suspects.crash + suspects.makers(stopped[0])
    before = [place for place in _written(suspects, earlier) if place != stopped[0]]
    if not before:
        return Lead(stopped, "")
    return Lead([*stopped, *before], "It stops on the line named first. The others lead up to it.")


def _departure(suspects: Suspects) -> Lead | None:
    if not suspects.departure or not suspects.trail.calls:
        return None
    call, previous = suspects.departure.call, suspects.departure.previous
    here, before = _callers(suspects, call, previous), _callers(suspects, previous, call)
    if call and suspects.departure.step_differs:
        words = (
            f"Your calls are the solution's up to this one of `{call.function}`. A step before "
            "it is missing or out of order, or this one does not belong."
        )
        return Lead([*here[:1], *before[:1], *_conditions(suspects, here[:1]), *here[1:]], words)
    if call:
        made = _written(suspects, suspects.makers(here[0])) if here else []
        words = (
            f"This call of `{call.function}` is the first whose result is not the solution's. "
            "Look at what it is given."
        )
        return Lead([*here[:1], *before[:1], *made], words)
    if previous and suspects.departure.step_differs:
        words = f"All is right up to this call of `{previous.function}`, but more must follow."
        return Lead(before, words)
    return None


def _conditions(suspects: Suspects, places: list[Place]) -> list[Place]:
    """The `if` through which each line was reached."""
    parents = [(at.file, s.parent) for at in places if (s := suspects.program.statement_at(at))]
    return [Place(file, parent.lineno) for file, parent in parents if isinstance(parent, ast.If)]


def _callers(suspects: Suspects, call: Call | None, neighbour: Call | None) -> list[Place]:
    """The lines that make a call: from the part's own code inwards, unless a helper of the
    student's holds both calls, and so the gap between them."""
    places = _written(suspects, [*map(suspects.start_of, call.callers)]) if call else []
    together = call and neighbour and call.callers[:-1] == neighbour.callers[:-1]
    is_gap = suspects.departure and suspects.departure.step_differs
    return places[::-1] if together and is_gap else places


def _unused(suspects: Suspects) -> Lead | None:
    """The last result that is worked out and never read."""
    order = list(suspects.trail.lines)
    made = {made.name for made in suspects.trail.made if made.digest}
    unused = [(name, at) for name, at in suspects.unused.items() if name in made and at in order]
    # A notebook's top-level results are for its tests to read.
    unused = [it for it in unused if not isinstance(suspects.program.function_at(it[1]), TopLevel)]
    if not unused:
        return None
    name, place = max(unused, key=lambda item: order.index(item[1]))
    later = [at for at in order if at.file == place.file and at.line > place.line]
    following = _written(suspects, sorted(set(map(suspects.start_of, later)) - {place}))[:2]
    return Lead([*following[:1], place, *following[1:]], f"`{name}` is worked out, and never used.")


def _feeding(compared: Compared, suspects: Suspects) -> Lead | None:
    """The few lines on which the wrong values depend, and no right one."""
    feeding = [place for place, feeds in suspects.trail.feeds.items() if feeds]
    if not 0 < len(feeding) <= MOST_LINES_OF_A_BRANCH or not compared.wrong:
        return None
    feeding.sort(key=lambda place: suspects.doubtful.get(place) is False)
    name = compared.wrong[0].name
    statement = suspects.program.statement_at(feeding[0])
    if statement and isinstance(statement.parent, ast.If | ast.For):  # which decides when it runs
        feeding.insert(min(len(feeding), 2), Place(feeding[0].file, statement.parent.lineno))
    feeding += _written(suspects, suspects.makers(feeding[0]))
    words = f"`{name}` is wrong. It depends on this line, and the values that are right do not."
    return Lead(feeding, words)


def _wrong_value(compared: Compared, suspects: Suspects) -> Lead | None:
    """The lines that give the first wrong value, if the code has a variable of that name."""
    for value in compared.wrong:
        name = re.split(r"\W", value.name)[0]
        makers = [
            suspects.start_of(place)
            for place in reversed(suspects.trail.lines)
            if (statement := suspects.program.statement_at(place))
            and {name, f"self.{name}"} & {*names_in(statement.node, ast.Store)}
        ]
        if last := _written(suspects, makers)[:1]:
            inputs = [at for at in suspects.makers(last[0]) if suspects.doubtful.get(at)]
            words = f"`{name}` is wrong, and gets its value here. The cause may lie earlier."
            return Lead(last + _written(suspects, inputs), words, is_guess=True)
        if last := _written(suspects, _last_lines_of(name, suspects))[:1]:
            words = f"`{name}` gives its wrong result here. The cause may lie earlier."
            return Lead(last + _written(suspects, suspects.makers(last[0])), words, is_guess=True)
    return None


def _last_lines_of(name: str, suspects: Suspects) -> list[Place]:
    """Those that a function ran, latest first, for a value that is named after its call."""
    places = map(suspects.start_of, reversed(suspects.trail.lines))
    return [at for at in places if (f := suspects.program.function_at(at)) and f.name == name]


def _run_only_here(suspects: Suspects, passing: list[Trail]) -> Lead | None:
    """A few lines that no passing check runs, such as one branch of an `if`."""
    ran_well = {suspects.start_of(place) for trail in passing for place in trail.lines}
    ran = dict.fromkeys(map(suspects.start_of, suspects.trail.lines))
    only_here = _written(suspects, [place for place in ran if place not in ran_well])
    if not ran_well or not 0 < len(only_here) <= MOST_LINES_OF_A_BRANCH:
        return None
    places = [only_here[0], *_conditions(suspects, only_here[:1]), *only_here[1:]]
    return Lead(places, "The checks that pass never run this line.", is_guess=True)


def _setting(suspects: Suspects) -> Lead:
    """The lines that use what this check sets otherwise than those that pass."""
    lines = _written(suspects, [*map(suspects.start_of, suspects.trail.lines)])
    for place in reversed(lines):  # the last to run are the nearest to what came out wrong
        for name in sorted(suspects.odd_settings.intersection(suspects.reads(place))):
            using = [other for other in lines if name in suspects.reads(other)]
            words = f"The checks that pass have another value of `{name}`, which is used here."
            return Lead(using, words, is_guess=True)
    return Lead([], "", is_guess=True)
