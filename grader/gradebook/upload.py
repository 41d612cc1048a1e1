"""Fills totals into the TA's own Canvas gradebook or Moodle worksheet."""

from collections import defaultdict
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.grades import MISSING, UNMARKED, UNTIMED, Grades, listed
from grader.gradebook.roster import CANVAS_ASSIGNMENT, Member, Roster
from grader.gradebook.sheet import plain, to_number, to_text


class Upload:
    """A cell without a finished grade stays as it was downloaded."""

    def __init__(self, path: Path, grades: Grades, column: str | None, scale: bool) -> None:
        self.roster, self.grades = Roster(path), grades
        self.sheet, self.lms = self.roster.sheet, self.roster.lms
        if not self.lms:
            raise GraderError(
                f"{path} is neither a Canvas gradebook (Student, ID and Section columns) "
                "nor a Moodle grading worksheet (Participant 12 in the first column)"
            )
        if not self.roster.members:
            raise GraderError(f"{path} lists nobody")
        find = self._canvas_column if self.lms == "canvas" else self._moodle_column
        self.column, self.maximum = find(column)
        self.title = self.sheet.header[self.column]
        self.filled: list[Member] = []
        self.notes: dict[str, list[str]] = defaultdict(list)
        doubts = self.roster.match({name: g.people for name, g in grades.by_student.items()})
        self.notes["left out, as it is unclear whose they are"] = [
            f"{student}: {doubt}" for student, doubt in doubts.items()
        ]
        self.notes[f"left alone, {MISSING}"] = [member.name for member in self.roster.missing]
        for member in self.roster.members:
            if len(member.students) == 1:
                self._fill(member, scale)
        if not self.filled:
            raise GraderError(
                "\n".join([f"no grade is ready for {path}", *self.summary()])
                + "\nMark the answers in marks.csv, or pass --code-only to leave them out."
                * (f"left alone, {UNMARKED}" in self.notes)
                + "\nFill in `days late` in marks.csv." * (f"left alone, {UNTIMED}" in self.notes)
            )

    def _fill(self, member: Member, scale: bool) -> None:
        grade = self.grades.by_student[member.students[0]]
        total, out_of = grade.standing.total, grade.standing.max_total
        old, maximum = member.row[self.column], to_number(self.maximum)
        if total is None or old.upper() == "EX":
            reason = grade.status if total is None else "excused"
            self.notes[f"left alone, {reason}"].append(member.name)
            return
        if maximum is not None and abs(maximum - out_of) > 0.005:
            if not scale or not maximum:
                raise GraderError(
                    f"{self.title!r} is out of {maximum:g}, but the totals are out of {out_of:g}; "
                    "change it there, or pass --scale or --code-only"
                )
            total = round(total * maximum / out_of, 2)
        self.filled.append(member)
        if to_number(old) != total:
            new = to_text(total).replace(".", "," if "," in self.maximum else ".")
            self.sheet.set(member.row, self.column, new)
            if old:
                self.notes["replaced"].append(f"{member.name} {old} -> {new}")

    def _canvas_column(self, wanted: str | None) -> tuple[int, str]:
        header, manifest = self.sheet.header, self.grades.manifest
        offered = {
            column: match
            for column in range(len(header.cells))
            if (match := CANVAS_ASSIGNMENT.fullmatch(header[column]))
        }
        if wanted:
            names = {c: map(plain, (m[0], m[1], m[2])) for c, m in offered.items()}
            found = [column for column in offered if plain(wanted) in names[column]]
        else:
            ours = plain(manifest.name), plain(manifest.title)
            found = [c for c, m in offered.items() if any(name in plain(m[1]) for name in ours)]
        if len(found) != 1:
            titles = ", ".join(repr(match[0]) for match in offered.values())
            raise self.sheet.error(
                header,
                f"pass --column with one of {titles}"
                if titles
                else "no column is an assignment; create it in Canvas and export again",
            )
        # Points Possible and the posting policies are the rows without an id.
        ids = self.sheet.column("id")
        above = (row[found[0]] for row in self.sheet.rows if not row[ids])
        return found[0], next((cell for cell in above if to_number(cell) is not None), "")

    def _moodle_column(self, wanted: str | None) -> tuple[int, str]:
        """In any language, the grade stands before the maximum, which is the same in every row."""
        rows, columns = self.sheet.rows, range(len(self.sheet.header.cells))
        found = self.sheet.column(plain(wanted)) if wanted else self.sheet.column("grade")
        if found is None and not wanted:
            same = [c for c in columns if len({row[c] for row in rows}) == 1]
            found = max((c - 1 for c in same if to_number(rows[0][c])), default=None)
        limit = self.sheet.column("maximumgrade") or (found or 0) + 1
        if found is None or not to_number(rows[0][limit]):
            raise self.sheet.error(
                self.sheet.header,
                "found no grade column with a maximum in points after it; name it with --column",
            )
        return found, rows[0][limit]

    def summary(self) -> list[str]:
        return [line for title, names in self.notes.items() for line in listed(title, names)]
