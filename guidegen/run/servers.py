"""The servers that a run has started, each of which must live until it is stopped."""

import contextlib
import socket
import time
from collections.abc import Iterable
from contextlib import ExitStack
from urllib.parse import urlsplit

from guidegen.checks.failure import StepFailed
from guidegen.plan.model import Step
from guidegen.shell.output import Output
from guidegen.shell.processes import is_alive
from guidegen.shell.shell import Shell
from guidegen.workspace.leases import lease_fixed_port

# Two plans that each hold a port that the other wants must not wait for ever.
_PORT_WAIT = 30 * 60


class Servers:
    def __init__(self, ports: Iterable[int], held: ExitStack) -> None:
        """`ports` are those that this run has leased already."""
        self.outputs: dict[str, Output] = {}
        self._pids: dict[str, str] = {}
        self._ports = set(ports)
        self._held = held

    def claim_address(self, step: Step, shell: Shell) -> None:
        """An old server would answer for ours, and so would one that another plan is about to start."""
        if not step.ready or step.ready.log:
            return
        address = shell.expand(step.ready.http or f"http://127.0.0.1:{step.ready.port}")
        try:
            url = urlsplit(address)
            host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
        except ValueError as error:
            raise StepFailed("never-ready", f"'{address}' is no address: {error}") from None
        deadline = time.monotonic() + _PORT_WAIT
        while port not in self._ports and not lease_fixed_port(port, self._held):
            if time.monotonic() > deadline:
                raise StepFailed("port-in-use", f"another run holds port {port}")
            shell.idle()
        self._ports.add(port)
        with contextlib.suppress(OSError, UnicodeError), socket.create_connection((host, port), timeout=2):
            raise StepFailed("port-in-use", f"{host}:{port} already answers, before the server has started")

    def add(self, name: str, pid: str, output: Output) -> None:
        self.outputs[name] = output
        self._pids[name] = pid

    def require_alive(self) -> None:
        for name, pid in self._pids.items():
            if not is_alive(pid):
                raise StepFailed("server-died", f"the server '{name}' has died", self.outputs[name])

    def release(self, name: str | None = None) -> None:
        """This server, or each of them, is about to be stopped."""
        self.require_alive()
        self._pids = {other: pid for other, pid in self._pids.items() if name not in (None, other)}
