"""Lists one submission's Python files and notebooks, within limits."""

import io
import re
import tokenize
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from grader.intake.archives import Bounds, is_archive, is_wanted, open_archive
from grader.intake.storage import (
    MB,
    Node,
    OnDisk,
    Route,
    Unreadable,
    as_lines,
    is_clutter,
    printable,
    reading,
)

MAX_NAMES = 200_000
MAX_FOLDER_DEPTH = 100
MAX_ZIP_DEPTH = 4
MAX_ZIPS = 100
MAX_ZIP_LIST = 32 * MB
MAX_ZIP_RATIO = 100  # of a zip in a zip, which should hardly shrink at all
MAX_READ = 512 * MB
MAX_SOURCE = 1 * MB
SAME_TIME = 60  # seconds: copying or unpacking a folder spreads its dates about so far
_COPY = re.compile(
    r"(?:copy of )*(.+?)(?: ?\(\d+\)|[-_ ]\d+|(?: - |[-_ ])copy\d*){0,4}"
    r"(\.py|\.ipynb|\.zip)(?:\2|\.txt|\.json)?",
    re.I,
)
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|odt|rtf|pages)$|answer|^text\.html$", re.I)
_OTTER_TIME = re.compile(r"_\d{4}_\d\d_\d\dT\d\d_\d\d_\d\d_\d+\.zip$")


class OverLimit(Unreadable):
    """The submission as a whole is refused."""


def original_name(name: str) -> str:
    """Undoes what browsers, Canvas and file managers do to the name of a copy."""
    match = _COPY.fullmatch(name) if len(name) < 256 else None
    return match[1] + match[2] if match else name


def plain_name(name: str) -> str:
    return original_name(name).lower()


class Wrapping(NamedTuple):
    """What a file came in."""

    archives: tuple[File, ...] = ()  # outermost first
    upload: int = 0  # the LMS's id of the upload, if it gives one


class File:
    def __init__(self, listing: Listing, route: Route, node: Node, wrapping: Wrapping):
        self.listing, self.route, self.node, self.wrapping = listing, route, node, wrapping
        self.name, self.folder = route[-1], route[:-1]
        self.plain_name = plain_name(self.name)
        self.origin = printable("/".join(route))

    @cached_property
    def dates(self) -> list[float]:
        """When each archive around it was saved, then the file itself. 0 where unknown."""
        with reading(self.origin):
            return [file.node.saved() for file in (*self.wrapping.archives, self)]

    def is_older(self, other: File) -> bool:
        """False unless the LMS's order of uploads, or else the dates, clearly say so."""
        if self.wrapping.upload != other.wrapping.upload:
            return self.wrapping.upload < other.wrapping.upload
        for own, others in zip(self.dates, other.dates, strict=False):
            if own and others and abs(own - others) > SAME_TIME:
                return own < others
        return False

    def read(self, limit: int) -> bytes:
        if self.listing.bytes_read > MAX_READ:
            raise OverLimit(f"the submission unpacks to more than the limit of {MAX_READ // MB} MB")
        with reading(self.origin):
            data = self.node.read(limit)
        self.listing.bytes_read += len(data)
        return data

    @cached_property
    def text(self) -> str:
        """As Python decodes source, except that a stray byte in a comment is no error."""
        data = self.read(MAX_SOURCE)
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        with suppress(SyntaxError):
            if encoding != "utf-16":
                encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        with reading(self.origin):
            return as_lines(data.decode(encoding, "replace"))


