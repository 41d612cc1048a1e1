"""Writes the zips that pass between staff and students."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

from grader.errors import GraderError
from grader.files import write_atomically


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # with no date, so the same files give the same zip
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write_zip(out: Path, files: Mapping[str, bytes]) -> None:
    if out.suffix.lower() != ".zip":  # a slip of the shell must not overwrite somebody's work
        raise GraderError(f"the name of the zip must end in .zip, and {out} does not")
    write_atomically(out, zipped(files))
