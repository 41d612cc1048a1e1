"""An assignment's public half: manifest, checks and starter."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from grader.assignment.data import data_in, working_in
from grader.assignment.manifest import MANIFEST, parse_manifest
from grader.assignment.regions import definitions
from grader.assignment.script import is_notebook, read_notebook, script_in
from grader.errors import GraderError
from grader.model.manifest import Manifest
lazy from grader.assignment.parts import Part, load_parts

DEFAULT_ASSIGNMENT = "batchnorm"
KEY, FINGERPRINTS = "key.jsonl", "fingerprints.jsonl"
_PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package in a wheel, beside it in a checkout.
BUILT_IN = (_PACKAGE if (_PACKAGE / "assignments").is_dir() else _PACKAGE.parent) / "assignments"


@dataclass(frozen=True)
class Assignment:
    """Holds texts, so that it can travel to a worker with no shared disk. Data travels apart."""

    folder: Path
    manifest: Manifest
    checks: str  # source of checks.py
    starter: dict[str, str]  # the starter's Python files, by path in the handout
    staff_checks: str = ""  # goes on from `checks`; set only for grading
    data: Path | None = None  # the folder that all code runs in, if the starter has data files

    @cached_property
    def declared_parts(self) -> dict[str, Part]:
        with working_in(self.data):
            return load_parts(self.checks, self.staff_checks, list(self.manifest.parts))

    @cached_property
    def parts(self) -> dict[str, Part]:
        return {name: self.declared_parts[name] for name in self.manifest.parts}

    @property
    def dropped_parts(self) -> list[Part]:
        """Those in checks.py to which the manifest gives no points."""
        return [part for name, part in self.declared_parts.items() if name not in self.parts]

    @cached_property
    def homes(self) -> dict[str, str]:
        """The file that defines each function and class, the manifest's files taking precedence."""
        files = sorted(self.starter, key=lambda file: file in self.manifest.files)
        return {name: file for file in files for name in definitions(self.starter[file])}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Without the loaded parts, which cannot be pickled."""
        return Assignment, tuple(getattr(self, field.name) for field in fields(self))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GraderError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except FileNotFoundError:
        raise GraderError(f"{path} is missing") from None


def read_code(path: Path) -> str:
    """A module's text, or a notebook's script."""
    text = read_text(path)
    return script_in(read_notebook(text, str(path))) if is_notebook(path.name) else text


def find_assignment(name_or_path: str | Path | None = None) -> Assignment:
    """By path, else by name in ./assignments, else among those that ship with grader."""
    wanted = str(name_or_path or _unnamed())
    for folder in (Path(wanted), Path("assignments", wanted), BUILT_IN / wanted):
        if (folder / MANIFEST).is_file():
            return _read(folder.resolve())
    names = ", ".join(sorted(path.parent.name for path in BUILT_IN.glob(f"*/{MANIFEST}")))
    raise GraderError(
        f"there is no assignment {wanted!r}: pass a folder that holds {MANIFEST}, or one of {names}"
    )


def assignments_of_course(course: Path) -> list[Path]:
    return sorted(path.parent for path in course.glob(f"assignments/*/{MANIFEST}"))


def _unnamed() -> Path | str:
    """A course folder's only assignment. Among several, guessing could grade the wrong one."""
    here = Path.cwd()
    course = next(filter(assignments_of_course, (here, *here.parents)), here)
    own = assignments_of_course(course)
    names = [folder.name for folder in own]
    if not own or DEFAULT_ASSIGNMENT in names:
        return DEFAULT_ASSIGNMENT
    if course != here:
        raise GraderError(f"run this from the course's folder, {course}, or pass --assignment")
    if len(own) > 1:
        raise GraderError(f"this course has {', '.join(names)}: choose with --assignment NAME")
    return own[0]


def _read(folder: Path) -> Assignment:
    starter = folder / "starter"
    manifest = parse_manifest(read_text(folder / MANIFEST), str(folder / MANIFEST))
    paths = {*starter.rglob("*.py"), *filter(Path.exists, map(starter.joinpath, manifest.files))}
    return Assignment(
        folder,
        manifest,
        read_text(folder / "checks.py"),
        {p.relative_to(starter).as_posix(): read_code(p) for p in sorted(paths)},
        data=starter if data_in(starter) else None,
    )
