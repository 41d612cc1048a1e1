"""grader mark DIR"""

import argparse
from pathlib import Path

lazy from grader.desk.serve import serve


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("out", metavar="DIR", type=Path, help="the output folder of `grader grade`")
    add("--no-open", action="store_true", help="only print the link")
    add("--port", metavar="N", type=port, default=0, help="on 127.0.0.1 (default: any free one)")


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("must be a whole number, up to 65535")
    return int(text)


def run(args: argparse.Namespace) -> int:
    serve(args.out, args.port, open_browser=not args.no_open)
    return 0
