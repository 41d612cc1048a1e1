"""Gradescope's export: a folder for each attempt, and one file that says whose each is."""

import re
from typing import Any, cast

lazy import yaml

from grader.intake.entry import Entry, iso_time
from grader.intake.storage import MB, Node, Unreadable, printable, reading
from grader.lms.system import System
from grader.lms.times import latest
from grader.model.submission import Person

METADATA = "submission_metadata.yml"


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    if METADATA not in folder:
        return []
    attempts: dict[str, dict[str, Entry]] = {}
    with reading(METADATA):
        for name, record in _metadata(folder[METADATA]).items():
            people = [_submitter(fields) for fields in record.get(":submitters") or []]
            # Named after the people, because each new attempt gets a new submission id.
            student = "+".join(sorted(_identity(person) or name for person in people)) or name
            entry = Entry(student, {name: name}, people, iso_time(record.get(":created_at", "")))
            if not entry.submitted:
                entry.attention.append(f"{METADATA} gives no usable time for {printable(name)}.")
            attempts.setdefault(student, {})[name] = entry
    return [latest(tries) for tries in attempts.values()]


def _metadata(node: Node) -> dict[str, dict[str, Any]]:
    # A bare `...` can stand between entries. The base loader keeps an id such as 0042 as text.
    text = re.sub(r"(?m)^\.\.\.\r?$", "---", node.read(1024 * MB).decode("utf-8-sig"))
    documents = yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    records = {name: record for part in documents if part for name, record in part.items()}
    if not records or not all(isinstance(record, dict) for record in records.values()):
        raise Unreadable("does not list submissions; export them from Gradescope again")
    return records


def _submitter(fields: dict[str, str]) -> Person:
    keys = {"name": ":name", "sis_id": ":sid", "email": ":email"}
    known = {ours: printable(fields[key].strip()) for ours, key in keys.items() if fields.get(key)}
    return cast(Person, {key: value for key, value in known.items() if value not in ("~", "null")})


def _identity(person: Person) -> str:
    return person.get("email", "").lower() or person.get("sis_id", "")


SYSTEM = System("gradescope", "Gradescope", "a Gradescope export", _entries, own_files=(METADATA,))
