"""The system calls that confined code may make on Linux. libseccomp compiles the filter."""

import errno
import fcntl
import os

# Every other call fails: sockets, processes, threads, signals, chmod, truncate, io_uring.
_ALLOWED = """
    read readv pread64 write writev close lseek getdents64 getcwd
    fstat newfstatat statx stat lstat readlink readlinkat
    mmap munmap mremap mprotect madvise brk futex sched_yield sched_getaffinity getcpu sysinfo
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    clock_gettime clock_getres gettimeofday time times getrusage clock_nanosleep nanosleep
    getrandom getpid gettid getuid geteuid getgid getegid uname exit exit_group
"""


class CallFilter:
    def __init__(self) -> None:
        try:
            import pyseccomp as seccomp
        except RuntimeError:
            raise OSError(
                "libseccomp is missing (`apt install libseccomp2`, `dnf install libseccomp`)"
            ) from None
        self._filter = rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

        def allow(name: str, *equal: tuple[int, int]) -> None:
            conditions = [seccomp.Arg(number, seccomp.EQ, value) for number, value in equal]
            rules.add_rule(seccomp.ALLOW, name, *conditions)

        for name in _ALLOWED.split():
            allow(name)
        # Opening for reading only: O_TRUNC empties a file even then, and Landlock ABI 1 allows it.
        changing = os.O_ACCMODE | os.O_TRUNC | os.O_CREAT
        rules.add_rule(seccomp.ALLOW, "openat", seccomp.Arg(2, seccomp.MASKED_EQ, changing, 0))
        rules.add_rule(seccomp.ALLOW, "open", seccomp.Arg(1, seccomp.MASKED_EQ, changing, 0))
        for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL):  # F_SETOWN would signal
            allow("fcntl", (1, command))
        allow("fcntl", (1, fcntl.F_DUPFD_CLOEXEC))  # as mmap does with a data file
        # OpenMP aborts unless it can place its own thread and read its own limits.
        allow("sched_setaffinity", (0, 0))
        allow("prlimit64", (0, 0), (2, 0))
        rules.add_rule(seccomp.ERRNO(errno.ENOTTY), "ioctl")

    def load(self) -> None:
        try:
            self._filter.load()
        except OSError:
            raise OSError("this kernel or container does not allow seccomp filters") from None
