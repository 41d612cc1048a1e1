"""What is expected, and the fingerprints of known mistakes: from the reference, or recorded."""

import hashlib
import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.assignment.mistakes import Mistake
from grader.assignment.observe import Seen
from grader.assignment.parts import Check, Part, blame
from grader.assignment.public import FINGERPRINTS, KEY, Assignment
from grader.errors import GraderError
from grader.judge.compare import Expectation, compare
from grader.judge.fingerprint import Fingerprint, fingerprint
from grader.judge.work import fresh_problem
from grader.model import wire
from grader.model.outcome import Outcome
from grader.sandbox.loader import Code, Loader, compiled
from grader.sandbox.runner import Unusable, capturing, observe

if TYPE_CHECKING:
    from grader.assignment.reference import Reference

PUBLIC_SEED = "public"


def _derive(*words: object) -> int:
    """One check's seed tells nothing of the secret, or of another's."""
    return int.from_bytes(hashlib.sha256(repr(words).encode()).digest()[:4])


def _checks_digest(assignment: Assignment) -> str:
    return hashlib.sha256(assignment.checks.encode()).hexdigest()[:16]


class Key(ABC):
    def __init__(self, assignment: Assignment, seed: int | str) -> None:
        self.assignment = assignment
        self.checks = [check for part in assignment.parts.values() for check in part.checks]
        self.seeds = {check.id: _derive(seed, check.id) for check in self.checks}
        self.expected: dict[str, dict[str, Expectation]] = {}
        self.solution: Code | None = None
        self._fingerprints: dict[tuple[Check, tuple[int, ...]], Fingerprint] = {}

    @property
    @abstractmethod
    def mistakes(self) -> dict[str, Mistake]: ...

    @property
    @abstractmethod
    def forms(self) -> list[tuple[str, str]]:
        """Each form's mistake and part. A form is known by its place in this list."""

    @abstractmethod
    def _run(self, check: Check, forms: tuple[int, ...]) -> Fingerprint: ...

    def fingerprint(self, check: Check, forms: tuple[int, ...]) -> Fingerprint:
        """What one form, or two made together, get wrong in a check."""
        if (check, forms) not in self._fingerprints:
            apart = [self.fingerprint(check, (form,)) for form in forms] if len(forms) > 1 else []
            found = self._run(check, forms) if all(apart) else apart[0] | apart[1]
            self._fingerprints[check, forms] = found
        return self._fingerprints[check, forms]

    def pairs(self, check: Check, forms: Iterable[int]) -> list[tuple[int, ...]]:
        """The forms of different mistakes that meet in this check."""
        present = [form for form in forms if self.fingerprint(check, (form,))]
        return [(a, b) for a, b in combinations(present, 2) if self.forms[a][0] != self.forms[b][0]]

    def forms_for(self, part: Part, inherited: Collection[str] | None = None) -> list[int]:
        """The part's own forms, and those of the `inherited` mistakes (None: of all)."""
        upstream = {other.name for other in (*part.needs, *part.follows)}
        if any(check.kind == "speed" for check in part.checks):
            upstream.clear()  # no earlier mistake excuses slow code
        return [
            number
            for number, (mistake, home) in enumerate(self.forms)
            if not self.mistakes[mistake].sign
            and (
                home == part.name
                or (home in upstream and (inherited is None or mistake in inherited))
            )
        ]

    def fingerprinted(self, check: Check) -> bool:
        """A training run is too slow and too chaotic to tell mistakes apart."""
        return not any(wanted.role == "curve" for wanted in self.expected[check.id].values())

    def _expect(self, check: Check, seen: dict[str, Seen]) -> None:
        self.expected[check.id] = {n: Expectation(s, check.tolerance) for n, s in seen.items()}


