"""Recognises a class's download and says which of its files are whose."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from grader.errors import GraderError
from grader.intake import layouts
from grader.intake.entry import Entry, class_folder
from grader.intake.storage import Node, OnDisk, Route, Unreadable, is_clutter, printable, reading
from grader.model.manifest import Manifest

__all__ = ["Download", "Entry", "find_entries"]

MAX_WRAPPERS = 10
_LAYOUTS = {
    "a Gradescope export": layouts.gradescope,
    "a Moodle download": layouts.moodle,
    "a Canvas download": layouts.canvas,
}
_NBGRADER_COURSE = {"submitted", "source", "release", "autograded", "feedback"}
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


def find_entries(path: Path, manifest: Manifest, skip: Collection[Path] = ()) -> Download:
    """Reads names only, and Gradescope's metadata. `skip`: the staff's folders, if inside."""
    if not path.exists():
        raise GraderError(f"{path} does not exist")
    skipped = tuple(os.path.realpath(folder) for folder in skip)
    with reading(f"{path}:"):
        download = _recognise(os.path.realpath(path), manifest, skipped)
    if not download.entries:
        raise GraderError(
            f"{path} holds no submissions. Pass the download from Canvas, Moodle or Gradescope, "
            "or a folder with one subfolder, zip or notebook a student."
            + "".join(f"\n  {stray}" for stray in download.strays[:5])
        )
    _name_safely(download.entries)
    download.entries.sort(key=lambda entry: entry.student)
    return download


def _recognise(path: str, manifest: Manifest, skip: tuple[str, ...]) -> Download:
    """Looks through wrapper folders and zips for a known layout; otherwise it is a plain one."""
    route: Route = ()
    folder = _visible(class_folder(path, route), skip)
    plain, in_zip = (path, route, folder), not os.path.isdir(path)
    for _ in range(MAX_WRAPPERS):
        if download := _known_layout(folder, (path, *route)[-1], manifest):
            return _located(download, path, route, skip)
        folders = {name for name, node in folder.items() if node.is_folder}
        inner = [name for name in folder if _could_be_work(name, folder[name])]
        if "submitted" in folders and folders <= _NBGRADER_COURSE:
            inner = ["submitted"]
        if len(inner) != 1:
            break
        node, route = folder[inner[0]], (*route, inner[0])
        if not node.is_folder and not (node.is_file and inner[0].lower().endswith(".zip")):
            break
        if isinstance(node, OnDisk) and node.is_file:
            path, route = node.path, ()
        try:
            with reading(inner[0]):
                folder = _visible(class_folder(path, route), skip)
        except Unreadable:
            break  # a class of one, whose result will name the cause
        # Zipping a folder wraps it in its own name, but a lone folder on disk is a student.
        in_zip = in_zip and node.is_folder and not _handout_files(folder, manifest)
        if in_zip:
            plain = (path, route, folder)
    path, route, folder = plain
    return _located(_plain(folder, manifest), path, route, skip)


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


def _could_be_work(name: str, node: Node) -> bool:
    return not node.is_file or name.lower().endswith((".zip", ".ipynb"))


def _known_layout(folder: dict[str, Node], name: str, manifest: Manifest) -> Download | None:
    for layout, read in _LAYOUTS.items():
        entries = read(folder)
        claimed = {item for entry in entries for item in entry.items}
        rest = [item for item in folder if item not in claimed] if entries else []
        rest = [item for item in rest if item != layouts.GRADESCOPE_METADATA]
        certain = read is not layouts.canvas  # whose names a plain folder can match by chance
        if entries and (certain or len(claimed) >= sum(_could_be_work(i, folder[i]) for i in rest)):
            why = f"nothing in {layout} says whose it is"
            return Download(layout, entries, [f"{printable(item)}: {why}" for item in rest])
    if Path(name).stem != "submitted":
        return None
    download = _plain(folder, manifest)
    download.layout = "nbgrader's submitted folder"
    for entry in download.entries:
        entry.stamped = True
    return download


def _handout_files(folder: dict[str, Node], manifest: Manifest) -> set[str]:
    """The names by which this folder is itself somebody's handout."""
    found = set()
    for path in manifest.files:
        with suppress(KeyError, OSError, Unreadable):
            top, *rest = path.split("/")
            node = folder[top]
            for name in rest:
                node = node.child(name)
            found.add(top)
    return found and found | {name for name in folder if name == manifest.notebook}


def _plain(folder: dict[str, Node], manifest: Manifest) -> Download:
    download = Download("a plain folder", [], [])
    loose = _handout_files(folder, manifest)
    for name, node in folder.items():
        if name in loose:
            download.strays.append(f"{name}: part of one submission, not in a student's folder")
        elif _could_be_work(name, node):
            student = name.rpartition(".")[0] if node.is_file else name
            download.entries.append(Entry(student, {name: name}, [{"login": printable(student)}]))
        else:
            download.strays.append(f"{printable(name)}: not a folder, zip or notebook")
    return download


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
            entry.attention.append(
                f"Another submission is also named {printable(name)}; each is graded by itself."
            )
        if clash or safe != name or not name:
            identity = min(entry.items) if spellings[name] > 1 else name
            mark = hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:8]
            entry.student = f"{safe}~{mark}"
