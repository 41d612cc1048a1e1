"""Linux 5.13 and later: the kernel's own Landlock."""

import os
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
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
        with _ruleset((folder, _FOLDER) for folder in folders) as rules:
            rules.restrict()
    except OSError as error:
        return f"Landlock fails here ({error})"
    for folder in folders:
        try:
            os.scandir(folder).close()
        except PermissionError:
            return f"Landlock does not work on the file system of {folder}"
    return None


def _ruleset(grants: Iterable[Grant]) -> Ruleset:
    rules = Ruleset(handled_fs=_HANDLED, handled_net=AccessNet.NONE, best_effort=False)
    for path, rights in grants:
        with suppress(FileNotFoundError):
            rules.allow_path(path, rights)
    return rules


def _reading(paths: Iterable[Path]) -> list[Grant]:
    return [(str(path), _FOLDER if path.is_dir() else AccessFS.READ_FILE) for path in paths]


def _around(path: Path, sites: Sequence[Path]) -> Iterator[Path]:
    """Rules only grant, so a folder with an exception is granted entry by entry."""
    if not any(site.is_relative_to(path) for site in sites):
        yield path
    elif path not in sites:
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _around(entry, sites)


class Files:
    """A child can read only what two rulesets both grant.

    One keeps it out of site-packages. That takes hundreds of rules, so all children share it.
    The other is the child's own, and grants the system's folders whole.
    """

    def __init__(self, readable: Readable) -> None:
        sites = readable.sites
        self._sites = tuple(f"{path}/" for path in sites)
        # Importing lists the folders that it searches.
        listed = [(str(path), AccessFS.READ_DIR) for path in sites if path.is_dir()]
        self._grants = [*_reading(readable.system + readable.packages), *listed]
        self._grants.append((OWN_MAPS, AccessFS.READ_FILE))

        parts = [part for path in readable.system for part in _around(path, sites)]
        listed += [(str(path), AccessFS.READ_DIR) for path in readable.system if path.is_dir()]
        self._shared = _ruleset([*_reading([*parts, *readable.packages, Path("/proc")]), *listed])

    def restrict(self, own_folder: str | None) -> None:
        own = [(own_folder, _FOLDER)] if own_folder else []
        with self._shared as shared, _ruleset([*self._grants, *own]) as rules:
            if own_folder:
                with suppress(FileNotFoundError):
                    shared.allow_path(self._clear_of_sites(own_folder), _FOLDER)
            shared.restrict()
            rules.restrict()

    def _clear_of_sites(self, own_folder: str) -> str:
        """The widest such folder around it, so that one shared rule serves a whole class."""
        for folder in accumulate(f"{name}/" for name in own_folder.split("/")):
            holds_one = any(site.startswith(folder) for site in self._sites)
            if not holds_one and not folder.startswith(self._sites):
                return folder
        return own_folder
