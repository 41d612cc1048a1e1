"""Starts an assignment from the small working one in template/."""

import re
from pathlib import Path
from string import Template

from grader.assignment.manifest import NAME_PATTERN
from grader.assignment.public import find_assignment, read_text
from grader.assignment.reference import read_reference
from grader.authoring.build import build
from grader.errors import GraderError
from grader.files import write_atomically

_TEMPLATE = Path(__file__).with_name("template")


def new_assignment(name: str, course: Path) -> list[Path]:
    """Returns its public folder and its secret one."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise GraderError(f"a name is a letter, then letters, digits, _ and -; not {name!r}")
    folders = [course / half / name for half in ("assignments", "reference")]
    for taken in filter(Path.exists, folders):
        raise GraderError(f"{taken} exists already; choose another name")
    for folder in folders:
        half = _TEMPLATE / folder.parent.name
        for path in half.rglob("*.in"):
            text = Template(read_text(path)).substitute(name=name)
            write_atomically(folder / path.relative_to(half).with_suffix(""), text)
    assignment = find_assignment(folders[0])
    build(assignment, read_reference(folders[1], assignment))
    return folders
