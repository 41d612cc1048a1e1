import shutil
import sys

import pytest
from playwright.sync_api import sync_playwright
from support import ASSIGNMENT, REFERENCE, submission

from grader.pipeline import Pipeline


@pytest.fixture(scope="session")
def grade():
    """Grades files as `grader grade` does."""
    confinement = "landlock" if sys.platform == "linux" else "none"
    with Pipeline.for_grading(ASSIGNMENT, REFERENCE, 2027, confinement) as pipeline:
        yield lambda files, folder=None, **options: pipeline.grade(
            submission(files, folder=folder), **options
        )


@pytest.fixture(scope="session")
def check():
    """Grades files as `grader check` does."""
    with Pipeline.for_checking(ASSIGNMENT) as pipeline:
        yield lambda files: pipeline.grade(submission(files))


@pytest.fixture(scope="session")
def canvas_trio(tmp_path_factory):
    """The folder of a small class, graded with its roster. Copy it before changing it."""
    from marking import book, regrade

    if sys.platform != "linux":
        pytest.skip("grading needs the Linux sandbox")
    folder = tmp_path_factory.mktemp("trio")
    (folder / "book.csv").write_text(book(), encoding="utf-8")
    regrade(folder / "out", None, "--roster", folder / "book.csv")
    return folder


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
