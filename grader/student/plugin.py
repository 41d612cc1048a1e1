"""The pytest entry point. Every pytest run imports it, so it only looks for a handout."""

import os
from pathlib import Path

import pytest

_MARKER = "grader.toml"  # importing it from handout.py would slow the runs that have none


def is_marker(path: Path) -> bool:
    """Other programs use the name too. Ours names an assignment that is here, and no more."""
    if path.name != _MARKER or not os.path.isfile(path):
        return False
    import tomllib

    from grader.assignment.public import BUILT_IN
    from grader.student.handout import CARRIED

    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError, ValueError:
        return False
    name = content.pop("assignment", None)
    if content or not isinstance(name, str):
        return False
    return any(os.path.isdir(folder / name) for folder in (path.parent / CARRIED, BUILT_IN))


def pytest_configure(config: pytest.Config) -> None:
    here = config.invocation_params.dir
    # A bare `pytest --help` has no arguments yet.
    places = [
        Path(os.path.abspath(here / a.partition("::")[0])) for a in getattr(config, "args", [])
    ]
    folders = {folder for place in places for folder in (place, *place.parents)}
    markers = {folder / _MARKER for folder in folders if is_marker(folder / _MARKER)}
    if not markers:
        return
    config.pluginmanager.import_plugin("grader.student.collect")
    if config.args_source is config.ArgsSource.INVOCATION_DIR and here / _MARKER not in markers:
        config.args.append(str(max(markers)))  # plain `pytest` in a subfolder
