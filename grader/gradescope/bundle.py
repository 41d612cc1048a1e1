"""The zip that staff upload: two scripts, grader's wheel, and both halves of the assignment."""

from pathlib import Path

from grader.assignment.data import files_in
from grader.assignment.manifest import MANIFEST
from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.authoring.release import build_wheel
from grader.authoring.verify import require_releasable
from grader.sandbox.libraries import providers_of
from grader.zips import write_zip

_SCRIPTS = ("setup.sh", "run_autograder")


def write_autograder(assignment: Assignment, reference: Reference, out: Path) -> None:
    require_releasable(assignment, reference)
    manifest = assignment.manifest
    public = {f"starter/{file}": text for file, text in assignment.starter.items()}
    public |= {MANIFEST: read_text(assignment.folder / MANIFEST), "checks.py": assignment.checks}
    staff = {f"solution/{file}": text for file, text in reference.solution.items()}
    staff["checks.py"] = reference.checks
    if reference.mistakes:
        staff["mistakes.toml"] = read_text(reference.own / "mistakes.toml")
    texts = {
        # Read as text, so that a checkout on Windows leaves no \r in them.
        **{name: read_text(Path(__file__).with_name(name)) for name in _SCRIPTS},
        "requirements.txt": "".join(f"{name}\n" for name in providers_of(manifest.imports)),
        **{f"assignment/{file}": text for file, text in public.items()},
        **{f"reference/{manifest.name}/{file}": text for file, text in staff.items()},
    }
    name, wheel = build_wheel()
    files = {name: wheel, **{file: text.encode() for file, text in texts.items()}}
    if assignment.data:
        files |= {f"data/{n}": path.read_bytes() for n, path in files_in(assignment.data).items()}
    write_zip(out, files)
