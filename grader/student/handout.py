"""The folder that a student works in."""

from pathlib import Path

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

MARKER = "grader.toml"
CARRIED = ".grader"  # holds an assignment that does not ship with grader
PUBLIC_FILES = (MANIFEST, "checks.py", KEY, FINGERPRINTS)


def find_handout(path: Path) -> Path:
    """The handout that `path` lies in; failing that, `path` itself."""
    if not path.exists():
        raise GraderError(f"{path} does not exist (to check one part, use --part NAME)")
    path = path.resolve()
    if path.suffix.lower() == ".zip":
        return path
    return next((folder for folder in (path, *path.parents) if (folder / MARKER).is_file()), path)


def handout_assignment(handout: Path, name: str | None = None) -> Assignment:
    marker = handout / MARKER
    if name or not marker.is_file():
        return find_assignment(name)
    name = Table.parse(read_text(marker), str(marker), ["assignment"]).text("assignment", r"[\w-]+")
    carried = handout / CARRIED / name
    return find_assignment(next((f for f in (carried, BUILT_IN / name) if f.is_dir()), name))


def handout_files(assignment: Assignment) -> dict[str, bytes]:
    folder, name = assignment.folder, assignment.manifest.name
    if not all((folder / file).exists() for file in PUBLIC_FILES):
        raise GraderError(f"{name} has no key yet; run `grader build` first")
    starter = {
        path.relative_to(folder / "starter").as_posix(): path.read_bytes()
        for path in sorted((folder / "starter").rglob("*"))
        if path.is_file() and not {"__pycache__", ".ipynb_checkpoints"} & set(path.parts)
    }
    files = {**starter, MARKER: f'assignment = "{name}"\n'.encode()}
    if folder != BUILT_IN / name:
        files |= {f"{CARRIED}/{name}/{file}": (folder / file).read_bytes() for file in PUBLIC_FILES}
        files |= {f"{CARRIED}/{name}/starter/{file}": starter[file] for file in assignment.starter}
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
