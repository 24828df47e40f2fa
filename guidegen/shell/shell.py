"""One live bash, which runs a plan's steps in turn."""

import contextlib
import fcntl
import os
import select
import shlex
import site
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from guidegen.plan.ready import expandable
from guidegen.shell import reaper
from guidegen.shell.output import Log, Output, Trace
from guidegen.shell.protocol import REPORT_STATE, State, prelude, reported
from guidegen.shell.secrets import Redactor

# guidegen may be installed with `--user`, and the reaper has the run's HOME.
_OWN_PACKAGES = site.getusersitepackages()
_TICK = 0.1
_FIRST_TICKS = 0.02
_BRIEF_MS = 40
_EXIT_GRACE = 5.0


class TimedOut(Exception):
    pass


@dataclass(frozen=True)
class Ending:
    status: int
    finished: bool
    """False if the shell ended before the commands did."""
    strict: bool = True
    """False if `errexit` or `pipefail` was off as they ended."""


class Shell:
    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str],
        log: Log,
        watch: Callable[[], None],
    ) -> None:
        """`watch` is called while the shell is waited for; what it raises ends the wait."""
        self.state: State | None = None
        self.orphans: dict[int, int] = {}
        """The status of each process that ended after its parent."""
        self._log = log
        self._watch = watch
        self._secret_names = log.credentials.watched
        self._end_mark = os.urandom(8).hex()
        self._unread = b""
        self._interrupted = b""
        self._messages: deque[list[str]] = deque()
        self._exit: int | None = None
        self._redactor = Redactor(log.secrets)
        self._report, report = os.pipe()
        self._common, common = os.pipe()
        self._traced, trace = os.pipe()
        lifeline, self._lifeline = os.pipe()
        commands, self._commands = os.pipe()
        try:
            self._reaper = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    reaper.__file__,
                    str(lifeline),
                    str(report),
                    self._end_mark,
                    _OWN_PACKAGES,
                ],
                stdin=commands,
                stdout=common,
                stderr=common,
                pass_fds=(lifeline, report, trace),
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        finally:
            for descriptor in (report, common, trace, lifeline, commands):
                os.close(descriptor)
        self._outputs: dict[int, Output] = {}
        self._answered, self._poll = select.poll(), select.poll()
        self._answered.register(self._report, select.POLLIN)
        self._poll.register(self._report, select.POLLIN)
        self._listen(self._common, Output(log, self._redactor))
        self._trace = Trace(log)
        self._listen(self._traced, self._trace)
        self._send(prelude(self._end_mark, trace, self._secret_names))

    def output(self, *, private: bool, raw: bool = False, apart: bool = False) -> tuple[Output, str]:
        """A new step's output, and the redirection that leads to it.

        A private one has a pipe of its own, which nothing that an earlier step left running can write to.
        With `apart` it has a second for standard error, at the price of the exact order of their lines.
        """
        if not private:
            self._outputs[self._common].write(b"", flush=True)
            self._outputs[self._common] = Output(self._log, self._redactor)
            return self._outputs[self._common], ""
        output, pipe = self._pipe(raw)
        if not apart:
            return output, f" >{pipe} 2>&1"
        errors, second = self._pipe(raw)
        output.join(errors)
        return output, f" >{pipe} 2>{second}"

    def run(
        self, text: str, redirection: str, deadline: float, *, subshell: bool = False, watching: str = ""
    ) -> Ending:
        """`watching` prepares the watch for the failures that bash would pass over."""
        traced = any(f"{name}=" in text for name in self._secret_names)
        self._trace.logged = not traced  # the author did not ask for this one, and it may show other secrets
        watched = bool(self._secret_names)
        self._send(
            reported(text, redirection, subshell=subshell, secrets=watched, traced=traced, watching=watching)
        )
        # Most steps are over at once: waking for the answer alone, not for the output too, halves their cost.
        if self._answered.poll(_BRIEF_MS):
            self._pump(0)  # and there is nothing left to watch
        ending = None
        while message := self._receive(deadline):
            word, status, options, *values = message
            if values:
                self._log.learn(zip(self._secret_names, values, strict=False))
            ending = ending or Ending(
                int(status), word == "done", "errexit" in options and "pipefail" in options
            )
            if word == "back" or not subshell:
                break
        self._drain()
        return ending if message and ending else Ending(self._exit or 0, finished=False)

    def evaluate(self, words: str) -> list[str] | None:
        """What bash makes of these words, changing nothing in the shell; None if it can make nothing."""
        say = shlex.quote(f"__guidegen_say value {words}")
        self._send(f"{{ (set +u; eval {say}) </dev/null || __guidegen_say failed; }} 2>/dev/null")
        message = self._receive(time.monotonic() + 60)
        return message[1:] if message and message[0] == "value" else None

    def expand(self, text: str) -> str:
        """`text` with its variables expanded."""
        return ((self.evaluate(expandable(text)) or [text])[0]) if "$" in text else text

    def snapshot(self) -> State:
        """The shell's folder, variables and functions now; as it ended, if it has."""
        self._send(f"{REPORT_STATE}; __guidegen_say value")
        self._receive(time.monotonic() + 60)
        return self.state or State.parse(())

    def exit_status(self, pid: int) -> int | None:
        """Of a process that has ended, as bash gives it; None if nobody knows it any more."""
        said = '"$GUIDEGEN_RUN/waited"'
        ask = f"set +e; wait {pid} 2>|{said}; __guidegen_waited=$?"
        is_no_child = f"[[ $__guidegen_waited == 127 && -s {said} ]] && :"
        if self.run(f"{ask}; {is_no_child}", "", time.monotonic() + 10).status:
            return int(self.expand("$__guidegen_waited"))
        self.wait_until(lambda: pid in self.orphans, _TICK)
        return self.orphans.pop(pid, None)

    def export(self, variables: Mapping[str, str]) -> None:
        self._send("".join(f"export {name}={shlex.quote(value)};" for name, value in variables.items()))

    def idle(self, seconds: float = _TICK) -> None:
        """Let time pass, still reading what servers write."""
        self._watch()
        self._pump(seconds)

    def wait_until(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (met := condition()) and time.monotonic() < deadline:
            self.idle(0.02)
        return met

    def is_open(self, output: Output) -> bool:
        """Whether some process can still write to a private output."""
        return any(part in self._outputs.values() for part in output.streams)

    @property
    def reaper_pid(self) -> int:
        """All that the shell starts descends from this process."""
        return self._reaper.pid

    def processes(self) -> set[int]:
        """All that the shell has started and that is still there."""
        import psutil

        self.evaluate("")  # at the first step, the reaper may not have started the shell yet
        return {process.pid for process in psutil.Process(self._reaper.pid).children(recursive=True)}

    def close(self, *, gently: bool) -> int:
        """End the shell and all that it started. `gently` first lets it exit by itself, running its traps.

        Returns the status of such an exit, which is 0 unless a trap failed.
        """
        status = 0
        try:
            if gently and self._exit is None:
                self._send(f"{REPORT_STATE}; exit 0")
                deadline = time.monotonic() + _EXIT_GRACE
                while self._exit is None and time.monotonic() < deadline:
                    self._pump(_TICK)
                status = self._exit or 0
        finally:
            os.close(self._lifeline)
            os.close(self._commands)
            try:
                while self._reaper.poll() is None:
                    self._pump(0.005)
                self._drain()
                for output in self._outputs.values():
                    output.write(b"", flush=True)
            finally:
                for descriptor in (self._report, *self._outputs):
                    os.close(descriptor)
                self._reaper.wait()
                for pipe in self._log.path.parent.glob("*.pipe"):
                    pipe.unlink()
        return status

    def _pipe(self, raw: bool) -> tuple[Output, str]:
        path = self._log.path.with_name(f"{os.urandom(4).hex()}.pipe")
        os.mkfifo(path)
        output = Output(self._log, Redactor(self._log.secrets), raw=raw)
        self._listen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), output)
        return output, shlex.quote(str(path))

    def _listen(self, descriptor: int, output: Output) -> None:
        self._outputs[descriptor] = output
        self._poll.register(descriptor, select.POLLIN)

    def _send(self, line: str) -> None:
        data = os.fsencode(line + "\n")
        with contextlib.suppress(BrokenPipeError):  # the shell has ended, as _receive will find
            while data:
                data = data[os.write(self._commands, data) :]

    def _receive(self, deadline: float) -> list[str] | None:
        """The shell's next message, or None if it has ended."""
        started = time.monotonic()
        while not self._messages:
            if self._exit is not None:
                return None
            if (now := time.monotonic()) >= deadline:
                raise TimedOut
            # The watcher may be a meter, which must not miss a short step.
            self.idle(min(deadline - now, _FIRST_TICKS if now - started < 1 else _TICK))
        return self._messages.popleft()

    def _drain(self) -> None:
        """Read all that is in the pipes now. One read empties a pipe, so a busy writer can't hold us here."""
        self._pump(0)

    def _pump(self, seconds: float) -> None:
        ready = [descriptor for descriptor, _ in self._poll.poll(seconds * 1000)]
        # A report or the trace may name a secret that is in the output.
        for descriptor in sorted(ready, key=(self._report, self._traced).__contains__, reverse=True):
            data = os.read(descriptor, fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ))
            if not data:
                self._hang_up(descriptor)
            elif descriptor == self._report:
                self._take(data)
            else:
                self._outputs[descriptor].write(data)

    def _hang_up(self, descriptor: int) -> None:
        self._poll.unregister(descriptor)
        if descriptor == self._report:
            self._exit = -1 if self._exit is None else self._exit
        elif descriptor != self._common:
            self._outputs.pop(descriptor).write(b"", flush=True)
            os.close(descriptor)

    def _take(self, data: bytes) -> None:
        *whole, self._unread = (self._unread + data).split(f"{self._end_mark}\0".encode())
        for raw in whole:
            before, is_aside, said = raw.rpartition(f"{self._end_mark}:".encode())
            if is_aside:
                self._interrupted += before
            else:
                said, self._interrupted = self._interrupted + said, b""
            message = os.fsdecode(said).split("\0")[:-1]
            if message[:1] == ["exit"]:
                self._exit = int(message[1])
            elif message[:1] == ["orphan"]:
                status = int(message[2])
                self.orphans[int(message[1])] = status if status >= 0 else 128 - status
            elif message[:1] == ["state"]:
                self.state = State.parse(message[1:])
                self._log.learn(self.state.values.items())
            elif message[:1] == ["secret"]:
                self._log.learn(zip(self._secret_names, message[1:], strict=False))
            elif any(message):
                self._messages.append(message)
