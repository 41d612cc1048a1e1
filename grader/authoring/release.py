"""The one zip that students download: the handout, a README and grader's wheel."""

import base64
import csv
import hashlib
import io
from importlib import metadata
from pathlib import Path

from grader.assignment.public import BUILT_IN, Assignment
from grader.assignment.reference import Reference
from grader.authoring.verify import require_releasable, solved_in_starter
from grader.errors import GraderError
from grader.sandbox import libraries
from grader.student.handout import PUBLIC_FILES, handout_files, has_large_data
from grader.zips import write_zip, zipped

_DISTRIBUTION = "numgrader"
_WHEEL = "Wheel-Version: 1.0\nGenerator: grader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_README = """\
# Install

With Python 3.15 or newer, in a terminal in this folder:

    python3 -m venv .venv        # on Windows: py -m venv .venv
    source .venv/bin/activate    # on Windows: .venv\\Scripts\\activate
    pip install {requirements}

In each new terminal, repeat the second line. `grader check` checks your work, and
`grader pack` makes the zip to hand in.{notebook}

"""


def release(assignment: Assignment, reference: Reference | None, out: Path) -> None:
    """A built-in assignment can be released with no reference at hand."""
    if reference:
        require_releasable(assignment, reference)
    # Next week's wheel replaces this one, and the handout must go on working.
    manifest, files = assignment.manifest, handout_files(assignment, carry=True)
    _refuse_solved_starter(assignment)
    name, wheel = build_wheel(None if has_large_data(assignment) else assignment)
    requirements, notebook = f"./{name}", ""
    if manifest.notebook:
        requirements = f'"./{name}[notebook]" jupyterlab'
        notebook = f" `jupyter lab {manifest.notebook}` opens the notebook."
    for library in libraries.providers_of(set(manifest.imports) - {"numpy"}):
        requirements += f" {library}"
    install = _README.format(requirements=requirements, notebook=notebook)
    files |= {"README.md": install.encode() + files.get("README.md", b""), name: wheel}
    write_zip(out, {f"{manifest.name}/{path}": files[path] for path in files})


def _refuse_solved_starter(assignment: Assignment) -> None:
    if solved := solved_in_starter(assignment):
        raise GraderError(
            f"{assignment.folder / 'starter'} already earns points in {', '.join(solved)}; "
            "`grader build` blanks it again, and `grader verify` tests the checks"
        )


def build_wheel(assignment: Assignment | None = None) -> tuple[str, bytes]:
    """The running grader as (file name, wheel). A build backend would need the repository."""
    try:
        installed = metadata.distribution(_DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise GraderError("grader is not installed: run `pip install -e .` in its folder") from None
    files = _package_files(assignment)
    # pip skips a wheel of the installed version, so changed contents must change the version.
    contents = hashlib.sha256(_record(files)).hexdigest()[:8]
    version = f"{installed.version.partition('+')[0]}+g{contents}"
    described = (installed.read_text("METADATA") or "").replace(
        f"\nVersion: {installed.version}\n", f"\nVersion: {version}\n", 1
    )
    info = f"{_DISTRIBUTION}-{version}.dist-info"
    files[f"{info}/METADATA"] = described.encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    files[f"{info}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    files[f"{info}/RECORD"] = _record(files) + f"{info}/RECORD,,\n".encode()
    return f"{_DISTRIBUTION}-{version}-py3-none-any.whl", zipped(files)


def _package_files(assignment: Assignment | None) -> dict[str, bytes]:
    """With the public files of that assignment alone: another may give its solution away."""
    package = Path(__file__).resolve().parents[1]
    paths = {p.relative_to(package): p for p in package.rglob("*") if BUILT_IN not in p.parents}
    if assignment:
        folder, home = assignment.folder, Path(BUILT_IN.name, assignment.manifest.name)
        for path in (*(folder / name for name in PUBLIC_FILES), *folder.glob("starter/**/*")):
            paths[home / path.relative_to(folder)] = path
    return {
        f"grader/{name.as_posix()}": path.read_bytes()
        for name, path in sorted(paths.items())
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _record(files: dict[str, bytes]) -> bytes:
    text = io.StringIO()
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        csv.writer(text, lineterminator="\n").writerow([name, f"sha256={digest}", len(content)])
    return text.getvalue().encode()
