"""Where one submission lies in a download, and what the download says about it."""

import io
import os
import re
from dataclasses import dataclass, field
from functools import lru_cache

from grader.intake.listing import MAX_READ
from grader.intake.storage import Node, OnDisk, Route, open_zip
from grader.model.submission import Person


@dataclass
class Entry:
    student: str  # unique in the class, and safe as a file name
    # Its names in the class's folder, each with the student's own name for it ("": superseded).
    items: dict[str, str]
    people: list[Person] = field(default_factory=list)
    submitted: str | None = None
    late: bool = False
    attachment: int = 0  # Canvas's id of its newest file
    notes: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    download: str = ""  # a folder or zip on disk
    route: Route = ()  # from there to the class's folder
    skip: tuple[str, ...] = ()  # the staff's own folders
    stamped: bool = False  # nbgrader's timestamp.txt tells when it was handed in


def class_folder(download: str, route: Route) -> Node:
    if os.path.isdir(download):
        return OnDisk(os.path.join(download, *route), is_folder=True, is_file=False)
    status = os.stat(download)
    return _in_zip(download, route, (os.getpid(), status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _in_zip(download: str, route: Route, _version: object) -> Node:
    """Parsed once a process: forked workers would share one file position."""
    if not route:
        return open_zip(OnDisk.at(download).open())
    node = _in_zip(download, route[:-1], _version).child(route[-1])
    if node.is_folder:
        return node
    return open_zip(io.BytesIO(node.read(MAX_READ)))


def iso_time(text: str) -> str | None:
    """From Gradescope's or nbgrader's spelling; None unless the offset is certain."""
    from datetime import datetime

    text = re.sub(r" ?(UTC|GMT|Z)$", "+00:00", text.strip())
    try:
        time = datetime.fromisoformat(re.sub(r" (?=[+-])", "", text))
    except ValueError:
        return None
    return time.isoformat() if time.tzinfo else None
