"""Turns the edits that were proved, and the checks that still fail, into named faults."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from grader.assignment.mistakes import Mistake
from grader.assignment.parts import Check, Part
from grader.assignment.regions import definitions
from grader.judge.compare import Compared, Observations
from grader.judge.findings import Fault, Findings, Mend
from grader.judge.fingerprint import Fingerprint
from grader.judge.naming import is_just, name_each, name_one
from grader.judge.signs import DETECTORS
from grader.mend.edits.repeated import difference
from grader.mend.functions import TopLevel, tokens
from grader.mend.key import Key
from grader.mend.observer import Observer
from grader.mend.program import Program
from grader.mend.signing import signed
from grader.mend.version import Step
from grader.model.edit import Kind, Sources, changed_lines
from grader.model.trail import Place


def find_faults(
    observer: Observer,
    original: Sources,
    parts: Sequence[Part],
    steps: Sequence[Step],
    findings: Findings,
) -> Findings:
    key, groups = observer.key, _by_line(steps)
    faults: list[Fault] = []
    unwritten = set(findings.unwritten)
    for part in parts:
        own = [group for group in groups if group[0].part is part]
        suspected = [check for check in part.checks if own or not findings.mended[check].ok]
        repeats = findings.repeats | _named_before(part, suspected, faults, findings, key)
        findings = replace(findings, repeats=repeats)
        left = [] if part in unwritten else list(_unmended(part, findings, key))
        if absent := next((f for f in left if f.mistake and f.mistake.unwritten), None):
            unwritten.add(part)
            faults.append(absent._replace(computes=False))
            continue
        for group in _joined_if_one_mistake(own, original, findings, observer):
            mend = _mend(group, steps, findings.text, key)
            text = _put_back(findings.text, original, mend.changed)
            alone = _observe_alone(observer, text, original, part, findings)
            checks = [alone[check] for check in part.checks if findings.mended[check].ok]
            if failing := [compared for compared in checks if not compared.ok]:
                mistake = _name_mended(checks, text, findings.text, key)
                stops = (compared.outcome for compared in failing if compared.outcome.message)
                mend = mend._replace(stop=next(stops, None))
                fault = Fault(part, frozenset(c.check for c in failing), mistake, mend)
                _add(faults, signed(fault, text, alone, group, observer))
                if rest := [other for other in left if _is_rest_of(fault, other, alone, key)]:
                    same = {c: failing[0].check for other in rest for c in other.checks}
                    findings = replace(findings, repeats=findings.repeats | same)
                    left = [other for other in left if other not in rest]
        faults += [signed(fault, findings.text, findings.mended, (), observer) for fault in left]
    return replace(findings, faults=faults, unwritten=frozenset(unwritten))


def _named_before(
    part: Part, suspected: Collection[Check], faults: Sequence[Fault], findings: Findings, key: Key
) -> dict[Check, Check]:
    """The checks whose wrong values are just those that an earlier part's mistake gives."""
    found = {}
    for fault in (f for f in faults if f.mistake and f.part in (*part.needs, *part.follows)):
        forms = _forms_of(fault, key)
        seen = findings.handed_in if fault.mend else findings.mended
        for check in (c for c in part.checks if c in suspected and not key.is_training_run(c)):
            if any(is_just(seen[check], _known(key, seen[check], form)) for form in forms):
                found[check] = next(c for c in fault.part.checks if c in fault.checks)
    return found


def _forms_of(fault: Fault, key: Key) -> list[int]:
    """Those of its mistake, in its part."""
    return [n for n, m in key.forms_of(fault.part).items() if key.mistakes[m] is fault.mistake]


def _is_rest_of(mended: Fault, left: Fault, alone: Observations, key: Key) -> bool:
    """Whether an edit put only a part of a named mistake right, and this is what remains of it."""
    forms = _forms_of(mended, key)
    steady = [alone[check] for check in left.checks if not key.is_training_run(check)]
    return bool(steady) and any(
        all(is_just(compared, _known(key, compared, form)) for compared in steady) for form in forms
    )


def _by_line(steps: Sequence[Step]) -> list[list[Step]]:
    """Edits that touch the same line, or that repeat one another, make one mend."""
    groups: list[list[Step]] = []
    for step in steps:
        lines = set(changed_lines(step.before, step.after))
        meeting = [
            group for group in groups if lines & {*_changed(group)} or _repeats(step, group[0])
        ]
        groups = [group for group in groups if group not in meeting]
        groups.append([*(earlier for group in meeting for earlier in group), step])
    return groups


