"""Submissions made from the reference, and the real command to run them with."""

import subprocess
import sys
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.assignment.regions import definitions
from grader.model.submission import Source, Submission

ROOT = Path(__file__).resolve().parents[1]
ASSIGNMENT = find_assignment("batchnorm")
REFERENCE = read_reference(ROOT / "reference", ASSIGNMENT)
LAYERS, NET = ASSIGNMENT.manifest.files


def solution(*edits, mistakes=()):
    """The handout's Python files, solved. An edit is (old, new) or (function, old, new)."""
    forms = [next(form for form in REFERENCE.forms if form.mistake == name) for name in mistakes]
    files = ASSIGNMENT.starter | REFERENCE.sources(forms, ASSIGNMENT)
    for *function, old, new in edits:
        file = (
            ASSIGNMENT.homes[function[0]] if function else LAYERS if old in files[LAYERS] else NET
        )
        text = definitions(files[file])[function[0]].text if function else files[file]
        assert old in text, old
        files[file] = files[file].replace(text, text.replace(old, new, 1))
    return files


def starting_with(function, code, files=None):
    """The solution, with `code` as the first lines of one of its functions."""
    files = dict(files or solution())
    text = definitions(files[LAYERS])[function].text
    head, mark, body = text.rpartition('"""\n')
    lines = "".join(f"    {line}\n" for line in code.splitlines())
    files[LAYERS] = files[LAYERS].replace(text, head + mark + lines + body)
    return files


def submission(files, student="mira", folder=None):
    return Submission(student, {file: Source(text, file) for file, text in files.items()}, folder)


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def grader(*args, cwd=ROOT, **options):
    command = [sys.executable, "-m", "grader", *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)


def lost(result):
    """The points lost, by part."""
    parts = result["parts"].items()
    return {n: p["max_score"] - p["score"] for n, p in parts if p["score"] != p["max_score"]}


def named(result):
    return {mistake for part in result["parts"].values() for mistake in part["mistakes"]}


def pointed_at(result, files):
    """The text of the first line of each fault."""
    return [
        files[fault["file"]].split("\n")[fault["lines"][0] - 1].strip()
        for fault in result["faults"]
        if fault["lines"]
    ]
