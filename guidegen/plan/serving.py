"""The bash that starts a server, waits for it and stops it. The reader and the runner both get this text.

It is pasted into a terminal, so it calls `exit` only in a subshell, and leaves no file, and no variable but
the server's pid and `guidegen_log`. It is no part of the fingerprint.
"""

import math
import re
import shlex

from guidegen.recipe.checks import Ready

_LOG = '"$guidegen_log"'


def pid_variable(step_id: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", step_id, flags=re.ASCII) + "_pid"


def expandable(text: str) -> str:
    """One bash word in which variables are still expanded."""
    return '"' + re.sub(r'(["`\\])', r"\\\1", text) + '"'


def start(step_id: str, command: str, ready: Ready, timeout: float) -> str:
    pid = pid_variable(step_id)
    refusals = [f'kill -0 "${{{pid}-}}" 2>/dev/null']
    if ready.log:
        uncoloured = rf"sed 's/\x1b\[[0-9;]*[mK]//g; s/\r$//' {_LOG}"
        probe = f"grep -aqP -- {shlex.quote(ready.log)} <({uncoloured})"
    elif ready.http:
        refusals.append(probe := f"curl -fs -o /dev/null -m 5 --noproxy '*' {expandable(ready.http)}")
    else:
        refusals.append(probe := f"(: >{expandable(f'/dev/tcp/127.0.0.1/{ready.port}')}) 2>/dev/null")
    endings = [f'! kill -0 "${pid}" 2>/dev/null', f"((SECONDS > {math.ceil(timeout)}))"]
    if ready.give_up:
        endings.append(f"grep -qF -- {shlex.quote(ready.give_up)} {_LOG}")
    make = tee = remove = ""
    if ready.log or ready.give_up:  # tee outlives a stop, so that the server can still say goodbye
        make, tee = "guidegen_log=$(mktemp); ", f" > >(trap '' TERM; tee {_LOG}) 2>&1"
        remove = f"; trap 'rm -f {_LOG}' EXIT"
    return f"""\
if {" || ".join(refusals)}; then
  echo 'A server is running, or already answers there. Stop it first.' >&2; false
else
  {make}set -m  # gives the server a process group, so that it can be stopped whole
(
{command}
) </dev/null{tee} &
  {pid}=$!
  [[ $- == *i* ]] || set +m
  ( SECONDS=0{remove}
    until {probe}; do
      if {" || ".join(endings)}; then
        sleep 0.2; kill -KILL -- -"${pid}" 2>/dev/null || true
        echo 'The server did not start, and is stopped. The end of its log is above.' >&2; exit 1
      fi
      sleep 0.2
    done )
fi"""


def stop(step_id: str) -> str:
    pid = pid_variable(step_id)
    return f"""\
if kill -- -"${{{pid}-}}" 2>/dev/null; then
  for _ in {{1..50}}; do kill -0 -- -"${pid}" 2>/dev/null || break; sleep 0.1; done
  kill -KILL -- -"${pid}" 2>/dev/null || true
else
  echo 'The server is not running.'
fi"""
