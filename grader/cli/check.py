import argparse
import json
from pathlib import Path
lazy import webbrowser

from grader.files import write_atomically
from grader.model.result import Result
from grader.student.handout import find_handout, handout_assignment
from grader.student.screen import Screen
from grader.student.selfcheck import self_check
lazy from grader.report.html import student_report
lazy from grader.student.debug import debug
lazy from grader.student.watch import FOOTER_ROWS, watch

REPORT = "grader-report.html"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="default: here")
    parser.add_argument("--part", action="append", help="check only this part; may be repeated")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the result")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the full report")
    parser.add_argument("--open", action="store_true", help="show the full report in a browser")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--watch", action="store_true", help="check again whenever a file is saved")
    way.add_argument("--debug", action="store_true", help="stop in pdb at the first fault")


def run(args: argparse.Namespace) -> int:
    handout = find_handout(args.path)
    if args.open and not args.html:
        # Not in a temporary folder, which some browsers may not read.
        args.html = (handout if handout.is_dir() else handout.parent) / REPORT
    if args.watch:
        result = watch(handout, lambda: _check(args, handout, Screen(FOOTER_ROWS)))
    else:
        result = _check(args, handout, Screen())
    if args.debug:
        debug(handout, handout_assignment(handout, args.assignment), result)
    return 0 if result["fix_first"] is None else 1


def _check(args: argparse.Namespace, handout: Path, screen: Screen) -> Result:
    so_far = screen.show_so_far if screen.is_live else None
    result = self_check(
        handout, args.assignment, args.part, fork_self=True, before_searching=so_far
    )
    screen.show(result)
    if args.json:
        write_atomically(args.json, json.dumps(result))
    if args.html:
        manifest = handout_assignment(handout, args.assignment).manifest
        write_atomically(args.html, student_report(result, manifest))
    if args.open:
        print(f"\nThe full report is {args.html}", flush=True)
        webbrowser.open(args.html.resolve().as_uri())
        args.open = False  # under --watch, one tab to reload is enough
    return result
