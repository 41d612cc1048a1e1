"""Where one submission lies in a download, and what the download says about it."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from grader.intake.archives import open_archive
from grader.intake.listing import MAX_READ
from grader.intake.storage import Node, OnDisk, Route
from grader.model.submission import Person


@dataclass
class Entry:
    student: str  # unique in the class, and safe as a file name
    # Its names in the class's folder, each with the student's own name for it ("": not work).
    items: dict[str, str]
    people: list[Person] = field(default_factory=list)
    submitted: str | None = None
    late: bool = False
    uploads: dict[str, int] = field(default_factory=dict)  # by item: the LMS's ids, which only grow
    notes: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    download: str = ""  # a folder or archive on disk
    route: Route = ()  # from there to the class's folder
    skip: tuple[str, ...] = ()  # the staff's own folders
    subfolder: str = ""  # the one to grade, where a student has a folder for each assignment
    stamped: bool = False  # nbgrader's timestamp.txt tells when it was handed in


class Layout(NamedTuple):
    """How one system names the files in its download."""

    name: str  # in words, for the TA
    # Takes the class's folder and its name. Gives no entries if it is not laid out this way.
    entries: Callable[[dict[str, Node], str], list[Entry]]
    own_files: tuple[str, ...] = ()  # the system's, which belong to no student
    by_chance: bool = False  # a plain folder's names can look like these
    has_subfolders: bool = False  # a student has a folder for each assignment


def class_folder(download: str, route: Route) -> Node:
    if os.path.isdir(download):
        return OnDisk(os.path.join(download, *route), is_folder=True, is_file=False)
    status = os.stat(download)
    return _in_archive(download, route, (os.getpid(), status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _in_archive(download: str, route: Route, _version: object) -> Node:
    """Parsed once a process: forked workers would share one file position."""
    if not route:
        return open_archive(download, OnDisk.at(download).open())
    node = _in_archive(download, route[:-1], _version).child(route[-1])
    if node.is_folder:
        return node
    return open_archive(route[-1], io.BytesIO(node.read(MAX_READ)))


def iso_time(text: str) -> str | None:
    """From Gradescope's or nbgrader's spelling; None unless the offset is certain."""
    from datetime import datetime

    text = re.sub(r" ?(UTC|GMT|Z)$", "+00:00", text.strip())
    try:
        time = datetime.fromisoformat(re.sub(r" (?=[+-])", "", text))
    except ValueError:
        return None
    return time.isoformat() if time.tzinfo else None
