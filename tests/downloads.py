"""Builds class downloads as each learning management system lays them out.

Files are `{path: text or bytes}`. Each layout takes `Student`s and returns the download's
files; `save_zip` or `support.write` puts those on disk.
"""

import io
import json
import re
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Student:
    name: str  # "Mira Voss"
    id: int  # Canvas's user id, Moodle's participant id
    files: dict
    late: bool = False
    submitted: str = "2026-10-01 18:00:00"  # UTC
    partners: tuple = ()  # other Students, in a Gradescope group

    @property
    def login(self):
        return re.sub(r"\W", "", self.name.lower())

    @property
    def email(self):
        return f"{self.login}@example.edu"

    @property
    def sis_id(self):
        return f"{self.id:06}"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files, compression="gz", date=1_790_000_000):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            content = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), date
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def on_day(day, files):
    """For `zipped`: the same files, saved on that day of October 2026."""
    return {zipfile.ZipInfo(name, (2026, 10, day, 12, 0, 0)): files[name] for name in files}


def save_zip(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(zipped(files))
    return Path(path)


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def loose(files):
    """As uploaded one by one: no folders."""
    return {name.rpartition("/")[2]: content for name, content in files.items()}


def markdown(text):
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def question(number, answer="[FILL THIS IN]"):
    return markdown(f"## Inline Question {number}\n\nWhy?\n\n## Answer:\n\n{answer}")


def notebook(*cells):
    """A string is a code cell."""
    code = {"cell_type": "code", "outputs": [], "execution_count": None}
    cells = [markdown(cell) | code if isinstance(cell, str) else cell for cell in cells]
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 0},
        indent=1,
        ensure_ascii=False,
    )


def plain(students):
    return {k: v for s in students for k, v in under(s.login, s.files).items()}


def canvas(students):
    files = {}
    for student in students:
        name = re.sub(r"\W", "", "".join(reversed(student.name.lower().rsplit(" ", 1))))
        owner = f"{name}{'_LATE' if student.late else ''}_{student.id}"
        for index, (file, content) in enumerate(loose(student.files).items()):
            files[f"{owner}_{9_000_000 + 100 * student.id + index}_{file}"] = content
    return files


def moodle(students, flat=False):
    return {
        f"{s.name.replace('_', ' ')}_{s.id}_assignsubmission_file{'_' if flat else '/'}{file}": data
        for s in students
        for file, data in loose(s.files).items()
    }


def gradescope(students):
    files, lines = {}, ["---"]
    for student in students:
        folder = f"submission_{9000 + len(lines)}"
        files |= under(folder, student.files)
        lines += [f"{folder}:", "  :submitters:"]
        for who in (student, *student.partners):
            lines += [f"  - :name: {json.dumps(who.name, ensure_ascii=False)}"]
            lines += [f"    :sid: '{who.sis_id}'", f"    :email: {who.email}"]
        lines += [f"  :created_at: {student.submitted}.000000000 Z", "  :score: 0.0"]
    files["submission_metadata.yml"] = "\n".join(lines) + "\n"
    return under("assignment_77_export", files)


def nbgrader(students, assignment="batchnorm"):
    files = {}
    for student in students:
        stamp = {"timestamp.txt": f"{student.submitted}.000000 UTC"}
        files |= under(f"submitted/{student.login}/{assignment}", student.files | stamp)
    return files