def _joined_if_one_mistake(
    groups: list[list[Step]], original: Sources, findings: Findings, observer: Observer
) -> Iterator[list[Step]]:
    """Mends that one check needs together are one, if together they undo a known mistake."""
    for probe, same in groupby(groups, lambda group: group[0].probe):
        apart = list(same)
        joined = [step for group in apart for step in group]
        if len(apart) > 1:
            text = _put_back(findings.text, original, _changed(joined))
            alone = _observe_alone(observer, text, original, probe.part, findings)
            checks = [alone[check] for check in probe.part.checks if findings.mended[check].ok]
            if _name_by_values(checks, observer.key):
                apart = [joined]
        yield from apart


def _repeats(step: Step, earlier: Step) -> bool:
    same = difference(step.edit, step.before) == difference(earlier.edit, earlier.before)
    both_import = step.edit.kind is earlier.edit.kind is Kind.IMPORT
    return (same or both_import) and step.part is earlier.part


def _changed(group: Sequence[Step]) -> tuple[Place, ...]:
    return tuple(sorted({at for step in group for at in changed_lines(step.before, step.after)}))


def _line(sources: Sources, place: Place) -> str:
    return sources[place.file].split("\n")[place.line - 1]


def _mend(group: list[Step], steps: Sequence[Step], text: Sources, key: Key) -> Mend:
    places = [step.edit.places[0] for step in group]
    places += [place for step in group for place in step.edit.places[1:]]
    places += [place for step in group for place in step.rivals]
    edits = len({difference(step.edit, step.before) for step in group})
    repeated = edits == 1 and sum(len(step.edit.splices) for step in group) >= len(set(places)) > 1
    kinds = {step.edit.kind for step in group}
    is_plain = len(kinds) == 1 or group[0].edit.kind in (Kind.SYNTAX, Kind.MERGE)
    kind, size = (
        group[0].edit.kind if is_plain else Kind.SEVERAL,
        _size(group[-1], steps, text, key),
    )
    return Mend(kind, tuple(dict.fromkeys(places)), _changed(group), repeated, edits, size)


def _size(last: Step, steps: Sequence[Step], text: Sources, key: Key) -> float:
    """How much of a function the edits up to this one wrote, against the solution's as well."""
    program = Program(text, key.assignment)
    function = program.function_at(last.edit.places[0])
    if function is None or function.name not in key.sizes:  # a helper: measure by the part
        own = program.functions_of(last.part)
        functions = {*own, function} if function else {*own}
    else:
        functions = {function}
    added = 0.0
    for step in (s for s in steps[: steps.index(last) + 1] if s.edit.kind is not Kind.SYNTAX):
        lines = [at for at in _changed([step]) if program.function_at(at) in functions]
        before, after = (
            "\n".join(_line(side, at) for at in lines) for side in (step.before, step.after)
        )
        put, taken = tokens(after) - tokens(before), tokens(before) - tokens(after)
        # One word for another is a slip, however short the function is.
        free = 1 if taken and any(function.takes_input for function in functions) else 0
        added += max(put.total() / len(step.edit.splices) - free, 0)
    written = sum(function.size for function in functions)
    solved = sum(key.sizes.get(function.name, 0) for function in functions)
    if isinstance(function, TopLevel):
        written = solved = function.size_of_cell(last.edit.places[0].line)
    return added / max(min(written, solved or written), 1)


def _put_back(text: Sources, original: Sources, places: Sequence[Place]) -> Sources:
    """The mended text with one fault as it was handed in."""
    lines = {file: text[file].split("\n") for file in {place.file for place in places}}
    for place in places:
        lines[place.file][place.line - 1] = _line(original, place)
    return {**text, **{file: "\n".join(own) for file, own in lines.items()}}


def _observe_alone(
    observer: Observer, text: Sources, original: Sources, part: Part, findings: Findings
) -> Observations:
    if text == original:
        return findings.handed_in
    seen = findings.mended | observer.observe(text, [part])
    return seen | observer.over_stand_ins(text, part, seen)


def _add(faults: list[Fault], new: Fault) -> None:
    """A mistake that took edits at two places is still one fault."""
    for position, old in enumerate(faults):
        same = old.part is new.part and old.mistake and old.mistake is new.mistake
        if same and old.mend and new.mend and old.mistake and old.mistake.sign != "crash":
            mend = new.mend._replace(
                kind=old.mend.kind,
                places=(old.mend.places[0], new.mend.places[0], *old.mend.places[1:]),
                changed=old.mend.changed + new.mend.changed,
            )
            faults[position] = new._replace(checks=old.checks | new.checks, mend=mend)
            return
    faults.append(new)


def _known(key: Key, compared: Compared, form: int) -> Fingerprint:
    return (key.public if compared.on_public_inputs else key).fingerprint(compared.check, form)


