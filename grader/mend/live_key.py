"""The key that is worked out from the reference, with any seed. Only staff have it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from grader.assignment.data import working_in
from grader.assignment.mistakes import Mistake
from grader.assignment.observe import Seen
from grader.assignment.parts import Check, blame
from grader.assignment.public import FINGERPRINTS, KEY, Assignment
from grader.assignment.reference import Reference
from grader.assignment.script import is_notebook
from grader.assignment.values import Unmet, Unusable
from grader.errors import GraderError
from grader.judge.compare import ZERO, compare
from grader.judge.fingerprint import Fingerprint, fingerprint
from grader.judge.work import fresh_problem
from grader.mend.key import PUBLIC_SEED, Expected, Key, checks_digest, derive_seed, expectations
from grader.model import wire
from grader.model.outcome import Outcome
from grader.model.signature import Signature
from grader.model.trail import Landmarks
from grader.sandbox import libraries
from grader.sandbox.digests import digest
from grader.sandbox.loader import Code, Loader, compiled
from grader.sandbox.runner import capturing, observe
from grader.sandbox.trailing import follow
lazy from grader.mend.program import Program

SPARE_SEEDS = 12


class LiveKey(Key):
    """Runs the reference now, and a mistake only when a submission might have made it."""

    def __init__(self, assignment: Assignment, reference: Reference, seed: int | str) -> None:
        super().__init__(assignment, seed)
        self._reference, self._seed = reference, seed
        self._sources = assignment.starter | reference.solution
        libraries.load(assignment.manifest.imports)  # so that their generators can be seeded
        self._code = lru_cache(maxsize=512)(self._load)
        self.solution: Code = self._code(None)
        self._expected: dict[Check, Expected] = {}
        self._spares: dict[int, Key] = {}
        self._landmarks: dict[Check, Landmarks] = {}
        self._fingerprints: dict[tuple[Check, int], Fingerprint] = {}

    @cached_property
    def public(self) -> Key:
        if self._seed == PUBLIC_SEED:
            return self
        return LiveKey(self.assignment, self._reference, PUBLIC_SEED)

    def open_keys(self) -> Iterator[Key]:
        yield self.public
        for number in range(SPARE_SEEDS):
            if number not in self._spares:
                seed = f"{PUBLIC_SEED} {number}"
                self._spares[number] = LiveKey(self.assignment, self._reference, seed)
            yield self._spares[number]

    @property
    def mistakes(self) -> dict[str, Mistake]:
        return self._reference.mistakes

    @property
    def kept(self) -> dict[str, Signature]:
        return self._reference.kept

    @cached_property
    def forms(self) -> list[tuple[str, str]]:
        return [(form.mistake, form.part) for form in self._reference.forms]

    @cached_property
    def sizes(self) -> dict[str, int]:
        program = Program(self._sources, self.assignment)
        modules = map(program.module, self._reference.solution)
        return {
            name: f.size for module in modules for name, f in module.functions.items() if f.size
        }

    @contextmanager
    def _running(self) -> Iterator[None]:
        with working_in(self.assignment.data), capturing():
            yield

    def expected(self, check: Check) -> Expected:
        if check not in self._expected:
            try:
                with self._running():
                    self._expected[check] = expectations(check, self._solve(check))
                for breach in self.breaches(check, self._sources).values():
                    del self._expected[check]
                    file, line = breach.places[0]
                    raise ValueError(f"line {line} of {file} uses {breach.what}")
            except Exception as error:
                cause = blame(error, [file for file in self._sources if not is_notebook(file)])
                raise GraderError(f"{check.id} fails on the reference: {cause}") from error
        return self._expected[check]

    def _solve(self, check: Check) -> dict[str, Seen]:
        seed = self.seeds[check.id]
        values = observe(check, self.solution, seed)
        nudged: dict[str, Seen] = {}
        for name, seen in values.items():
            if isinstance(seen.value, Unusable):
                raise TypeError(
                    f"`{name}` is {seen.value}, which cannot be compared; "
                    "return the numbers or texts in it that matter"
                )
            if isinstance(seen.value, Unmet):
                raise ValueError(f"for `{name}`, the solution itself gives {seen.value}")
            if seen.role == "work":
                rng = np.random.RandomState(derive_seed(self._seed, check.id, "replay"))
                values[name] = fresh_problem(seen, rng)
            elif seen.role == "note":  # never compared, and a time differs from build to build
                values[name] = seen._replace(value=None)
            elif seen.role == "equal" and seen.limits:
                pass  # it states its own tolerance
            elif seen.role in ("equal", "premise") and isinstance(seen.value, np.ndarray):
                absolute = check.absolute
                if absolute is None and seen.value.dtype.kind in "ib":
                    absolute = ZERO if not seen.value.all() else 0
                elif absolute is None and (abs(seen.value) < ZERO).any():
                    nudged = nudged or observe(check, self.solution, seed, rng=_Nudged())
                    absolute = ZERO if _holds_true_zeros(seen.value, nudged.get(name)) else 0
                values[name] = seen._replace(limits=(absolute or 0,))
        return values

    def landmarks(self, check: Check) -> Landmarks:
        if self.assignment.manifest.in_notebook:
            return Landmarks([], [])  # any run of it makes the values that hidden tests ask for
        if check not in self._landmarks:
            with self._running():
                trail = follow(check, self.solution, self.seeds[check.id], self._sources)
            digests = trail.digests | {digest(it.value) for it in self.expected(check).values()}
            calls = [(call.function, call.digest) for call in trail.calls]
            self._landmarks[check] = Landmarks(sorted(digests - {""}), calls)
        return self._landmarks[check]

    def _load(self, form: int | None) -> Code:
        assignment, reference = self.assignment, self._reference
        if form is not None and assignment.manifest.in_notebook:
            sources = self._sources | reference.sources([reference.forms[form]], assignment)
            return Code(Loader(sources, assignment.manifest.imports), assignment.homes)
        edited = reference.edited([] if form is None else [reference.forms[form]], assignment)

        def redefine(file: str, namespace: dict[str, Any]) -> None:
            for (home, _), text in edited.items():
                if home == file:
                    exec(compiled(text, file)[0], namespace)

        patches = {file: partial(redefine, file) for file, _ in edited}
        loader = Loader(self._sources, assignment.manifest.imports, patches)
        with self._running():  # before any check, as in the sandbox: importing may draw or seed
            for file in assignment.manifest.files:
                loader.load(file)
        return Code(loader, assignment.homes)

    def fingerprint(self, check: Check, form: int) -> Fingerprint:
        if (check, form) not in self._fingerprints:
            code = self._code(form)
            try:
                with self._running(), warnings.catch_warnings(action="ignore"):
                    seen = observe(check, code, self.seeds[check.id])
                outcome = Outcome({name: value.value for name, value in seen.items()})
            except Exception:
                outcome = Outcome({}, "crashed")
            compared = compare(check, outcome, self.expected(check))
            self._fingerprints[check, form] = fingerprint([compared])
        return self._fingerprints[check, form]

    @np.errstate(all="ignore")
    def record(self) -> dict[str, bytes]:
        """The files that let `grader check` do without the reference."""
        made_from: dict[str, str | bool] = {
            "checks": checks_digest(self.assignment),
            "reference": self._reference.key_digest,
        }
        if self.lacks_staff_checks:
            made_from["staff_checks"] = True
        key = [wire.encode(made_from)]
        for check in self.checks:
            seen = {name: [e.role, e.value, e.limits] for name, e in self.expected(check).items()}
            key.append(wire.encode({check.id: seen}))
        mistakes = list(self.mistakes.values())
        header = {"mistakes": mistakes, "forms": self.forms, "sizes": self.sizes}
        prints = [wire.encode(header | ({"kept": self.kept} if self.kept else {}))]
        for check in self.checks:
            if not self.counts_work(check):
                landmarks = wire.encode(self.landmarks(check)._asdict())
                prints.append(f"{check.id} landmarks\t".encode() + landmarks)
            homes = (check.part, *check.part.needs, *check.part.follows)
            forms = [form for part in homes for form in self.forms_of(part)]
            for form in () if self.is_training_run(check) else forms:
                if found := self.fingerprint(check, form):
                    prints.append(f"{check.id} {form}\t".encode() + wire.encode(found))
        return {KEY: b"".join(key), FINGERPRINTS: b"".join(prints)}


class _Nudged(np.random.RandomState):
    """The same draws, each moved by about a millionth of itself."""

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        if name.startswith("_") or not callable(found):
            return found

        def nudged(*args: Any, **kwargs: Any) -> Any:
            drawn = found(*args, **kwargs)
            if not isinstance(drawn, np.ndarray) or drawn.dtype.kind != "f":
                return drawn
            return drawn * (1 + 1e-6 * np.cos(np.arange(drawn.size)).reshape(drawn.shape))

        return nudged


def _holds_true_zeros(value: Any, nudged: Seen | None) -> bool:
    """A tiny value follows a nudge of the inputs smoothly. A zero's rounding error does not."""
    if nudged is None or np.shape(nudged.value) != value.shape or not value.any():
        return True
    size, change = abs(value), abs(nudged.value - value)
    erratic = (change > 0.1 * size) & (size < ZERO)
    stuck = (change == 0) & (size > 0) & (size < 1e-12)
    return bool((erratic | stuck).any())
