"""The folder that a student works in."""

import json
from dataclasses import replace
from pathlib import Path

from grader.assignment.data import checksum, checksums, data_in, files_in
from grader.assignment.manifest import MANIFEST, Table
from grader.assignment.public import (
    BUILT_IN,
    FINGERPRINTS,
    KEY,
    Assignment,
    find_assignment,
    read_text,
)
from grader.errors import GraderError
from grader.intake.archives import is_archive
from grader.intake.identity import MARKER as MARKER
from grader.intake.read import named_in

CARRIED = ".grader"  # holds an assignment that does not ship with grader
PUBLIC_FILES = (MANIFEST, "checks.py", KEY, FINGERPRINTS)
MOST_CARRIED = 20_000_000  # bytes of data; of more, a handout holds one copy and its checksums
CHECKSUMS = "data.json"


def find_handout(path: Path) -> Path:
    """The handout that `path` lies in; failing that, `path` itself."""
    if not path.exists():
        raise GraderError(f"{path} does not exist (to check one part, use --part NAME)")
    path = path.resolve()
    if path.is_file() and is_archive(path.name):
        return path
    return next((folder for folder in (path, *path.parents) if (folder / MARKER).is_file()), path)


def handout_assignment(handout: Path, name: str | None = None) -> Assignment:
    marker = handout / MARKER
    if not name and handout.is_file():
        return _packed_assignment(handout)
    if name or not marker.is_file():
        return find_assignment(name)
    name = Table.parse(read_text(marker), str(marker), ["assignment"]).text("assignment", r"[\w-]+")
    carried = handout / CARRIED / name
    assignment = find_assignment(next((f for f in (carried, BUILT_IN / name) if f.is_dir()), name))
    if not (carried / CHECKSUMS).is_file():
        return assignment
    for file, given in json.loads(read_text(carried / CHECKSUMS)).items():
        if not (handout / file).is_file() or checksum(handout / file) != given:
            raise GraderError(
                f"{handout / file} is missing or has been changed. Your work is graded with the "
                "file as it was handed out, so copy that back from the handout."
            )
    return replace(assignment, data=handout.resolve())


def has_large_data(assignment: Assignment) -> bool:
    return sum(path.stat().st_size for path in data_in(assignment.data).values()) > MOST_CARRIED


def _packed_assignment(archive: Path) -> Assignment:
    """The one that the archive names, as the handout around it has it if it lies in one."""
    names = named_in(archive)
    around = find_handout(archive.parent)
    if (around / MARKER).is_file():
        assignment = handout_assignment(around)
        if not names or assignment.manifest.name in names:
            return assignment
    return find_assignment(names.pop() if len(names) == 1 else None)


def marker_of(assignment: Assignment) -> bytes:
    return f'assignment = "{assignment.manifest.name}"\n'.encode()


def handout_files(assignment: Assignment, carry: bool = False) -> dict[str, bytes]:
    """With `carry`, even an assignment that ships with grader travels in the handout."""
    folder, manifest, name = assignment.folder, assignment.manifest, assignment.manifest.name
    if not all((folder / file).exists() for file in PUBLIC_FILES):
        raise GraderError(f"{name} has no key yet; run `grader build` first")
    starter = {file: path.read_bytes() for file, path in files_in(folder / "starter").items()}
    files = {**starter, MARKER: marker_of(assignment)}
    if carry or folder != BUILT_IN / name:
        files |= {f"{CARRIED}/{name}/{file}": (folder / file).read_bytes() for file in PUBLIC_FILES}
        # Answers are what a student adds to the notebook, so that is needed as it was given.
        given = [file for file in starter if file.endswith(".py") or file == manifest.notebook]
        if has_large_data(assignment):
            files[f"{CARRIED}/{name}/{CHECKSUMS}"] = json.dumps(checksums(assignment.data)).encode()
        else:
            given += data_in(assignment.data)
        files |= {f"{CARRIED}/{name}/starter/{file}": starter[file] for file in given}
    return files


def write_handout(assignment: Assignment, folder: Path) -> list[str]:
    """Write what is not there yet. Returns the files that were left as they are."""
    if (folder / MARKER).is_file():
        other = handout_assignment(folder).manifest.name
        if other != assignment.manifest.name:
            raise GraderError(f"{folder} is the handout of {other}; choose another folder")
    kept = []
    for name, content in handout_files(assignment).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(path, "wb" if name.startswith(CARRIED) else "xb") as file:
                file.write(content)
        except FileExistsError:
            kept.append(name)
    return kept