class Listing:
    def __init__(self, skip: Collection[str] = ()):
        self.skip = skip
        self.files: list[File] = []
        self.archives: list[File] = []  # not opened yet
        self.others: list[str] = []  # a few, to say what was handed in when it holds no code
        self.documents: list[str] = []  # never read, though they may hold written answers
        self.troubles: list[str] = []  # what could not be looked into
        self.notes: list[str] = []
        self.names = self.bytes_read = self.archives_opened = 0

    def add(self, children: dict[str, Node], route: Route, wrapping: Wrapping) -> None:
        self.names += len(children)
        if self.names > MAX_NAMES:
            raise OverLimit(f"the submission holds more than the limit of {MAX_NAMES:,} files")
        if len(route) > MAX_FOLDER_DEPTH:
            raise OverLimit(f"folders are nested deeper than the limit of {MAX_FOLDER_DEPTH}")
        for name in sorted(children):
            node = children[name]
            if is_clutter(name):
                continue
            if node.is_folder:
                self._enter(node, (*route, name), wrapping)
            elif is_wanted(name):
                kind = self.archives if is_archive(name) else self.files
                kind.append(File(self, (*route, name), node, wrapping))
            else:
                self._pass_by(name, node, route)

    def _pass_by(self, name: str, node: Node, route: Route) -> None:
        if len(self.documents) < 5 and _DOCUMENT.search(name):
            self.documents.append(printable("/".join((*route, name))))
        if len(self.others) < 5:
            link = "" if node.is_file else " (a link or special file, never followed)"
            self.others.append(printable("/".join((*route, name))) + link)

    def _enter(self, node: Node, route: Route, wrapping: Wrapping) -> None:
        if isinstance(node, OnDisk) and node.path in self.skip:
            return
        try:
            children = node.children()
        except OSError as error:
            self.troubles.append(f"{printable('/'.join(route))} cannot be read: {error.strerror}")
            return
        if "pyvenv.cfg" not in children and "conda-meta" not in children:
            self.add(children, route, wrapping)

    def notebooks(self) -> list[File]:
        return [file for file in self.files if file.plain_name.endswith(".ipynb")]

    def open_archives(self) -> None:
        """Adds what is in the archives found so far, which may be more archives."""
        waiting, self.archives = self._latest(self.archives), []
        for file in waiting:
            self.archives_opened += 1
            if len(file.wrapping.archives) >= MAX_ZIP_DEPTH or self.archives_opened > MAX_ZIPS:
                self.troubles.append(
                    f"{file.origin} was not opened: the limit is {MAX_ZIPS} archives, "
                    f"nested {MAX_ZIP_DEPTH} deep"
                )
                return
            try:
                self.unpack(file, file.route)
            except OverLimit as error:
                self.troubles.append(f"{file.origin} was not read to its end: {error}")
                self.archives = []
                return
            except Unreadable as error:
                self.troubles.append(str(error))

    def unpack(self, file: File, route: Route) -> None:
        node = file.node
        info = None if isinstance(node, OnDisk) else node.info
        if info and info.file_size > max(10 * MB, MAX_ZIP_RATIO * info.compress_size):
            raise Unreadable(f"{file.origin} unpacks to over {MAX_ZIP_RATIO} times its size")
        data = b"" if isinstance(node, OnDisk) else file.read(MAX_READ)
        bounds = Bounds(MAX_READ - self.bytes_read, MAX_NAMES - self.names, MAX_ZIP_LIST)
        try:
            with reading(file.origin):
                raw = node.open() if isinstance(node, OnDisk) else io.BytesIO(data)
                children = open_archive(file.name, raw, bounds).children()
        finally:
            self.bytes_read += bounds.unpacked
        self.add(children, route, Wrapping((*file.wrapping.archives, file), file.wrapping.upload))

    def _latest(self, archives: list[File]) -> list[File]:
        """Otter puts the time in each zip's name, and the list is sorted by name."""
        attempts: dict[str, list[File]] = {}
        for file in archives:
            attempts.setdefault(_OTTER_TIME.sub("", file.origin), []).append(file)
        self.notes += [latest_note(a[-1].origin, len(a)) for a in attempts.values() if len(a) > 1]
        return [files[-1] for files in attempts.values()]


def latest_note(name: str, attempts: int) -> str:
    return f"Of {attempts} attempts the latest counts: {name}."
