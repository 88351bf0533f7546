"""The error that users are shown."""


class InputError(Exception):
    """Something the user supplied cannot be used. The message is one line that names the thing and the cause."""
