import argparse

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.authoring.mutate import mutate
from grader.authoring.verify import verify
from grader.cli import add_reference_option
from grader.cli.grade import positive


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_reference_option(parser)
    add("--seeds", type=positive, default=20, metavar="N", help="default: 20")
    add("--mutate", action="store_true", help="also list small edits that keep full marks")


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    reference = read_reference(args.reference, assignment)
    sound = verify(assignment, reference, args.seeds)
    if args.mutate:
        sound &= mutate(assignment, reference)
    return 0 if sound else 1
