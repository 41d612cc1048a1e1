"""Fingerprints that tell a rerun what has changed."""

import hashlib
import os
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from grader.intake.storage import is_clutter
from grader.model.result import Result
from grader.model.submission import Submission

Digests = dict[str, str]
FAILED = "failed"  # in place of the grader's digest, so that the next run tries again


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


@cache
def grader_digest() -> str:
    package = Path(__file__).resolve().parents[1]
    files = sorted(path for path, _ in _walk(str(package), [str(package / "assignments")]))
    return digest([hashlib.sha256(Path(path).read_bytes()).digest() for path in files])


def submission_digests(submission: Submission) -> Digests:
    texts = {path: s.text.encode(errors="surrogatepass") for path, s in submission.sources.items()}
    code = sorted((path, hashlib.sha256(text).digest()) for path, text in texts.items())
    places = sorted((source.origin, source.cells) for source in submission.sources.values())
    return {
        "code": digest(code),
        "details": digest(replace(submission, sources={}, folder=None, dated=0), places),
        "attachment": str(submission.attachment),
        "dated": str(submission.dated),
    }


def still_holds(graded_from: Digests, now: Digests) -> bool:
    """The same work is not graded again for having been downloaded again."""
    ignored = dict.fromkeys(("dated", "download"), "")
    return graded_from | ignored == now | ignored


def attachment(result: Result) -> int:
    """Canvas's id of the newest file behind the result, or 0."""
    return int(result.get("digests", {}).get("attachment", 0))


def state_of(status: os.stat_result) -> tuple[int, int, int]:
    """Changes whenever the file is written, even if its date is then set back."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp(path: Path, skip: Collection[Path] = ()) -> str:
    """Changes when any file at or under the path does, and opens none of them."""
    files = _walk(str(path), list(map(str, skip))) if path.is_dir() else [(str(path), path.stat())]
    total = 0  # a sum, so that the order of listing does not matter
    for name, stat in files:
        total += int(digest(name, state_of(stat)), 16)
    return digest(total, sys.version)


def download_stamp(download: Path, out: Path, assignment: str, subfolder: str) -> str:
    """Of the hand-ins, and of what they are taken for."""
    return digest(stamp(download, [out]), assignment, subfolder)


def _walk(top: str, skip: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as children:
                for child in children:
                    if is_clutter(child.name) or child.path in skip:
                        continue
                    if child.is_dir(follow_symlinks=False):
                        folders.append(child.path)
                    else:
                        yield child.path, child.stat(follow_symlinks=False)
        except OSError:
            continue  # intake reports what cannot be read
