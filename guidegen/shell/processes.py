"""The processes of a live shell, as the kernel shows them."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_IS_LISTED = Path("/proc/thread-self/children").exists()  # an option of the kernel's build
_UNANSWERED = "02"  # SYN_SENT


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


def connections() -> set[tuple[int, int]]:
    """The two ports of each TCP connection, in both orders. Some have lately closed."""
    found = set()
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            for line in Path("/proc/net", table).read_text().splitlines()[1:]:
                near, far = (int(address.partition(":")[2], 16) for address in line.split()[1:3])
                if far and line.split()[3] != _UNANSWERED:
                    found |= {(near, far), (far, near)}
    return found


def _searched(pid: int) -> list[int]:
    import psutil

    try:
        return [child.pid for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []


_BUSY = 0.05
"""Of one processor."""


@dataclass
class Job:
    group: int
    pids: list[int]
    """The commands of its pipeline."""
    ports: set[int] = field(default_factory=set)
    client_ports: set[int] = field(default_factory=set)
    """Those from which it has connected to something."""
    commands: list[str] = field(default_factory=list)
    """The command line of each of its processes."""
    _seen: set[int] = field(default_factory=set)
    _cpu: float = 0.0
    _looked: float = field(default_factory=time.monotonic)
    _active: float = field(default_factory=time.monotonic)
    _opened: float = field(default_factory=time.monotonic)

    @property
    def alive(self) -> bool:
        return any(map(is_alive, self.pids))

    @property
    def idle(self) -> float:
        """For how many seconds it has used no processor, and started no process and no listener."""
        return self._looked - self._active

    @property
    def listened(self) -> float:
        return self._looked - self._opened if self.ports else 0.0

    def look(self) -> None:
        import psutil

        ports: set[int] = set()
        commands, seen, cpu, running = [], set(), 0.0, False
        for pid in (pid for top in self.pids for pid in (top, *dict(descendants(top)))):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                for link in process.net_connections("tcp"):
                    (ports if link.status == psutil.CONN_LISTEN else self.client_ports).add(link.laddr.port)
                commands.append(" ".join(process.cmdline()))
                cpu += sum(process.cpu_times()[:4])
                seen.add(process.pid)
                # On a crowded machine a job at work may get next to no processor.
                running |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        now = time.monotonic()
        if (
            running
            or (ports, seen) != (self.ports, self._seen)
            or cpu - self._cpu > _BUSY * (now - self._looked)
        ):
            self._active = now
        if not self.ports:
            self._opened = now
        self.ports, self.commands, self._seen, self._cpu, self._looked = ports, commands, seen, cpu, now

    def signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self.group, number)
