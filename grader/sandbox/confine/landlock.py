"""Linux 5.13 and later: the kernel's own Landlock."""

import os
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, AccessNet, Ruleset

from grader.sandbox.confine.readable import OWN_MAPS, Readable

# The rights of Landlock ABI 1, whatever the kernel offers: one policy, tested once.
_HANDLED = AccessFS((1 << 13) - 1)
_FOLDER = AccessFS.READ_FILE | AccessFS.READ_DIR
Grant = tuple[str, AccessFS]


def obstacle(folders: Sequence[Path]) -> str | None:
    try:
        if not landlockpy.supported():
            return "this kernel has no Landlock"
    except OSError:
        return "this container forbids Landlock"
    python = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
    # Landlock binds the thread that asks, so a thread can try it and end.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_try_reading, [*python, *folders]).result()


def _try_reading(paths: Sequence[Path]) -> str | None:
    """Some file systems lose a grant, as WSL's /mnt/c does."""
    folders = [str(path) for path in paths if path.is_dir() and os.access(path, os.R_OK)]
    try:
        _enforce((folder, _FOLDER) for folder in folders)
    except OSError as error:
        return f"Landlock fails here ({error})"
    for folder in folders:
        try:
            os.scandir(folder).close()
        except PermissionError:
            return f"Landlock does not work on the file system of {folder}"
    return None


def _enforce(grants: Iterable[Grant]) -> None:
    with Ruleset(handled_fs=_HANDLED, handled_net=AccessNet.NONE, best_effort=False) as rules:
        for path, rights in grants:
            with suppress(FileNotFoundError):
                rules.allow_path(path, rights)
        rules.restrict()


def _around(path: Path, sites: Sequence[Path]) -> Iterator[Path]:
    """Rules only grant, so a folder with an exception is granted entry by entry."""
    if not any(site.is_relative_to(path) for site in sites):
        yield path
    elif path not in sites:
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _around(entry, sites)


class Files:
    def __init__(self, readable: Readable) -> None:
        landlockpy.supported()  # finds libc now, not in every child
        paths = [part for path in readable.system for part in _around(path, readable.sites)]
        self._grants = [
            (str(path), _FOLDER if path.is_dir() else AccessFS.READ_FILE)
            for path in paths + readable.packages
        ]
        for path in readable.system + readable.sites:
            if path.is_dir():  # importing lists the folders that it searches
                self._grants.append((str(path), AccessFS.READ_DIR))
        self._grants.append((OWN_MAPS, AccessFS.READ_FILE))

    def restrict(self, own_folder: str | None) -> None:
        _enforce([*self._grants, (own_folder, _FOLDER)] if own_folder else self._grants)
