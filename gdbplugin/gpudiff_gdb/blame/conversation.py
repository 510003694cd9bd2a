"""One run with an observer of blame's in it, under the debugger or without, and the answers that it gets."""

from __future__ import annotations

import ctypes
import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence, cast

import gdb

from gpudiff_common.errors import Error

from ..launches import arming, sites
from ..program import maps, preload, rerun
from ..scopes import Undo
from .messages import Message
from .position import translate

_ADDR_NO_RANDOMIZE = 0x0040000


def _answer(message: Message, relocated: Callable[[Sequence[int]], Sequence[int]] = list) -> object:
    """None for a message that ends the run."""
    if message.get("event") == "rewrite":
        done = subprocess.run(message["command"], stdin=subprocess.DEVNULL, capture_output=True)
        return done.stderr.decode(errors="replace").strip()
    if message.get("event") == "sources":
        return [sites.source_of(relocated(calls), kernel) or "" for calls, kernel in message["sites"]]
    return None


class DebuggedRun:
    def __init__(self, settings: dict[str, Any], undo: Undo) -> None:
        self.said: Message = {}  # The message at which the program has stopped.
        rerun.discard()
        rerun.suspend_users_stops(undo)
        undo.add(arming.arm(settings, self._on_message).disarm)

    def _on_message(self, sent: Mapping[str, Any]) -> bool:
        message = cast(Message, sent)
        answer = _answer(message)
        if answer is None:
            self.said = message
        else:
            arming.reply(answer)
        return answer is None

    def resume(self, is_there: Callable[[], bool] = lambda: False) -> str | None:
        """Up to the observer's next stop, or until `is_there`. Else it says what happened."""
        self.said = {}
        mishap = rerun.resume_until(lambda: bool(self.said) or is_there())
        if "failure" in self.said:
            raise Error(self.said["failure"])
        return mishap


def run_without_debugger(settings: Mapping[str, Any], known: maps.Maps) -> Message:
    """Gives the last message, and ends the program there. `known` is where the debugger's symbols lie."""
    start = rerun.how_to_start()
    libraries = filter(None, [start.environment.get("LD_PRELOAD"), preload.loadable_path()])
    observers = json.dumps([{**settings, "parent": os.getpid()}])
    environment = {**start.environment, "LD_PRELOAD": ":".join(libraries), "GPUDIFF_OBSERVERS": observers}
    personality = ctypes.CDLL(None).personality
    prepare = (lambda: personality(_ADDR_NO_RANDOMIZE)) if gdb.parameter("disable-randomization") else None
    with subprocess.Popen(start.command, env=environment, cwd=start.directory, preexec_fn=prepare) as program:
        try:
            return _converse(program.pid, Path(settings["directory"]), known)
        finally:
            program.kill()


def _converse(pid: int, directory: Path, known: maps.Maps) -> Message:
    def relocated(addresses: Sequence[int]) -> list[int]:
        own = maps.of_local(pid, pid)
        return list(filter(None, (translate(address, own, known) for address in addresses)))

    mail = directory / "message"
    while True:
        event = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        assert event
        if event.si_code != os.CLD_STOPPED:
            if event.si_code == os.CLD_KILLED and event.si_status == signal.SIGINT:
                raise KeyboardInterrupt
            return {"failure": "the program ended before it came to your stop."}
        if mail.exists():
            message: Message = json.loads(mail.read_bytes())
            mail.unlink()
            answer = _answer(message, relocated)
            if answer is None:
                return message
            (directory / "reply").write_text(json.dumps(answer))
        os.kill(pid, signal.SIGCONT)
