"""The exceptions that gpudiff shows to the user."""


class Error(Exception):
    """A fault that the user can act on. The message says what is wrong and what to do."""


class PeerLost(Error):
    """Another process ended, or did not answer in time."""


class NoAnswer(PeerLost):
    """The helper cannot run at this stop. Routes that do without it may still work."""


class ShapesDiffer(Error):
    """The two sides of a comparison cannot be laid over each other."""
