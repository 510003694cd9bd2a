"""The one exception that gpudiff raises for bad input."""


class Error(Exception):
    """A fault that the user can act on. The message says what is wrong and what to do."""
