"""Which cells of a gradebook may be filled: the empty ones, and those that hold what we put."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple, cast

from grader.errors import GraderError
from grader.gradebook import names
from grader.gradebook.column import Column
from grader.gradebook.grades import MISSING, Grades, listed
from grader.gradebook.lateness import same_hand_in
from grader.gradebook.record import Change, Key
from grader.gradebook.roster import Member
from grader.gradebook.standing import scaled
from grader.model.submission import Person
from grader.sheet import to_number, to_text

# "theirs": somebody else put what is there. "waiting": we have no grade to give.
Outcome = Literal["new", "replaced", "same", "theirs", "waiting"]
OTHERWISE = "their hand-in has changed in the gradebook"


def _agree(maximum: float, other: float) -> bool:
    return abs(maximum - other) <= 0.005


class OtherMaximum(GraderError):
    """The column is out of other points than the totals are."""

    def __init__(self, title: str, theirs: float, ours: float, for_code: float) -> None:
        options = ["--scale"] if theirs and ours else []
        if _agree(theirs, for_code):
            options.append("--code-only")
        super().__init__(
            f"{title!r} is out of {theirs:g}, but the totals are out of {ours:g}; change it there"
            + (f", or pass {' or '.join(options)}" if options else "")
        )
        self.theirs = theirs


class Cell(NamedTuple):
    member: Member
    student: str  # empty if nothing was handed in
    old: str
    total: float | None
    outcome: Outcome
    why: str = ""  # of "waiting"
    refused: bool = False  # it waits because the gradebook takes no grade there


class Upload:
    """A plan for one column. A cell that is not filled is left out of the file."""

    def __init__(
        self, column: Column, grades: Grades, scale: bool = False, replace: Collection[str] = ()
    ) -> None:
        """`replace` names people whose cell is to be filled whatever it holds."""
        self.column, self.grades = column, grades
        self._out_of = round(grades.book.max_total, 2)
        self._scale = scale or grades.book.policy.scaled_to(self._out_of) == column.maximum
        self._record, roster = grades.book.record, column.roster
        self._forced = self._named(replace)
        given = grades.given_without_work()
        absent = grades.book.missing
        roster.match({name: [cast(Person, absent[name].person)] for name in given})
        self._by_hand = {m: given[m.students[0]] for m in roster.members if len(m.students) == 1}
        self.doubts = roster.match({name: g.people for name, g in grades.by_student.items()})
        dropped = set(grades.book.dropped)
        self.cells = [
            self._cell(member)
            for member in roster.members
            if member.students or not self._known_as(member) & dropped
        ]

    def _known_as(self, member: Member) -> set[str]:
        return {self.grades.book.known_as(name) for name in names.spellings(member.person)}

    def _named(self, wanted: Collection[str]) -> set[Member]:
        """By the gradebook's id for the row, else by any name that is one person's alone."""
        members, found = {self.column.row_id(m): m for m in self.column.roster.members}, set()
        pairs = ((name, id) for id, m in members.items() for name in names.spellings(m.person))
        ids = names.unique(pairs) if wanted else {}
        for name in wanted:
            id = name if name in members else ids.get(names.fold(name))
            if id is None:
                raise GraderError(
                    f"--replace {name!r} is not one person of {self.column.sheet.path}"
                )
            found.add(members[id])
        return found

    def _cell(self, member: Member) -> Cell:
        old, student, total = self.column.read(member), "", self._by_hand.get(member)
        why = "unclear whose work it is" if member.students or member.in_doubt else MISSING
        if len(member.students) == 1:
            student = member.students[0]
            total, why = (
                self.grades.by_student[student].total,
                self.grades.by_student[student].status,
            )
        total = None if total is None else self._scaled(total)
        refusal = self.column.refusal(member, total)
        if refusal:
            return Cell(member, student, old, None, "waiting", refusal, refused=True)
        if total is not None and self._handed_in_otherwise(member, student):
            total, why = None, OTHERWISE
        if total is None:
            return Cell(member, student, old, None, "waiting", why)
        if not old:
            return Cell(member, student, old, total, "new")
        if to_number(old) == total:
            return Cell(member, student, old, total, "same")
        may_fill = self._is_ours(member, old) or member in self._forced
        return Cell(member, student, old, total, "replaced" if may_fill else "theirs")

    def _handed_in_otherwise(self, member: Member, student: str) -> bool:
        """Than the earlier gradebook said, from which the total was worked out."""
        if not student or not member.hand_in:
            return False
        if known := self.grades.book.hand_ins.get(student):
            return not any(same_hand_in(member.hand_in, other) for other in known)
        return member.hand_in.draft

    @property
    def scaling(self) -> list[float]:
        """Our maximum and the column's, if they differ."""
        maximum, out_of = self.column.maximum, self._out_of
        return [] if maximum is None or _agree(maximum, out_of) else [out_of, maximum]

    def _scaled(self, total: float) -> float:
        if not self.scaling:
            return total
        out_of, maximum = self.scaling
        if not self._scale or not maximum or not out_of:
            book = self.grades.book
            for_code = book.terms.manifest(book.manifest).max_score
            raise OtherMaximum(self.column.title, maximum, out_of, for_code)
        return scaled(total, out_of, maximum)

    def _key(self, member: Member) -> Key:
        return Key("exported", self.column.id, self.column.row_id(member))

    def _is_ours(self, member: Member, old: str) -> bool:
        """What we last put there, or what we wrote that over in this very download."""
        for decision in self._record.current(self._key(member)):
            last = decision.value or {}
            if to_number(old) is not None and to_number(old) == last.get("put"):
                return True
            if (old, self.column.download) == (last.get("over"), last.get("download")):
                return True
        return False

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.outcome in ("new", "replaced", "same")]

    def encode(self) -> bytes:
        return self.column.upload({c.member: c.total for c in self.filled if c.total is not None})

    def changes(self, adopt: bool = False) -> list[Change]:
        """What the record must remember of it.

        `adopt` takes the cells that already hold our total for ours.
        """
        changes = []
        for member, _, old, total, outcome, *_ in self.filled:
            assert total is not None
            key = self._key(member)
            last = self._record.value(key)
            if outcome == "same" and last:
                if last["put"] == total or not self._is_ours(member, old):
                    continue
            elif outcome == "same" and not adopt:
                continue
            now = {"put": total, "over": old, "download": self.column.download}
            if now != last:
                changes.append(Change(key, now))
        return changes

    def summary(self) -> list[str]:
        """Names every cell that is replaced or left alone."""
        notes = defaultdict(list)
        for cell in self.cells:
            name, total = cell.member.name, to_text(cell.total)
            if cell.outcome == "replaced":
                notes["replaced"].append(f"{name} {cell.old} -> {total}")
            elif cell.outcome == "waiting":
                notes[f"left alone, {cell.why}"].append(name)
        lines = [line for why, who in notes.items() for line in listed(why, who, most=len(who))]
        if self.scaling:
            lines.insert(0, "The totals are scaled from {:g} to {:g}.".format(*self.scaling))
        if any(cell.why == OTHERWISE for cell in self.cells):
            lines.append("For those, grade a new download with this gradebook as --roster.")
        if not self.grades.book.roster and any(cell.why == MISSING for cell in self.cells):
            people = {student: it.people for student, it in self.grades.by_student.items()}
            lines += self.column.roster.about_groups(people)
        unclear = [f"{student}: {doubt}" for student, doubt in self.doubts.items()]
        lines += listed("left out, as it is unclear whose they are", unclear, "\n  ", len(unclear))
        if theirs := [cell for cell in self.cells if cell.outcome == "theirs"]:
            kept = [f"{c.member.name} has {c.old}; ours is {to_text(c.total)}" for c in theirs]
            lines += listed("left alone, as somebody else filled it", kept, "\n  ", len(kept))
            lines.append("To put ours there after all, pass --replace NAME.")
        return lines
