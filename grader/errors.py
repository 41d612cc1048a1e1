"""The errors that reach users as a message."""


class GraderError(Exception):
    """Something the user can put right. The message names the cause and the way out."""


class SandboxUnavailable(GraderError):
    """This machine cannot confine submitted code."""


class SandboxError(GraderError):
    """A child failed before any of the submission ran: our fault, never the student's."""