def _name_mended(
    checks: list[Compared], text: Sources, mended: Sources, key: Key
) -> Mistake | None:
    by_sign = _by_sign(checks, text, key)
    if by_sign and by_sign.sign == "unpacked-out-of-order":
        return by_sign if _by_sign(checks, mended, key) is not by_sign else None
    return _name_by_values(checks, key) or by_sign


def _name_by_values(checks: list[Compared], key: Key) -> Mistake | None:
    part = checks[0].check.part
    forms = {n: m for n, m in key.forms_of(part).items() if not key.mistakes[m].unwritten}
    steady = [compared for compared in checks if not key.is_training_run(compared.check)]
    name = name_one(steady, forms, lambda compared, form: _known(key, compared, form))
    return key.mistakes[name] if name else None


def _by_sign(checks: Sequence[Compared], text: Sources, key: Key) -> Mistake | None:
    """A mistake that is known by the trace that it leaves, where that is all there is to see."""
    part, homes = checks[0].check.part, key.assignment.homes

    def source(parts: Sequence[Part]) -> str:
        names = [name for other in parts for name in other.functions if name in homes]
        found = [definitions(text[homes[name]]).get(name) for name in names]
        return "\n".join(definition.text for definition in found if definition)

    failing = [compared for compared in checks if not compared.ok]
    for sign, shows in DETECTORS.items():
        for mistake in key.mistakes.values():
            applies = mistake.sign == sign and part.name in mistake.parts
            if applies and shows(failing, source([part]), source(part.needs)):
                return mistake
    return None


def _unmended(part: Part, findings: Findings, key: Key) -> Iterator[Fault]:
    """The checks that still fail: those that a mistake accounts for, then the rest."""
    seen = findings.mended
    failing = [c for c in part.checks if not seen[c].ok and c not in findings.repeats]
    if not failing or any(other in findings.unwritten for other in part.needs):
        return
    failing = [c for c in failing if not c.after or c.after.is_rule or seen[c.after].ok]
    if rule := next((check for check in failing if check.is_rule and seen[check].wrong), None):
        yield Fault(part, frozenset([rule, *(c for c in part.checks if c.after is rule)]))
        failing = [check for check in failing if rule not in (check, check.after)]
    steady = [seen[check] for check in part.checks if not key.is_training_run(check)]
    # Over something wrong, right code can give the values of a known mistake.
    unsound = [
        check
        for other in (*part.needs, *(() if key.solution else findings.layers_called(part)))
        for check in other.checks
        if not seen[check].ok and check.kind != "shape" and not check.builds_on
    ]
    steady = [c for c in steady if c.premise_holds or not part.needs]
    forms = key.forms_of(part)
    if unsound and not part.needs:
        forms = {n: mistake for n, mistake in forms.items() if key.mistakes[mistake].unwritten}
    named = name_each(steady, forms, lambda compared, form: _known(key, compared, form))
    for name, checks in named.items():
        checks |= {c for c in failing if key.is_training_run(c) and c.builds_on in checks}
        computes = any(
            value.aligned and value.expected.needs_a_solution and value.observed.any()
            for check in checks
            for value in seen[check].wrong
        )
        if own := frozenset(checks).intersection(failing):
            yield Fault(part, own, key.mistakes[name], None, computes)
        failing = [check for check in failing if check not in checks]
    for group in _groups(failing, seen, key):
        mistake = _by_sign([seen[check] for check in group], findings.text, key)
        yield Fault(part, frozenset(group), None if unsound else mistake)


def _groups(failing: Sequence[Check], seen: Observations, key: Key) -> list[list[Check]]:
    groups: list[list[Check]] = []
    for check in failing:
        for group in groups:
            if any(fail_alike(seen[check], seen[other], key) for other in group):
                group.append(check)
                break
        else:
            groups.append([check])
    return groups


def _asked_of(compared: Compared) -> set[str]:
    """The functions and variables in its wrong values, each of which is named by its code."""
    words = {word for value in compared.wrong for word in re.findall(r"\w+", value.name)}
    return words.intersection(compared.check.part.functions)


def fail_alike(one: Compared, other: Compared, key: Key) -> bool:
    """Whether two checks of a part are likely to fail through the same fault."""
    if other.check in (one.check, one.check.builds_on):
        return True
    if one.outcome.failure and one.outcome.trace[-1:] == other.outcome.trace[-1:]:
        return True
    if {value.name for value in one.wrong} & {value.name for value in other.wrong}:
        return True
    if key.assignment.manifest.in_notebook and _asked_of(one) & _asked_of(other):
        return True
    call_layers = [bool(key.public.landmarks(compared.check).calls) for compared in (one, other)]
    if any(call_layers):
        return all(call_layers)
    crashes = one.outcome.failure or other.outcome.failure
    return other.check in key.telling and bool(crashes or one.check.kind == "shape")
