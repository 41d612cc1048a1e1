"""Grades zips in one process, which is cheaper than an `otter run` for each."""

import sys
from pathlib import Path

from otter.api import grade_submission

for path in map(Path, sys.argv[1:]):
    path.with_suffix(".txt").write_text(str(grade_submission(str(path), quiet=True).total))
