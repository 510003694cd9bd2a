"""Lets a thread that was stopped inside the CUDA driver finish that one call, and no more.

Such a thread may hold a lock that the helper needs. Its return address is pointed at the helper's idle loop,
so it runs none of the user's code. Afterwards it stands where the call would have returned to.
"""

from __future__ import annotations

import struct

import gdb

from ..scopes import Undo, keep_selection
from . import ptrace, threads

_ADDRESS = struct.Struct("<Q")
# Of gpudiff_park in native/inferior/helper/helper.cpp, whose first instruction copies rax to rdi.
_IDLE_LOOP_BYTES = 12


def return_slot(thread: gdb.InferiorThread) -> int | None:
    """Where the stack holds the return address of the thread's call into the driver, if it is in one."""
    with Undo() as undo:
        keep_selection(undo)
        undo.set("backtrace limit", "unlimited")
        slot, is_callee_driver = None, False
        try:
            for frame in threads.frames(thread):
                library = threads.library_at(frame.pc())
                if is_callee_driver and not threads.is_driver(library):
                    slot = _slot_below(frame)
                is_callee_driver = threads.is_driver(library)
                if not is_callee_driver and not threads.is_system(frame):
                    return slot
        except gdb.error:
            pass
    return None


def _slot_below(caller: gdb.Frame) -> int | None:
    """Checked, since an unwinder that lacks information guesses."""
    slot = int(caller.read_register("rsp")) - _ADDRESS.size
    stored = bytes(gdb.selected_inferior().read_memory(slot, _ADDRESS.size))
    return slot if stored == _ADDRESS.pack(caller.pc()) else None


class HeldAtReturn:
    def __init__(self, thread: gdb.InferiorThread, slot: int, idle_loop: int) -> None:
        self.thread_number = thread.num
        self.has_returned = False
        self._inferior, self._tid = thread.inferior, thread.ptid[1]
        self._slot, self._idle_loop = slot, idle_loop
        self._return_address = bytes(self._inferior.read_memory(slot, _ADDRESS.size))

    def apply(self) -> None:
        self._inferior.write_memory(self._slot, _ADDRESS.pack(self._idle_loop))

    def undo(self) -> None:
        registers = ptrace.registers(self._tid)
        if 0 <= registers.rip - self._idle_loop < _IDLE_LOOP_BYTES:
            self.has_returned = True
            if registers.rip != self._idle_loop:
                registers.rax = registers.rdi
            (registers.rip,) = _ADDRESS.unpack(self._return_address)
            registers.orig_rax = ptrace.NO_SYSCALL
            ptrace.set_registers(self._tid, registers)
        elif not self.has_returned:
            # Not through gdb, whose focus may be on the GPU by now.
            ptrace.write_word(self._tid, self._slot, *_ADDRESS.unpack(self._return_address))
