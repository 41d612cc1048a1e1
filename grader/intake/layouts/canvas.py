"""Canvas: one flat folder of NAME[_LATE]_USER_FILE_layers.py."""

import re
from collections import Counter

from grader.intake.archives import is_archive
from grader.intake.entry import Entry, Layout
from grader.intake.listing import plain_name
from grader.intake.storage import Node, printable
from grader.model.submission import Person

# An attachment id has three digits or more, which keeps dates in plain names out.
_IDS = re.compile(r"_(?=(\d+)_(?:(\d{3,})_(.+)|((?:text|link)\.html)$))")
_ANONYMOUS = re.compile(r"(LATE_)?(anon_[A-Za-z0-9]+)_(\d{3,})_(.+)")


def _entries(folder: dict[str, Node], _name: str) -> list[Entry]:
    readings = {
        name: [m for m in _IDS.finditer(name) if _is_canvas_name(name[: m.start()])]
        for name in folder
    }
    widths = {len(found[0][2] or "") for found in readings.values() if len(found) == 1}
    entries: dict[str, Entry] = {}
    for name, found in readings.items():
        person, unclear = Person(), False
        if anonymous := _ANONYMOUS.fullmatch(name):
            late, (student, attachment, file) = bool(anonymous[1]), anonymous.groups()[1:]
        elif found:
            # In team_1_311_90210_a.py only the other files can tell which number is which.
            likely = [m for m in found if name[: m.start()].endswith("_LATE")]
            likely = likely or [m for m in found if len(m[2] or "") in widths] or found
            ids, owner = likely[0], name[: likely[0].start()]
            late, owner = owner.endswith("_LATE"), owner.removesuffix("_LATE")
            student, attachment, file = f"{owner}_{ids[1]}", ids[2] or "0", ids[3] or ids[4]
            person = Person(name=printable(owner), canvas_id=ids[1])
            unclear = len(likely) > 1
        else:
            continue
        entry = entries.setdefault(student, Entry(student, {}, [person] if person else []))
        entry.items[name], entry.uploads[name] = file, int(attachment)
        entry.late |= late
        if unclear:
            entry.held.append(
                f"The Canvas id in {printable(name)} is unclear, and was read as "
                f"{person['canvas_id']}. Accept the grade if that is right, or rename the file."
            )
    files = [file for entry in entries.values() for file in entry.items.values()]
    # Loose Python files are one person's work, whatever else came with them.
    names = set() if any(file.endswith(".py") for file in files) else set(map(plain_name, files))
    kinds = Counter("archive" if is_archive(name) else name.rpartition(".")[2] for name in names)
    if len(entries) == 1 and max(kinds["archive"], kinds["ipynb"]) > 1:
        return []  # hw_2_20471_mira.zip, hw_2_20533_omar.zip: a class, not one student
    return list(entries.values())


def _is_canvas_name(text: str) -> bool:
    return not re.search(r"[A-Z .-]", text.removesuffix("_LATE"))


LAYOUT = Layout("a Canvas download", _entries, by_chance=True)
