"""A job of the live shell, as the kernel shows it: its processes, its ports, and whether it is at work."""

import contextlib
import os
import time
from dataclasses import dataclass, field

from guidegen.run.family import descendants, is_alive

_BUSY = 0.05
"""Of one processor."""


@dataclass
class Job:
    group: int
    pids: list[int]
    """The commands of its pipeline."""
    ports: set[int] = field(default_factory=set)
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

        ports, commands, seen, cpu, running = set(), [], set(), 0.0, False
        for pid in (pid for top in self.pids for pid in (top, *dict(descendants(top)))):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                ports |= {
                    c.laddr.port for c in process.net_connections("tcp") if c.status == psutil.CONN_LISTEN
                }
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
