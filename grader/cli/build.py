import argparse

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.authoring.build import build
from grader.cli import add_reference_option


def configure(parser: argparse.ArgumentParser) -> None:
    add_reference_option(parser)


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    changed, notes = build(assignment, read_reference(args.reference, assignment))
    print("\n".join(f"wrote {assignment.folder / name}" for name in changed) or "Nothing changed.")
    for note in notes:
        print(note)
    return 0
