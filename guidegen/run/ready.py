"""Whether a server that the runner found by itself is ready, by its step's `ready`."""

import re
import socket
import subprocess

from guidegen.recipe.checks import Ready
from guidegen.shell.output import Output
from guidegen.shell.shell import Shell

_SEARCHED_BYTES = 1_000_000


def expanded(ready: Ready, shell: Shell) -> Ready:
    return ready.model_copy(update={key: shell.expand(getattr(ready, key) or "") for key in ("http", "port")})


def is_ready(ready: Ready, output: Output) -> bool:
    """`ready` has its variables expanded."""
    if ready.log:
        return bool(re.search(ready.log, output.tail(_SEARCHED_BYTES), re.MULTILINE))
    if ready.http:
        probe = ["curl", "-fs", "-o", "/dev/null", "-m", "5", "--noproxy", "*", "--", ready.http]
        return not subprocess.run(probe, check=False).returncode
    try:
        with socket.create_connection(("127.0.0.1", int(ready.port or 0)), timeout=2):
            return True
    except (OSError, ValueError):
        return False
