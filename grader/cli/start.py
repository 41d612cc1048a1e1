import argparse
import shlex
from pathlib import Path

from grader.assignment.public import find_assignment
from grader.student.handout import write_handout


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", type=Path, help="where (default: ./ASSIGNMENT)")


def run(args: argparse.Namespace) -> int:
    assignment = find_assignment(args.assignment)
    folder = args.dir or Path(assignment.manifest.name)
    if kept := write_handout(assignment, folder):
        print(f"{len(kept)} files were there already, and are left as they are.")
    print(f"The handout is in {folder}. Fill in {' and '.join(assignment.manifest.files)}, then:")
    print(f"  grader check {shlex.quote(str(folder))}")
    return 0
