"""A plain folder: one subfolder, archive or notebook a student, named after them."""

from contextlib import suppress

from grader.intake.archives import archive_stem, is_archive
from grader.intake.entry import Entry
from grader.intake.storage import Node, Unreadable, printable
from grader.model.manifest import Manifest


def could_be_work(name: str, node: Node) -> bool:
    return not node.is_file or is_archive(name) or name.lower().endswith(".ipynb")


def entry_of(name: str, node: Node) -> Entry:
    student = name
    if node.is_file:
        student = archive_stem(name) if is_archive(name) else name.rpartition(".")[0]
    return Entry(student, {name: name}, [{"login": printable(student)}])


def entries_and_strays(
    folder: dict[str, Node], manifest: Manifest
) -> tuple[list[Entry], list[str]]:
    entries, strays = [], []
    loose = handout_files(folder, manifest)
    one_file_will_do = len(manifest.files) == 1 and not loose
    for name, node in folder.items():
        if name in loose:
            strays.append(f"{name}: part of one submission, not in a student's folder")
        elif could_be_work(name, node) or (one_file_will_do and name.endswith(".py")):
            entries.append(entry_of(name, node))
        else:
            strays.append(f"{printable(name)}: not a folder, archive or notebook")
    return entries, strays


def handout_files(folder: dict[str, Node], manifest: Manifest) -> set[str]:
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
