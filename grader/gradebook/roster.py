"""Who is in the class, and whose each submission is."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from unicodedata import normalize

from grader.gradebook.sheet import Row, plain, read_sheet
from grader.model.submission import Person

# Titles without case or punctuation, for each thing that can identify a person.
TITLES = {
    "sis_id": ("sisuserid", "idnumber", "sid", "studentid", "studentnumber", "orgdefinedid"),
    "email": ("email", "emailaddress", "emailadresse", "adressedecourriel"),
    "login": ("sisloginid", "login", "username", "githubusername", "netid"),
    "name": ("student", "fullname", "name", "studentname"),
    "moodle_group": ("group", "gruppe", "groupe", "grupo", "gruppo", "groep"),
}
FIRST, LAST = ("firstname", "givenname"), ("lastname", "surname", "familyname")
CANVAS_ASSIGNMENT = re.compile(r"\s*(.*) \((\d+)\)\s*", re.S)  # its title and id
CANVAS_TEST_STUDENT = ("Student, Test", "Test Student")
IDS = ("canvas_id", "moodle_id", "sis_id", "email", "login")  # the surest first
_PARTICIPANT = re.compile(r"[^\d,;|\t]*[^\W\d_][^\d,;|\t]*(\d+)")  # Moodle's, in any language


@dataclass(eq=False)
class Member:
    row: Row
    person: dict[str, str]  # with the keys of Person
    students: list[str] = field(default_factory=list)  # the submissions that may be theirs
    in_doubt: bool = False  # a submission is theirs or a namesake's

    @property
    def name(self) -> str:
        return self.person.get("name") or next(iter(self.person.values()))

    @property
    def alone(self) -> Person:
        """Without their group, which would stand for all of its members."""
        return cast(Person, {k: v for k, v in self.person.items() if k != "moodle_group"})


class Roster:
    """A list of names or ids, a Canvas gradebook or a Moodle worksheet."""

    def __init__(self, path: Path) -> None:
        self.sheet = read_sheet(path, _is_header, "a name, login, email or id column")
        columns = {key: self.sheet.column(*titles) for key, titles in TITLES.items()}
        titles = [plain(title) for title in self.sheet.header.cells]
        rows = self.sheet.rows
        self.lms = ""
        assignments = any(CANVAS_ASSIGNMENT.fullmatch(cell) for cell in self.sheet.header.cells)
        if {"id", "section"} <= {*titles} and (assignments or "sisloginid" in titles):
            self.lms, columns["canvas_id"] = "canvas", self.sheet.column("id")
            rows = [row for row in rows if row[columns["canvas_id"]]]  # not Points Possible
        elif rows and _is_worksheet(titles, rows[0].cells):
            self.lms, columns["moodle_id"] = "moodle", self.sheet.column("identifier") or 0
            columns["name"] = 1 if columns["name"] is None else columns["name"]
        elif columns["sis_id"] is None:
            columns["sis_id"] = self.sheet.column("id", "identifier")
        first, last = self.sheet.column(*FIRST), self.sheet.column(*LAST)

        self.members: list[Member] = []
        self.names: dict[str, str] = {}  # by student, once matched beyond doubt
        self._index: dict[tuple[str, str], list[Member]] = defaultdict(list)
        for row in rows:
            person = {key: row[column].lstrip("'") for key, column in columns.items()}
            person["name"] = person["name"] or f"{row[first]} {row[last]}".strip()
            person["moodle_id"] = re.sub(r"\D", "", person.get("moodle_id", ""))
            member = Member(row, {key: value for key, value in person.items() if value})
            if plain("".join(member.person.values())) and member.name not in CANVAS_TEST_STUDENT:
                self.members.append(member)
                for key in _keys(member.person):
                    self._index[key].append(member)

    @property
    def missing(self) -> list[Member]:
        return [member for member in self.members if not member.students and not member.in_doubt]

    def match(self, people: Mapping[str, list[Person]]) -> dict[str, str]:
        """Give each member their submissions. Returns what is in doubt, by student."""
        doubts = {}
        for member in self.members:
            member.students, member.in_doubt = [], False
        for student, authors in people.items():
            for author in authors or [Person(login=student)]:
                team = self._team(author)
                found = team or self._find(cast(dict[str, str], author))
                who = author.get("name", student)
                if team or len(found) == 1:
                    for member in found:
                        if student not in member.students:
                            member.students.append(student)
                elif found:
                    rows = " and ".join(str(member.row.number) for member in found)
                    doubts[student] = f"{who} could be any of the roster's rows {rows}."
                    for member in found:
                        member.in_doubt = True
                else:
                    doubts[student] = f"{who} is not on the roster."
        names: dict[str, list[str]] = defaultdict(list)
        for member in self.members:
            if len(member.students) > 1:
                doubt = f"{member.name} has several submissions: {', '.join(member.students)}."
                doubts |= dict.fromkeys(member.students, doubt)
            elif member.students and "name" in member.person:
                names[member.students[0]].append(member.name)
        self.names = {student: "; ".join(names[student]) for student in names.keys() - doubts}
        return doubts

    def _team(self, author: Person) -> list[Member]:
        """Moodle's download spells a team just like a person."""
        name = author.get("name") if "moodle_id" in author else author.get("moodle_group")
        return self._index.get(("moodle_group", _squash(name or "")), [])

    def _find(self, author: dict[str, str]) -> list[Member]:
        def having(key: str, value: str) -> list[Member]:
            return self._index.get((key, _squash(value) if key == "name" else _fold(value)), [])

        if author.keys() == {"login"}:  # a folder's name, which could be anything of theirs
            keys = ("login", "sis_id", "email", "mailbox", "name")
            found = {m.row.number: m for key in keys for m in having(key, author["login"])}
            return [found[number] for number in sorted(found)]
        namesakes = having("name", author.get("name", ""))
        for key in IDS:
            members = having(key, author.get(key, ""))
            if key == "moodle_id":  # it may be a team's, so the name must agree or be hidden
                name = _squash(author.get("name", ""))
                members = [m for m in members if m in namesakes or name in _squash(m.row[0])]
            if members:
                return members
        # With an id on both sides that did not match, a namesake is somebody else.
        return [member for member in namesakes if not {*IDS} & {*author} & {*member.person}]


