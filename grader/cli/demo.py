"""grader demo"""

import argparse
from pathlib import Path

from grader.cli import add_reference_option
lazy from grader.assignment.public import find_assignment
lazy from grader.assignment.reference import read_reference
lazy from grader.demo import run_demo


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", type=Path, default="grader-demo", help="default: ./grader-demo"
    )
    add_reference_option(parser)


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    return run_demo(args.out, assignment, read_reference(args.reference, assignment))
