"""For a notebook's experiments, which run the student's code in the notebook's own process."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.errors import GraderError
from grader.model.result import STATUS_WORDS
from grader.student.handout import find_handout
from grader.student.selfcheck import self_check

Experiment = Callable[..., Any]


def load(module: str) -> ModuleType:
    """Import a module, and the rest of its package, from the files as last saved."""
    package = module.partition(".")[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]
    importlib.invalidate_caches()
    # Cached bytecode would hide an edit of the same length made within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(module)
    finally:
        sys.dont_write_bytecode = before


def needs(*parts: str) -> Callable[[Experiment], Experiment]:
    """Run an experiment only once these parts run. Until then it says why and returns None."""

    def decorate(experiment: Experiment) -> Experiment:
        @wraps(experiment)
        def guarded(*args: Any, **options: Any) -> Any:
            handout = find_handout(Path(inspect.getfile(experiment)).parent)
            if not _ready(handout, parts):
                return None
            try:
                return experiment(*args, **options)
            except Exception as error:
                print(f"The experiment stopped with {type(error).__name__}: {error}")
                for frame in traceback.extract_tb(error.__traceback__):
                    file = Path(frame.filename).resolve()
                    if frame.line and handout in file.parents and "site-packages" not in file.parts:
                        print(f"  {file.relative_to(handout)}:{frame.lineno}  {frame.line}")
                return None

        return guarded

    return decorate


def _ready(handout: Path, parts: tuple[str, ...]) -> bool:
    try:
        result = self_check(handout, parts=parts)
    except GraderError as error:
        print(error)
        return False
    statuses = {name: result["parts"][name]["status"] for name in parts}
    for name, status in statuses.items():
        if status not in ("passed", "failed"):
            print(f"Finish {name} first ({STATUS_WORDS[status]}): see grader.check({name!r}).")
            return False
    if failed := [name for name, status in statuses.items() if status == "failed"]:
        print(f"This may mislead you until these parts pass: {', '.join(failed)}.")
    return True
