"""Picks a submission's notebooks, and takes code and answers from them."""

import re

from grader.assignment.public import Assignment
from grader.intake.cells import Cell, read_cells
from grader.intake.identity import MAX_NOTEBOOKS
from grader.intake.listing import File, Listing, OverLimit, plain_name
from grader.intake.pictures import pictures_in
from grader.intake.placing import listed, newest, prefer, root_of
from grader.intake.progress import code_lines, not_begun, stubs, unfinished
from grader.intake.storage import Route, Unreadable
from grader.intake.versions import MAX_VERSIONS, TOO_MANY, add_version
from grader.intake.workbook import source_from
from grader.model.submission import OtherWork, Submission
lazy from grader.intake.answers import find_answers, is_handout
lazy from grader.intake.modules import add_code


class Notebooks:
    """`roots` are the folders that the graded files came from."""

    def __init__(self, listing: Listing, roots: set[Route], assignment: Assignment) -> None:
        self.listing, self.assignment, self.roots = listing, assignment, roots
        self.name = plain_name(assignment.manifest.notebook or "")
        self.files = sorted(listing.notebooks(), key=lambda file: not self._is_near(file))
        self.named = prefer(self.files, self._has_our_name)
        self.others = [file for file in self.files if file not in self.named][:MAX_NOTEBOOKS]
        if len(self.named) > MAX_NOTEBOOKS:
            could_be = listed(self.named)
            listing.troubles.append(f"over {MAX_NOTEBOOKS} notebooks could be the one: {could_be}")
            del self.named[MAX_NOTEBOOKS:]
        self._read: dict[File, list[Cell]] = {}

    def _is_near(self, file: File) -> bool:
        return root_of(file, self.assignment.manifest.files[0]) in self.roots

    def _cells(self, file: File) -> list[Cell]:
        """None of a notebook that cannot be read, which is a trouble if it may be the one."""
        if file not in self._read:
            self._read[file] = []
            try:
                self._read[file] = read_cells(file)
            except OverLimit:
                raise
            except Unreadable as error:
                if file in self.named:
                    self.listing.troubles.append(str(error))
        return self._read[file]

    def _code(self, file: File) -> str:
        """Empty for the usual notebook, which defines nothing that is graded."""
        text = "\n".join(cell.text for cell in self._cells(file) if cell.is_code)
        graded = "|".join(stubs(self.assignment))
        found = any(re.search(rf"{word} +(?:{graded})\b", text) for word in ("def", "class"))
        return text if found else ""

    def take_code(self, submission: Submission, handed_in: bool) -> None:
        if not handed_in and not unfinished(submission.sources, self.assignment):
            return
        search_all = handed_in or not_begun(submission.sources, self.assignment)
        coded = list(filter(self._code, self.named + self.others if search_all else self.named))
        if not coded:
            return
        best = prefer(prefer(coded, self.named.__contains__), self._is_near)
        best = newest(best, lambda file: file) if handed_in else best
        best = prefer(best, lambda file: file.name == self.assignment.manifest.notebook)
        needed = unfinished(submission.sources, self.assignment)
        if needed and any(self._code(file) != self._code(best[0]) for file in best):
            raise Unreadable(f"it is unclear which notebook holds the code: {listed(best)}")
        add_code(self._cells(best[0]), best[0].origin, self.assignment, submission)
        if others := [file for file in coded if self._code(file) != self._code(best[0])]:
            submission.warn(f"Read the code in {best[0].origin}, not in {listed(others)}.")
        if any(cell.rival for cell in self._cells(best[0])):
            submission.hold(f"{best[0].origin} holds code, and an unresolved merge conflict.")
        if not handed_in:
            return
        distinct = list({self._code(file): file for file in coded}.values())
        if len(distinct) > MAX_VERSIONS:
            submission.hold(TOO_MANY)
        for file in distinct[:MAX_VERSIONS]:
            other = Submission(submission.student, dict(submission.sources))
            add_code(self._cells(file), file.origin, self.assignment, other, override=True)
            add_version(submission, OtherWork(file.origin, other.sources))

    def take_script(self, submission: Submission, handed_in: bool) -> None:
        """Where the notebook is itself the work. An untouched copy never counts over another."""
        path = self.assignment.manifest.files[0]
        found = [file for file in self.named + self.others if self._cells(file)]
        found = prefer(found, lambda file: is_handout(self._cells(file), self.assignment))
        sources = {file: source_from(self._cells(file), file.origin) for file in found}
        code = {file: code_lines(source.text) for file, source in sources.items()}
        given = code_lines(self.assignment.starter.get(path, ""))
        if not found:
            return
        if handed_in:
            found = prefer(found, lambda file: code[file] != given)
        best = prefer(found, self._has_our_name)
        best = newest(best, lambda file: file) if handed_in else best
        best = prefer(best, lambda file: file.name == path)
        chosen = min(best, key=lambda file: len(file.route))
        submission.sources[path] = sources[chosen]
        self.named, self.others = [chosen], []  # the answers come from the same one
        if not handed_in:
            return
        if others := [file for file in found if code[file] != code[chosen]]:
            if all(file.is_older(chosen) for file in others):
                submission.warn(f"Read the code in {chosen.origin}, not in {listed(others)}.")
            else:
                submission.hold(f"Graded {chosen.origin}, but the work may be {listed(others)}.")
        if any(cell.rival for cell in self._cells(chosen)):
            submission.hold(f"{chosen.origin} holds code, and an unresolved merge conflict.")
        if not self._has_our_name(chosen) and not is_handout(self._cells(chosen), self.assignment):
            submission.hold(f"{chosen.origin} does not look like {path}.")
        if code[chosen] == given:
            submission.hold("No code in the notebook is filled in: it may be the wrong copy.")

    def take_answers(self, submission: Submission) -> None:
        """For each question, every answer that no newer notebook replaces."""
        if not self.files:
            submission.notes.append(f"{self.assignment.manifest.notebook} was not handed in.")
        copies = [
            f for f in self.named + self.others if is_handout(self._cells(f), self.assignment)
        ]
        # Another assignment's notebook has questions with the same numbers.
        others_wording = [f for f in self.named if not copies or self._has_our_name(f)]
        files = dict.fromkeys(copies + prefer(others_wording, self._is_near))
        said = {file: find_answers(self._cells(file), self.assignment) for file in files}
        used: dict[File, None] = {}
        for question in self.assignment.manifest.questions:
            asked = [file for file in said if question.id in said[file]]
            answered = [file for file in asked if said[file][question.id]]
            latest = newest(answered, lambda file: file) if answered else []
            answers = {said[file][question.id]: file for file in reversed(latest)}
            used |= dict.fromkeys(answers.values())
            if len(answers) > 1:
                labelled = [f"[In {file.origin}:]\n\n{text}" for text, file in answers.items()]
                submission.answers[question.id] = "\n\n".join(reversed(labelled))
            elif asked:
                submission.answers[question.id] = "".join(answers)
        pasted = dict(pair for file in used for cell in self._cells(file) for pair in cell.pictures)
        submission.pictures = pictures_in(submission.answers.values(), pasted)
        is_the_work = self.assignment.manifest.in_notebook
        if not is_the_work and any(file.plain_name != self.name for file in used):
            submission.notes.append(f"Took the written answers from {listed(used)}.")
        questions = self.assignment.manifest.questions
        unanswered = [q.id for q in questions if not submission.answers.get(q.id)]
        if unanswered and self.listing.documents:
            submission.attention.append(
                f"No notebook answers {', '.join(unanswered)}; "
                f"look in {', '.join(self.listing.documents)}."
            )
        for file in said:
            if any(cell.rival for cell in self._cells(file)):
                submission.warn(
                    f"{file.origin} has an unresolved merge conflict; both sides were read."
                )

    def _has_our_name(self, file: File) -> bool:
        return self.name.removesuffix(".ipynb") in file.plain_name
