"""Files and folders, on disk or in a zip, behind one interface that follows no link."""

import io
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO
lazy import zipfile
lazy from zipfile import ZipFile, ZipInfo

from grader.errors import GraderError

MB = 2**20
Route = tuple[str, ...]  # the names that lead to a file or folder
_NOT_A_FILE = "is a symbolic link or special file, and those are never followed"
# What a terminal obeys, and what reorders or breaks a line.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Unreadable(GraderError):
    """Bad input, as opposed to a fault of the grader."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Names the file in whatever goes wrong: parsers of damaged input raise all kinds."""
    try:
        yield
    except Unreadable as error:
        raise Unreadable(f"{name} {error}") from None
    except MemoryError, ImportError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        raise Unreadable(f"{name} cannot be read: {printable(cause)}") from None


def _within(size: int, limit: int) -> None:
    if size > limit:
        raise Unreadable(f"is larger than the limit of {limit // MB} MB")


class OnDisk:
    def __init__(self, path: str, is_folder: bool, is_file: bool):
        self.path, self.is_folder, self.is_file = path, is_folder, is_file

    @classmethod
    def at(cls, path: str) -> OnDisk:
        mode = os.lstat(path).st_mode
        return cls(path, stat.S_ISDIR(mode), stat.S_ISREG(mode))

    def child(self, name: str) -> Node:
        if os.path.basename(name) != name or name == "..":
            raise Unreadable("is not in the download")
        return OnDisk.at(os.path.join(self.path, name))

    def children(self) -> dict[str, Node]:
        with os.scandir(self.path) as found:
            return {
                e.name: OnDisk(
                    e.path, e.is_dir(follow_symlinks=False), e.is_file(follow_symlinks=False)
                )
                for e in found
            }

    def saved(self) -> float:
        return os.lstat(self.path).st_mtime

    def open(self) -> io.FileIO:
        if not self.is_file:
            raise Unreadable(_NOT_A_FILE)
        return io.FileIO(self.path, opener=lambda path, flags: os.open(path, flags | _NO_FOLLOW))

    def read(self, limit: int) -> bytes:
        with self.open() as file:
            _within(os.fstat(file.fileno()).st_size, limit)
            return file.readall()


class InZip:
    """Nothing is ever extracted, and a folder's members are sorted out only when it is listed."""

    def __init__(self, archive: ZipFile, info: ZipInfo | None = None):
        self.archive, self.info = archive, info
        self.members: list[tuple[str, ZipInfo]] = []
        self.is_folder = info is None
        self.is_file = info is not None and not stat.S_ISLNK(info.external_attr >> 16)

    @cached_property
    def _children(self) -> dict[str, Node]:
        files: dict[str, Node] = {}
        folders: dict[str, InZip] = {}
        for path, info in self.members:
            name, slash, rest = path.partition("/")
            if slash:
                if name not in folders:
                    folders[name] = InZip(self.archive)
                folders[name].members.append((rest, info))
            elif name:
                files[name] = InZip(self.archive, info)
        return {**files, **folders}

    def child(self, name: str) -> Node:
        if name not in self._children:
            raise Unreadable("is not in the download")
        return self._children[name]

    def children(self) -> dict[str, Node]:
        return self._children

    def saved(self) -> float:
        """0 if the zip does not tell: 1980, its earliest year, stands for no date."""
        if self.info is None or self.info.date_time[0] == 1980:
            return 0
        return time.mktime((*self.info.date_time, 0, 0, -1))

    def read(self, limit: int) -> bytes:
        if self.info is None or not self.is_file:
            raise Unreadable(_NOT_A_FILE)
        if self.info.flag_bits & 1:
            raise Unreadable("is protected by a password")
        if self.info.compress_type not in (0, 8):  # zipfile unpacks the others without bound
            raise Unreadable("is compressed by an unusual method; zip it again with Deflate")
        _within(self.info.file_size, limit)
        with self.archive.open(self.info) as file:
            return file.read(self.info.file_size + 1)  # a plain read() trusts the stated size


Node = OnDisk | InZip


class _Capped(io.BufferedReader):
    """zipfile takes a zip's whole list of members in one read, before anybody can count them."""

    cap: int | None = None

    def read(self, size: int | None = -1, /) -> bytes:
        if size and self.cap and size > self.cap:
            raise Unreadable(f"holds too many files: their list is over {self.cap // MB} MB")
        return super().read(size)

    def __del__(self) -> None:  # it lives as long as any of its members is in use
        self.close()


def open_zip(raw: IO[bytes], list_limit: int | None = None) -> InZip:
    file = _Capped(raw)  # type: ignore[arg-type,type-var,unused-ignore]
    file.cap = list_limit
    try:
        top = InZip(zipfile.ZipFile(file))
    except zipfile.BadZipFile:
        raise Unreadable("is damaged or is not a zip") from None
    file.cap = None
    for info in top.archive.infolist():
        path = info.filename.replace("\\", "/").removeprefix("./")
        if not path.isascii() and not info.flag_bits & 0x800:
            with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
                path = path.encode("cp437").decode()
        if not path.startswith("/") and path[1:3] != ":/" and "/../" not in f"/{path}":
            top.members.append((path, info))
    return top


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}


def encodable(text: str) -> str:
    """File names and JSON can hold lone surrogates, which nothing downstream can encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_lines(text: str) -> str:
    """Encodable, and with \\n for every kind of line end."""
    return encodable(text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text)


def printable(name: str) -> str:
    """As one line that a terminal shows and does not obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], encodable(name))
