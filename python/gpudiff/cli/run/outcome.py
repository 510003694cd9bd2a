"""Turns what happened in a run into its verdict."""

from typing import Any

Results = dict[str, Any]


def failure(message: str) -> Results:
    """The results of a run that never got as far as checking."""
    return {"watches": [], "errors": [message], "finished": False, "exit_code": None}


def of_watch(watch: dict[str, Any], finished: bool) -> str:
    """One of "pass", "mismatch", "error" and "skipped"."""
    if watch["status"] in ("never hit", "never checked"):
        # In a run that something else cut short, that is no fault of its own.
        return "error" if finished else "skipped"
    return "pass" if watch["status"] in ("match", "recorded") else str(watch["status"])


def exit_status(results: Results) -> int:
    outcomes = {of_watch(watch, results["finished"]) for watch in results["watches"]}
    if results["errors"] or "error" in outcomes:
        return 2
    return 1 if "mismatch" in outcomes else 0 if results["finished"] else 2


def reasons(results: Results) -> list[str]:
    outcomes = ((watch, of_watch(watch, results["finished"])) for watch in results["watches"])
    failed = [watch["text"].partition("\n")[0] for watch, kind in outcomes if kind in ("mismatch", "error")]
    return [*failed, *results["errors"]]
