"""What is expected, and the fingerprints of known mistakes: from the reference, or recorded."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.assignment.mistakes import Mistake
from grader.assignment.observe import Seen
from grader.assignment.parts import Check, Part
from grader.assignment.public import Assignment
from grader.assignment.tracing import Untraceable
from grader.errors import GraderError
from grader.judge.compare import Expectation, compare
from grader.judge.fingerprint import Fingerprint, check_of, fingerprint
from grader.judge.replay import replay
from grader.sandbox import wire
from grader.sandbox.loader import Code, Loader, compiled
from grader.sandbox.outcome import Outcome
from grader.sandbox.runner import capturing, observe

if TYPE_CHECKING:
    from grader.assignment.reference import Reference

KEY, FINGERPRINTS = "key.jsonl", "fingerprints.jsonl"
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

    @property
    @abstractmethod
    def mistakes(self) -> dict[str, Mistake]: ...

    @property
    @abstractmethod
    def forms(self) -> list[tuple[str, str]]:
        """Each form's mistake and part. A form is known by its place in this list."""

    @abstractmethod
    def _fingerprint(self, part: Part, forms: tuple[int, ...]) -> Fingerprint | None: ...

    def fingerprint(self, part: Part, forms: tuple[int, ...]) -> Fingerprint | None:
        """Of one form, or of two made together; None if the two exclude each other."""
        found = self._fingerprint(part, forms)
        if found is None or len(forms) == 1:
            return found
        apart = self.alone(part, forms[0]) | self.alone(part, forms[1])
        shared = self.shared_checks(part, *forms)
        return {place: s for place, s in apart.items() if check_of(place) not in shared} | found

    def alone(self, part: Part, form: int) -> Fingerprint:
        return self._fingerprint(part, (form,)) or {}

    def shared_checks(self, part: Part, first: int, second: int) -> set[str]:
        """The checks in which two forms meet."""
        if self.forms[first][0] == self.forms[second][0]:
            return set()
        return {*map(check_of, self.alone(part, first))} & {
            *map(check_of, self.alone(part, second))
        }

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
        self._fingerprints: dict[tuple[str, tuple[int, ...]], Fingerprint | None] = {}
        self.solution = self._code(())
        for check in self.checks:
            try:
                with capturing():
                    seen = observe(check, self.solution, self.seeds[check.id])
                rng = np.random.RandomState(_derive(seed, check.id, "replay"))
                self._expect(check, {n: _solved(value, rng) for n, value in seen.items()})
            except Exception as error:
                problem = f"{type(error).__name__}: {error}"
                raise GraderError(f"{check.id} fails on the reference: {problem}") from error

    @property
    def mistakes(self) -> dict[str, Mistake]:
        return self._reference.mistakes

    @cached_property
    def forms(self) -> list[tuple[str, str]]:
        return [(form.mistake, form.part) for form in self._reference.forms]

    def _code(self, forms: Iterable[int]) -> Code:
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

    def _fingerprint(self, part: Part, forms: tuple[int, ...]) -> Fingerprint | None:
        if (part.name, forms) not in self._fingerprints:
            self._fingerprints[part.name, forms] = self._run(part, forms)
        return self._fingerprints[part.name, forms]

    def _run(self, part: Part, forms: tuple[int, ...]) -> Fingerprint | None:
        names = self.shared_checks(part, *forms) if len(forms) > 1 else None
        try:
            code = self._code(forms)
        except GraderError:
            if len(forms) == 1:
                raise
            return None  # both edit the same words
        compared = []
        for check in filter(self.fingerprinted, part.checks):
            if names is None or check.name in names:
                try:
                    with capturing():
                        seen = observe(check, code, self.seeds[check.id])
                    outcome = Outcome({name: value.value for name, value in seen.items()})
                except Exception:
                    outcome = Outcome({}, "crashed")
                compared.append(compare(check, outcome, self.expected[check.id]))
        return fingerprint(compared)

    def record(self) -> dict[str, bytes]:
        """The files that let `grader check` do without the reference."""
        made_from = {"checks": _checks_digest(self.assignment), "reference": self._reference.digest}
        key = [wire.encode(made_from)]
        for check, values in self.expected.items():
            seen = {name: [e.role, e.value, e.limits] for name, e in values.items()}
            key.append(wire.encode({check: seen}))
        prints = [wire.encode({"mistakes": list(self.mistakes.values()), "forms": self.forms})]
        for part in self.assignment.parts.values():
            alone = [number for number in self.forms_for(part) if self.alone(part, number)]
            pairs = [pair for pair in combinations(alone, 2) if self.shared_checks(part, *pair)]
            for forms in [*((number,) for number in alone), *pairs]:
                if (found := self._fingerprint(part, forms)) is not None:
                    prints.append(f"{_label(part, forms)}\t".encode() + wire.encode(found))
        return {KEY: b"".join(key), FINGERPRINTS: b"".join(prints)}


def _label(part: Part, forms: tuple[int, ...]) -> str:
    return " ".join([part.name, *map(str, forms)])


def _solved(seen: Seen, rng: np.random.RandomState) -> Seen:
    """Swap the reference's record of work, which spells out the solution, for a fresh problem."""
    if seen.role != "work":
        return seen
    inputs = [array * rng.uniform(0.7, 1.3, array.shape) for array in seen.value["inputs"]]
    try:
        outputs, _ = replay(seen.value["traces"][0], inputs)
    except Untraceable as reason:
        raise GraderError(f"its work cannot be counted: {reason}") from None
    return seen._replace(value={"inputs": inputs, "outputs": outputs})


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

    def _fingerprint(self, part: Part, forms: tuple[int, ...]) -> Fingerprint | None:
        line = self._recorded[1].get(_label(part, forms))
        return json.loads(line) if line else None
