"""Moodle: NAME_PARTICIPANT_assignsubmission_file, as a folder or before each file's name."""

import re

from grader.intake.entry import Entry, Layout
from grader.intake.storage import Node, printable
from grader.model.submission import Person

_NAME = re.compile(r"(.*?)(?:_(\d*))?_assignsubmission_([a-z]+)(?:_(.*))?")


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for name in folder:
        if match := _NAME.fullmatch(name):
            owner, number = printable(match[1]), match[2]
            # A team's name and id are spelt just like a person's; the worksheet tells them apart.
            person = Person(name=owner, moodle_id=number) if number else Person(moodle_group=owner)
            student = f"{match[1]}_{number}" if number else match[1]
            entry = entries.setdefault(student, Entry(student, {}, [person]))
            entry.items[name] = (match[4] or name) if match[3] == "file" else ""
            if match[3] != "file":
                entry.notes.append("Only uploaded files are graded, not text typed into Moodle.")
                entry.attention.append("Text was typed into Moodle too, and was not read.")
    return list(entries.values())


LAYOUT = Layout("a Moodle download", _entries)
