"""One assignment's column in a gradebook. Which of its cells may be filled is upload.py's job."""

from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.marks import fingerprint
from grader.gradebook.roster import IDS, Member, Roster
from grader.lms.systems import SYSTEMS
from grader.model.manifest import Manifest
from grader.sheet import Sheet, as_written, to_number, to_text


class WhichColumn(GraderError):
    def __init__(self, sheet: Sheet, titles: list[str]) -> None:
        choice = ", ".join(map(repr, titles))
        super().__init__(sheet.error(sheet.header, f"pass --column with one of {choice}"))
        self.titles = titles


class Column:
    """In a gradebook that the TA downloaded."""

    def __init__(self, path: Path, wanted: str | None, manifest: Manifest) -> None:
        self.roster = Roster(path)
        self.sheet, self._table = self.roster.sheet, self.roster.table
        if not self.roster.system:
            *most, last = sorted(system.title for system in SYSTEMS if system.gradebook)
            raise GraderError(
                f"{path} is not a gradebook of {', '.join(most)} or {last}; "
                "pass it as it was downloaded, with all of its columns in their order"
            )
        self.system = self.roster.system
        if not self.roster.members:
            raise GraderError(f"{path} lists nobody: no row has a name, an id, a login or an email")
        header = self.sheet.header
        titles = [header[item.column] for item in self._table.items()]
        found = self._table.choose(wanted, (manifest.name, manifest.title))
        if not found and not titles:
            advice = f"create the assignment in {self.system.title}, and download its grades again"
            raise self.sheet.error(header, f"no column takes points; {advice}")
        if len(found) != 1:
            raise WhichColumn(self.sheet, titles)
        (self._item,) = found
        self.download = fingerprint(self.sheet.saved, path.stat().st_mtime_ns)
        self.title, self.maximum = header[self._item.column], to_number(self._item.maximum)
        self.others = [title for title in titles if title != self.title]
        self.id = f"{self.system.name} {self._item.id}".strip()

    def row_id(self, member: Member) -> str:
        return next((member.person[key] for key in IDS if key in member.person), member.name)

    def read(self, member: Member) -> str:
        return self._table.grade(member.row, self._item)

    def refusal(self, member: Member, total: float | None) -> str:
        return self._table.refusal(member.row, self._item, total)

    def upload(self, totals: dict[Member, float]) -> bytes:
        """Of these people alone, since a system may take an empty cell for a change."""
        point = "," if "," in self._item.maximum else "."
        grades = [(it.row, to_text(total).replace(".", point)) for it, total in totals.items()]
        return as_written(self._table.upload(self._item, grades), self.sheet.bom)
