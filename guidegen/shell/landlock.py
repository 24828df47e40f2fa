"""Linux's Landlock: start programs that can write only under given paths. It needs no privilege."""

import ctypes
import os
import stat
import struct
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from guidegen.errors import CannotConfine

T = TypeVar("T")

# The numbers of <linux/landlock.h>. The calls have these on every architecture that guidegen runs on.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_WRITE_FILE = 1 << 1
_REMOVE_AND_MAKE = 0x1FF0
_MOVE = 1 << 13  # from version 2
_TRUNCATE = 1 << 14  # from version 3
_PR_SET_NO_NEW_PRIVS = 38

_libc = ctypes.CDLL(None, use_errno=True)


def version() -> int:
    """Negative if the kernel has no Landlock, has it turned off, or a container keeps it from us."""
    return int(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION))


def is_usable() -> bool:
    """Version 1 refuses every move between two folders, and so would fail sound guides."""
    return version() >= 2


def require() -> None:
    if not is_usable():
        raise CannotConfine(
            "Nothing was run: this host has no Landlock (Linux 5.19 or later), which keeps a run from "
            "changing your files.\nWith --unconfined, the commands run with your real HOME, and can write "
            "wherever you can."
        )


def call(writable: Iterable[Path], start: Callable[[], T]) -> T:
    """What `start` returns. Neither it nor any process that it starts can write elsewhere."""

    def restricted() -> T:
        _restrict(writable)
        return start()

    # A restriction is for good, but it binds only the thread that asks for it, and what that thread starts.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restricted).result()


def _restrict(writable: Iterable[Path]) -> None:
    of_a_file = _WRITE_FILE | (_TRUNCATE if version() >= 3 else 0)
    of_a_folder = of_a_file | _REMOVE_AND_MAKE | _MOVE
    rules = _checked(_libc.syscall(_CREATE_RULESET, struct.pack("Q", of_a_folder), ctypes.c_size_t(8), 0))
    try:
        for path in writable:
            try:
                place = os.open(path, os.O_PATH)
            except FileNotFoundError:
                continue
            try:
                rights = of_a_folder if stat.S_ISDIR(os.fstat(place).st_mode) else of_a_file
                _checked(_libc.syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0))
            finally:
                os.close(place)
        _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        _checked(_libc.syscall(_RESTRICT_SELF, rules, 0))
    finally:
        os.close(rules)


def _checked(result: int) -> int:
    if result < 0:
        reason = os.strerror(ctypes.get_errno())
        raise CannotConfine(f"Landlock can't confine the run: {reason}. --unconfined runs without it.")
    return result
