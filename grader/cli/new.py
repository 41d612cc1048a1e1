import argparse
from pathlib import Path

from grader.assignment.script import is_notebook
from grader.authoring.new import from_assignment, from_template, new_folders
from grader.cli import add_reference_option, as_text
from grader.errors import GraderError
lazy from grader.authoring.importing.write import from_notebook


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="of its folders, and of the assignment")
    add(
        "--from",
        dest="source",
        metavar="SOURCE",
        help="an assignment to copy, or an nbgrader or otter notebook",
    )
    add("--package", metavar="NAME", help="in a copy, another name for the students' package")
    add_reference_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.source and args.assignment:
        raise GraderError("--assignment means the same as --from here; give one of them")
    source = args.source or args.assignment
    if (args.package or args.reference) and (not source or is_notebook(source)):
        raise GraderError("--package and --reference are for a copy: add --from ASSIGNMENT")
    with new_folders(args.name, Path()) as (public, secret):
        if source and is_notebook(source):
            notes = from_notebook(public, secret, Path(source))
            advice = f"From now on, edit the notebook in {secret / 'solution'} and the checks."
        elif source:
            notes = from_assignment(public, secret, source, args.reference, args.package)
            advice = f"Set the points in {public / 'assignment.toml'}; 0 drops a part or question."
        else:
            notes = from_template(public, secret)
            advice = "Edit the solution, checks.py and assignment.toml."
    print(f"Wrote {public} (students may see it) and {secret} (staff only).")
    print(as_text("\n".join([*notes, f"{advice} Then run:"])))
    print(f"  grader build --assignment {args.name}")
    print(f"  grader verify --assignment {args.name}" + ("" if source else " --mutate"))
    return 0
