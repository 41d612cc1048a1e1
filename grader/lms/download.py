"""Recognises a class's download and says which of its files are whose."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.errors import GraderError
from grader.intake.archives import is_archive
from grader.intake.entry import Entry, class_folder
from grader.intake.storage import Node, OnDisk, Route, Unreadable, is_clutter, printable, reading
from grader.lms import plain
from grader.lms.systems import SYSTEMS, nbgrader
from grader.model.manifest import Manifest

__all__ = ["Download", "Entry", "find_entries"]

MAX_WRAPPERS = 10
# `~` is kept for the mark that sets a changed name apart from every unchanged one.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*~\ud800-\udfff\u202a-\u202e]|^[. ]|[. ]\Z'
    r"|^(?=(?i:con|prn|aux|nul|(com|lpt)[\d¹²³]|conin\$|conout\$) *(\.|$))"
)


@dataclass
class Download:
    layout: str  # in words, for the TA
    entries: list[Entry]  # sorted by student
    strays: list[str]  # files that belong to nobody, with why
    subfolders: list[str] = field(default_factory=list)  # if each is another assignment's


def find_entries(
    path: Path, manifest: Manifest, skip: Collection[Path] = (), subfolder: str = ""
) -> Download:
    """Reads names only, and the system's own files. `skip`: the staff's folders, if inside.

    `subfolder` applies only if some student has it, since a file sent later comes without.
    """
    if not path.exists():
        raise GraderError(f"{path} does not exist")
    skipped = tuple(os.path.realpath(folder) for folder in skip)
    with reading(f"{path}:"):
        download = _recognise(os.path.realpath(path), manifest, skipped)
    if not download.entries:
        raise GraderError(
            f"{path} holds no submissions. Pass the download from your LMS, "
            "or a folder with one subfolder, archive or notebook a student."
            + "".join(f"\n  {stray}" for stray in download.strays[:5])
        )
    _name_safely(download.entries)
    if subfolder:
        download.entries = narrowed(download.entries, subfolder) or download.entries
    download.entries.sort(key=lambda entry: entry.student)
    return download


def narrowed(entries: list[Entry], subfolder: str) -> list[Entry]:
    """Those who have that folder, each with that folder alone."""
    folder = class_folder(entries[0].download, entries[0].route).children()
    kept = []
    for entry in entries:
        items = {
            item: name
            for item, name in entry.items.items()
            if name and item in folder and subfolder in _folders_in(folder[item])
        }
        if items:
            kept.append(replace(entry, items=items, subfolder=subfolder))
    return kept


def _recognise(path: str, manifest: Manifest, skip: tuple[str, ...]) -> Download:
    """Looks through wrapper folders and zips for a known layout; otherwise it is a plain one."""
    route: Route = ()
    folder = _visible(class_folder(path, route), skip)
    outermost, in_zip = (path, route, folder), not os.path.isdir(path)
    for _ in range(MAX_WRAPPERS):
        if download := _known_layout(folder, Path((path, *route)[-1]).name):
            return _located(download, path, route, skip)
        inner = nbgrader.inside_course(folder) or [
            name for name, node in folder.items() if plain.could_be_work(name, node)
        ]
        if len(inner) != 1:
            break
        node, route = folder[inner[0]], (*route, inner[0])
        if not node.is_folder and not (node.is_file and is_archive(inner[0])):
            break
        if isinstance(node, OnDisk) and node.is_file:
            path, route = node.path, ()
        try:
            with reading(printable(inner[0])):
                folder = _visible(class_folder(path, route), skip)
        except Unreadable:
            break  # a class of one, whose result will name the cause
        # Zipping a folder wraps it in its own name, but a lone folder on disk is a student.
        in_zip = in_zip and node.is_folder and not plain.handout_files(folder, manifest)
        if in_zip:
            outermost = (path, route, folder)
    path, route, folder = outermost
    download = Download("a plain folder", *plain.entries_and_strays(folder, manifest))
    return _located(download, path, route, skip)


def _located(download: Download, path: str, route: Route, skip: tuple[str, ...]) -> Download:
    for entry in download.entries:
        entry.download, entry.route, entry.skip = path, route, skip
    return download


def _visible(folder: Node, skip: tuple[str, ...]) -> dict[str, Node]:
    def staff_only(node: Node) -> bool:
        if not isinstance(node, OnDisk) or not node.is_folder:
            return False
        above = any(path.startswith(node.path + os.sep) for path in skip)
        return node.path in skip or (above and not _visible(node, skip))

    children = sorted(folder.children().items())
    return {name: node for name, node in children if not is_clutter(name) and not staff_only(node)}


def _known_layout(folder: dict[str, Node], name: str) -> Download | None:
    for system in SYSTEMS:
        if not (entries := system.entries(folder, name)):
            continue
        claimed = {item for entry in entries for item in entry.items}
        rest = [item for item in folder if item not in claimed and item not in system.own_files]
        unclaimed_work = sum(plain.could_be_work(item, folder[item]) for item in rest)
        if system.by_chance and len(claimed) < unclaimed_work:
            continue
        for entry in entries:
            entry.lms = system.name
        why = f"nothing in {system.download} says whose it is"
        download = Download(
            system.download, entries, [f"{printable(item)}: {why}" for item in rest]
        )
        if system.has_subfolders:
            download.subfolders = sorted({n for item in claimed for n in _folders_in(folder[item])})
        return download
    return None


def _folders_in(node: Node) -> list[str]:
    try:
        children = node.children() if node.is_folder else {}
    except OSError:
        return []  # that student's result names the cause
    return [name for name, child in children.items() if child.is_folder and not is_clutter(name)]


def _name_safely(entries: list[Entry]) -> None:
    """A name changes only if it must, and then by a mark that depends on no other student."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).upper().casefold())

    spellings = Counter(entry.student for entry in entries)
    counts = Counter(folded(entry.student) for entry in entries)
    for entry in entries:
        name = entry.student
        safe = _UNSAFE.sub("_", name).encode()[:100].decode(errors="ignore")
        clash = counts[folded(name)] > 1
        if clash:
            entry.held.append(
                f"Another submission is also named {printable(name)}. "
                "Accept each that counts, and drop any other."
            )
        if clash or safe != name or not name:
            identity = min(entry.items) if spellings[name] > 1 else name
            mark = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:8]
            entry.student = f"{safe}~{mark}"
