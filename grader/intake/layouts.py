"""How each learning management system names the files in its download.

Each function takes the class's folder and gives its entries, or none if it is not that layout.
"""

import re
from collections import Counter
from datetime import datetime
from typing import Any, cast

from grader.intake.entry import Entry, iso_time
from grader.intake.listing import latest_note, plain_name
from grader.intake.storage import MB, Node, Unreadable, printable, reading
from grader.model.submission import Person

GRADESCOPE_METADATA = "submission_metadata.yml"
# An attachment id has three digits or more, which keeps dates in plain names out.
_CANVAS_IDS = re.compile(r"_(?=(\d+)_(?:(\d{3,})_(.+)|((?:text|link)\.html)$))")
_CANVAS_ANONYMOUS = re.compile(r"(LATE_)?(anon_[A-Za-z0-9]+)_(\d{3,})_(.+)")
_MOODLE = re.compile(r"(.*?)(?:_(\d*))?_assignsubmission_([a-z]+)(?:_(.*))?")


def canvas(folder: dict[str, Node]) -> list[Entry]:
    readings = {
        name: [m for m in _CANVAS_IDS.finditer(name) if _is_canvas_name(name[: m.start()])]
        for name in folder
    }
    widths = {len(found[0][2] or "") for found in readings.values() if len(found) == 1}
    entries: dict[str, Entry] = {}
    uploads: dict[tuple[str, str], list[tuple[int, str, str, bool]]] = {}
    for name, found in readings.items():
        person, doubt = Person(), ""
        if anonymous := _CANVAS_ANONYMOUS.fullmatch(name):
            late, (student, attachment, file) = bool(anonymous[1]), anonymous.groups()[1:]
        elif found:
            # In team_1_311_90210_a.py only the other files can tell which number is which.
            likely = [m for m in found if name[: m.start()].endswith("_LATE")]
            likely = likely or [m for m in found if len(m[2] or "") in widths] or found
            ids, owner = likely[0], name[: likely[0].start()]
            late, owner = owner.endswith("_LATE"), owner.removesuffix("_LATE")
            student, attachment, file = f"{owner}_{ids[1]}", ids[2] or "0", ids[3] or ids[4]
            person = Person(name=owner, canvas_id=ids[1])
            if len(likely) > 1:
                doubt = f"The Canvas id in {printable(name)} is unclear; it was read as {ids[1]}."
        else:
            continue
        entry = entries.setdefault(student, Entry(student, {}, [person] if person else []))
        entry.attention += [doubt] if doubt else []
        entry.attachment = max(entry.attachment, int(attachment))
        upload = (int(attachment), name, file, late)
        uploads.setdefault((student, plain_name(file)), []).append(upload)
    for (student, _), attempts in uploads.items():
        entry, (_, name, file, late) = entries[student], max(attempts)
        entry.items.update({attempt[1]: "" for attempt in attempts} | {name: file})
        entry.late |= late
        if len(attempts) > 1:
            entry.notes.append(latest_note(printable(file), len(attempts)))
    kinds = Counter(file.rpartition(".")[2] for _, file in uploads)
    if len(entries) == 1 and max(kinds["zip"], kinds["ipynb"]) > 1:
        return []  # hw_2_20471_mira.zip, hw_2_20533_omar.zip: a class, not one student
    return list(entries.values())


def _is_canvas_name(text: str) -> bool:
    return not re.search(r"[A-Z .-]", text.removesuffix("_LATE"))


def moodle(folder: dict[str, Node]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for name in folder:
        if match := _MOODLE.fullmatch(name):
            owner, number = printable(match[1]), match[2]
            # A team's name and id are spelt just like a person's; the worksheet tells them apart.
            person = Person(name=owner, moodle_id=number) if number else Person(moodle_group=owner)
            student = f"{match[1]}_{number}" if number else match[1]
            entry = entries.setdefault(student, Entry(student, {}, [person]))
            entry.items[name] = (match[4] or name) if match[3] == "file" else ""
            if match[3] != "file":
                entry.notes.append("Only uploaded files are graded, not text typed into Moodle.")
    return list(entries.values())


def gradescope(folder: dict[str, Node]) -> list[Entry]:
    if GRADESCOPE_METADATA not in folder:
        return []
    attempts: dict[str, list[Entry]] = {}
    with reading(GRADESCOPE_METADATA):
        for name, record in _metadata(folder[GRADESCOPE_METADATA]).items():
            people = [_submitter(fields) for fields in record.get(":submitters") or []]
            # Named after the people, because each new attempt gets a new submission id.
            student = "+".join(sorted(_identity(person) or name for person in people)) or name
            entry = Entry(student, {name: name}, people, iso_time(record.get(":created_at", "")))
            if not entry.submitted:
                entry.attention.append(f"{GRADESCOPE_METADATA} gives no usable time for {name}.")
            attempts.setdefault(student, []).append(entry)
    entries = [_latest(tries) for tries in attempts.values()]
    counts = Counter(_identity(person) for entry in entries for person in entry.people)
    for entry in entries:
        for who in filter(None, map(_identity, entry.people)):
            if counts[who] > 1:
                entry.attention.append(f"{who} is also named in another submission.")
    return entries


def _metadata(node: Node) -> dict[str, dict[str, Any]]:
    import yaml

    # A bare `...` can stand between entries. The base loader keeps an id such as 0042 as text.
    text = re.sub(r"(?m)^\.\.\.\r?$", "---", node.read(1024 * MB).decode("utf-8-sig"))
    documents = yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    records = {name: record for part in documents if part for name, record in part.items()}
    if not records or not all(isinstance(record, dict) for record in records.values()):
        raise Unreadable("does not list submissions; export them from Gradescope again")
    return records


def _submitter(fields: dict[str, str]) -> Person:
    keys = {"name": ":name", "sis_id": ":sid", "email": ":email"}
    known = {ours: fields[key].strip() for ours, key in keys.items() if fields.get(key)}
    return cast(Person, {key: value for key, value in known.items() if value not in ("~", "null")})


def _identity(person: Person) -> str:
    return person.get("email", "").lower() or person.get("sis_id", "")


def _latest(attempts: list[Entry]) -> Entry:
    def order(entry: Entry) -> tuple[float, int, str]:
        (name,) = entry.items
        time = datetime.fromisoformat(entry.submitted).timestamp() if entry.submitted else 0
        return time, len(name), name

    *earlier, entry = sorted(attempts, key=order)
    if earlier:
        entry.notes.append(latest_note(next(iter(entry.items)), len(attempts)))
        entry.items.update({name: "" for attempt in earlier for name in attempt.items})
        entry.attention += [line for attempt in earlier for line in attempt.attention]
    return entry
