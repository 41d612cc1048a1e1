import argparse
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.authoring.release import release
from grader.cli import add_reference_option


def configure(parser: argparse.ArgumentParser) -> None:
    add_reference_option(parser)
    parser.add_argument("--out", type=Path, metavar="ZIP", help="default: ASSIGNMENT-release.zip")


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    out = args.out or Path(f"{assignment.manifest.name}-release.zip")
    at_hand = args.reference or Path("reference", assignment.manifest.name).is_dir()
    release(assignment, read_reference(args.reference, assignment) if at_hand else None, out)
    print(f"Give students {out}: it holds the handout, a README and the wheel to install.")
    return 0
