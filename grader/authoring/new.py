"""Starts an assignment: from the small one in template/, or as a copy of another."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from grader.assignment.manifest import MANIFEST, NAME_PATTERN
from grader.assignment.public import BUILT_IN, find_assignment, read_text
from grader.assignment.reference import read_reference
from grader.authoring.build import build
from grader.errors import GraderError
from grader.files import write_atomically

_TEMPLATE = Path(__file__).with_name("template")
_TEXTS = (".py", ".md", ".toml", ".ipynb", ".txt")


@contextmanager
def new_folders(name: str, course: Path) -> Iterator[tuple[Path, Path]]:
    """The public folder and the secret one. If filling them fails, neither is left behind."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise GraderError(f"a name is a letter, then letters, digits, _ and -; not {name!r}")
    folders = course / "assignments" / name, course / "reference" / name
    for taken in filter(Path.exists, folders):
        raise GraderError(f"{taken} exists already; choose another name")
    try:
        yield folders
    except BaseException:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def build_new(public: Path, secret: Path) -> list[str]:
    """Returns what the author should know."""
    assignment = find_assignment(public)
    return build(assignment, read_reference(secret, assignment)).notes


def from_template(public: Path, secret: Path) -> list[str]:
    for folder in (public, secret):
        half = _TEMPLATE / folder.parent.name
        for path in half.rglob("*.in"):
            text = Template(read_text(path)).substitute(name=public.name)
            write_atomically(folder / path.relative_to(half).with_suffix(""), text)
    return build_new(public, secret)


def from_assignment(
    public: Path, secret: Path, source: str, reference: str | None, package: str | None
) -> list[str]:
    """`package` replaces the name of the folder that students' files lie in."""
    original = find_assignment(source)
    beside = original.folder.parents[1] / "reference"
    if not reference and original.folder.parent == BUILT_IN and not beside.is_dir():
        raise GraderError(
            f"an installed grader holds no solution of {source}. Pass --reference DIR, "
            "where DIR is the reference/ folder of grader's repository"
        )
    own = read_reference(reference or (beside if beside.is_dir() else None), original).own
    old = original.manifest.files[0].rpartition("/")[0].partition("/")[0]
    if package and not (old and package.isidentifier()):
        problem = f"{package!r} cannot be imported" if old else f"{source} has no package"
        raise GraderError(f"--package: {problem}")
    renamed = {old: package} if package else {}
    _copy(original.folder, public, renamed)
    _copy(own, secret, renamed)
    manifest = read_text(public / MANIFEST)
    named = re.sub(r"(?m)^name\s*=\s*\S+", f'name = "{public.name}"', manifest, count=1)
    write_atomically(public / MANIFEST, named)
    _rename_in_notebooks([public, secret], original.manifest.name, public.name)
    return build_new(public, secret)


def _rename_in_notebooks(folders: list[Path], old: str, new: str) -> None:
    """On Colab, a notebook goes to the folder that the release unpacks to."""
    setting = re.compile(rf'\b(FOLDER = \\?"){old}(?=\\?")'.encode())  # .ipynb escapes the quotes
    for folder in folders:
        for path in [*folder.glob("notebook.md"), *folder.rglob("*.ipynb")]:
            write_atomically(path, setting.sub(rf"\g<1>{new}".encode(), path.read_bytes()))


def _copy(source: Path, target: Path, renamed: dict[str, str]) -> None:
    for path in sorted(source.rglob("*")):
        route = path.relative_to(source).parts
        if path.is_file() and not {"__pycache__", ".ipynb_checkpoints"} & set(route):
            content = path.read_bytes()
            for old, new in renamed.items() if path.suffix in _TEXTS else ():
                # Only where it is a path or an import: the same word may be a variable elsewhere.
                pattern = rf"\b{old}(?=/|\.\w)|(?<=from ){old}\b|(?<=import ){old}\b"
                content = re.sub(pattern.encode(), new.encode(), content)
            write_atomically(target.joinpath(*(renamed.get(n, n) for n in route)), content)
