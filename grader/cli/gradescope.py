import argparse
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.cli import add_reference_option
from grader.gradescope.bundle import write_autograder


def configure(parser: argparse.ArgumentParser) -> None:
    add_reference_option(parser)
    parser.add_argument(
        "--out", type=Path, metavar="ZIP", help="default: ASSIGNMENT-gradescope.zip"
    )


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    out = args.out or Path(f"{assignment.manifest.name}-gradescope.zip")
    write_autograder(assignment, read_reference(args.reference, assignment), out)
    print(f"Upload {out} as the autograder, with {assignment.manifest.max_score:g} points.")
    print("Keep it from students: it holds the solution.")
    return 0
