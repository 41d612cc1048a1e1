"""grader keep DIR [GROUP]"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.authoring.keep import keep
from grader.batch.decisions import open_book, whoever_runs_this
from grader.batch.output import Output
from grader.batch.publish import publish
from grader.cli import add_reference_option, as_text
from grader.errors import GraderError
from grader.gradebook.book import Book
from grader.gradebook.grades import listed
from grader.gradebook.naming import group_in, naming, shared_in
from grader.sheet import to_text


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("out", metavar="DIR", type=Path, help="the output folder of `grader grade`")
    add("group", metavar="GROUP", nargs="?", help="its id; leave it out to list the groups")
    add("--title", metavar="TEXT", help="default: as given at the desk")
    add("--sentence", metavar="TEXT", help="what students are told; default: as given at the desk")
    add("--price", metavar="POINTS", help="default: as given at the desk, else as graded")
    add_reference_option(parser)


def run(args: argparse.Namespace) -> int:
    output = Output(args.out)
    output.require_results()
    has_words = any(it is not None for it in (args.title, args.sentence, args.price))
    if not args.group:
        if has_words:
            raise GraderError(f"say which group; `grader keep {args.out}` lists them")
        lines = list(_listing(open_book(output))) or ["No two students share an unnamed fault."]
        print(as_text("\n".join(lines)))
        return 0
    if has_words:
        with output.locked():
            book = open_book(output)
            before = _totals(book)
            _name(book, args)
            publish(output, book)
            lines = [*_moves(before, _totals(book)), *output.outdated_uploads()]
        print(as_text("\n".join(lines)), flush=True)  # it holds even if keeping is then refused
    else:
        book = open_book(output)

    folders = {name: it for name, it in output.settings.folders.items() if Path(it).is_dir()}
    graded_with = folders.get("assignment", output.settings.assignment)
    assignment = find_assignment(args.assignment or graded_with)
    reference = read_reference(args.reference or folders.get("reference"), assignment)
    print(as_text("\n".join(keep(book, args.group, assignment, reference))))
    return 0


def _name(book: Book, args: argparse.Namespace) -> None:
    group, before = group_in(book, args.group), book.terms.groups.get(args.group)
    title = args.title or (before.title if before else "")
    sentence = args.sentence or (before.sentence if before else "")
    price = to_text(book.terms.prices.get(group.id)) if args.price is None else args.price
    book.decide(naming(book, group, title, sentence, price), whoever_runs_this(), "grader keep")


def _totals(book: Book) -> dict[str, float | None]:
    """The code's score stands in for a total that still waits for marks."""
    standings = {student: book.standing(student) for student in book.results}
    return {student: it.code if it.total is None else it.total for student, it in standings.items()}


def _moves(before: dict[str, float | None], after: dict[str, float | None]) -> list[str]:
    moves = [
        f"{student} {to_text(total)} -> {to_text(after[student])}"
        for student, total in before.items()
        if total != after[student]
    ]
    return listed("totals that moved", moves) or ["No total moved."]


def _listing(book: Book) -> Iterator[str]:
    for id, shared in shared_in(book).items():
        if shared.signature or id in book.terms.groups:
            example = shared.examples[0]
            title = "no name yet" if shared.signature else shared.title
            yield f"{id}  ({len(shared.students)}, {title})"
            yield f"    It fails {', '.join(example.checks)}. {example.message}".rstrip()
            before = "-" if example.mended else "|"
            for sign, text in ((before, example.code), ("+", example.mended)):
                yield from (f"  {sign} {line}" for line in text.splitlines())
