"""Linux without Landlock: bubblewrap lays out a file system that holds only what may be read.

Starting Python in it for each child would import numpy each time. So bubblewrap runs `cat`, and
the child, already forked, moves into the namespaces that it made.
"""

import contextlib
import ctypes
import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from subprocess import PIPE, Popen, run

from grader.sandbox.confine.readable import OWN_MAPS, Readable

# The server has no PATH. conda installs programs beside Python.
_FOLDERS = f"{sys.prefix}/bin:{sys.base_prefix}/bin:/usr/local/bin:{os.defpath}"
_libc = ctypes.CDLL(None, use_errno=True)


def _program(name: str) -> str:
    if not (path := shutil.which(name, path=_FOLDERS)):
        raise OSError(f"{name} is not installed")
    return path


def obstacle(folders: Sequence[Path]) -> str | None:
    try:
        command = [_program("bwrap"), "--unshare-user", "--ro-bind", "/", "/", _program("cat")]
    except OSError:
        return "bubblewrap is not installed"
    tried = run(command, input="", capture_output=True, text=True)
    if tried.returncode:
        return f"bubblewrap may not make a user namespace ({tried.stderr.strip().rstrip('.')})"
    return None


def _bind(paths: Sequence[Path | str]) -> list[str]:
    return [word for path in paths for word in ("--ro-bind", str(path), str(path))]


def _links(readable: Readable) -> list[str]:
    """The symbolic links on the way to what is readable, such as /lib, less those bound with it."""

    def bound(path: Path) -> bool:
        if any(path.is_relative_to(package) for package in readable.packages):
            return True
        in_sites = any(path.is_relative_to(site) for site in readable.sites)
        return not in_sites and any(path.is_relative_to(folder) for folder in readable.system)

    steps = {step for path in readable.named for step in (path, *path.parents)}
    links = {step.parent.resolve() / step.name for step in steps if step.is_symlink()}
    return [
        word
        for link in sorted(links)
        if not bound(link)
        for word in ("--symlink", str(link.resolve()), str(link))
    ]


class Files:
    def __init__(self, readable: Readable) -> None:
        self._command = [_program("bwrap"), "--unshare-user", *_bind(readable.system)]
        for site in readable.sites:
            self._command += ["--tmpfs", str(site)]
        self._command += [*_bind(readable.packages), *_links(readable)]
        self._command += ["--ro-bind", _program("cat"), "/cat"]

    def restrict(self, own_folder: str | None) -> None:
        own = _bind([own_folder] if own_folder else [])
        own += ["--ro-bind", f"/proc/{os.getpid()}/maps", OWN_MAPS]
        told, tells = os.pipe()
        command = [*self._command, *own, "--info-fd", str(tells), "/cat"]
        with Popen(command, 0, stdin=PIPE, stdout=PIPE, stderr=PIPE, pass_fds=[tells]) as cat:
            assert cat.stdin and cat.stdout and cat.stderr
            os.close(tells)
            with open(told, "rb") as answer:
                info = answer.read()
            with contextlib.suppress(BrokenPipeError):
                cat.stdin.write(b".")
            if not cat.stdout.read(1):  # once it echoes, the file system is complete
                raise OSError(cat.stderr.read().decode(errors="replace").strip())
            _join(json.loads(info)["child-pid"])
        os.chdir(own_folder or "/")


def _join(pid: int) -> None:
    with open(f"/proc/{pid}/ns/user", "rb") as user, open(f"/proc/{pid}/ns/mnt", "rb") as mounts:
        for namespace in (user, mounts):
            if _libc.setns(namespace.fileno(), 0):
                cause = os.strerror(ctypes.get_errno())
                raise OSError(f"bubblewrap's namespaces cannot be joined ({cause})")
