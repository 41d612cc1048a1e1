"""Each student's profile, as the output folder keeps it for the search for similar work."""

import sys
from contextlib import suppress
from functools import cached_property

from grader.assignment.public import Assignment
from grader.batch.digests import digest, grader_digest
from grader.files import write_atomically
from grader.model.result import Result
from grader.model.submission import Submission
from grader.similar.clues import Profile, Profiler
from grader.similar.work import Work, work_in_result, work_of
lazy from grader.batch.output import Output


class Profiles:
    """A stored profile is three lines: what it was made with, from which submission, and itself."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._version = digest(grader_digest(), sys.version_info[:2], assignment.starter).encode()

    @cached_property
    def profiler(self) -> Profiler:
        return Profiler(self.assignment)

    def make(self, submission: Submission, result: Result) -> bytes:
        return self._encode(work_of(submission, self.assignment, result), result)

    def _encode(self, work: Work, result: Result) -> bytes:
        return b"\n".join([self._version, origin_of(result), self.profiler.profile(work).encode()])

    def read(self, output: Output, student: str, origin: bytes) -> Profile:
        """A student kept from an earlier download may have an older profile, or none."""
        path, work = output.profile(student), None
        with suppress(FileNotFoundError, ValueError):
            version, made_from, stored = path.read_bytes().split(b"\n")
            if made_from == origin:
                profile = Profile.decode(stored)
                if version == self._version:
                    return profile
                work = profile.work
        result = output.whole(student)
        write_atomically(path, self._encode(work or work_in_result(result), result))
        return self.read(output, student, origin_of(result))


def origin_of(result: Result) -> bytes:
    digests = result.get("digests", {})
    return digest(digests.get("code"), digests.get("details")).encode()
