"""The servers that a shell has started, declared with `serve` or detected, and whether they are ready."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from guidegen.checks import expect
from guidegen.checks.failure import StepFailed
from guidegen.errors import Doubt
from guidegen.plan.model import Step
from guidegen.plan.ready import LOG_VARIABLE, ready_test
from guidegen.plan.wrappers import pid_variable
from guidegen.recipe.checks import Expect, Ready
from guidegen.run.context import Context
from guidegen.shell.output import Output
from guidegen.shell.processes import Job
from guidegen.shell.shell import Shell
from guidegen.workspace.leases import lease_fixed_port

# Two plans that each hold a port that the other wants must not wait for ever.
_PORT_WAIT = 30 * 60
_SEARCHED_BYTES = 1_000_000
_PAUSE = 0.2
ASKED_TO_END = (128 + signal.SIGHUP, 128 + signal.SIGINT, 128 + signal.SIGTERM)
"""The statuses of a process that was told to stop."""


@dataclass(eq=False)
class Server:
    job: Job
    step: Step
    output: Output | None = None
    declared: bool = False
    foreground: bool = False
    may_end: bool = False
    """Whether the step that stops it, a declared one, has come."""
    ports: set[int] = field(default_factory=set)
    """All on which a detected one has listened."""
    finished: bool = False
    """Whether a detected one has ended by itself, and well, and so was no server."""
    forbidden: Expect | None = None
    """What it must not print, even once it is ready."""
    checked: int = 0
    """How much of its output has been held to that."""


class Servers:
    def __init__(self, context: Context, shell: Shell) -> None:
        self._context = context
        self._shell = shell
        self._all: list[Server] = []
        self.ever_detected: list[Server] = []
        self._leased = {int(context.environment.added[name]) for name in context.plan.ports}

    @property
    def declared(self) -> list[Server]:
        """The stopped ones too, since their output still counts."""
        return [server for server in self._all if server.declared]

    @property
    def detected(self) -> list[Server]:
        return [server for server in self._all if not server.declared]

    @property
    def outputs(self) -> list[Output]:
        """Where the cause of a client's failure may show."""
        return [server.output for server in self.declared if server.output]

    @property
    def logs(self) -> list[Output]:
        """The output of each server that there has been."""
        return [server.output for server in (*self.declared, *self.ever_detected) if server.output]

    @property
    def ports(self) -> set[int]:
        return {port for server in self.ever_detected for port in server.ports} | self._leased

    def add(self, server: Server) -> None:
        self._all.append(server)
        if not server.declared:
            self.ever_detected.append(server)

    def end(self, server: Server) -> None:
        """Stop a detected one, as a reader would."""
        self._all.remove(server)
        for number in (signal.SIGTERM, signal.SIGKILL):
            if server.job.alive:
                server.job.signal(number)
                self._shell.wait_until(lambda: not server.job.alive, 5)

    def declare(self, step: Step, output: Output) -> None:
        """Add the server that a `serve` step has just started."""
        pid = int(self._shell.expand("$" + pid_variable(step.id)))
        self.add(Server(Job(pid, [pid]), step, output, declared=True))

    def forbid(self, step: Step) -> None:
        """Go on holding this step's server to its `not_contains`."""
        for server in self.declared:
            if server.step.id == step.id and step.expect and step.expect.not_contains:
                server.forbidden = Expect(not_contains=step.expect.not_contains)

    def release(self, name: str | None = None) -> None:
        """This declared server, or each of them, is about to be stopped."""
        self.require_declared_alive()
        for server in self.declared:
            if name in (None, server.step.id):
                server.may_end = True

    def claim_address(self, step: Step) -> None:
        """An old server would answer for ours, and so would one that another plan is about to start."""
        if not step.ready or step.ready.log:
            return
        address = self._shell.expand(step.ready.http or f"http://127.0.0.1:{step.ready.port}")
        try:
            url = urlsplit(address)
            host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
        except ValueError as error:
            raise StepFailed("never-ready", f"'{address}' is no address: {error}") from None
        deadline = time.monotonic() + _PORT_WAIT
        while port not in self._leased and not lease_fixed_port(port, self._context.held):
            if time.monotonic() > deadline:
                raise StepFailed("port-in-use", f"another run holds port {port}")
            self._shell.idle()
        self._leased.add(port)
        for server in self.detected:
            if server.foreground and port in server.ports:  # a reader has pressed Ctrl-C to get here
                self.end(server)
        with contextlib.suppress(OSError, UnicodeError), socket.create_connection((host, port), timeout=2):
            raise StepFailed("port-in-use", f"{host}:{port} already answers, before the server has started")

    def await_ready(self, step: Step, output: Output) -> None:
        """For a detected server. A declared one is waited for by its own commands, with the same test."""
        assert step.ready
        ready = expanded(step.ready, self._shell)
        deadline = time.monotonic() + (step.timeout if self.detected else 0)
        while True:
            self.require_detected_alive()
            if is_ready(ready, output):
                return
            if time.monotonic() >= deadline:
                raise StepFailed("never-ready", "the server was not ready within its time limit")
            self._shell.wait_until(lambda: False, _PAUSE)

    def check(self, *, traced: bool) -> None:
        """Each declared server lives, and has printed nothing that is forbidden."""
        self.require_declared_alive()
        for server in self._all:
            output = server.output
            if not (server.forbidden and output) or output.size == server.checked:
                continue
            server.checked = output.size
            try:
                expect.check(server.forbidden, output, self._context.run.plan, traced=traced)
            except StepFailed as failure:
                server.forbidden = None  # a clean-up step is not to blame
                message = f"the server '{server.step.id}': {failure}"
                raise StepFailed(failure.finding.kind, message, output) from None

    def require_declared_alive(self) -> None:
        """It asks the shell nothing, so it can be called while a step runs."""
        for server in self._all:
            if server.declared and not server.may_end and not server.job.alive:
                raise StepFailed("server-died", f"the server '{server.step.id}' has died", server.output)

    def require_detected_alive(self, *, shell_lives: bool = True, killer: Step | None = None) -> None:
        """Its exit status says whether one that has ended has died. `killer` has just sent some signal."""
        for server in self.detected:
            if server.job.alive:
                continue
            self._all.remove(server)
            status = self._shell.exit_status(server.job.pids[-1]) if shell_lives else None
            server.finished = status == 0 and not killer
            if status in (0, *ASKED_TO_END) or (killer and status in (None, 128 + signal.SIGKILL)):
                continue
            what = f"the server that {server.step.label} started"
            if not killer:
                how = f" with exit status {status}" if status else ""
                raise StepFailed("server-died", f"{what} has died{how}", server.output)
            if not server.step.may_fail:
                message = f"it ended with status {status} during {killer.label}: stopped, or crashed?"
                remedy = "<!-- guidegen: may-fail -->" if server.step.in_guide else "may_fail: true"
                self._context.doubt(server.step, Doubt(server.step.place, message, remedy))


def expanded(ready: Ready, shell: Shell) -> Ready:
    http, port = shell.expand(ready.http or ""), shell.expand(ready.port or "")
    return ready.model_copy(update={"http": http, "port": port})


def is_ready(ready: Ready, output: Output) -> bool:
    """Run the test that a page waits on, outside the plan's busy shell. `ready` is `expanded`."""
    # As arguments, the values are not expanded a second time.
    test = ready_test(ready.model_copy(update={"http": ready.http and "$1", "port": "$2"}))
    ran = subprocess.run(
        ["bash", "-p", "-c", test, "bash", ready.http or "", ready.port or ""],
        input=output.tail(_SEARCHED_BYTES).encode() if ready.log else b"",
        env={**os.environ, LOG_VARIABLE: "/dev/stdin"},
        capture_output=True,
        check=False,
    )
    return not ran.returncode
