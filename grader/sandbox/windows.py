"""What Windows has in place of resource limits and signals: job objects and events."""

import sys

assert sys.platform == "win32"

import ctypes
import faulthandler
import os
import threading
from ctypes import wintypes
from typing import IO, Any

import psutil

_EXTENDED_LIMITS = 9  # JobObjectExtendedLimitInformation
_LIMIT_PROCESS_MEMORY, _DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x100, 0x400, 0x2000
_SET_QUOTA_AND_TERMINATE = 0x101
_FOREVER = 0xFFFFFFFF
_ACCESS_VIOLATION, _FIRST_FAULT, _ABORTED = 0xC0000005, 0xC0000000, 3
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
for _name in ("CreateJobObjectW", "CreateEventW", "OpenProcess"):
    getattr(_kernel, _name).restype = wintypes.HANDLE


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("PerProcessUserTimeLimit", wintypes.LARGE_INTEGER),
        ("PerJobUserTimeLimit", wintypes.LARGE_INTEGER),
        ("LimitFlags", wintypes.DWORD),
        ("MinimumWorkingSetSize", ctypes.c_size_t),
        ("MaximumWorkingSetSize", ctypes.c_size_t),
        ("ActiveProcessLimit", wintypes.DWORD),
        ("Affinity", ctypes.c_size_t),
        ("PriorityClass", wintypes.DWORD),
        ("SchedulingClass", wintypes.DWORD),
    )


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (
        ("BasicLimitInformation", _BasicLimits),
        ("IoInfo", ctypes.c_ulonglong * 6),
        ("ProcessMemoryLimit", ctypes.c_size_t),
        ("JobMemoryLimit", ctypes.c_size_t),
        ("PeakProcessMemoryUsed", ctypes.c_size_t),
        ("PeakJobMemoryUsed", ctypes.c_size_t),
    )


def _checked(result: int | None) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return wintypes.HANDLE(result)


def _job_for(pid: int, flags: int, memory: int = 0) -> wintypes.HANDLE:
    job: wintypes.HANDLE = _checked(_kernel.CreateJobObjectW(None, None))
    limits = _ExtendedLimits(_BasicLimits(LimitFlags=flags), ProcessMemoryLimit=memory)
    size = ctypes.sizeof(limits)
    _checked(_kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), size))
    process = _checked(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
    try:
        _checked(_kernel.AssignProcessToJobObject(job, process))
    finally:
        _kernel.CloseHandle(process)
    return job


def _where_event(pid: int) -> Any:
    """Whichever side comes second opens the event that the first made."""
    return _checked(_kernel.CreateEventW(None, False, False, f"grader-where-{pid}"))


class Job:
    """The parent's hold on a child. The child ends with it, however the parent ends."""

    def __init__(self, pid: int) -> None:
        self._job = _job_for(pid, _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        self._event = _where_event(pid)

    def ask_where(self) -> None:
        _kernel.SetEvent(self._event)

    def close(self) -> None:
        _kernel.CloseHandle(self._job)
        _kernel.CloseHandle(self._event)


def fault_name(exit_code: int) -> str | None:
    """The signal that would have ended it elsewhere."""
    if exit_code == _ACCESS_VIOLATION:
        return "SIGSEGV"
    return "SIGABRT" if exit_code >= _FIRST_FAULT or exit_code == _ABORTED else None


def limit_memory(extra_bytes: int) -> None:
    """In the child: this much beyond what it has committed already."""
    committed = psutil.Process().memory_info().vms
    flags = _LIMIT_PROCESS_MEMORY | _DIE_ON_UNHANDLED_EXCEPTION
    _job_for(os.getpid(), flags, committed + extra_bytes)


def tell_where_when_asked(replies: IO[bytes]) -> None:
    """In the child, which then ends."""
    event = _where_event(os.getpid())

    def wait() -> None:
        _kernel.WaitForSingleObject(event, wintypes.DWORD(_FOREVER))
        faulthandler.dump_traceback(replies, all_threads=True)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
