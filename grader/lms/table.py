"""A sheet with a row a person. Each system's gradebook says where it differs from a plain list."""

from typing import NamedTuple

from grader.sheet import Row, Sheet, plain

# Titles without case or punctuation, for each thing that can identify a person.
TITLES = {
    "sis_id": ("sisuserid", "idnumber", "sid", "studentid", "studentnumber", "orgdefinedid"),
    "email": ("email", "emailaddress", "emailadresse", "adressedecourriel"),
    "login": ("sisloginid", "loginid", "login", "username", "githubusername", "netid"),
    "name": ("student", "fullname", "name", "studentname"),
    "first": ("firstname", "givenname"),
    "last": ("lastname", "surname", "familyname"),
    "group": ("groupname", "group", "groupcode", "team", "gruppe", "groupe", "grupo", "gruppo",
              "groep"),
}  # fmt: skip
KNOWN_TITLES = {title for titles in TITLES.values() for title in titles}


class Item(NamedTuple):
    """One assignment's column."""

    column: int
    name: str
    id: str  # the same in every download
    maximum: str  # as written; empty if the sheet does not tell


class HandIn(NamedTuple):
    """What a gradebook says about somebody's submission."""

    time: str = ""  # as written, with no zone
    late_by: tuple[float, float] | None = None  # the least and the most seconds; (0, 0): on time
    own_due_date: bool = False  # so that the class's says nothing
    draft: bool = False


class Table:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.rows = sheet, sheet.rows
        self.columns = {key: sheet.column(*titles) for key, titles in TITLES.items()}
        self.find_columns()

    @staticmethod
    def fits(titles: list[str], below: list[str]) -> bool:
        """Whether this row is the header, given the first row under it. Both are as written."""
        known = KNOWN_TITLES - {*TITLES["first"], *TITLES["group"]} | {"id", "identifier"}
        return not known.isdisjoint(map(plain, titles))

    def find_columns(self) -> None:
        """Sets `columns` wherever the titles in TITLES do not tell who a row is."""
        if self.columns["sis_id"] is None:
            self.columns["sis_id"] = self.sheet.column("id", "identifier")

    def person(self, row: Row) -> dict[str, str]:
        """With the keys of Person, and "group". Empty if the row is nobody's."""
        person = {key: row[column].lstrip("'#") for key, column in self.columns.items()}
        first, last = person.pop("first"), person.pop("last")
        person["name"] = " ".join((person["name"] or f"{first} {last}").split())
        return {key: value for key, value in person.items() if value}

    def may_be_called(self, row: Row, name: str) -> bool:
        """Asked where a download has this row's id under another name."""
        return True

    def hand_in(self, row: Row) -> HandIn | None:
        return None

    # What follows concerns gradebooks that take an upload.

    def items(self) -> list[Item]:
        return []

    def choose(self, wanted: str | None, our_names: tuple[str, ...]) -> list[Item]:
        """Those that the TA's word fits, or else those that are named like the assignment."""
        if not wanted:
            return [it for it in self.items() if any(plain(n) in plain(it.name) for n in our_names)]
        header = self.sheet.header
        return [
            item
            for item in self.items()
            if plain(wanted) in map(plain, (header[item.column], item.name, item.id))
        ]

    def grade(self, row: Row, item: Item) -> str:
        """Empty if there is none yet."""
        return row[item.column]

    def refusal(self, row: Row, item: Item, total: float | None) -> str:
        """Why the system would not take this total for this person, if so."""
        return "excused" if row[item.column].lower() in ("ex", "exempt") else ""

    def upload(self, item: Item, grades: list[tuple[Row, str]]) -> list[list[str]]:
        """The file to import, from its header on. It has a row for each of `grades` alone."""
        raise NotImplementedError
