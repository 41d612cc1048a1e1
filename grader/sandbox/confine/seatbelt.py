"""macOS: a Seatbelt profile that denies all but reading. The self-test decides if it holds."""

import ctypes
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from grader.sandbox.confine.readable import Readable

_START = """\
(version 1)
(deny default)
(deny process-info*)
(allow process-info* (target self))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os"))
(allow file-read* file-write-data (literal "/dev/null"))
"""


def obstacle(folders: Sequence[Path]) -> str | None:
    return None if hasattr(ctypes.CDLL(None), "sandbox_init") else "this macOS has no Seatbelt"


def _rules(action: str, test: str, paths: Iterable[Path]) -> str:
    quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in paths)
    return "".join(f'({action} ({test} "{path}"))\n' for path in quoted)


def profile(readable: Readable, own_folder: str | None) -> str:
    """Of the rules that match a path, the last one decides."""
    own = [Path(own_folder)] if own_folder else []
    on_the_way = {step for path in readable.named + own for step in (path, *path.parents)}
    on_the_way |= {step for path in readable.named for step in path.resolve().parents}
    return (
        _START
        + _rules("allow file-read*", "subpath", readable.system)
        + _rules("deny file-read*", "subpath", readable.sites)
        + _rules("allow file-read*", "literal", readable.sites)
        + _rules("allow file-read*", "subpath", readable.packages + own)
        + _rules("allow file-read-metadata", "literal", sorted(on_the_way))
    )


class Files:
    def __init__(self, readable: Readable) -> None:
        self._readable = readable
        np.ones((64, 64)) @ np.ones((64, 64))  # Accelerate sets itself up on first use

    def restrict(self, own_folder: str | None) -> None:
        text = profile(self._readable, own_folder).encode()
        error = ctypes.c_char_p()
        if ctypes.CDLL(None).sandbox_init(text, ctypes.c_uint64(0), ctypes.byref(error)):
            cause = (error.value or b"").decode(errors="replace")
            raise OSError(f"Seatbelt refused the profile: {cause}")
