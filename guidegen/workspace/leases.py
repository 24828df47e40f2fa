"""Ports and GPUs that no other run on this machine holds.

A lease is a bound abstract socket: it needs no file, and the kernel frees it when its process dies.
"""

import os
import random
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from guidegen.host.model import Gpu

# Below Linux's ephemeral range, where an outgoing connection could take the port during a long build.
_PORTS = range(20000, 32768)


def _lease(name: str, held: ExitStack) -> bool:
    token = socket.socket(socket.AF_UNIX)
    try:
        token.bind(f"\0guidegen/{name}")
    except OSError:
        token.close()
        return False
    held.enter_context(token)
    return True


def lease_port(held: ExitStack) -> int:
    for port in random.SystemRandom().sample(_PORTS, 200):
        with socket.socket() as trial:
            try:
                trial.bind(("127.0.0.1", port))
            except OSError:
                continue
        if _lease(f"port/{port}", held):
            return port
    raise OSError("no free port was found on 127.0.0.1")


def lease_fixed_port(port: int, held: ExitStack) -> bool:
    return _lease(f"port/{port}", held)


def lease_gpus(suitable: Sequence[Gpu], count: int, held: ExitStack, wait: Callable[[], None]) -> list[Gpu]:
    """All or none at each try, so that two runs can't each hold half of what both need."""
    # Slurm gives each job its own GPUs, and may number those of every job from 0.
    scope = os.environ.get("SLURM_JOB_ID", "")
    while True:
        with ExitStack() as attempt:
            taken: list[Gpu] = []
            for gpu in suitable:
                if len(taken) < count and _lease(f"gpu/{scope}/{gpu.vendor}/{gpu.index}", attempt):
                    taken.append(gpu)
            if len(taken) == count:
                held.push(attempt.pop_all())
                return taken
        wait()
