"""The errors that reach users as a message."""

from collections.abc import Iterator
from contextlib import contextmanager


class GraderError(Exception):
    """Something the user can put right. The message names the cause and the way out."""


class SandboxUnavailable(GraderError):
    """This machine cannot confine submitted code."""


class SandboxError(GraderError):
    """A child failed before any of the submission ran: our fault, never the student's."""


class Problems(list[str]):
    """Gathers errors, so that one run can tell them all."""

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except GraderError as error:
            self.append(str(error))

    def raise_any(self) -> None:
        if self:
            raise GraderError("\n".join(dict.fromkeys(self)))
