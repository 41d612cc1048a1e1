import argparse
import textwrap
from pathlib import Path

from grader.report import terminal
from grader.student.handout import find_handout, handout_assignment
from grader.student.pack import omissions, pack


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="default: here")
    parser.add_argument(
        "--out", type=Path, metavar="ZIP", help="default: ASSIGNMENT-submission.zip in the handout"
    )


def run(args: argparse.Namespace) -> int:
    handout = find_handout(args.path)
    assignment = handout_assignment(handout, args.assignment)
    out = args.out or handout / f"{assignment.manifest.name}-submission.zip"
    result = pack(handout, assignment, out)
    print(terminal.describe(result, terminal.use_colour()), end="\n\n")
    for omission in omissions(result, assignment):
        print(textwrap.fill(f"Warning: {omission}", terminal.WIDTH, subsequent_indent=" " * 9))
    print(f"Hand in {out}")
    return 0
