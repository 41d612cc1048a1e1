"""The pytest entry point. Every pytest run imports it, so it only looks for a handout."""

import os
from pathlib import Path

import pytest

_MARKER = "grader.toml"  # importing it from handout.py would slow the runs that have none


def pytest_configure(config: pytest.Config) -> None:
    here = config.invocation_params.dir
    # A bare `pytest --help` has no arguments yet.
    places = [
        Path(os.path.abspath(here / a.partition("::")[0])) for a in getattr(config, "args", [])
    ]
    folders = {folder for place in places for folder in (place, *place.parents)}
    markers = {folder / _MARKER for folder in folders if os.path.isfile(folder / _MARKER)}
    if not markers:
        return
    config.pluginmanager.import_plugin("grader.student.collect")
    if config.args_source is config.ArgsSource.INVOCATION_DIR and here / _MARKER not in markers:
        config.args.append(str(max(markers)))  # plain `pytest` in a subfolder
