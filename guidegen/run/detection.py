"""Servers that nobody declared. A step that goes on listening is one, in the foreground or after `&`.

One in the foreground is stopped and continued, as Ctrl-Z and `bg` would do. So the shell goes on with its
folder and variables, and the step's text is run as it was written.
"""

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from guidegen.bash.names import names_in
from guidegen.bash.scan import bare
from guidegen.bash.watch import JOBS, has_jobs
from guidegen.checks.failure import StepFailed
from guidegen.checks.transcript import Mismatch
from guidegen.errors import Doubt
from guidegen.plan.model import Step
from guidegen.run.context import Context
from guidegen.run.servers import ASKED_TO_END, Server, Servers, expanded, is_ready
from guidegen.shell.output import Output
from guidegen.shell.processes import Job, children, connections, is_alive
from guidegen.shell.shell import Shell

_LOCAL = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/ ](\d+|\$|\{)")
_KILLERS = frozenset({"kill", "pkill", "killall", "fuser"})
_MAY_LISTEN = re.compile(r"serve|listen|launch|start|Popen|\.run\(", re.IGNORECASE)
_IN_USE = re.compile(r"EADDRINUSE|(?:address|port)\b.{0,30}\bin use", re.IGNORECASE)
_RUNS_A_SCRIPT = re.compile(r"\./|(?:(?:ba)?sh|python[\d.]*|node|uvicorn|gunicorn|flask) ")
_SERVES = re.compile(r"serve_forever|\.listen\(|http\.server|uvicorn|gunicorn|app\.run\(|flask .*\brun\b")
_CONNECTS = re.compile(r"(?i)curl|wget|urlopen|requests\.|httpx|connect|fetch\(|client")
_SCRIPT_BYTES = 100_000
_ENDING_BYTES = 3000
_EPHEMERAL = 32768
_LAST_LOOK = 0.2
_REAPING = 5
_LONGEST_START = 5 * 60


class Detector:
    def __init__(self, context: Context, shell: Shell, servers: Servers) -> None:
        self._context = context
        self._steps = [step for step in context.plan.steps if step.runs]
        self._shell = shell
        self._servers = servers
        self._pid = 0
        self._known: set[int] = set()
        self._jobs: dict[int, Job] = {}
        self._interpreters: dict[int, Job] = {}
        self._step: Step | None = None
        self._killer: Step | None = None
        self._started = self._next_look = 0.0
        self._started_by: dict[int, Step] = {}
        self._orphans_before: set[int] = set()
        self._left_behind: set[int] = set()
        self._earlier = connections()
        self._connections: set[tuple[int, int]] = set()

    @contextlib.contextmanager
    def watching(self, step: Step) -> Iterator[Step]:
        """Around the run of one piece of a step. It gives the piece as it is to be sent to the shell."""
        self._pid = self._pid or int(self._shell.expand("$$"))
        self._known.add(self._pid)
        if step.ready:
            step = replace(step, ready=expanded(step.ready, self._shell))
        self._make_way(step)
        self._orphans_before, self._left_behind = set(self._shell.orphans), set()
        self._killer = step if _sends_a_signal(step) else None
        self._step, self._jobs, self._started = step, {}, time.monotonic()
        self._next_look = self._started + 0.2
        try:
            yield replace(step, commands=f"{step.commands}\n\n__guidegen_on")
        except StepFailed:
            # A client fails because its server has died.
            self._servers.require_detected_alive(shell_lives=False, killer=self._killer)
            raise
        finally:
            self._step = None

    def settle(self, step: Step, output: Output) -> None:
        """After a piece: wait for the servers that it has started or stopped."""
        for server in self._servers.detected:
            server.output = server.output or output
        self._await_background(step, output)
        self._note_use()
        if self._killer and self._servers.detected:
            self._await_stop()
        self._servers.require_detected_alive(killer=self._killer)
        if has_jobs(step.commands):
            self._started_by = {pid: self._started_by.get(pid, step) for pid in self._unawaited()}
            self._require_no_failed_orphan(step)
        if self._started_by and not re.search(r"\bwait\b", bare(self._later(step))):
            self._require_success()

    def finish(self) -> None:
        """After the last step: what is left must have ended well, or have served."""
        if self._servers.detected:  # for one that crashes just after its last answer
            self._shell.wait_until(lambda: not all(s.job.alive for s in self._servers.detected), _LAST_LOOK)
            self._note_use()
            self._servers.require_detected_alive(killer=self._killer)
        self._require_success()
        for pid, step in self._started_by.items():
            job = Job(pid, [pid])
            job.look()
            if job.alive and not job.ports and not _is_asleep(job):
                message = "what it started with & was still running at the end, so nothing says that it works"
                self._context.doubt(
                    step, Doubt(step.place, message, "add 'wait' after it, or stop it with 'kill'")
                )
            elif job.ports:  # it was slow to listen
                self._adopt(job, step)
        self._note_use()
        for server in self._unused():
            port = min(server.ports, default=0)
            message = f"it listened on port {port} and did not end, but nothing used it, so it may have hung"
            remedy = _declaration(server.step, port)
            self._context.doubt(server.step, Doubt(server.step.place, message, remedy))

    def _unused(self) -> list[Server]:
        """The servers that nobody declared, and to which none but a server has connected."""
        servers = self._servers.ever_detected
        own = {port for server in servers for port in server.job.client_ports}
        used = {port for port, client in self._connections if client not in own}
        return [s for s in servers if not (s.step.ready or s.finished or s.ports & used)]

    def _note_use(self) -> None:
        """The kernel remembers a connection for a minute after it has closed."""
        if self._unused():
            self._connections |= connections() - self._earlier
        for server in self._servers.detected:
            server.job.look()
            server.ports |= server.job.ports

    def look(self, output: Output | None) -> None:
        """While a piece runs: send a job that has become a server to the background."""
        step, now = self._step, time.monotonic()
        if not step or now < self._next_look:
            return
        self._next_look = now + min(2.0, 0.2 + (now - self._started) / 20)
        self._note_use()
        jobs = self._new_jobs()
        for job in [*jobs, *self._interpreters.values()]:
            job.look()
            in_python = job.group in self._interpreters
            ready = step.ready and output and not in_python and is_ready(step.ready, output)
            if ready or self._is_server(job, step, in_python):
                # What waits for the interpreter is a job of the shell, and stands for it.
                for held in jobs if in_python else [job]:
                    self._send_back(held, step, job.ports)
                self._interpreters.pop(job.group, None)

    def _new_jobs(self) -> list[Job]:
        orphans = children(self._shell.reaper_pid)
        for pid in children(self._pid) + orphans:
            with contextlib.suppress(OSError):
                group = os.getpgid(pid)
                if pid in self._known or group == self._pid:
                    continue
                if b"guidegen_interpreter" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    self._interpreters[group] = Job(group, [pid])
                    self._jobs.pop(group, None)
                    self._known.add(pid)
                    continue
                if pid in orphans:
                    self._left_behind.add(pid)
                job = self._jobs.setdefault(group, Job(group, []))
                if pid not in job.pids:
                    job.pids.append(pid)
        return [job for job in self._jobs.values() if job.alive]

    def _later(self, step: Step) -> str:
        index = next(index for index, other in enumerate(self._steps) if other.id == step.id)
        rest = self._steps[index].commands.partition(step.commands)[2]
        return "\n".join([rest, *(other.source for other in self._steps[index + 1 :])])

    def _is_server(self, job: Job, step: Step, in_python: bool) -> bool:
        """A test suite listens for a while too. The less the guide says of a port, the longer is the wait."""
        ports = set(job.ports)
        for server in self._servers.detected:
            if server.job.alive:
                ports -= server.job.ports
        if not ports or step.ready or any(command.startswith("sleep ") for command in job.commands):
            return False
        if in_python:
            return job.idle >= 5 and bool(_MAY_LISTEN.search(step.source))
        number = re.compile(rf"\b(?:{'|'.join(map(str, ports))})\b")
        later = self._later(step)
        if number.search(later) or "$" in _LOCAL.findall(later):
            return job.idle >= 1 or job.listened >= 30
        if number.search("\n".join([*job.commands, *(other.source for other in self._steps)])):
            return job.idle >= 5 or job.listened >= 120
        return job.idle >= (5 if min(ports) < _EPHEMERAL else 30)

    def _send_back(self, job: Job, step: Step, ports: set[int]) -> None:
        job.signal(signal.SIGSTOP)
        time.sleep(0.2)  # for the shell to see it stopped
        job.signal(signal.SIGCONT)
        self._adopt(job, step, foreground=True).ports.update(ports)

    def _adopt(
        self, job: Job, step: Step, output: Output | None = None, *, foreground: bool = False
    ) -> Server:
        server = Server(job, step, output, foreground=foreground, ports=set(job.ports))
        self._servers.add(server)
        self._known.update(job.pids)
        self._jobs.pop(job.group, None)
        return server

    def _await_background(self, step: Step, output: Output) -> None:
        """Until each job that the piece left listens, has ended, or has long been doing nothing."""
        waiting, deadline = self._new_jobs(), time.monotonic() + _LONGEST_START
        served = {port for server in self._servers.detected for port in server.job.ports}
        named = _LOCAL.findall(self._later(step)) if waiting else []
        wanted = {int(port) for port in named if port.isdecimal()} - served
        while waiting and time.monotonic() < deadline:
            for job in list(waiting):
                job.look()
                patience = 1 if job.ports or _is_asleep(job) else 30 if named else 10
                listens = job.ports and (job.ports & wanted or not wanted or job.idle >= patience)
                if job.alive and (listens or step.ready):
                    self._adopt(job, step, output)
                elif job.alive and job.idle < patience:
                    continue
                waiting.remove(job)
            self._shell.idle(0.1 if waiting else 0)
        self._known.update(pid for job in self._jobs.values() for pid in job.pids)

    def _unawaited(self) -> list[int]:
        """The jobs that the guide has neither waited for nor stopped, less the servers."""
        servers = {pid for server in self._servers.ever_detected for pid in server.job.pids}
        return [
            pid for pid in map(int, self._shell.evaluate(f'"${{!{JOBS}[@]}}"') or ()) if pid not in servers
        ]

    def _require_success(self) -> None:
        """Of each such job that has ended."""
        for pid, step in list(self._started_by.items()):
            if not is_alive(pid):
                del self._started_by[pid]
                self._require_ended_well(step, self._shell.exit_status(pid))

    def _require_no_failed_orphan(self, step: Step) -> None:
        """Such as the `job` of `(job &)`, which is no child of the shell."""
        servers = {pid for server in self._servers.ever_detected for pid in server.job.pids}
        gone = {pid for pid in self._left_behind - servers if not is_alive(pid)}
        self._shell.wait_until(lambda: gone <= self._shell.orphans.keys(), _REAPING)
        ended = self._shell.orphans.keys() - servers - self._orphans_before
        for pid in ended:
            self._require_ended_well(step, self._shell.orphans.pop(pid))
        serves = any(server.step.id == step.id for server in self._servers.ever_detected)
        was_seen = ended or self._left_behind or serves
        if not (was_seen or step.may_fail) and re.search(r"&\s*\)", bare(step.commands)):
            message = "its job ended before the ( ... ) around it, which took its exit status along"
            self._context.doubt(step, Doubt(step.place, message, "put the & after the closing bracket"))

    def _require_ended_well(self, step: Step, status: int | None) -> None:
        is_killed = self._killer and status == 128 + signal.SIGKILL
        if status not in (None, 0, 128 + signal.SIGPIPE, *ASKED_TO_END) and not (is_killed or step.may_fail):
            raise StepFailed(
                "server-died", f"what {step.label} started with & ended with exit status {status}"
            )

    def _await_stop(self) -> None:
        """After `server | tee log &`, `kill $!` ends only tee; the guide means the server too."""
        self._shell.wait_until(lambda: bool(self._stopping()), 2)
        for server in self._stopping():
            if server.job.alive:
                self._servers.end(server)

    def _stopping(self) -> list[Server]:
        return [server for server in self._servers.detected if not all(map(is_alive, server.job.pids))]

    def _make_way(self, step: Step) -> None:
        """A reader presses Ctrl-C before starting the same server again."""
        for server in self._servers.detected:
            if not server.foreground or "python" in (server.step.kind, step.kind):
                continue
            program, ports = _invocation(server.step.commands)
            is_again = program and (program, ports) == _invocation(step.commands)
            if (is_again or self._serves_on(step, server.ports)) and "--help" not in step.commands:
                self._servers.end(server)

    def _serves_on(self, step: Step, ports: set[int]) -> bool:
        """Whether its last command, with the scripts that it names, is a server on one of these alone."""
        text = bare(step.commands).rstrip().rpartition("\n")[2]
        if not _RUNS_A_SCRIPT.match(text):
            return False
        folder = Path(self._shell.expand("$PWD"))
        for word in text.split()[:2]:
            with contextlib.suppress(OSError):
                if (folder / word).is_file() and (folder / word).stat().st_size < _SCRIPT_BYTES:
                    text += "\n" + (folder / word).read_text(errors="replace")
        named = set(map(int, re.findall(r"\b\d{4,5}\b", text)))
        return (
            len(named) == 1 and named <= ports and bool(_SERVES.search(text)) and not _CONNECTS.search(text)
        )

    def clash(self, step: Step, output: Output | None) -> Mismatch | None:
        """For a piece that failed: a reader may have pressed Ctrl-C on a server that is still in its way."""
        ending = output.tail(_ENDING_BYTES) if output else ""
        held = {port: s for s in self._servers.detected if s.foreground for port in s.ports}
        if not held or not _IN_USE.search(ending):
            return None
        named = held.keys() & set(map(int, re.findall(r"\b\d{2,5}\b", f"{step.commands}\n{ending}")))
        port = min(named or held)
        message = f"its port is taken, and the server of {held[port].step.label} still runs on {port}"
        return Mismatch(message, _declaration(step, port))


def _declaration(step: Step, port: int) -> str:
    return f"<!-- guidegen: serve port={port} -->" if step.in_guide else f"add 'ready: {{port: {port}}}'"


def _is_asleep(job: Job) -> bool:
    return all(command.startswith(("sleep ", "tail ", "tee ")) for command in job.commands)


def _sends_a_signal(step: Step) -> bool:
    if step.language in ("python", "pycon"):
        return bool(re.search(r"\.(?:kill|terminate|send_signal)\(", step.commands))
    return any(name in step.commands for name in _KILLERS) and bool(
        _KILLERS & names_in(step.commands).commands
    )


def _invocation(commands: str) -> tuple[list[str], list[str]]:
    """Of the last command: its words before any flag or number, and what may be its ports."""
    last = bare(commands).rstrip().rpartition("\n")[2]
    program = re.split(r" +(?:--|\d|[|>])", re.sub(r"^(?:\w+=\S* +)*", "", last))[0].split()[:4]
    program = [word for word in program if not re.fullmatch(r"[\w.]+:[A-Za-z_]\w*", word)]  # `main:app`
    return program, re.findall(r"\b\d{4,5}\b|\$\{?\w*PORT\w*", last)
