"""Keeps a group of the same fault in the assignment, as a known mistake."""

import json
import re
from dataclasses import replace

from grader.assignment.mistakes import parse_mistakes
from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.authoring.build import build
from grader.errors import GraderError
from grader.files import write_atomically
from grader.gradebook.book import Book
from grader.gradebook.naming import group_in, keys_of
from grader.gradebook.shared import Shared
from grader.gradebook.terms import Group
from grader.mend.key import PUBLIC_SEED
from grader.mend.live_key import LiveKey
from grader.mend.signing import is_current

_SHORTEST_NAME, _SHORTEST_LINE = 4, 20  # shorter ones could stand in a sentence by chance


def keep(book: Book, id: str, assignment: Assignment, reference: Reference) -> list[str]:
    """Adds it to mistakes.toml and rebuilds the key."""
    shared, group = group_in(book, id), book.terms.groups.get(id)
    if group is None:
        raise GraderError(f"{id} has no words yet; give it a --title and a --sentence")
    if set(keys_of(id)).intersection(book.disputed):
        raise GraderError(f"two people have decided on {id}; settle that at the desk first")
    _require_nothing_private(group, shared, book)

    path = reference.own / "mistakes.toml"
    if id in reference.mistakes:
        raise GraderError(f"{id} is kept already; to change it, edit {path} and run `grader build`")
    key = LiveKey(reference.with_staff_checks(assignment), reference, PUBLIC_SEED)
    if not is_current(group.signature, group.part, key):
        raise GraderError(
            f"the checks of {group.part} have changed since this class was graded. "
            "Grade it again, then name and keep the group"
        )

    price = book.terms.prices.get(id)
    text = read_text(path).rstrip("\n") + "\n\n" if path.exists() else ""
    text += _table(id, group, price, assignment)
    mistakes, forms, kept = parse_mistakes(text, str(path), assignment.declared_parts)
    extended = replace(reference, mistakes=mistakes, forms=forms, kept=kept)
    build(assignment, extended.fitted_to(assignment))
    write_atomically(path, text)

    said = [f"Kept in {path}. Release the assignment again, and `grader check` names it too."]
    if price == 0:
        said.append("A price of 0 holds only in this class: a known mistake always costs points.")
    elif price and not all(fault.mended for fault in shared.faults):
        said.append("In other classes, its price holds only where a mend is found.")
    return said


def _require_nothing_private(group: Group, shared: Shared, book: Book) -> None:
    """The title and the sentence are published with the assignment."""
    words = f"{group.title}\n{group.sentence}"
    names = {*shared.students, *map(book.name_of, shared.students)}
    lines = {
        line for fault in shared.faults for line in f"{fault.code}\n{fault.mended}".split("\n")
    }
    private = [name for name in names if len(name) >= _SHORTEST_NAME]
    private += [line for line in lines if len(line) >= _SHORTEST_LINE]
    for text in sorted(private):
        if re.search(rf"(?<!\w){re.escape(text)}(?!\w)", words, re.IGNORECASE):
            raise GraderError(
                f"its words would be public, and they hold a student's name or code: {text!r}"
            )


def _table(id: str, group: Group, price: float | None, assignment: Assignment) -> str:
    values: dict[str, object] = {"title": group.title, "saw": group.sentence}
    if price:
        values["share"] = min(round(price / assignment.manifest.parts[group.part], 4), 1)
    values["recorded.part"] = group.part
    values |= {f"recorded.{name}": value for name, value in group.signature.items()}
    # Printable text, numbers and lists are written in TOML as in JSON.
    lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
    return "\n".join([f"[{id}]", *lines, ""])
