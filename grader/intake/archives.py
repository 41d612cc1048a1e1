"""Opens zips and tar archives. A tar is repacked as a zip, so that there is one kind of folder."""

import math
import re
import shutil
import stat
import time
from dataclasses import dataclass
from typing import IO, Any
lazy import tarfile
lazy import tempfile
lazy import zipfile
lazy from tarfile import TarInfo
lazy from zipfile import ZipInfo

from grader.intake.storage import MB, InZip, Unreadable, open_zip

# A copy of a.tar.gz is named a.tar-1.gz or a.tar (1).gz.
_SUFFIX = re.compile(
    r"\.(?:(?P<zip>zip)|(?P<closed>rar|7z)|tar|tgz|tbz2?|txz|tar[^.]{0,9}\.(?:gz|bz2|xz))\Z", re.I
)
_CODE = (".py", ".ipynb", ".py.txt", ".ipynb.txt", ".ipynb.json")
_RECORDS = ("grader.toml", "timestamp.txt")
_ZIP_YEARS = (315_619_200, 4_102_444_800)  # 1980 to 2100, as Unix times


@dataclass
class Bounds:
    """What is left of one submission's limits."""

    size: float = math.inf
    names: float = math.inf
    name_list: int | None = None  # bytes
    unpacked: int = 0  # what a tar took of `size`: it cannot be listed without unpacking it


def is_archive(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def archive_stem(name: str) -> str:
    return _SUFFIX.sub("", name)


def is_wanted(name: str) -> bool:
    """Whether a submission's file of this name is ever read."""
    return name.lower().endswith(_CODE) or name in _RECORDS or is_archive(name)


def open_archive(name: str, raw: IO[bytes], bounds: Bounds | None = None) -> InZip:
    """Without `bounds` it is the class's download, which has no limits."""
    suffix = _SUFFIX.search(name)
    if suffix is None or suffix["zip"]:
        return open_zip(raw, bounds.name_list if bounds else None)
    with raw:
        if suffix["closed"]:
            raise Unreadable("is a kind of archive that is not read; make it a zip or a tar")
        return open_zip(_tar_as_zip(raw, bounds or Bounds(), with_data=bounds is None))


def _tar_as_zip(raw: IO[bytes], bounds: Bounds, with_data: bool) -> IO[bytes]:
    """One pass, since going back in a compressed tar means unpacking it from its start."""

    class Member(tarfile.TarInfo):
        def _proc_member(self, archive: tarfile.TarFile) -> Any:
            """tarfile's hook for subclasses. It reads a header whole, whatever its size."""
            if self.type == tarfile.GNUTYPE_SPARSE or (not self.isreg() and self.size > MB):
                raise Unreadable("holds a sparse file or a header of over 1 MB")
            return super()._proc_member(archive)  # type: ignore[misc]

    repacked = tempfile.SpooledTemporaryFile(32 * MB)  # noqa: SIM115 (its members keep it open)
    listed = 0
    try:
        with (
            tarfile.open(fileobj=raw, tarinfo=Member) as tar,
            zipfile.ZipFile(repacked, "w") as archive,
        ):
            for count, member in enumerate(tar, 1):
                listed += member.offset_data - member.offset - tarfile.BLOCKSIZE
                if member.offset_data + member.size > bounds.size:
                    raise Unreadable("unpacks to more than the limit for a submission")
                if count > bounds.names or listed > (bounds.name_list or math.inf):
                    raise Unreadable("holds too many files")
                bounds.unpacked = member.offset_data + member.size
                if member.isdir():
                    continue
                with archive.open(_zip_member(member), "w", force_zip64=True) as copy:
                    needed = with_data or is_wanted(member.name.rpartition("/")[2])
                    if needed and member.isreg() and (content := tar.extractfile(member)):
                        shutil.copyfileobj(content, copy)
    except tarfile.TarError, EOFError:
        raise Unreadable("is damaged or is not a tar archive") from None
    return repacked


def _zip_member(member: TarInfo) -> ZipInfo:
    earliest, latest = _ZIP_YEARS
    saved = time.localtime(min(max(member.mtime, earliest), latest))
    info = ZipInfo(member.name.encode(errors="replace").decode(), saved[:6])
    info.external_attr = (stat.S_IFREG if member.isreg() else stat.S_IFLNK) << 16
    return info
