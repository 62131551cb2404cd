"""The error that a command shows as one line instead of a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause."""
