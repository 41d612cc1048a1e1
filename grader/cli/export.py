"""grader export DIR [GRADEBOOK]"""

import argparse
from pathlib import Path
from typing import Any

from grader.cli import as_text
lazy from grader.batch.export import export_class
lazy from grader.batch.output import Output

COURSE_OPTIONS = ("roster", "groups", "due", "grace", "penalty", "code_only")


def add_course_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("remembered in the output folder").add_argument
    add(
        "--roster",
        metavar="CSV",
        type=lambda name: name and str(Path(name).resolve()),
        help="the class list; the LMS's gradebook export will do ('' forgets it)",
    )
    add(
        "--groups",
        metavar="CSV",
        type=lambda name: name and str(Path(name).resolve()),
        help="who is in which group, such as Canvas's export of a group set ('' forgets it)",
    )
    add("--due", metavar="TIME", help="such as '2026-10-01 23:59 America/New_York' ('' forgets it)")
    add("--grace", metavar="MINUTES", type=float, help="lateness that costs nothing")
    add("--penalty", metavar="AMOUNT", help="for each day begun: points, or 10%% of full marks")
    add(
        "--code-only",
        action=argparse.BooleanOptionalAction,
        help="leave the written answers out of the totals",
    )


def course_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in COURSE_OPTIONS if (value := getattr(args, name)) is not None}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("out", metavar="DIR", type=Path, help="the output folder of `grader grade`")
    add(
        "gradebook",
        metavar="GRADEBOOK",
        nargs="?",
        type=Path,
        help="from Canvas, Moodle, Blackboard or Brightspace, freshly downloaded",
    )
    add("--column", metavar="TITLE", help="the gradebook's column for this assignment (remembered)")
    add(
        "--scale",
        action="store_true",
        help="scale the totals to that column's maximum (remembered)",
    )
    add(
        "--replace",
        metavar="NAME",
        action="append",
        default=[],
        help="fill this person's cell though somebody else has filled it (may be repeated)",
    )
    add_course_options(parser)


def run(args: argparse.Namespace) -> int:
    lines = export_class(
        Output(args.out),
        args.gradebook,
        column=args.column,
        scale=args.scale,
        replace=args.replace,
        options=course_options(args),
    )
    print(as_text("\n".join(lines)))
    return 0
