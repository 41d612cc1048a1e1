"""Names a fault by the known mistake whose wrong values it gives. In doubt it names none."""

from collections.abc import Callable, Mapping, Sequence

from grader.assignment.parts import Check
from grader.judge.compare import Compared
from grader.judge.fingerprint import CRASHED, Fingerprint, check_of, fingerprint, matches

# What a form of a mistake gets wrong, in the same check on the same inputs.
Known = Callable[[Compared, int], Fingerprint]


def name_one(checks: Sequence[Compared], forms: Mapping[int, str], known: Known) -> str | None:
    """The mistake that accounts for all that is wrong in a part's checks."""
    seen = fingerprint(checks)
    fitting = _fitting(checks, forms, known)
    covering = [form for form, places in fitting.items() if _telling(seen) <= places]
    exact = [form for form in covering if _whole(checks, form, known).keys() == seen.keys()]
    names = {forms[form] for form in exact or covering}
    return names.pop() if len(names) == 1 else None


def name_each(
    checks: Sequence[Compared], forms: Mapping[int, str], known: Known
) -> dict[str, set[Check]]:
    """The mistakes that each account for some checks wholly, with those checks."""
    wrong = {compared.check: fingerprint([compared]) for compared in checks if not compared.ok}
    rivals: dict[frozenset[Check], dict[int, bool]] = {}  # with whether each fits in its words too
    for form, places in _fitting(checks, forms, known).items():
        whole = _whole(checks, form, known)
        group = frozenset(check for check in wrong if check.name in map(check_of, whole))
        seen = {at: sketch for check in group for at, sketch in wrong[check].items()}
        # A special case says nothing while the plain case is wrong for another reason.
        founded = all(check.builds_on in group or check.builds_on not in wrong for check in group)
        if founded and _telling(seen) <= places:
            rivals.setdefault(group, {})[form] = whole.keys() == seen.keys()
    candidates = {
        group: {forms[form] for form in exact if exact[form] or not any(exact.values())}
        for group, exact in rivals.items()
    }
    named: dict[str, set[Check]] = {}
    taken: set[Check] = set()
    for group in sorted(candidates, key=len, reverse=True):
        if len(candidates[group]) == 1 and taken.isdisjoint(group):
            named.setdefault(min(candidates[group]), set()).update(group)
        taken |= group
    return named


def is_just(compared: Compared, known: Fingerprint) -> bool:
    """Whether a check is wrong in just the known way, in numbers that cannot agree by chance."""
    seen = fingerprint([compared])
    has_numbers = any(isinstance(sketch, list) for sketch in seen.values())
    return has_numbers and all(at in known and matches(seen[at], known[at]) for at in seen)


def _telling(found: Fingerprint) -> set[str]:
    """The places that tell mistakes apart: its numbers or, if it has none, its words."""
    return {place for place, sketch in found.items() if isinstance(sketch, list)} or set(found)


def _whole(checks: Sequence[Compared], form: int, known: Known) -> Fingerprint:
    return {at: sketch for compared in checks for at, sketch in known(compared, form).items()}


def _fitting(
    checks: Sequence[Compared], forms: Mapping[int, str], known: Known
) -> dict[int, set[str]]:
    """The forms whose every telling place is seen, each with all the places that it matches."""
    seen = fingerprint(checks)
    wrong = [compared for compared in checks if compared.wrong]
    firsts = [c for c in wrong if c.check.builds_on not in {other.check for other in wrong}]

    def matched(found: Fingerprint) -> set[str]:
        return {place for place, sketch in found.items() if matches(seen.get(place), sketch)}

    fitting = {}
    for form in forms:
        # Each fingerprint costs a run, so the whole is taken only after a match.
        if any(matched(known(compared, form)) for compared in firsts):
            whole = _whole(checks, form, known)
            places = matched(whole)
            if _telling(whole) <= places and any(seen[place] != CRASHED for place in places):
                fitting[form] = places
    return fitting
