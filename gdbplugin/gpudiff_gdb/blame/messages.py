"""The JSON that the plugin and the observers in native/inferior/blame exchange."""

from __future__ import annotations

from typing import TypedDict


class Plan(TypedDict):
    """The launches that one run looks at more closely. See plan.hpp."""

    indirect: list[int]
    widened: list[int]
    sanitized: list[int]


class Stop(TypedDict, total=False):
    """How to stop ahead of one writer: a transfer, a launch, or with a trigger one thread of a launch."""

    transfer: int
    launch: int
    kernel: str
    operation: str
    trigger: list[int]
    block: list[int]
    thread: list[int]
    sources: list[str]
    lost_variables: bool


class Report(TypedDict):
    """The keys of the user's JSON that the plugin changes."""

    warnings: list[str]


class Listing(TypedDict):
    text: str
    json: Report
    stops: list[Stop | None]
    default_stop: int | None
    next_plan: Plan | None


class Message(TypedDict, total=False):
    """From an observer. It has a failure, or an event and that event's keys."""

    failure: str
    event: str
    when: str
    command: list[str]
    sites: list[tuple[list[int], str | None]]
    listing: Listing
