"""The processes that descend from one. psutil would read every process of the machine to find them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

_IS_LISTED = Path("/proc/thread-self/children").exists()  # an option of the kernel's build


def descendants(pid: int) -> Iterator[tuple[int, int]]:
    """Each with its parent, which comes before it."""
    for child in _children(pid) if _IS_LISTED else _searched(pid):
        yield child, pid
        yield from descendants(child)


def _children(pid: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(OSError):  # it has ended
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208 - many times a second
            with contextlib.suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_bytes().split())
    return found


def _searched(pid: int) -> list[int]:
    import psutil

    try:
        return [child.pid for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []
