"""grader grade FOLDER --out DIR"""

import argparse
from pathlib import Path

from grader.cli import add_reference_option, as_text
from grader.cli.export import add_course_options, course_options
lazy from grader.batch.choice import choose
lazy from grader.batch.run import grade_class


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("download", metavar="FOLDER", type=Path, help="the submissions: a folder or the LMS's zip")
    add("--out", metavar="DIR", type=Path, required=True, help="where results and reports go")
    add_reference_option(parser)
    add(
        "--subfolder",
        metavar="NAME",
        help="grade only this folder of each student's; remembered ('' forgets it)",
    )
    add("--jobs", metavar="N", type=positive, help="worker processes (default: one a core)")
    add("--seed", metavar="N", type=natural, help="replaces the secret seed that DIR keeps")
    add("--no-sandbox", action="store_true", help="let student code run with all your rights")
    add("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")
    add(
        "--against",
        metavar="FOLDER",
        action="append",
        type=lambda name: name and str(Path(name).resolve()),
        help="earlier terms or public solutions to compare with, never run; "
        "may be repeated, and is remembered ('' forgets it)",
    )
    add_course_options(parser)


def natural(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"must be a whole number, {least} or more")
    return int(text)


def positive(text: str) -> int:
    return natural(text, 1)


def run(args: argparse.Namespace) -> int:
    assignment, reference, subfolder = choose(
        args.download, args.out, args.assignment, args.reference, args.subfolder
    )
    manifest = assignment.manifest
    print(f"Assignment: {manifest.name} ({manifest.title}), from {assignment.folder}", flush=True)
    if subfolder:
        print(as_text(f"Only each student's {subfolder}/ is read."), flush=True)
    options = course_options(args) | {"subfolder": subfolder}
    if args.against:
        options["against"] = args.against
    summary = grade_class(
        args.download,
        args.out,
        assignment,
        reference,
        jobs=args.jobs,
        seed=args.seed,
        confinement="none" if args.no_sandbox else "landlock",
        scheduler=args.scheduler,
        options=options,
    )
    print(as_text(f"{summary}\nOpen {args.out / 'index.html'}"))
    if args.no_sandbox:
        print("Students' code ran without a sandbox, with all of your rights.")
    return 1 if summary.failed else 0
