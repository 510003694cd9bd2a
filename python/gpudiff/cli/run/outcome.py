"""Turns what happened in a run into its verdict."""

from gpudiff_common.protocol.runs import RunResult, WatchSummary


def failure(message: str) -> RunResult:
    """The result of a run that never got as far as checking."""
    return RunResult(watches=(), errors=(message,), finished=False, exit_code=None)


def of_watch(watch: WatchSummary, finished: bool) -> str:
    """One of "pass", "mismatch", "error" and "skipped"."""
    if watch.status in ("never hit", "never checked"):
        # In a run that something else cut short, that is no fault of its own.
        return "error" if finished else "skipped"
    return "pass" if watch.status in ("match", "recorded") else watch.status


def exit_status(result: RunResult) -> int:
    outcomes = {of_watch(watch, result.finished) for watch in result.watches}
    if result.errors or "error" in outcomes:
        return 2
    return 1 if "mismatch" in outcomes else 0 if result.finished else 2


def reasons(result: RunResult) -> list[str]:
    failed = [watch for watch in result.watches if of_watch(watch, result.finished) in ("mismatch", "error")]
    return [*(watch.text.partition("\n")[0] for watch in failed), *result.errors]
