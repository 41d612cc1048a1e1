"""nbgrader: submitted/STUDENT/ASSIGNMENT/, which may hold a timestamp.txt."""

import re
from dataclasses import replace
from datetime import UTC, datetime
lazy from zoneinfo import ZoneInfo

from grader.intake.entry import Entry, Stamp, iso_time
from grader.intake.storage import Node
from grader.lms import plain
from grader.lms.system import System

_COURSE = {"submitted", "source", "release", "autograded", "feedback"}


def inside_course(folder: dict[str, Node]) -> list[str]:
    """The one folder to go into, if this is the folder of a whole course."""
    folders = {name for name, node in folder.items() if node.is_folder}
    return ["submitted"] if "submitted" in folders and folders <= _COURSE else []


def submitted_at(timestamp: str) -> str | None:
    """nbgrader takes a time with no zone as UTC. An abbreviation such as CST is ambiguous."""
    match = re.fullmatch(r"([-\d]+ [\d:.]+)(?: (\w+/[\w/+-]+))?", timestamp.strip())
    if not match:
        return iso_time(timestamp)
    try:
        zone = ZoneInfo(match[2]) if match[2] else UTC
        return datetime.fromisoformat(match[1]).replace(tzinfo=zone).isoformat()
    except ValueError, KeyError, OSError:
        return None


def _entries(folder: dict[str, Node], name: str) -> list[Entry]:
    if name.partition(".")[0] != "submitted":
        return []
    work = {item: node for item, node in folder.items() if plain.could_be_work(item, node)}
    stamp = Stamp("timestamp.txt", submitted_at)
    return [replace(plain.entry_of(item, node), stamp=stamp) for item, node in work.items()]


SYSTEM = System(
    "nbgrader", "nbgrader", "nbgrader's submitted folder", _entries, has_subfolders=True
)
