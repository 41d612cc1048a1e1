"""What is expected, with fingerprints and landmarks, and the key that `build` recorded."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from grader.assignment.mistakes import Mistake
from grader.assignment.observe import Role, Seen
from grader.assignment.parts import Check, Part
from grader.assignment.public import FINGERPRINTS, KEY, Assignment
from grader.errors import GraderError
from grader.judge.compare import Breach, Expectation
from grader.judge.fingerprint import Fingerprint
from grader.model import wire
from grader.model.edit import Sources
from grader.model.signature import Signature
from grader.model.trail import Landmarks
from grader.sandbox.loader import Code
lazy from grader.mend.forbidden import breaches
lazy from grader.mend.program import Program

PUBLIC_SEED = "public"
Expected = dict[str, Expectation]  # of one check, by the value's name


def derive_seed(*words: object) -> int:
    """One check's seed tells nothing of the secret, or of another's."""
    return int.from_bytes(hashlib.sha256(repr(words).encode()).digest()[:4])


def checks_digest(assignment: Assignment) -> str:
    return hashlib.sha256(assignment.checks.encode()).hexdigest()[:16]


class Key(ABC):
    solution: Code | None = None
    lacks_staff_checks = False  # whether grading runs checks that this key does not have

    def __init__(self, assignment: Assignment, seed: int | str) -> None:
        self.assignment = assignment
        self.checks = [check for part in assignment.parts.values() for check in part.checks]
        self.seeds = {check.id: derive_seed(seed, check.id) for check in self.checks}

    @property
    def public(self) -> Key:
        """The key whose inputs are the same for everyone, and are no secret."""
        return self

    def open_keys(self) -> Iterator[Key]:
        """The public key, then any others that are no secret, for a fault that it does not show."""
        yield self.public

    @abstractmethod
    def expected(self, check: Check) -> Expected: ...

    @abstractmethod
    def landmarks(self, check: Check) -> Landmarks: ...

    @abstractmethod
    def fingerprint(self, check: Check, form: int) -> Fingerprint:
        """What one form of a mistake gets wrong in a check."""

    @property
    @abstractmethod
    def mistakes(self) -> dict[str, Mistake]: ...

    @property
    @abstractmethod
    def forms(self) -> list[tuple[str, str]]:
        """Each form's mistake and part. A form is known by its place in this list."""

    @property
    @abstractmethod
    def kept(self) -> dict[str, Signature]:
        """The mistakes that are known by a signature, and have no forms."""

    @property
    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """How much the solution writes in each function."""

    def forms_of(self, part: Part) -> dict[int, str]:
        return {
            number: mistake
            for number, (mistake, home) in enumerate(self.forms)
            if home == part.name and not self.mistakes[mistake].sign
        }

    def _roles(self, check: Check) -> set[Role]:
        return {wanted.role for wanted in self.expected(check).values()}

    def is_training_run(self, check: Check) -> bool:
        """Those are too slow and too chaotic to tell mistakes apart."""
        return "curve" in self._roles(check)

    def counts_work(self, check: Check) -> bool:
        return "work" in self._roles(check)

    def breaches(self, check: Check, sources: Sources) -> dict[str, Breach]:
        """Of what the check forbids."""
        if "forbid" not in self._roles(check):
            return {}
        return breaches(Program(sources, self.assignment), check.part, self.expected(check))

    def numbers(self, check: Check) -> int:
        """How many it asks for that only real work gives. The more, the less an accident passes."""
        expected = self.public.expected(check).values()
        return sum(np.size(wanted.value) for wanted in expected if wanted.needs_a_solution)

    @cached_property
    def telling(self) -> frozenset[Check]:
        """The checks that only real work can pass."""
        return frozenset(
            check
            for check in self.checks
            if any(wanted.needs_a_solution for wanted in self.expected(check).values())
        )


def expectations(check: Check, values: dict[str, Seen]) -> Expected:
    return {name: Expectation(seen, check.tolerance) for name, seen in values.items()}


class RecordedKey(Key):
    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment, PUBLIC_SEED)
        path = assignment.folder / KEY
        header, *lines = path.read_bytes().splitlines() if path.exists() else [b"{}"]
        self.made_from: dict[str, Any] = json.loads(header)
        self.lacks_staff_checks = bool(self.made_from.get("staff_checks"))
        if self.made_from.get("checks") != checks_digest(assignment):
            raise GraderError(f"{path} is missing or out of date; staff can run `grader build`")
        self._expected = {
            check: expectations(
                check, {n: Seen(*s) for n, s in wire.decode(line)[check.id].items()}
            )
            for check, line in zip(self.checks, lines, strict=True)
        }

    def expected(self, check: Check) -> Expected:
        return self._expected[check]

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

    @property
    def kept(self) -> dict[str, Signature]:
        return dict(self._recorded[0].get("kept", {}))

    @property
    def sizes(self) -> dict[str, int]:
        return dict(self._recorded[0].get("sizes", {}))

    def landmarks(self, check: Check) -> Landmarks:
        found = self._recorded[1].get(f"{check.id} landmarks")
        return Landmarks(**json.loads(found)) if found else Landmarks([], [])

    def fingerprint(self, check: Check, form: int) -> Fingerprint:
        return dict(json.loads(self._recorded[1].get(f"{check.id} {form}", "{}")))
