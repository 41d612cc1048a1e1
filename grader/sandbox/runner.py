"""Runs one check over loaded code and writes down what happened, as plain data."""

import dis
import io
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any

import numpy as np

from grader.assignment import observe as helpers
from grader.assignment.observe import IN_DETAIL, InCase, Seen
from grader.assignment.parts import CHECK_FILES, Check
from grader.assignment.values import flatten
from grader.sandbox import libraries
from grader.sandbox.loader import Code

MAX_PRINTED = 2000
_RNG = np.random.RandomState(0)  # reseeding is ten times quicker than making one


class Blocked(Exception):
    """The check needs a function that cannot be called."""


class Unservable(BaseException):
    """A call of a stand-in has arguments that cannot leave the sandbox, such as a function."""


class Printed(io.TextIOBase):
    """Keeps the start of what is printed."""

    def __init__(self) -> None:
        self.text = ""

    def write(self, text: str) -> int:
        if len(self.text) <= MAX_PRINTED:
            self.text += text[: MAX_PRINTED + 1]
        return len(text)


def observe(
    check: Check, code: Code, seed: int, in_detail: bool = False, rng: np.random.RandomState = _RNG
) -> dict[str, Seen]:
    """Whatever the code raises is raised."""
    rng.seed(seed)
    libraries.reset(seed ^ 0x5EED)  # weights and masks come from the global generators
    before = IN_DETAIL.set(in_detail)
    try:
        with np.errstate(all="ignore"):
            returned = check.observe(code, rng)
    finally:
        IN_DETAIL.reset(before)
    if not isinstance(returned, Mapping):
        raise TypeError("a check must return a dict of what it saw, such as {'loss': loss}")
    seen: dict[str, Seen] = {}
    for name, value in returned.items():
        seen |= flatten(str(name), value)
    return seen


@contextmanager
def capturing() -> Iterator[Printed]:
    before = sys.stdout, sys.stderr
    printed = sys.stdout = sys.stderr = Printed()
    try:
        yield printed
    finally:
        sys.stdout, sys.stderr = before


def attempt(action: Callable[[], dict[str, Any]], files: Collection[str]) -> dict[str, Any]:
    """The action's reply, or an account of its failure, with whatever it printed."""
    with capturing() as printed:
        try:
            reply = action()
        except BaseException as error:
            reply = _failure(error, files)
    return {**reply, "printed": printed.text}


def entries_in(error: BaseException, files: Collection[str]) -> list[TracebackType]:
    """The error's traceback, as far as it runs through these files."""
    found, entry = [], error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename in files:
            found.append(entry)
        entry = entry.tb_next
    return found


def _is_raised_by_a_check(error: BaseException) -> bool:
    """Whether a `raise` in a check or a helper made it, and so words it for students."""
    entries = entries_in(error, (*CHECK_FILES, helpers.__file__))
    if not entries or entries[-1].tb_next:
        return False
    return entries[-1].tb_frame.f_code.co_code[entries[-1].tb_lasti] == dis.opmap["RAISE_VARARGS"]


def _is_about_none(error: BaseException, text: str) -> bool:
    """Python says so only in words."""
    return isinstance(error, TypeError | AttributeError) and "NoneType" in text


def _failure(error: BaseException, files: Collection[str]) -> dict[str, Any]:
    trace = [
        [entry.tb_frame.f_code.co_filename, entry.tb_lineno or 0, entry.tb_frame.f_code.co_name]
        for entry in entries_in(error, files)
    ]
    deliberate = _is_raised_by_a_check(error)
    error.__traceback__ = None  # lets go of a memory hog's arrays
    text = ""
    with suppress(Exception):  # its __str__ is the student's code too
        text = str(error)[:600]
        if isinstance(error, OSError) and len(here := os.getcwd() + os.sep) > 2:
            text = text.replace(here, "")  # a path in the handout is the same on every machine
    kind = type(error).__name__
    status, message = "crashed", f"{kind}: {text}".removesuffix(": ")
    notes = [note for note in getattr(error, "__notes__", ()) if isinstance(note, InCase)]
    if isinstance(error, NotImplementedError):
        status, message = "unimplemented", text
    elif isinstance(error, Blocked):
        status, message = "blocked", text
    elif not trace and _is_about_none(error, text):  # the check tripped over what a stub returns
        status, message = "unimplemented", ""
    elif isinstance(error, SyntaxError) and error.filename in files:
        message, notes = error.msg, []  # it is the same in every case
        trace[-1:] = [[error.filename, error.lineno, trace[-1][2] if trace else "<module>"]]
    elif isinstance(error, SystemExit):
        message = "Your code called `sys.exit`."
    elif isinstance(error, MemoryError):
        status, message = "memory", text
    elif isinstance(error, EOFError):
        message = "Your code waited for `input()`, but nobody types while it is checked."
    elif isinstance(error, PermissionError):
        message += ". Graded code may not write files, start processes or use the network."
    elif re.search(r"module '?numpy|from 'numpy|NumPy \d", text):
        message = f"{message.splitlines()[0]} (this is numpy {np.__version__})"
    elif not trace and deliberate:
        message = text
    elif not trace:
        message = f"The check could not call your code, or use what it returned ({message})."
    if notes and status == "crashed":
        message += f" {notes[0]}"
    return {"failure": status, "message": message, "trace": trace[-8:], "error": kind}
