"""Shows pytest a handout's checks as tests, named grader.toml::PART::CHECK."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from grader.errors import GraderError
from grader.model.result import Result
from grader.report.terminal import describe_failure
from grader.student.handout import handout_assignment
from grader.student.plugin import is_marker
from grader.student.selfcheck import self_check


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Handout | None:
    if not is_marker(file_path):
        return None
    # From a subfolder the marker lies above pytest's root, which would leave it with no id.
    nodeid = Path(os.path.relpath(file_path, parent.config.rootpath)).as_posix()
    return Handout.from_parent(parent, path=file_path, nodeid=nodeid)


class Handout(pytest.File):
    def collect(self) -> Iterator[PartTests]:
        try:
            parts = handout_assignment(self.path.parent).parts
        except GraderError as error:
            raise self.CollectError(str(error)) from None
        for name, part in parts.items():
            tests = PartTests.from_parent(self, name=name)
            tests.names = [check.name for check in part.checks]
            yield tests

    @cached_property
    def result(self) -> Result:
        """One run for all the selected parts, since a verdict depends on its neighbours'."""
        own = [t for t in self.session.items if isinstance(t, CheckTest) and t.path == self.path]
        return self_check(self.path.parent, parts={test.part for test in own})


class PartTests(pytest.Collector):
    names: list[str]

    def collect(self) -> Iterator[CheckTest]:
        for name in self.names:
            test = CheckTest.from_parent(self, name=name)
            test.part = self.name
            yield test


class CheckTest(pytest.Item):
    part: str

    def runtest(self) -> None:
        handout = self.getparent(Handout)
        assert handout
        result = handout.result
        check = next(c for c in result["parts"][self.part]["checks"] if c["name"] == self.name)
        if check["status"] != "passed":
            raise GraderError(describe_failure(result, self.part, check))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, GraderError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.part}.{self.name}"
