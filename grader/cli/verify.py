import argparse

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.authoring.verify import verify
from grader.cli import add_reference_option


def configure(parser: argparse.ArgumentParser) -> None:
    add_reference_option(parser)
    parser.add_argument("--seeds", type=int, default=20, metavar="N", help="default: 20")


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    return 0 if verify(assignment, read_reference(args.reference, assignment), args.seeds) else 1
