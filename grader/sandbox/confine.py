"""What Linux enforces on a submission: Landlock for files, seccomp for all else."""

import errno
import fcntl
import os
import site
import sysconfig
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import landlockpy
import seccompy
from landlockpy import AccessFS, AccessNet, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter
from seccompy.syscalls import syscall_nr

from grader.model.result import Confinement

NOBODY = 65534
# The rights of Landlock ABI 1, whatever the kernel offers: one policy, tested once.
_HANDLED = AccessFS((1 << 13) - 1)
_FOLDER = AccessFS.READ_FILE | AccessFS.READ_DIR
_SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
# Every other call fails: sockets, processes, threads, signals, chmod, truncate, io_uring.
_SYSCALLS = """
    read readv pread64 write writev close lseek getdents64 getcwd
    fstat newfstatat statx stat lstat readlink readlinkat
    mmap munmap mremap mprotect madvise brk futex sched_yield sched_getaffinity
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres gettimeofday time times getrusage clock_nanosleep nanosleep
    getrandom getpid gettid getuid geteuid getgid getegid uname exit exit_group
"""


def readable_roots(imports: Iterable[str]) -> list[Path]:
    """The Python installation: never a whole prefix, which may be a checkout or a home."""
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), *_SYSTEM_LIBRARIES]
    packages = [import_module(name) for name in imports]
    folders += [folder for package in packages for folder in getattr(package, "__path__", ())]
    # conda and pyenv keep the libraries of extension modules beside the standard library.
    libraries = Path(paths["stdlib"]).parent.glob("*.so*")
    roots = {path.resolve() for path in [*map(Path, folders), *libraries] if path.exists()}
    return sorted(root for root in roots if roots.isdisjoint(root.parents))


class Walls:
    """Prepared once, then raised in each forked child while it has one thread."""

    def __init__(self, confinement: Confinement, imports: Iterable[str]) -> None:
        self.confinement = confinement
        # Asking also makes each binding find libc, which it could not do once confined.
        self.has_landlock, self.has_seccomp = landlockpy.supported(), seccompy.supported()
        self.roots = [(str(root), _rights(root)) for root in readable_roots(imports)]
        self.filter = Filter(default=Action.ERRNO | errno.EPERM)
        for name in _SYSCALLS.split():
            try:
                self.filter.allow(syscall_nr(name))
            except ValueError:
                continue  # an old call that this architecture never had
        # Opening for reading only: O_TRUNC empties a file even then, and ABI 1 allows it.
        changing = os.O_ACCMODE | os.O_TRUNC | os.O_CREAT
        self.filter.allow("openat", args=[ArgCmp(2, CmpOp.MASKED_EQ, 0, mask=changing)])
        for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL):  # F_SETOWN would signal
            self.filter.allow("fcntl", args={1: command})
        self.filter.errno("ioctl", errno.ENOTTY)
        assert self.filter.program  # compiled now, not in every child

    def restrict_files(self, own_folder: str | None) -> None:
        if self.confinement == "user":
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            for path, _ in self.roots:  # else an honest import would fail, and cost points
                if not os.access(path, os.R_OK):
                    raise OSError(f"the user nobody cannot read {path}, which is part of Python")
            return
        if not self.has_landlock:
            raise OSError("this kernel has no Landlock, or it is switched off")
        own = [(own_folder, _FOLDER)] if own_folder else []
        with Ruleset(handled_fs=_HANDLED, handled_net=AccessNet.NONE, best_effort=False) as rules:
            for path, rights in self.roots + own:
                rules.allow_path(path, rights)
            rules.restrict()

    def restrict_calls(self) -> None:
        if not self.has_seccomp:
            raise OSError("this kernel has no seccomp filters")
        self.filter.load()


def _rights(path: Path) -> AccessFS:
    return _FOLDER if path.is_dir() else AccessFS.READ_FILE
