"""The one error that reaches users as a message."""


class GraderError(Exception):
    """Something the user can put right. The message names the cause and the way out."""