class LiveKey(Key):
    """Runs the reference now, and a mistake only when a submission might have made it."""

    def __init__(self, assignment: Assignment, reference: "Reference", seed: int | str) -> None:
        super().__init__(assignment, seed)
        self._reference = reference
        self._code = lru_cache(maxsize=512)(self._load)
        self.solution = self._code(())
        for check in self.checks:
            try:
                with capturing():
                    seen = observe(check, self.solution, self.seeds[check.id])
                rng = np.random.RandomState(_derive(seed, check.id, "replay"))
                self._expect(check, {n: _solved(value, rng) for n, value in seen.items()})
            except Exception as error:
                raise GraderError(f"{check.id} fails on the reference: {blame(error)}") from error

    @property
    def mistakes(self) -> dict[str, Mistake]:
        return self._reference.mistakes

    @cached_property
    def forms(self) -> list[tuple[str, str]]:
        return [(form.mistake, form.part) for form in self._reference.forms]

    def _load(self, forms: tuple[int, ...]) -> Code:
        assignment, reference = self.assignment, self._reference
        edited = reference.edited([reference.forms[number] for number in forms], assignment)

        def redefine(file: str, namespace: dict[str, Any]) -> None:
            for (home, _), text in edited.items():
                if home == file:
                    exec(compiled(text, file)[0], namespace)

        patches = {file: partial(redefine, file) for file, _ in edited}
        loader = Loader(
            assignment.starter | reference.solution, assignment.manifest.imports, patches
        )
        return Code(loader, assignment.homes)

    def _run(self, check: Check, forms: tuple[int, ...]) -> Fingerprint:
        try:
            code = self._code(forms)
        except GraderError:
            if len(forms) == 1:
                raise
            return {}  # both edit the same words
        try:
            with capturing(), warnings.catch_warnings(action="ignore"):
                seen = observe(check, code, self.seeds[check.id], numeric=False)
            outcome = Outcome({name: value.value for name, value in seen.items()})
        except Exception:
            outcome = Outcome({}, "crashed")
        return fingerprint([compare(check, outcome, self.expected[check.id])])

    def record(self) -> dict[str, bytes]:
        """The files that let `grader check` do without the reference."""
        made_from = {
            "checks": _checks_digest(self.assignment),
            "reference": self._reference.key_digest,
        }
        key = [wire.encode(made_from)]
        for check_id, values in self.expected.items():
            seen = {name: [e.role, e.value, e.limits] for name, e in values.items()}
            key.append(wire.encode({check_id: seen}))
        prints = [wire.encode({"mistakes": list(self.mistakes.values()), "forms": self.forms})]
        for check in filter(self.fingerprinted, self.checks):
            forms = self.forms_for(check.part)
            for group in [*((form,) for form in forms), *self.pairs(check, forms)]:
                if found := self.fingerprint(check, group):
                    prints.append(f"{_label(check, group)}\t".encode() + wire.encode(found))
        return {KEY: b"".join(key), FINGERPRINTS: b"".join(prints)}


def _label(check: Check, forms: tuple[int, ...]) -> str:
    return " ".join([check.id, *map(str, forms)])


def _solved(seen: Seen, rng: np.random.RandomState) -> Seen:
    if isinstance(seen.value, Unusable):
        raise TypeError(f"it returns {seen.value}; give each array a name of its own")
    return fresh_problem(seen, rng) if seen.role == "work" else seen


class RecordedKey(Key):
    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment, PUBLIC_SEED)
        path = assignment.folder / KEY
        header, *lines = path.read_bytes().splitlines() if path.exists() else [b"{}"]
        self.made_from: dict[str, str] = json.loads(header)
        if self.made_from.get("checks") != _checks_digest(assignment):
            raise GraderError(f"{path} is missing or out of date; staff can run `grader build`")
        for check, line in zip(self.checks, lines, strict=True):
            self._expect(check, {name: Seen(*s) for name, s in wire.decode(line)[check.id].items()})

    @cached_property
    def _recorded(self) -> tuple[dict[str, Any], dict[str, str]]:
        header, *lines = (self.assignment.folder / FINGERPRINTS).read_text("utf-8").splitlines()
        return json.loads(header), dict(line.split("\t") for line in lines)

    @cached_property
    def mistakes(self) -> dict[str, Mistake]:
        return {fields[0]: Mistake(*fields) for fields in self._recorded[0]["mistakes"]}

    @cached_property
    def forms(self) -> list[tuple[str, str]]:
        return [(mistake, part) for mistake, part in self._recorded[0]["forms"]]

    def _run(self, check: Check, forms: tuple[int, ...]) -> Fingerprint:
        return dict(json.loads(self._recorded[1].get(_label(check, forms), "{}")))
