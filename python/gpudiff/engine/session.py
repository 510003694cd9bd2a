"""What one caller's jobs share."""

from gpudiff import _core


class Session:
    """The engine has one for its debugger. A job in the caller's own process makes its own."""

    def __init__(self) -> None:
        # Serves the program's memory during the present job.
        self.plugin: _core.Peer | None = None
        # By the socket of each reference whose check a watch has joined and not finished. Its jobs keep to
        # that connection, since a successor on the socket knows nothing of the check.
        self.joined: dict[str, _core.Peer] = {}
        # The sockets that a watch has already waited for.
        self.awaited: set[str] = set()
