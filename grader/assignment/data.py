"""An assignment's data: the files of its starter that code may read, and the folder it runs in."""

import os
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

_CLUTTER = {"__pycache__", ".ipynb_checkpoints", ".DS_Store", ".git"}
_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGING = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.truncate": 1, "os.rename": 2}
_GUARDED = threading.local()
_ONE_AT_A_TIME = threading.RLock()


def files_in(starter: Path) -> dict[str, Path]:
    """By path in the handout. Links are followed, since large data often lies elsewhere."""
    found = {}
    for folder, folders, names in os.walk(starter, followlinks=True):
        here = Path(folder)
        leads_back = [
            name for name in folders if here.resolve().is_relative_to((here / name).resolve())
        ]
        folders[:] = set(folders) - _CLUTTER - set(leads_back)
        for path in (here / name for name in names if name not in _CLUTTER):
            if path.is_file():
                found[path.relative_to(starter).as_posix()] = path
    return dict(sorted(found.items()))


def data_in(starter: Path | None) -> dict[str, Path]:
    """All but code, notebooks and the README."""
    files = files_in(starter).items() if starter else ()
    return {
        n: path for n, path in files if path.suffix not in (".py", ".ipynb") and n != "README.md"
    }


def linked_from(starter: Path | None) -> list[Path]:
    """The links in it that lead to data, for a sandbox to let through."""
    steps = {step for name in data_in(starter) for step in (Path(name), *Path(name).parents[:-1])}
    return sorted(starter / step for step in steps if starter and (starter / step).is_symlink())


def checksum(path: Path) -> int:
    """The same whichever line endings git or an editor has given the file."""
    total = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            total = zlib.crc32(chunk.replace(b"\r", b""), total)
    return total


def checksums(starter: Path | None) -> dict[str, int]:
    return {name: checksum(path) for name, path in data_in(starter).items()}


@contextmanager
def working_in(folder: Path | None) -> Iterator[None]:
    """For staff's code. Threads share the working folder and the random generators."""
    with _ONE_AT_A_TIME, chdir(folder) if folder else nullcontext():
        yield


def guard(folder: Path) -> None:
    """Keeps unconfined code from changing the data by accident, for the rest of this process."""
    sys.addaudithook(partial(_refuse_changes, folder))


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """The same for the working folder, for a while and in this thread."""
    _watch_guarded()
    before = getattr(_GUARDED, "folder", None)
    _GUARDED.folder = Path.cwd()
    try:
        yield
    finally:
        _GUARDED.folder = before


@cache
def _watch_guarded() -> None:
    def refuse_if_guarded(event: str, arguments: tuple[Any, ...]) -> None:
        if folder := getattr(_GUARDED, "folder", None):
            _refuse_changes(folder, event, arguments)

    sys.addaudithook(refuse_if_guarded)  # a hook cannot be removed


def _refuse_changes(folder: Path, event: str, arguments: tuple[Any, ...]) -> None:
    if event in _CHANGING or (event == "open" and arguments[2] & _WRITING):
        for path in arguments[: _CHANGING.get(event, 1)]:
            if isinstance(path, int):
                continue
            if Path(os.path.abspath(os.fsdecode(path))).is_relative_to(folder):
                raise PermissionError(1, "Operation not permitted", os.fsdecode(path))
