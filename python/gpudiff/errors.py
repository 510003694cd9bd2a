"""The exceptions that gpudiff raises for bad input and lost peers."""


class Error(Exception):
    """A fault that the user can act on. The message says what is wrong and what to do."""


class PeerLost(Error):
    """Another process ended, or did not answer in time."""


class ShapesDiffer(Error):
    """The two sides of a comparison cannot be laid over each other."""
