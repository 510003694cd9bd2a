"""Calls into the program while the user's threads stand still.

A stop freezes the helper's threads too, and a plain call lets every thread run: cuda-gdb has no scheduler
locking, and with it ours would not run either. So the user's threads are pointed at an idle loop for the
call, with signals masked, and put back afterwards.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import signal

import gdb

from gpudiff_common.errors import NoAnswer, PeerLost

from ..scopes import Undo, evaluate, keep_selection, run
from . import cuda_gdb, driver_calls, events, ptrace, step_over, threads

_SYS_PAUSE = 34
_ENABLE_COUNT = re.compile(r"^(\d+) .* dis +y .*\n(?:\s.*\n)*?\s+disable \D*(\d+) hits", re.M)
# The wording depends on gdb's version.
_SIGNALLED = re.compile("being debugged (was signaled|received signal)")
# The kernel kills a process that has one of these masked when it arises.
_FAULTS = (signal.SIGSEGV, signal.SIGTRAP, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGSYS)
_MASKED = (2**64 - 1) & ~sum(1 << (number - 1) for number in _FAULTS)
_CTRL_C = 1 << (signal.SIGINT - 1)


class Parked(Undo):
    """`caller` must be the thread that reported the stop: parked, it would repeat its hit for ever.

    `idle_loop` is the helper's, or libc's `syscall`. With the helper's, `finish_driver_calls` lets other
    threads that are inside the driver run until they leave it.
    """

    def __init__(self, caller: gdb.InferiorThread, idle_loop: int, finish_driver_calls: bool = False) -> None:
        super().__init__()
        self._caller, self._idle_loop = caller, idle_loop
        self._finish_driver_calls = finish_driver_calls
        self.in_driver: list[driver_calls.HeldAtReturn] = []

    def __enter__(self) -> Parked:
        try:
            keep_selection(self)
            self._quieten_debugger()
            self._park_threads()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _quieten_debugger(self) -> None:
        # Enabling forgets `enable count`, which only the listing shows.
        for number, count in _ENABLE_COUNT.findall(run("info breakpoints")):
            self.add(functools.partial(run, f"enable count {count} {number}"))
        for point in gdb.breakpoints():
            if point.enabled:
                self.add(functools.partial(setattr, point, "enabled", True))
                point.enabled = False
        if gdb.parameter("scheduler-locking") == "on":
            self.set("scheduler-locking", "off")
        self.set("schedule-multiple", False)
        self.set("unwindonsignal", True)
        self.set("print thread-events", False)

    def _park_threads(self) -> None:
        inferior, caller = self._caller.inferior, self._caller.ptid[1]
        # From gdb 15 on, a newborn thread is not listed until its parent's event is handled: during our call.
        owners = dict.fromkeys(map(int, os.listdir(f"/proc/{inferior.pid}/task")), "user")
        owners.update((thread.ptid[1], threads.owner(thread)) for thread in inferior.threads())
        is_alone = all(owner != "user" or tid == caller for tid, owner in owners.items())
        if not is_alone:
            step_over.finish_before_others_run()
            self.add(functools.partial(run, "maint flush register-cache"))
        for thread in inferior.threads() if self._finish_driver_calls else ():
            if owners[thread.ptid[1]] == "user" and thread != self._caller and self._hold_at_return(thread):
                owners[thread.ptid[1]] = "driver"
        self._caller.switch()
        for tid, owner in owners.items():
            if owner == "helper":
                continue
            try:
                mask = ptrace.signal_mask(tid)
                parks = owner == "user" and tid != caller
                registers = ptrace.registers_to_resume_with(tid) if parks else None
            except ProcessLookupError:
                continue  # It has ended.
            # A handler would run the user's code. Ctrl-C reaches the caller alone, which gdb can unwind.
            self.add(functools.partial(ptrace.set_signal_mask, tid, mask))
            ptrace.set_signal_mask(tid, (_MASKED & ~_CTRL_C) | mask if tid == caller else _MASKED)
            if registers is not None:
                self.add(functools.partial(ptrace.set_registers, tid, registers))
                idle = ptrace.Registers.from_buffer_copy(registers)
                # Or the kernel would back up to restart the system call that the stop interrupted.
                idle.rip, idle.rdi, idle.orig_rax = self._idle_loop, _SYS_PAUSE, ptrace.NO_SYSCALL
                ptrace.set_registers(tid, idle)
        if not is_alone:
            run("maint flush register-cache")

    def _hold_at_return(self, thread: gdb.InferiorThread) -> bool:
        """Gives whether the thread is inside the driver."""
        slot = driver_calls.return_slot(thread)
        if slot is None:
            return False
        held = driver_calls.HeldAtReturn(thread, slot, self._idle_loop)
        self.in_driver.append(held)
        self.add(held.undo)
        held.apply()
        return True

    def call(self, function: int, *arguments: int | str, gpu: str) -> int:
        with Undo() as undo, events.our_call():
            cuda_gdb.set_gpu_for_call(undo, gpu)
            undo.add(lambda: gdb.set_convenience_variable("_gpudiff", None))
            gdb.set_convenience_variable("_gpudiff", gdb.Value(function).cast(_function_pointer()))
            if not cuda_gdb.is_present():  # There a call may end with the focus on the GPU.
                undo.add(lambda: gdb.events.inferior_call.disconnect(_fetch_vector_registers))
                gdb.events.inferior_call.connect(_fetch_vector_registers)
            try:
                # Unlike calling the gdb.Value, this lets the relay's thread run meanwhile.
                return int(evaluate(f"$_gpudiff({', '.join(map(_in_c, arguments))})"))
            except gdb.error as error:
                self._recover(str(error))
                raise NoAnswer(f"the debugger could not call into the program: {error}") from None

    def _recover(self, fault: str) -> None:
        on_device = cuda_gdb.has_device_focus()
        # A Ctrl-C that a thread took before it was parked. Left there, it would be delivered on resuming.
        is_ctrl_c = (
            not on_device
            and "signal in another thread" in fault
            and int(evaluate("$_siginfo.si_signo")) == signal.SIGINT
        )
        if is_ctrl_c:
            run("queue-signal 0")
        if self._caller.is_valid():
            # A stop in another thread leaves the call unfinished.
            stack = list(threads.frames(self._caller))
            inside = [frame for frame, outer in zip(stack, stack[1:]) if outer.type() == gdb.DUMMY_FRAME]
            if inside and "unwind" not in fault and "restored" not in fault:
                inside[0].select()
                with Undo() as undo:
                    undo.set("confirm", False)
                    run("return")
        if on_device:
            raise PeerLost(
                "the GPU work that was being waited for has stopped at a fault. Compare again to see the "
                "memory as it is now."
            )
        # Every other signal is masked, and the function that we call does not fault.
        if is_ctrl_c or _SIGNALLED.search(fault):
            raise KeyboardInterrupt


def _fetch_vector_registers(event: object) -> None:
    """After a call gdb writes back each register that it does not know to be unchanged, by two system calls.

    Reading one of these fetches them all.
    """
    if isinstance(event, gdb.InferiorCallPostEvent):
        with contextlib.suppress(gdb.error, ValueError):
            gdb.newest_frame().read_register("mxcsr")


# gdb makes this type anew whenever it parses it, and never frees it.
@functools.lru_cache(maxsize=None)
def _function_pointer() -> gdb.Type:
    return evaluate("(unsigned long (*)()) 0").type


def _in_c(argument: int | str) -> str:
    if isinstance(argument, int):
        return f"{argument}UL"
    return '"' + "".join(f"\\{byte:03o}" for byte in argument.encode(errors="surrogateescape")) + '"'
