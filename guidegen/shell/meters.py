"""The processor time and memory that each step's processes use, sampled while the shell is waited for."""

import os
import time
from collections import Counter
from dataclasses import dataclass

from guidegen.shell.processes import descendants, kernel_file
from guidegen.shell.shell import Shell

_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")
_OFTEN, _SELDOM = 0.015, 1.0
_BRIEF = 1.0
"""In fewer seconds the kernel counts too few ticks to tell how busy the host is."""


@dataclass(frozen=True)
class _Process:
    parent: int
    ticks: int
    """Its own, and those of the children that it has waited for."""
    memory: int

    @classmethod
    def parse(cls, stat: bytes) -> "_Process":
        fields = stat.rpartition(b")")[2].split(maxsplit=22)
        return cls(int(fields[1]), sum(map(int, fields[11:15])), int(fields[21]) * _PAGE)


def _high_water(pid: int) -> int:
    """The kernel keeps each process's peak, so that one between two samples is not lost."""
    _, found, rest = kernel_file(f"{pid}/status").partition(b"VmHWM:")
    return int(rest.split(maxsplit=1)[0]) * 1024 if found else 0


@dataclass(frozen=True)
class _Ticks:
    """Processor time so far."""

    offered: int
    used: int
    """By anybody, other guests of a virtual machine's host included."""
    ours: float

    @classmethod
    def read(cls, of_the_shell: int) -> "_Ticks":
        counts = list(map(int, kernel_file("stat").split(maxsplit=9)[1:9]))
        idle, waiting = counts[3:5]
        return cls(sum(counts), sum(counts) - idle - waiting, of_the_shell + time.thread_time() * _TICKS)

    def others_since(self, before: "_Ticks") -> float | None:
        offered = self.offered - before.offered
        if offered <= 0:  # some sandboxes count nothing
            return None
        others = (self.used - before.used) - (self.ours - before.ours)
        return round(min(1, max(0, others / offered)), 2)


class Meters:
    """A process counts for the step that started it for as long as it lives, as a server does."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._pid = self._stat = self._total = 0
        self._step = ""
        self._started = self._sampled = self._searched = time.monotonic()
        self._owners: dict[int, str] = {}
        self._living: Counter[str] = Counter()
        self._adopted = 0
        self._ticks: Counter[str] = Counter()
        self._memory: Counter[str] = Counter()
        self._at_start = _Ticks(0, 0, 0)
        self._busy: dict[str, float | None] = {}

    def start(self, step: str) -> None:
        if not self._pid and (pid := self._shell.expand("$$")).isdigit():
            self._pid, self._stat = int(pid), os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        self._step = step
        self._at_start = _Ticks.read(self._total)
        self._started = self._sampled = self._searched = time.monotonic()

    def sample(self) -> None:
        if self._pid and (now := time.monotonic()) - self._sampled >= _OFTEN:
            # Looking for new processes costs far more than reading the known ones.
            self._read(search=now - self._searched >= min(_SELDOM, (now - self._started) / 8))

    def stop(self, *, search: bool) -> None:
        """`search` if the step may have left a process that no sample has met."""
        if self._pid:
            self._read(search=search)
            if time.monotonic() - self._started >= _BRIEF:
                self._busy[self._step] = _Ticks.read(self._total).others_since(self._at_start)
        self._step = ""  # the runner's own questions to the shell are no step's work

    def figures(self, step: str) -> dict[str, float]:
        return {"cpu_seconds": self._ticks[step] / _TICKS, "peak_memory": self._memory[step]}

    def busy(self, step: str) -> float | None:
        """The share of the host's processor time that others than this plan used during the step."""
        return self._busy.get(step)

    def close(self) -> None:
        if self._pid:
            os.close(self._stat)
            self._pid = 0

    def _read(self, *, search: bool) -> None:
        self._sampled = time.monotonic()
        if search:
            self._search()
        # Parents are read first: a child that ends meanwhile is counted later, and not twice.
        try:
            shell = _Process.parse(os.pread(self._stat, 1024, 0))
        except OSError:  # the step has ended the shell
            return
        if not self._owners and not self._living:  # as after most steps
            total = max(self._total, shell.ticks + self._adopted)
            self._ticks[self._step] += total - self._total
            self._memory[self._step] = max(self._memory[self._step], shell.memory)
            self._total = total
            return
        living: Counter[str] = Counter()
        memory: Counter[str] = Counter()
        for pid, owner in list(self._owners.items()):
            try:
                process = _Process.parse(kernel_file(f"{pid}/stat"))
                self._memory[owner] = max(self._memory[owner], _high_water(pid))
            except OSError:
                del self._owners[pid]
                continue
            living[owner] += process.ticks
            memory[owner] += process.memory
        total = max(self._total, shell.ticks + self._adopted + living.total())
        others = {
            owner: max(0, n - self._living[owner]) for owner, n in living.items() if owner != self._step
        }
        self._ticks.update(others)
        self._ticks[self._step] += max(0, total - self._total - sum(others.values()))
        self._total, self._living = total, living
        for owner, size in {**memory, self._step: memory[self._step] or shell.memory}.items():
            self._memory[owner] = max(self._memory[owner], size)

    def _search(self) -> None:
        self._searched = self._sampled
        reaper = self._shell.reaper_pid
        waited_for = kernel_file(f"{reaper}/stat").rpartition(b")")[2].split()[13:15]
        self._adopted = sum(map(int, waited_for))
        for pid, parent in descendants(reaper):
            if pid != self._pid:
                self._owners.setdefault(pid, self._owners.get(parent, self._step))
