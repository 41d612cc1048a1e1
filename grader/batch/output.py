"""The output folder. Apart from decisions, only the process that holds its lock writes to it."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from grader.batch.digests import Digests, state_of
from grader.errors import GraderError
from grader.files import replacing, write_atomically
from grader.gradebook.grades import listed
from grader.gradebook.outline import outline
from grader.gradebook.policy import Policy
from grader.lms.systems import SYSTEMS
from grader.model.migrate import upgraded
from grader.model.result import FORMAT, Result

UPLOADS = (
    *(system.upload_file for system in SYSTEMS if system.gradebook),
    *(system.feedback_file for system in SYSTEMS if system.feedback),
)
SECRET = ("seed", "last-run")  # all else that is remembered goes with the folder to a colleague


class InUse(GraderError):
    """Another process holds the folder's lock."""


@dataclass
class Settings:
    """What the folder remembers, so that options are given once and `export` stands alone."""

    assignment: str = ""
    manifest: str = ""  # as text
    model_answers: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # the sheets, column, Policy's fields
    strays: list[str] = field(default_factory=list)
    digests: Digests = field(default_factory=dict)  # of the last finished run
    unfinished: bool = False
    rubrics: dict[str, dict[str, Any]] = field(default_factory=dict)  # from answers.toml
    downloads: list[str] = field(default_factory=list)  # of each run, oldest first
    seen: dict[str, int] = field(default_factory=dict)  # the last of them to hold each student
    folders: dict[str, str] = field(default_factory=dict)  # of the assignment and the reference

    def saw(self, download: Path, students: Iterable[str]) -> None:
        self.seen |= dict.fromkeys(students, len(self.downloads))
        self.downloads.append(str(download))

    @property
    def policy(self) -> Policy:
        names = self.options.keys() & {known.name for known in fields(Policy)}
        return Policy(**{name: self.options[name] for name in names})

    @property
    def subfolder(self) -> str:
        return str(self.options.get("subfolder", ""))

    @property
    def against(self) -> list[Path]:
        """Work from outside the class, to compare it with."""
        folders = [Path(name) for name in self.options.get("against", []) if name]
        for folder in folders:
            if not folder.exists():
                raise GraderError(f"{folder} is missing; pass --against FOLDER, or --against ''")
        return folders


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.private, self.record = folder / ".grader", folder / "record"
        self.results, self.reports = folder / "results", folder / "reports"
        self.staff = folder / "staff"
        self.marks, self.grades = folder / "marks.csv", folder / "grades.csv"
        self.changes, self.index = folder / "changes.txt", folder / "index.html"
        self.worksheet = self.record / "worksheet.csv"
        self.similar = (folder / "similar.csv", folder / "similar.html")
        self.settings = Settings()
        self._outlines: dict[str, tuple[int, Result]] = {}  # each with its file's state
        self._has_set_aside = False  # which a command must say, even if it is then refused

    @contextmanager
    def locked(self) -> Iterator[Output]:
        if not self.is_ours():
            written = (self.results, self.reports, self.record, self.grades, self.index)
            for path in (*written, self.staff, *self.similar):
                if path.exists():
                    raise GraderError(f"{path} would be overwritten; choose another --out folder")
            self.private.mkdir(0o700, parents=True, exist_ok=True)
        self.record.mkdir(exist_ok=True)
        try:
            lock = FileLock(self.record / ".lock").acquire(blocking=False)
        except Timeout:
            raise InUse(f"another grader is working in {self.folder}; wait for it") from None
        with lock:
            pages = (self.folder, self.reports, self.staff)
            for folder in (*pages, self.private, self.record, self.results):
                for draft in folder.glob(".*.draft"):  # left by a run that was killed
                    draft.unlink()
            self.read_settings()
            try:
                yield self
            except GraderError as error:
                if not self._has_set_aside:
                    raise
                raise GraderError("\n".join([str(error), *self.outdated_uploads()])) from None

    @contextmanager
    def unmade_if_refused(self) -> Iterator[None]:
        """A first run that is refused before it has a result leaves nothing behind."""
        new = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        own = [path for path in (self.private, self.record) if not path.exists()]
        try:
            yield
        except GraderError as error:
            if not isinstance(error, InUse) and not self.students():
                for path in own:
                    shutil.rmtree(path, ignore_errors=True)
                for path in new:
                    with suppress(OSError):  # somebody has put a file there meanwhile
                        path.rmdir()
            raise

    def is_ours(self) -> bool:
        return self.private.is_dir() or (self.record / "settings.json").is_file()

    def read_settings(self) -> None:
        self.settings = Settings(**self.recall("settings"))

    def require_results(self) -> None:
        if self.results.is_dir() and not self.is_ours():
            raise GraderError(
                f"{self.folder} lacks record/settings.json. Ask whoever graded it to run "
                "`grader export` on it, and to send it again with its record/ folder"
            )
        if not self.results.is_dir():
            raise GraderError(
                f"{self.folder} holds no results; pass the --out folder of `grader grade`"
            )
        self.read_settings()
        if not self.settings.manifest:
            raise GraderError(f"`grader grade` into {self.folder} did not finish; run it again")

    def recall(self, name: str) -> dict[str, Any]:
        path = self.record / f"{name}.json"
        if name in SECRET or not path.exists():  # release 0.1.0 kept everything private
            path = self.private / f"{name}.json"
        try:
            return dict(json.loads(path.read_bytes())) if os.path.exists(path) else {}
        except ValueError:
            raise GraderError(f"{path} is damaged; restore it or delete it") from None

    def remember(self, name: str, values: dict[str, Any]) -> None:
        if name in SECRET:
            self.private.mkdir(0o700, exist_ok=True)
            write_atomically(self.private / f"{name}.json", json.dumps(values), 0o600)
        else:
            write_atomically(self.record / f"{name}.json", json.dumps(values))

    def forget(self, name: str) -> None:
        with suppress(FileNotFoundError, PermissionError):  # it may be a colleague's
            (self.private / f"{name}.json").unlink()

    def save_settings(self) -> None:
        self.remember("settings", asdict(self.settings))

    def seed(self, chosen: int | None) -> tuple[int, str]:
        """The seed and a random label for it: a hash would give a small seed away."""
        kept = self.recall("seed")
        if not kept or chosen not in (None, kept["seed"]):
            seed = secrets.randbits(128) if chosen is None else chosen
            kept = {"seed": seed, "label": secrets.token_hex(10)}
            self.remember("seed", kept)
        return kept["seed"], kept["label"]

    def students(self) -> list[str]:
        names = os.listdir(self.results) if self.results.is_dir() else []
        return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))

    def report(self, student: str) -> Path:
        return self.reports / f"{student}.html"

    def staff_page(self, student: str) -> Path:
        return self.staff / f"{student}.html"

    def profile(self, student: str) -> Path:
        return self.private / "similar" / f"{student}.profile"

    def load(self, student: str) -> Result | None:
        """None if there is no result, or one that has to be made again."""
        try:
            result = upgraded(json.loads((self.results / f"{student}.json").read_bytes()))
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return None
        if result["format"] != FORMAT:
            raise GraderError(
                f"{self.results / student}.json is of format {result['format']!r}, and this grader "
                f"reads format {FORMAT}: use the release of grader that wrote it, or a later one"
            )
        return result

    def whole(self, student: str) -> Result:
        result = self.load(student)
        if result is None or result["student"] != student:
            raise GraderError(
                f"{self.results / student}.json is not that student's result; "
                "delete it and grade again"
            )
        return result

    def __iter__(self) -> Iterator[Result]:
        return map(self.whole, self.students())

    def outlines(self) -> dict[str, Result]:
        """Of the results that can be read. A file is read again only if it was touched."""
        known, found = self._outlines, {}
        for student in self.students():
            with suppress(FileNotFoundError):
                state = hash(state_of(os.stat(f"{self.results}/{student}.json")))
                if student in known and known[student][0] == state:
                    found[student] = known[student]
                elif (result := self.load(student)) and result["student"] == student:
                    found[student] = state, outline(result)
        self._outlines = found
        return {student: result for student, (_, result) in found.items()}

    def twin(self) -> Output:
        """For another thread. It shares the outlines read so far, which fill much memory."""
        twin = Output(self.folder)
        twin._outlines = self._outlines
        return twin

    def forget_outlines(self) -> None:
        self._outlines = {}

    def set_uploads_aside(self) -> None:
        """Under a name that nobody uploads by mistake. A person may have edited them."""
        for name in UPLOADS:
            with suppress(FileNotFoundError):
                (self.folder / name).replace(self.folder / f"{name}.outdated")
                self._has_set_aside = True

    @contextmanager
    def upload(self, name: str) -> Iterator[BinaryIO]:
        with replacing(self.folder / name) as file:
            yield file
        (self.folder / f"{name}.outdated").unlink(missing_ok=True)

    def outdated_uploads(self) -> list[str]:
        names = [path.name for path in sorted(self.folder.glob("*.outdated"))]
        return listed("set aside as out of date; export with the gradebook again", names)

    def store(self, student: str, result: bytes, report: bytes) -> None:
        write_atomically(self.results / f"{student}.json", result)
        write_atomically(self.report(student), report)
