"""A server's start and stop as the fingerprint hashes them. This text is never shown or run.

Never edit it: every stored record of a plan with a server would lapse. The bash that does run is in
`wrappers.py`, and is free to improve.
"""

import math
import re
import shlex

from guidegen.recipe.checks import Ready


def _pid_variable(step_id: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", step_id, flags=re.ASCII) + "_pid"


def _expandable(text: str) -> str:
    return '"' + re.sub(r'(["`\\])', r"\\\1", text) + '"'


def start(step_id: str, command: str, ready: Ready, timeout: float) -> str:
    pid = _pid_variable(step_id)
    redirect = ""
    if ready.log:
        flag = pid.removesuffix("_pid") + ".ready"
        before = f"rm -f {flag}"
        redirect = f" > >(tee >(grep -aqP -- {shlex.quote(ready.log)} && touch {flag}; cat >/dev/null)) 2>&1"
        probe = f"test -e {flag}"
    else:
        if ready.http:
            probe = f"curl -fs -o /dev/null -m 5 --noproxy '*' {_expandable(ready.http)}"
        else:
            probe = f"(: >{_expandable(f'/dev/tcp/127.0.0.1/{ready.port}')}) 2>/dev/null"
        before = "if is_ready; then echo 'Another server already answers there.' >&2; false; fi"
    return f"""\
is_ready() {{ {probe}; }}
{before}
set -m  # gives the server a process group, so that it can be stopped whole
(
{command}
) </dev/null{redirect} &
{pid}=$!
[[ $- == *i* ]] || set +m
deadline=$((SECONDS + {math.ceil(timeout)}))
until is_ready || ! kill -0 "${pid}" || ((SECONDS > deadline)); do sleep 0.2; done
is_ready"""


def stop(step_id: str) -> str:
    group = f'-- -"${_pid_variable(step_id)}"'
    return f"""\
kill {group}
for _ in {{1..50}}; do kill -0 {group} 2>/dev/null || break; sleep 0.1; done
kill -KILL {group} 2>/dev/null || true"""
