"""Argument parsing. Each command is a module with `configure(parser)` and `run(args)`."""

import argparse
import gc
import io
import os
import sys
from importlib import import_module

from grader.errors import GraderError
from grader.sandbox.environment import ONE_THREAD
lazy from grader.intake.storage import printable

COMMANDS = {
    "start": "write the student handout",
    "check": "check your own work",
    "pack": "make the zip to hand in, and check it",
    "grade": "grade a class against the reference",
    "mark": "open the marking desk in a browser",
    "keep": "keep a fault that students share as a known mistake",
    "export": "write grades and feedback for upload",
    "demo": "make a sample class, grade it and say what to open",
    "new": "make a small working assignment to build on",
    "build": "rebuild an assignment's starter and key from its reference",
    "verify": "prove an assignment sound",
    "release": "make the zip that students download",
    "gradescope": "make the Gradescope autograder zip",
}


def add_reference_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reference", metavar="DIR", help="the staff's reference/ folder (default: ./reference)"
    )


def as_text(message: str) -> str:
    """For a message that quotes what others wrote: the terminal shows it, and obeys none of it."""
    return "\n".join(map(printable, message.split("\n")))


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    os.environ.update(ONE_THREAD)  # before numpy loads
    gc.set_threshold(100_000)  # imports and a class's results are many objects, and few cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    parser = argparse.ArgumentParser(
        prog="grader", description="Grades numerical Python coursework and names the mistake."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if argv[:1] == [name]:  # importing every command would slow each of them
            module = import_module(f"grader.cli.{name}")
            module.configure(command)
            command.add_argument(
                "--assignment",
                metavar="NAME_OR_PATH",
                help="default: what the handout, the output folder or the hand-ins say, "
                "else the course's only one, else batchnorm",
            )
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        return int(args.run(args))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except (GraderError, OSError) as error:
        print(as_text(f"grader: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ngrader: interrupted", file=sys.stderr)
        return 130
    finally:
        gc.freeze()  # or exiting spends a sixth of a self-check on collecting numpy
