"""Where one submission lies in a download, and what the download says about it."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
lazy from datetime import datetime

from grader.intake.archives import open_archive
from grader.intake.listing import MAX_READ
from grader.intake.storage import Node, OnDisk, Route
from grader.model.submission import Person


class Stamp(NamedTuple):
    """A file among a student's that tells when they were handed in."""

    name: str
    time_in: Callable[[str], str | None]  # its text


@dataclass
class Entry:
    student: str  # reading the download makes it unique, and safe as a file name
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
    stamp: Stamp | None = None
    lms: str = ""  # the system that it was handed in to
    reply_to: str = ""  # what that system needs in a file's name to take it for their feedback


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
    text = re.sub(r" ?(UTC|GMT|Z)$", "+00:00", text.strip())
    try:
        time = datetime.fromisoformat(re.sub(r" (?=[+-])", "", text))
    except ValueError:
        return None
    return time.isoformat() if time.tzinfo else None
