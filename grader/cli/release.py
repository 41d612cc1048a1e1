import argparse
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.authoring.release import release


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="ZIP", help="default: ASSIGNMENT-release.zip")


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    out = args.out or Path(f"{assignment.manifest.name}-release.zip")
    release(assignment, out)
    print(f"Give students {out}: it holds the handout, a README and the wheel to install.")
    return 0
