"""The processes that descend from one. psutil would read every process of the machine to find them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

_IS_LISTED = Path("/proc/thread-self/children").exists()  # an option of the kernel's build


def kernel_file(name: str) -> bytes:
    """A small file below /proc. These are read many times a second, so with no more calls than it takes."""
    descriptor = os.open(f"/proc/{name}", os.O_RDONLY)
    try:
        return os.read(descriptor, 1 << 16)
    finally:
        os.close(descriptor)


def descendants(pid: int) -> Iterator[tuple[int, int]]:
    """Each with its parent, which comes before it."""
    for child in children(pid):
        yield child, pid
        yield from descendants(child)


def children(pid: int) -> list[int]:
    if not _IS_LISTED:
        return _searched(pid)
    found: list[int] = []
    with contextlib.suppress(OSError):  # it has ended
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with contextlib.suppress(OSError):
                found += map(int, kernel_file(f"{pid}/task/{thread}/children").split())
    return found


def is_alive(pid: int | str) -> bool:
    """A process that has ended, but is yet to be waited for, is not."""
    try:
        return kernel_file(f"{pid}/stat").rpartition(b")")[2].split()[0] != b"Z"
    except (OSError, IndexError):
        return False


def _searched(pid: int) -> list[int]:
    import psutil

    try:
        return [child.pid for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []
