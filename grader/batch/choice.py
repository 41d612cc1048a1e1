"""Which assignment a download is graded as, and from which folders. Writes nothing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from grader.assignment.manifest import MANIFEST, parse_manifest
from grader.assignment.public import (
    BUILT_IN,
    DEFAULT_ASSIGNMENT,
    Assignment,
    assignments_of_course,
    find_assignment,
)
from grader.assignment.reference import Reference, read_reference
from grader.batch.digests import download_stamp
from grader.batch.output import Output, Settings
from grader.errors import GraderError
from grader.intake.identity import assignments_of, markers
from grader.intake.read import list_entry
from grader.intake.storage import Unreadable
from grader.lms.download import Download, Entry, find_entries, narrowed

SAMPLE = 15  # hand-ins; each of the others is still checked when it is graded
_ELSEWHERE = "choose an --out folder elsewhere"


class Choice(NamedTuple):
    assignment: Assignment
    reference: Reference
    subfolder: str


class Survey:
    """What a sample of the hand-ins says that they are for."""

    def __init__(self, entries: list[Entry], known: Sequence[Assignment]) -> None:
        self.votes: Counter[str] = Counter()
        self.telling = self.with_several_handouts = 0
        for entry in entries[:: -(-len(entries) // SAMPLE) or 1]:
            with suppress(Unreadable):
                listing, _ = list_entry(entry)
                names = assignments_of(listing, known)
                self.votes.update(names)
                self.telling += bool(names)
                self.with_several_handouts += len(set(markers(listing.files).values())) > 1

    def is_against(self, name: str) -> bool:
        return 2 * self.votes[name] < self.telling

    def leaders(self) -> list[str]:
        return sorted(n for n, count in self.votes.items() if count == max(self.votes.values()))


def choose(
    download: Path, out: Path, named: str | None, reference: str | None, subfolder: str | None
) -> Choice:
    """The assignment that is named, else the output folder's, else the hand-ins' own."""
    output = Output(out.resolve())
    if output.students():
        output.read_settings()
    settings = output.settings
    own = _course_assignments(reference)
    settled = _settled(named, settings, own, out)
    remembered = settings.folders.get("reference", "")
    if not reference and remembered and Path(remembered).is_dir():
        reference = str(Path(remembered).parent)
    _refuse_work_as_output(output, download.resolve())
    if settled and subfolder in (None, settings.subfolder) and _was_graded(download, output):
        return Choice(settled, read_reference(reference, settled), settings.subfolder)

    known = _read_all({path.name: path for path in _assignments_in(BUILT_IN)} | own)
    if settled:
        known |= {each.manifest.name: each for each in (*others_than(settled), settled)}
    # It only tells a class from one student's handout, which any of them will do for.
    manifest = (settled or next(iter(known.values()), None) or find_assignment()).manifest
    found = find_entries(download, manifest, [output.folder, Path(reference or "reference")])
    for entry in found.entries:
        if any(Path(entry.download, *entry.route, i) in output.folder.parents for i in entry.items):
            raise GraderError(f"{out} is among {entry.student}'s files; {_ELSEWHERE}")

    if subfolder and not narrowed(found.entries, subfolder):
        raise GraderError(f"no student in {download} has a folder {subfolder!r}")
    subfolder = settings.subfolder if subfolder is None else subfolder
    if found.subfolders and subfolder not in found.subfolders:
        subfolder = _subfolder(found, settled, known)
    survey = Survey(narrowed(found.entries, subfolder) or found.entries, list(known.values()))

    assignment = settled or _from_hand_ins(survey, own, known)
    name = assignment.manifest.name
    if survey.is_against(name):
        meant = survey.leaders()[0]
        way_out = "Choose another --out" if settings.assignment else "Leave out --assignment"
        raise GraderError(
            f"the hand-ins in {download} are for {meant}, not {name}; nothing was graded. "
            f"{way_out}, or pass the download of {name}"
        )
    return Choice(assignment, read_reference(reference, assignment), subfolder)


def _was_graded(download: Path, output: Output) -> bool:
    """Whether the last run took these very hand-ins for what the output folder now says."""
    last, settings = output.recall("last-run").get("download"), output.settings
    if not last or not download.exists():
        return False
    now = download_stamp(download.resolve(), output.folder, settings.assignment, settings.subfolder)
    return bool(now == last)


def others_than(assignment: Assignment) -> tuple[Assignment, ...]:
    """Those that a hand-in might be for instead: the course's, and those that ship with grader."""
    folders = [*_assignments_in(BUILT_IN), *_assignments_in(assignment.folder.parent)]
    known = _read_all({path.name: path for path in folders})
    return tuple(other for name, other in known.items() if name != assignment.manifest.name)


def _assignments_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))


def _course_assignments(reference: str | None) -> dict[str, Path]:
    """Those in the working folder, then those beside the reference."""
    courses = [Path()]
    if reference:
        folder = Path(reference).resolve()
        courses.append(folder.parent.parent if (folder / "solution").is_dir() else folder.parent)
    paths = [path for course in courses for path in assignments_of_course(course)]
    return {path.name: path for path in reversed(paths)}


def _read_all(folders: dict[str, Path]) -> dict[str, Assignment]:
    known = {}
    for folder in folders.values():
        with suppress(GraderError):  # another week's, still being written
            assignment = find_assignment(folder)
            known[assignment.manifest.name] = assignment
    return known


def _settled(
    named: str | None, settings: Settings, own: dict[str, Path], out: Path
) -> Assignment | None:
    """A name alone means the copy that the output folder was graded from."""
    name = named or settings.assignment
    if not name:
        return None
    remembered = settings.folders.get("assignment", "") if name == settings.assignment else ""
    if named and (Path(named) / MANIFEST).is_file():
        assignment = find_assignment(named)
    elif remembered and (Path(remembered) / MANIFEST).is_file() and not _is_installed(remembered):
        assignment = find_assignment(remembered)
    else:
        assignment = find_assignment(own.get(name, name))
        if name == settings.assignment and name not in own:
            _require_same_points(assignment, settings, out)
    if settings.assignment not in ("", assignment.manifest.name):
        raise GraderError(
            f"{out} holds results of {settings.assignment}, not {assignment.manifest.name}; "
            "choose another --out, or leave out --assignment"
        )
    return assignment


def _is_installed(folder: str) -> bool:
    """Such a copy is nobody's to edit, so a course's own goes before it."""
    return Path(folder).is_relative_to(Path(__file__).resolve().parents[1])


def _require_same_points(built_in: Assignment, settings: Settings, out: Path) -> None:
    before, now = parse_manifest(settings.manifest), built_in.manifest
    if (before.parts, before.questions) != (now.parts, now.questions):
        raise GraderError(
            f"{out} was graded with other points than {built_in.folder} has; "
            "pass --assignment with the path of the copy to use"
        )


def _subfolder(found: Download, settled: Assignment | None, known: dict[str, Assignment]) -> str:
    """Among nbgrader's folders, the one of that name, else the only one with such work."""
    if len(found.subfolders) == 1:
        return ""
    wanted = {settled.manifest.name} if settled else known.keys()
    fitting = [name for name in found.subfolders if settled and name in wanted] or [
        name
        for name in found.subfolders
        if Survey(narrowed(found.entries, name), list(known.values())).votes.keys() & wanted
    ]
    if len(fitting) != 1:
        raise GraderError(
            f"the students have folders for {', '.join(found.subfolders)}: "
            "choose one with --subfolder NAME"
        )
    return fitting[0]


def _from_hand_ins(
    survey: Survey, own: dict[str, Path], known: dict[str, Assignment]
) -> Assignment:
    """The usual default, unless the hand-ins are against it."""
    default = next(iter(own)) if len(own) == 1 else DEFAULT_ASSIGNMENT
    has_default = not own or default in own
    leaders = survey.leaders()
    if 2 * survey.with_several_handouts <= survey.telling:
        if has_default:
            assignment = find_assignment(own.get(default, default))
            if not survey.is_against(assignment.manifest.name):
                return assignment
        if len(leaders) == 1 and not survey.is_against(leaders[0]):
            if leaders[0] in known:
                return known[leaders[0]]
            raise GraderError(
                f"the hand-ins are for {leaders[0]}; pass its folder with --assignment PATH"
            )
    raise GraderError(
        f"this could be {' or '.join(sorted(survey.votes or own))}: choose with --assignment NAME"
    )


def _refuse_work_as_output(output: Output, download: Path) -> None:
    """The output folder is never read as work, so work inside it would be lost."""
    if download == output.folder:
        raise GraderError(f"{download} is the folder of submissions; {_ELSEWHERE}")
    if download in output.folder.parents and not output.recall("settings"):
        others = set(output.folder.glob("[!.]*")) - {output.record}
        if others:
            raise GraderError(f"{output.folder} may be a student's folder; {_ELSEWHERE}")
