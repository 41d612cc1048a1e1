"""Names the known mistakes that a part's wrong values match. In doubt it names none."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from grader.assignment.parts import Part
from grader.judge.compare import JUDGED, Compared
from grader.judge.fingerprint import CRASHED, Fingerprint, check_of, fingerprint, matches
from grader.judge.key import Key


class Suspect(NamedTuple):
    mistakes: frozenset[str]
    explains: set[str]  # the places at which the submission is wrong in just this way
    complete: bool  # it predicts nothing else
    inherited: bool  # the student is known to have made it


class Finding(NamedTuple):
    mistakes: list[str]  # made in this part
    explained: dict[str, set[str]]  # checks wholly accounted for, each with the mistakes behind it

    def without(self, mistakes: Iterable[str]) -> "Finding":
        doubted = set(mistakes)
        explained = {check: why for check, why in self.explained.items() if not why & doubted}
        return Finding([mistake for mistake in self.mistakes if mistake not in doubted], explained)


def diagnose(
    part: Part, checks: Sequence[Compared], key: Key, inherited: Collection[str]
) -> Finding:
    """`inherited` mistakes were named in earlier parts, and may show here as well."""
    checks = [compared for compared in checks if key.fingerprinted(compared.check)]
    seen = fingerprint(checks)
    if all(sketch == CRASHED for sketch in seen.values()):
        return Finding([], {})
    right = {f"{c.check.name}/{v.name}" for c in checks for v in c.having(*JUDGED) if v.ok}
    right |= {f"{c.check.name}/" for c in checks if c.ok}

    def known(forms: tuple[int, ...], among: Sequence[Compared]) -> Fingerprint:
        return {p: s for c in among for p, s in key.fingerprint(c.check, forms).items()}

    def matched(sketches: Fingerprint) -> set[str]:
        return {place for place, sketch in sketches.items() if matches(seen.get(place), sketch)}

    def suspects(groups: Iterable[tuple[int, ...]], among: Sequence[Compared]) -> list[Suspect]:
        found = []
        for forms in groups:
            # Each fingerprint costs a run, so the whole is taken only after a match.
            if matched(known(forms, among)) and right.isdisjoint(whole := known(forms, checks)):
                mistakes, explains = frozenset(key.forms[form][0] for form in forms), matched(whole)
                made = mistakes <= set(inherited)
                found.append(Suspect(mistakes, explains, len(explains) == len(whole), made))
        return found

    forms = key.forms_for(part, inherited)
    wrong = [compared for compared in checks if not compared.ok]
    found = suspects(((form,) for form in forms), wrong)
    accepted = _choose(found, seen)
    tried: set[tuple[int, ...]] = set()
    for compared in wrong:
        left = {place: seen[place] for place in seen.keys() - _covered(accepted)}
        # Pairs are many, and beside an unexplained crash none of them is the whole story.
        if CRASHED not in left.values() and compared.check.name in map(check_of, left):
            present = [form for form in forms if key.fingerprint(compared.check, (form,))]
            possible = [form for form in present if right.isdisjoint(known((form,), checks))]
            pairs = [pair for pair in key.pairs(compared.check, possible) if pair not in tried]
            tried.update(pairs)
            found += suspects(pairs, [compared])
            accepted = _choose(found, seen)

    unexplained = {check_of(place) for place in seen.keys() - _covered(accepted)}
    # Words say little about a twist when the plain case is wrong for a reason that is not known.
    twists = {c.check.name: c.check.builds_on for c in wrong if c.check.builds_on}
    doubtful = {n for n, base in twists.items() if base.part is part and base.name in unexplained}
    accepted = [
        suspect
        for suspect in accepted
        if any(isinstance(seen[p], list) or check_of(p) not in doubtful for p in suspect.explains)
    ]
    explained: dict[str, set[str]] = {}
    for suspect in accepted:
        for check in {*map(check_of, suspect.explains)} - unexplained:
            explained.setdefault(check, set()).update(suspect.mistakes)
    named = {mistake for suspect in accepted for mistake in suspect.mistakes}
    own = [m for m, mistake in key.mistakes.items() if m in named and part.name in mistake.parts]
    return Finding(own, explained)


def _covered(suspects: list[Suspect]) -> set[str]:
    return {place for suspect in suspects for place in suspect.explains}


def _choose(suspects: list[Suspect], seen: Fingerprint) -> list[Suspect]:
    """The fewest mistakes that account for the most."""
    accepted: list[Suspect] = []
    while True:
        left = seen.keys() - _covered(accepted)
        ranked = [
            ((len(s.explains & left), s.complete, -len(s.mistakes), s.inherited), s)
            for s in suspects
            if _convincing(s, left, seen)
        ]
        if not ranked:
            return accepted
        top = max(rank for rank, _ in ranked)
        best = [suspect for rank, suspect in ranked if rank == top]
        rivals = [suspect for suspect in best if suspect.explains & left == best[0].explains & left]
        certain = frozenset.intersection(*(suspect.mistakes for suspect in rivals))
        if certain:
            accepted.append(best[0]._replace(mistakes=certain))
        suspects = [suspect for suspect in suspects if suspect not in rivals]
        if not certain:  # weaker suspects must not inherit what better ones could not settle
            suspects = [s for s in suspects if s.explains.isdisjoint(best[0].explains & left)]


def _convincing(suspect: Suspect, left: set[str], seen: Fingerprint) -> bool:
    places = suspect.explains & left
    if any(isinstance(seen[place], list) for place in places):
        return True
    # Words alone convince only if they are all that it predicts, and all that one check shows.
    return suspect.complete and any(
        seen[place] != CRASHED and all(p in places for p in left if check_of(p) == check_of(place))
        for place in places
    )
