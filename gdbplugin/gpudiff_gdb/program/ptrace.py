"""Registers and signal masks of stopped threads. The debugger's main thread is their tracer, so it may."""

from __future__ import annotations

import ctypes
import errno
import os

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
_libc.ptrace.restype = ctypes.c_long
_GETREGS, _SETREGS, _GETSIGMASK, _SETSIGMASK = 12, 13, 0x420A, 0x420B
_POKEDATA, _GETEVENTMSG = 5, 0x4201
NO_SYSCALL = 2**64 - 1
_SYSCALL_LENGTH = 2
_SPAWNING = (56, 57, 58, 435)  # clone, fork, vfork and clone3.
_REGISTERS = (
    "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss "
    "fs_base gs_base ds es fs gs"
)


class Registers(ctypes.Structure):
    """struct user_regs_struct of x86-64."""

    _fields_ = tuple((name, ctypes.c_ulong) for name in _REGISTERS.split())


def _call(request: int, thread: int, size: int, data: ctypes.Structure | ctypes.c_ulong) -> None:
    if _libc.ptrace(request, thread, size, ctypes.byref(data)) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def registers(thread: int) -> Registers:
    found = Registers()
    _call(_GETREGS, thread, 0, found)
    return found


def is_inside_syscall(values: Registers) -> bool:
    """Stopped by a catchpoint or a new thread, with ENOSYS standing in for the result."""
    return bool(values.orig_rax != NO_SYSCALL and values.rax == 2**64 - errno.ENOSYS)


def registers_to_resume_with(thread: int) -> Registers:
    """Registers that are right whether or not the thread runs elsewhere first, which ends its system call."""
    found = registers(thread)
    if is_inside_syscall(found):
        child = ctypes.c_ulong()
        _call(_GETEVENTMSG, thread, 0, child)
        # At a call's entry the message is 1 or 2.
        if found.orig_rax in _SPAWNING and child.value > 2:
            found.rax = child.value
        else:
            found.rax, found.rip, found.orig_rax = found.orig_rax, found.rip - _SYSCALL_LENGTH, NO_SYSCALL
    return found


def set_registers(thread: int, values: Registers) -> None:
    _call(_SETREGS, thread, 0, values)


def write_word(thread: int, address: int, word: int) -> None:
    if _libc.ptrace(_POKEDATA, thread, address, word) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def signal_mask(thread: int) -> int:
    mask = ctypes.c_ulong()
    _call(_GETSIGMASK, thread, 8, mask)
    return mask.value


def set_signal_mask(thread: int, mask: int) -> None:
    _call(_SETSIGMASK, thread, 8, ctypes.c_ulong(mask))
