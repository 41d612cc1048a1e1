"""An assignment's secret half: the solution, its known mistakes and staff-only checks."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.assignment.answers import parse_answers
from grader.assignment.mistakes import Form, Mistake, parse_mistakes
from grader.assignment.public import Assignment, read_code, read_text
from grader.assignment.regions import definitions, solution_lines
from grader.errors import GraderError, Problems
from grader.model.signature import Signature


@dataclass(frozen=True)
class Reference:
    folder: Path  # the whole reference/ folder
    own: Path  # this assignment's folder in it
    solution: dict[str, str]  # the manifest's files
    mistakes: dict[str, Mistake]
    forms: list[Form]
    kept: dict[str, Signature]  # of the mistakes that have no forms
    checks: str  # staff-only: goes on from the public checks.py
    answers: dict[str, str]  # model answers, by question id
    rubrics: dict[str, dict[str, Any]]  # by question id and the item's name
    unfitting: tuple[str, ...] = ()  # about each form that is left out, as its edit does not fit

    @cached_property
    def key_digest(self) -> str:
        """Of what the public key is recorded from."""
        recorded_from = (self.solution, self.mistakes, self.forms, *self.kept.items())
        return hashlib.sha256(repr(recorded_from).encode()).hexdigest()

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
        """The assignment as it is graded."""
        wanted = {name for part in assignment.parts.values() for name in part.functions}
        unbuilt = (wanted & self._definitions.keys()) - assignment.homes.keys()
        if assignment.manifest.in_notebook:
            unbuilt = set()  # a region may be a whole cell, and take its `def` with it
        if unbuilt or self.solution.keys() - assignment.starter.keys():
            raise GraderError(
                f"{assignment.folder / 'starter'} has not been built from this solution yet: "
                f"run `grader build --assignment {assignment.manifest.name}`"
            )
        return replace(assignment, staff_checks=self.checks)

    def fitted_to(self, assignment: Assignment) -> Reference:
        """Less the mistakes of dropped parts, and the forms that no longer fit the solution."""
        forms, unfitting = [], Problems()
        for form in self.forms:
            if form.part in assignment.parts:
                with unfitting.noting():
                    self.edited([form], assignment)
                    forms.append(form)
        made = {(form.mistake, form.part) for form in forms}
        kept = {
            n: it for n, it in self.kept.items() if self.mistakes[n].parts[0] in assignment.parts
        }
        made |= {(name, self.mistakes[name].parts[0]) for name in kept}
        mistakes = {
            name: mistake._replace(parts=parts)
            for name, mistake in self.mistakes.items()
            if (parts := [part for part in mistake.parts if (name, part) in made])
        }
        notes = tuple(f"Left out, because {why}." for why in dict.fromkeys(unfitting))
        return replace(self, mistakes=mistakes, forms=forms, kept=kept, unfitting=notes)

    def edited(self, forms: Iterable[Form], assignment: Assignment) -> dict[tuple[str, str], str]:
        """The definitions that these forms change, by file and name."""
        changed: dict[tuple[str, str], str] = {}
        for form in forms:
            for function, old, new in form.edits:
                name = function or assignment.parts[form.part].functions[0]
                file, original = self._definitions.get(name, ("", ""))
                for other in (assignment.declared_parts[p].functions[0] for p in form.alike):
                    fits = function or form.edits[0].old in original
                    if not fits and other in self._definitions:
                        original = self._definitions[other][1].replace(other, name, 1)
                text = changed.get((file, name), original)
                places = _places(old, text)
                if len(places) != 1:
                    raise GraderError(
                        f"the mistake {form.mistake} edits {old!r}, "
                        f"which stands {len(places)} times in {name}, not once"
                    )
                changed[file, name] = text[: places[0]] + new + text[places[0] + len(old) :]
        return changed

    def sources(self, forms: Iterable[Form], assignment: Assignment) -> dict[str, str]:
        """The solution's files, with these mistakes made."""
        sources = dict(self.solution)
        for (file, name), text in self.edited(forms, assignment).items():
            sources[file] = sources[file].replace(self._definitions[name][1], text)
        return sources


def _places(old: str, text: str) -> list[int]:
    """Where it stands. Given code and docstrings may repeat it, so the marked regions go first."""
    places = [match.start() for match in re.finditer(re.escape(old), text)]
    marked = solution_lines(text) if len(places) > 1 else set()
    return [at for at in places if text.count("\n", 0, at) + 1 in marked] or places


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
        {file: read_code(own / "solution" / file) for file in manifest.files},
        *parse_mistakes(*optional("mistakes.toml"), assignment.declared_parts),
        checks=optional("checks.py")[0],
        answers=answers,
        rubrics=rubrics,
    ).fitted_to(assignment)
