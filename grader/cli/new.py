import argparse
from pathlib import Path

from grader.authoring.new import new_assignment


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="of its folders, and of the assignment")


def run(args: argparse.Namespace) -> int:
    public, secret = new_assignment(args.name, Path())
    print(f"Wrote {public} (students may see it) and {secret} (staff only).")
    print("Edit the solution, checks.py and assignment.toml, then run:")
    print(f"  grader build --assignment {args.name}")
    print(f"  grader verify --assignment {args.name} --mutate")
    return 0
