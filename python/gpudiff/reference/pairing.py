"""Pairs a watch's hit with a reference's next check."""

import os

from gpudiff import _core


class Pairing:
    """Lives for one job. The reference stays in its check until finish()."""

    def __init__(self, reference: _core.Peer, program: int | None) -> None:
        self._reference = reference
        # Not the engine itself, which may be replaced between two hits.
        self._watched = program or os.getppid()
        self._tickets: dict[str, int] = {}
        self.report: _core.Report | None = None

    def meet(self, name: str) -> None:
        """Returns at once if the reference only publishes this array."""
        if name not in self._tickets:
            ticket = _core.meet_for_watch(self._reference, name, self._watched)
            if ticket is not None:
                self._tickets[name] = ticket

    def finish(self, error: BaseException | None) -> None:
        for name, ticket in self._tickets.items():
            _core.conclude_for_watch(self._reference, ticket, [self._outcome(name, error)])

    def _outcome(self, name: str, error: BaseException | None) -> _core.Outcome:
        if error:
            return _core.Outcome.not_compared(name, str(error) or type(error).__name__)
        if self.report is None:
            return _core.Outcome.not_compared(name, "the watch read it, and gave no verdict.")
        return _core.Outcome(name, self.report.text(None), self.report.json(), self.report.mismatches)