def _is_header(titles: list[str], below: list[str]) -> bool:
    known = {*LAST, "id", "identifier", *(t for key in TITLES for t in TITLES[key])}
    return bool(known & set(titles)) or _is_worksheet(titles, below)


def _is_worksheet(titles: list[str], below: list[str]) -> bool:
    """Moodle translates its titles, but not the layout: `Participant 12` first, a maximum later."""
    return {"identifier", "maximumgrade"} <= {*titles} or (
        sum(map(bool, titles)) >= 6
        and len(below) >= 6
        and bool(_PARTICIPANT.fullmatch(below[0].strip()))
        and titles[0] not in {title for group in TITLES.values() for title in group}
        and any(re.fullmatch(r"\d+([.,]\d+)?", cell) for cell in below)
    )


def _keys(person: dict[str, str]) -> set[tuple[str, str]]:
    keys = {(key, _fold(person[key])) for key in IDS if key in person}
    keys.add(("moodle_group", _squash(person.get("moodle_group", ""))))
    if "email" in person:
        keys.add(("mailbox", _fold(person["email"].partition("@")[0])))
    words = person.get("name", "").replace(",", " ").split()
    turns = (words[i:] + words[:i] for i in range(len(words)))  # family name first or last
    keys |= {("name", _squash("".join(turn))) for turn in turns}
    return {(key, value) for key, value in keys if value}


def _fold(value: str) -> str:
    """Spreadsheets drop an id's leading zeros, and data frames add `.0`."""
    value = normalize("NFC", value).strip().casefold()
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", value)


def _squash(name: str) -> str:
    return plain(normalize("NFC", name))
