"""What each LMS's gradebook looks like. Which of its cells may be filled is upload.py's job."""

from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.marks import fingerprint
from grader.gradebook.roster import CANVAS_ASSIGNMENT, IDS, Member, Roster
from grader.gradebook.sheet import Sheet, plain, to_number, to_text
from grader.model.manifest import Manifest


class WhichColumn(GraderError):
    def __init__(self, sheet: Sheet, titles: list[str]) -> None:
        choice = ", ".join(map(repr, titles))
        super().__init__(sheet.error(sheet.header, f"pass --column with one of {choice}"))
        self.titles = titles


class Column:
    """One assignment's cells in a gradebook that the TA downloaded."""

    def __init__(self, path: Path, wanted: str | None, manifest: Manifest) -> None:
        self.roster = Roster(path)
        self.sheet, self.lms = self.roster.sheet, self.roster.lms
        if not self.lms:
            raise GraderError(
                f"{path} is neither a Canvas gradebook (Student, ID and Section columns) "
                "nor a Moodle grading worksheet (Participant 12 in the first column)"
            )
        if not self.roster.members:
            raise GraderError(f"{path} lists nobody")
        find = _canvas_column if self.lms == "canvas" else _moodle_column
        self._index, self._maximum = find(self.sheet, wanted, manifest)
        self.download = fingerprint(self.sheet.saved, path.stat().st_mtime_ns)
        self.title, self.maximum = self.sheet.header[self._index], to_number(self._maximum)

    @property
    def id(self) -> str:
        """The same in every download, though the assignment be renamed or the language changed."""
        numbered = CANVAS_ASSIGNMENT.fullmatch(self.title) if self.lms == "canvas" else None
        return f"{self.lms} {numbered[2]}" if numbered else self.lms

    @property
    def others(self) -> list[str]:
        """The titles of the gradebook's other assignments."""
        titles = self.sheet.header.cells if self.lms == "canvas" else []
        return [it for it in titles if CANVAS_ASSIGNMENT.fullmatch(it) and it.strip() != self.title]

    def row_id(self, member: Member) -> str:
        return next((member.person[key] for key in IDS if key in member.person), member.name)

    def read(self, member: Member) -> str:
        return member.row[self._index]

    def closed(self, member: Member) -> str:
        """Why the LMS takes no grade for this person, if so."""
        return "excused" if self.read(member).upper() == "EX" else ""

    def write(self, member: Member, total: float) -> None:
        point = "," if "," in self._maximum else "."
        self.sheet.set(member.row, self._index, to_text(total).replace(".", point))


def _canvas_column(sheet: Sheet, wanted: str | None, manifest: Manifest) -> tuple[int, str]:
    header = sheet.header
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
        if offered:
            raise WhichColumn(sheet, [match[0] for match in offered.values()])
        raise sheet.error(
            header, "no column is an assignment; create it in Canvas and export again"
        )
    # Points Possible and the posting policies are the rows without an id.
    ids = sheet.column("id")
    above = (row[found[0]] for row in sheet.rows if not row[ids])
    return found[0], next((cell for cell in above if to_number(cell) is not None), "")


def _moodle_column(sheet: Sheet, wanted: str | None, manifest: Manifest) -> tuple[int, str]:
    """In any language, the grade stands before the maximum, which is the same in every row."""
    rows, columns = sheet.rows, range(len(sheet.header.cells))
    found = sheet.column(plain(wanted)) if wanted else sheet.column("grade")
    if found is None and not wanted:
        same = [c for c in columns if len({row[c] for row in rows}) == 1]
        found = max((c - 1 for c in same if to_number(rows[0][c])), default=None)
    limit = sheet.column("maximumgrade") or (found or 0) + 1
    if found is None or not to_number(rows[0][limit]):
        raise sheet.error(
            sheet.header,
            "found no grade column with a maximum in points after it; name it with --column",
        )
    return found, rows[0][limit]
