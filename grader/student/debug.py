"""Runs a check in this process, with no limits, so that a debugger can stop in it."""

import contextlib
import linecache
import os
import pdb
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Collection, Mapping
from pathlib import Path

from grader.assignment.public import Assignment
from grader.intake.read import read_path
from grader.mend.key import RecordedKey
from grader.model.result import Result
from grader.sandbox.loader import Code, Loader
from grader.sandbox.runner import entries_in, observe


def debug(handout: Path, assignment: Assignment, result: Result) -> None:
    """The first failing check, on the same inputs; if none fails, all of the result's checks."""
    if first := result["fix_first"]:
        rulings = zip(assignment.parts[first].checks, result["parts"][first]["checks"], strict=True)
        checks = [check for check, ruling in rulings if ruling["status"] != "passed"][:1]
    else:
        checks = [check for name in result["parts"] for check in assignment.parts[name].checks]
    submission = read_path(handout, assignment, answers=False)
    sources = assignment.starter | {file: s.text for file, s in submission.sources.items()}
    loader = Loader(sources, assignment.manifest.imports)
    loader.on_import = lambda module: sys.modules.setdefault(module.__name__, module)
    seeds = RecordedKey(assignment).seeds
    with contextlib.chdir(submission.folder or "."):
        _show_to_pdb(sources)
        print(f"\nRunning {checks[0].id if first else 'the checks'} here. Ctrl-C stops a loop.")
        try:
            for check in checks:
                observe(check, Code(loader, assignment.homes), seeds[check.id])
        except (BdbQuit, SystemExit):
            return
        except (Exception, KeyboardInterrupt) as error:
            _post_mortem(error, sources)
        else:
            print("It ran to its end. To stop inside, put breakpoint() on a line of your code.")


def _show_to_pdb(sources: Mapping[str, str]) -> None:
    """Code from a notebook has no file, and an entry with no time is never read from disk."""
    for file, text in sources.items():
        for name in (file, os.path.normcase(os.path.abspath(file))):
            linecache.cache[name] = (len(text), None, [f"{t}\n" for t in text.split("\n")], name)


def _post_mortem(error: BaseException, files: Collection[str]) -> None:
    own = entries_in(error, files)
    print(*traceback.format_exception_only(error), sep="", end="")
    if own:
        own[-1].tb_next = None  # stop on the student's line, not deep in numpy
        print("p NAME prints a value, ll lists the function, up goes to its caller and q quits.")
        pdb.post_mortem(own[0])
    else:
        print("That came after your code had returned: look at what it returns.")
