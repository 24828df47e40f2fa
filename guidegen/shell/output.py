"""A run's log: one file of what a terminal would show, in which each step's own output can be found again."""

import codecs
import contextlib
import io
import mmap
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from guidegen.shell.secrets import Credentials, Redactor, Variables, assigned, spellings
from guidegen.shell.terminal import Screen, is_plain

_CHUNK = 1 << 20
_LINE = 4096
_Decoder = codecs.getincrementaldecoder("utf-8")


class Log:
    """Writing never raises. Once the disk is full, the newest part is kept in memory."""

    def __init__(self, path: Path, credentials: Credentials) -> None:
        self.path = path
        self.credentials = credentials
        self.secrets: set[bytes] = set()
        self.fault = ""
        """Why the file stops short, if it does."""
        self._file = path.open("w+b", buffering=0)
        self._learnt: set[str] = set()
        self._unmasked: Log | None = None
        self._size = self._written = 0
        self._spilt = b""

    def append(self, data: bytes) -> tuple[int, int]:
        start = self._size
        self._size += len(data)
        try:
            while data and not self.fault:
                written = self._file.write(data)
                self._written += written
                data = data[written:]
        except OSError as error:
            self.fault = error.strerror or str(error)
        if data:
            self._spilt = (self._spilt + data)[-_CHUNK:]
        return start, self._size

    def read(self, start: int, end: int) -> bytes:
        """Less what `lost` says."""
        spill = self._size - len(self._spilt)
        on_disk = os.pread(self._file.fileno(), end - start, start)
        return on_disk + self._spilt[max(0, start - spill) : max(0, end - spill)]

    def lost(self, start: int, end: int) -> bool:
        return max(start, self._written) < min(end, self._size - len(self._spilt))

    def learn(self, variables: Variables) -> None:
        """Hide the secrets among these, in what is already written too."""
        values = set(self.credentials.among(variables)) - self._learnt
        self._learnt |= values
        for secret in sorted(spellings(values) - self.secrets, key=len, reverse=True):
            self.secrets.add(secret)
            self._spilt = self._spilt.replace(secret, b"*" * len(secret))
            with (
                contextlib.suppress(OSError, ValueError),  # an empty file can't be mapped
                mmap.mmap(self._file.fileno(), 0, prot=mmap.PROT_READ) as content,
            ):
                start = -1
                while (start := content.find(secret, start + 1)) >= 0:
                    os.pwrite(self._file.fileno(), b"*" * len(secret), start)

    def unmasked(self) -> "Log":
        """A twin that hides nothing, for checks to read. Its file has no name, and goes with the run."""
        if not self._unmasked:
            self._unmasked = Log(self.path.with_suffix(".unmasked"), Credentials())
            self._unmasked.path.unlink()
        return self._unmasked

    def close(self) -> None:
        with contextlib.suppress(OSError):  # a network's file system reports a full disk only now
            self._file.close()
        if self._unmasked:
            self._unmasked.close()


