"""Runs a check in this process, with no limits, so that a debugger can stop in it."""

import contextlib
import linecache
import os
import pdb
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

from grader.assignment.parts import Check
from grader.assignment.public import Assignment
from grader.intake.read import read_path
from grader.mend.key import RecordedKey
from grader.model.result import FaultResult, Result
from grader.model.submission import Submission
from grader.sandbox.loader import Code, Loader
from grader.sandbox.runner import entries_in, observe

_HELP = "p NAME prints a value, ll lists the function, up goes to its caller and q quits."


class _FaultStop(pdb.Pdb):
    """Runs without a pause up to one line. From there on it is plain pdb."""

    def __init__(self, file: str, line: int) -> None:
        super().__init__(nosigint=True)
        self._place: tuple[str, int] | None = (file, line)

    @property
    def was_reached(self) -> bool:
        return self._place is None

    def wait(self, frame: FrameType, event: str, argument: object) -> Any:
        """A trace function."""
        if self._place is None or frame.f_code.co_filename != self._place[0]:
            return None
        if event == "line" and frame.f_lineno == self._place[1]:
            self._place = None
            print(f"This line is about to run; n runs it.\n{_HELP}")
            self.reset()
            caller: FrameType | None = frame
            while caller:
                caller.f_trace, self.botframe = self.trace_dispatch, caller
                caller = caller.f_back
            self.set_step()
            sys.settrace(self.trace_dispatch)
            return self.trace_dispatch(frame, event, argument)
        return self.wait


def _failing_check(assignment: Assignment, result: Result, fault: FaultResult | None) -> Check:
    if fault:
        checks = {check.name: check for check in assignment.parts[fault["part"]].checks}
        return checks[fault["checks"][0]]
    first = result["fix_first"]
    assert first
    rulings = zip(assignment.parts[first].checks, result["parts"][first]["checks"], strict=True)
    return next(check for check, ruling in rulings if ruling["status"] != "passed")


def _stop_at(fault: FaultResult | None, submission: Submission) -> _FaultStop | None:
    """An error stops by itself, where it is raised."""
    if not fault or not fault["where"] or fault.get("error"):
        return None
    source = submission.sources[fault["file"]]
    if "breakpoint()" in source.text:  # the student has chosen where to stop
        return None
    lines = range(1, source.text.count("\n") + 2)
    line = next((n for n in lines if source.describe(n) == fault["where"][0]), None)
    return _FaultStop(fault["file"], line) if line else None


def debug(handout: Path, assignment: Assignment, result: Result) -> None:
    """The check that shows the first fault, on the same inputs; if none fails, all the checks."""
    first, fault = result["fix_first"], next(iter(result["faults"]), None)
    if first:
        checks = [_failing_check(assignment, result, fault)]
    else:
        checks = [check for name in result["parts"] for check in assignment.parts[name].checks]
    submission = read_path(handout, assignment, answers=False)
    stop = _stop_at(fault, submission) if first else None
    sources = assignment.starter | {file: s.text for file, s in submission.sources.items()}
    loader = Loader(sources, assignment.manifest.imports)
    loader.starter = assignment.starter
    loader.on_import = lambda module: sys.modules.setdefault(module.__name__, module)
    seeds = RecordedKey(assignment).seeds
    with contextlib.chdir(assignment.data or submission.folder or "."):
        _show_to_pdb(sources)
        print(f"\nRunning {checks[0].id if first else 'the checks'} here. Ctrl-C stops a loop.")
        try:
            with _tracing(stop):
                for check in checks:
                    observe(check, Code(loader, assignment.homes), seeds[check.id])
        except BdbQuit, SystemExit:
            return
        except (Exception, KeyboardInterrupt) as error:
            _post_mortem(error, sources)
        else:
            advice = " To stop inside, put breakpoint() on a line of your code."
            print(f"It ran to its end.{'' if stop and stop.was_reached else advice}")


@contextlib.contextmanager
def _tracing(stop: _FaultStop | None) -> Iterator[None]:
    if stop:
        sys.settrace(stop.wait)
    try:
        yield
    finally:
        sys.settrace(None)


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
        print(_HELP)
        pdb.post_mortem(own[0])
    else:
        print("That came after your code had returned: look at what it returns.")
