"""An assignment's secret half: the solution, its known mistakes and staff-only checks."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.assignment.answers import parse_answers
from grader.assignment.mistakes import Form, Mistake, parse_mistakes
from grader.assignment.public import Assignment, read_text
from grader.assignment.regions import definitions
from grader.errors import GraderError


@dataclass(frozen=True)
class Reference:
    folder: Path  # the whole reference/ folder
    own: Path  # this assignment's folder in it
    solution: dict[str, str]  # the manifest's files
    mistakes: dict[str, Mistake]
    forms: list[Form]
    checks: str  # staff-only: goes on from the public checks.py
    answers: dict[str, str]  # model answers, by question id
    rubrics: dict[str, dict[str, Any]]  # by question id and the item's name

    @cached_property
    def key_digest(self) -> str:
        """Of what the public key is recorded from."""
        return hashlib.sha256(repr((self.solution, self.mistakes, self.forms)).encode()).hexdigest()

    @cached_property
    def digest(self) -> str:
        """Changes whenever a grade or a diagnosis could."""
        return hashlib.sha256((self.key_digest + self.checks).encode()).hexdigest()

    @cached_property
    def _definitions(self) -> dict[str, tuple[str, str]]:
        return {
            name: (file, definition.text)
            for file, source in self.solution.items()
            for name, definition in definitions(source).items()
        }

    def with_staff_checks(self, assignment: Assignment) -> Assignment:
        return replace(assignment, staff_checks=self.checks)

    def edited(self, forms: Iterable[Form], assignment: Assignment) -> dict[tuple[str, str], str]:
        """The definitions that these forms change, by file and name."""
        changed: dict[tuple[str, str], str] = {}
        for form in forms:
            for function, old, new in form.edits:
                name = function or assignment.parts[form.part].functions[0]
                file, original = self._definitions.get(name, ("", ""))
                for other in (assignment.parts[part].functions[0] for part in form.alike):
                    if not function and form.edits[0].old not in original:
                        original = self._definitions[other][1].replace(other, name, 1)
                text = changed.get((file, name), original)
                if text.count(old) != 1:
                    raise GraderError(
                        f"the mistake {form.mistake} edits {old!r}, "
                        f"which stands {text.count(old)} times in {name}, not once"
                    )
                changed[file, name] = text.replace(old, new)
        return changed

    def sources(self, forms: Iterable[Form], assignment: Assignment) -> dict[str, str]:
        """The solution's files, with these mistakes made."""
        sources = dict(self.solution)
        for (file, name), text in self.edited(forms, assignment).items():
            sources[file] = sources[file].replace(self._definitions[name][1], text)
        return sources


def read_reference(folder: str | Path | None, assignment: Assignment) -> Reference:
    manifest = assignment.manifest
    root = Path(folder or "reference").resolve()
    own = (
        root
        if root.name == manifest.name and (root / "solution").is_dir()
        else root / manifest.name
    )
    if not (own / "solution").is_dir():
        raise GraderError(
            f"there is no reference for {manifest.name} in {root}. Pass --reference DIR, "
            f"where DIR is the staff's folder that holds {manifest.name}/solution/"
        )

    def optional(name: str) -> tuple[str, str]:
        return read_text(own / name) if (own / name).exists() else "", str(own / name)

    answers, rubrics = parse_answers(*optional("answers.toml"), manifest.questions)
    return Reference(
        root,
        own,
        {file: read_text(own / "solution" / file) for file in manifest.files},
        *parse_mistakes(*optional("mistakes.toml"), manifest.parts),
        checks=optional("checks.py")[0],
        answers=answers,
        rubrics=rubrics,
    )