class Output:
    """What one step wrote: stretches of the log, since a server writes in between."""

    def __init__(self, log: Log, redactor: Redactor, *, raw: bool = False) -> None:
        self.raw: Output | None = Output(log.unmasked(), Redactor(None)) if raw else None
        """The same with no secret hidden, if that was asked for."""
        self._log = log
        self._redactor = redactor
        self._decoder = _Decoder("surrogateescape")
        self._screen = Screen(self._keep, self._take_back)
        self._stretches: list[tuple[int, int]] = []
        self._errors: Output | None = None

    def write(self, piece: bytes, *, flush: bool = False) -> None:
        """An unfinished line may yet be overwritten, so it counts only after `flush`."""
        if self.raw:
            self.raw.write(piece, flush=flush)
        if len(piece) > _LINE and is_plain(piece):  # a flood of plain lines need not be decoded
            first, last = piece.find(b"\n") + 1, piece.rfind(b"\n") + 1
            self._screen.feed(self._decoder.decode(piece[:first]))
            plain = piece[first:last] if self._screen.is_blank else b""
            self._append(self._redactor.feed(plain))
            piece = piece[first + len(plain) :]
        self._screen.feed(self._decoder.decode(piece, flush), flush=flush)
        if flush:
            self._append(self._redactor.feed(b"", flush=True))

    def join(self, errors: "Output") -> None:
        """This is standard output alone; read it together with `errors`, unless told otherwise."""
        self._errors = errors
        if self.raw and errors.raw:
            self.raw.join(errors.raw)

    def follow(self, earlier: Sequence["Output"]) -> None:
        """Count what the earlier pieces of the same step wrote as a part of this."""
        self._stretches[:0] = sorted(stretch for output in earlier for stretch in output._all())
        if self.raw:
            self.raw.follow([output.raw for output in earlier if output.raw])

    @property
    def streams(self) -> list["Output"]:
        return [self, self._errors] if self._errors else [self]

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self._all())

    @property
    def fault(self) -> str:
        """Why a part of it is lost, if one is."""
        return self._log.fault if any(self._log.lost(*stretch) for stretch in self._all()) else ""

    def chunks(self, *, errors: bool = True) -> Iterator[bytes]:
        for start, end in self._all(errors):
            for position in range(start, end, _CHUNK):
                if chunk := self._log.read(position, min(end, position + _CHUNK)):
                    yield chunk

    def open(self, *, ends: int | None = None, errors: bool = True) -> BinaryIO:
        """With `ends`, about that many bytes of the beginning and of the end, and nothing in between."""
        return io.BufferedReader(_Reader(self._ends(ends) if ends else self.chunks(errors=errors)))

    def _ends(self, size: int) -> Iterator[bytes]:
        total, seen = self.size, 0
        for chunk in self.chunks():
            if seen < size or seen + len(chunk) > total - size or self._log.fault:
                yield chunk
            seen += len(chunk)

    def tail(self, size: int, *, errors: bool = True) -> str:
        """The last `size` bytes at most. A line that was cut is left out, unless it is the only one."""
        data = b""
        for start, end in reversed(self._all(errors)):
            data = self._log.read(max(start, end - (size + 1 - len(data))), end) + data
            if len(data) > size:
                whole_lines = data.partition(b"\n")[2]
                data = whole_lines if whole_lines.strip() else data[1:]
                break
        return data.decode(errors="replace")

    def _all(self, errors: bool = True) -> list[tuple[int, int]]:
        if errors and self._errors:
            return sorted(self._stretches + self._errors._stretches)
        return self._stretches

    def _keep(self, text: str) -> None:
        self._append(self._redactor.feed(text.encode(errors="surrogateescape")))

    def _append(self, data: bytes) -> None:
        if data:
            start, end = self._log.append(data)
            if self._stretches and self._stretches[-1][1] == start:
                start = self._stretches.pop()[0]
            self._stretches.append((start, end))

    def _take_back(self) -> str:
        """The file keeps the line, but it is no longer this output's."""
        if not self._stretches:
            return ""
        start, end = self._stretches.pop()
        ending = self._log.read(max(start, end - _LINE), end)
        line = ending[ending.rfind(b"\n", 0, -1) + 1 :]
        if start < end - len(line):
            self._stretches.append((start, end - len(line)))
        return line.decode(errors="surrogateescape")


class Trace(Output):
    """The shell's `set -x` trace. It is no step's output, and it may show a secret being set."""

    def __init__(self, log: Log) -> None:
        super().__init__(log, Redactor(log.secrets))
        self.logged = True

    def _keep(self, text: str) -> None:
        self._log.learn(assigned(self._log.credentials.watched, text))
        if self.logged:
            super()._keep(text)


class _Reader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(data))
        buffer[:size], self._rest = data[:size], data[size:]
        return size
