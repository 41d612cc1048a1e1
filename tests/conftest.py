import sys

import pytest
from support import ASSIGNMENT, REFERENCE, submission

from grader.pipeline import Pipeline


@pytest.fixture(scope="session")
def grade():
    """Grades files as `grader grade` does."""
    confinement = "landlock" if sys.platform == "linux" else "none"
    with Pipeline.for_grading(ASSIGNMENT, REFERENCE, 2027, confinement) as pipeline:
        yield lambda files, folder=None: pipeline.grade(submission(files, folder=folder))


@pytest.fixture(scope="session")
def check():
    """Grades files as `grader check` does."""
    with Pipeline.for_checking(ASSIGNMENT) as pipeline:
        yield lambda files: pipeline.grade(submission(files))
