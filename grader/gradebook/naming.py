"""The TA's decision on a group of the same fault: its title, its sentence and its price."""

from collections.abc import Iterator

from grader.errors import GraderError
from grader.gradebook.book import Book
from grader.gradebook.marks import checked_number
from grader.gradebook.record import Change, Key
from grader.gradebook.shared import Shared, Tally

_LONGEST = {"title": 120, "sentence": 1000}


def shared_in(book: Book) -> dict[str, Shared]:
    """With their costs as graded."""
    return Tally(map(book.terms.named, book.results.values())).ranked()


def group_in(book: Book, id: str) -> Shared:
    shared = shared_in(book).get(id)
    if shared and (shared.signature or id in book.terms.groups):
        return shared
    if shared:
        raise GraderError(f"{id} is a known mistake already; its words are in mistakes.toml")
    raise GraderError(f"the class has no group {id!r}; look at the list again")


def keys_of(id: str) -> tuple[Key, Key]:
    return Key("group", "", id), Key("price", "", id)


def naming(book: Book, group: Shared, title: str, sentence: str, price: str) -> list[Change]:
    """What has to be decided anew. With no price, each fault costs what it was graded at."""
    words = {"title": _one_line(title), "sentence": _one_line(sentence)}
    for name, text in words.items():
        if not 0 < len(text) <= _LONGEST[name]:
            raise GraderError(f"Give a {name} of up to {_LONGEST[name]} characters.")
    signature = group.signature or book.terms.groups[group.id].signature
    values = (
        {**words, "part": group.faults[0].part, "signature": signature},
        {"points": checked_number(price, "The price", group.most)} if price else None,
    )
    changes = map(Change, keys_of(group.id), values, strict=True)
    return [it for it in changes if it.value != book.record.value(it.key)]


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def lapsed(book: Book) -> Iterator[str]:
    """A sentence on each name that was given when the class was graded with other checks."""
    if not book.terms.groups:
        return
    faults = [
        it for result in book.results.values() for it in result["faults"] if "signature" in it
    ]
    for group in book.terms.groups.values():
        checks = {it["signature"]["checks"] for it in faults if it["part"] == group.part}
        if checks and group.signature["checks"] not in checks:
            yield (
                f"“{group.title}” and its price now reach nobody: the checks of `{group.part}` "
                "have changed since it was written. Name its group again, under Prices."
            )
