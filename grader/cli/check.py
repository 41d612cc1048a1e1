import argparse
import json
from pathlib import Path

from grader.files import write_atomically
from grader.report import terminal
from grader.student.handout import find_handout, handout_assignment
from grader.student.selfcheck import self_check


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="default: here")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the result")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the full report")


def run(args: argparse.Namespace) -> int:
    result = self_check(args.path, args.assignment, fork_self=True)
    print(terminal.describe(result, terminal.use_colour()))
    if args.json:
        write_atomically(args.json, json.dumps(result))
    if args.html:
        from grader.report.html import student_report

        manifest = handout_assignment(find_handout(args.path), args.assignment).manifest
        write_atomically(args.html, student_report(result, manifest))
    return 0 if result["fix_first"] is None else 1
