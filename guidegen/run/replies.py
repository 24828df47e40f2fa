"""HTTP errors from a plan's own servers, which a plain `curl` or `requests.get` does not fail on."""

import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from http.client import responses
from pathlib import Path
from typing import NamedTuple

from guidegen.bash.scan import bare
from guidegen.bash.watch import STARTS_A_JOB
from guidegen.errors import Doubt
from guidegen.plan.model import Step
from guidegen.run.context import Context
from guidegen.run.servers import Servers
from guidegen.shell.output import Output

# The real curl, which also notes a local address and the reply's head. A `-D` of the caller's own wins.
_CURL = """\
#!/usr/bin/env bash
[[ $1 != -q && $1 != --disable && $* =~ :[0-9] ]] || exec {curl} "$@"
note={folder}/$EPOCHREALTIME.$$
for word; do  # no header, body, query or password, which may hold a token
  if [[ $word =~ ^(-[a-zA-Z]*f[a-zA-Z]*|--fail.*)$ ]]; then echo --fail
  elif [[ $word =~ (localhost|[.]0[.]0[.][01]|::1]|$HOSTNAME):([0-9]+)(/[^?[:space:]]*)? ]]; then
    echo "${{BASH_REMATCH[2]}} ${{BASH_REMATCH[3]:-/}}"
  fi
done >"$note.asked"
exec {curl} -D "$note.head" "$@"
"""
_ADDRESS = re.compile(r"^(\d+) (/.*)", re.M)
_STATUS_LINE = re.compile(r"^HTTP/[\d.]+ (\d{3})", re.M)
_LOGGED = re.compile(r'"[A-Z]{3,7} (/[^\s?]*)\S* HTTP/[\d.]+" (\d{3})\b')
_READ_BYTES = 1_000_000


class Reply(NamedTuple):
    path: str
    code: int


class Replies:
    """Seen in two ways: by curl and, whatever the client, in a server's access log."""

    def __init__(self, context: Context, servers: Servers) -> None:
        self._context = context
        self._servers = servers
        self._read: dict[Output, int] = {}
        self._notes: Path | None = None
        self.opening = ""
        """What the shell must run first."""
        plan = context.plan
        # A recipe's job after `&` may be a server, whose log and ports no one knows.
        self._any_port = not plan.detects_servers and any(map(_starts_a_job, plan.steps))
        if (plan.detects_servers or self._any_port) and any("curl" in step.commands for step in plan.steps):
            self._stand_before_curl()

    def _stand_before_curl(self) -> None:
        curl = shutil.which("curl", path=self._context.environment.variables.get("PATH"))
        if not curl:
            return
        self._notes = self._context.run.path / "replies"
        program = self._notes / "bin" / "curl"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(_CURL.format(folder=shlex.quote(str(self._notes)), curl=shlex.quote(curl)))
        program.chmod(0o755)
        self._context.held.callback(shutil.rmtree, self._notes, ignore_errors=True)
        self.opening = f"\nPATH={shlex.quote(str(program.parent))}:$PATH"

    def review(self, piece: Step) -> None:
        """After a piece of a step: doubt each error that was the last word on its path, and is not shown."""
        if not (self._notes or self._servers.logs):
            return
        judged: set[str] = set()
        replies = [*self._in_logs(), *self._to_curl(self._servers.ports, judged)]
        if piece.may_fail or piece.ready or (piece.expect and not piece.in_guide):
            return
        for path, code in dict(replies).items():
            if code >= 400 and path not in judged and not _is_shown(code, piece):
                message = f"its own server answered {path} with {code} {responses.get(code, '')}".strip()
                remedy = "<!-- guidegen: may-fail -->" if piece.in_guide else "check the reply with 'expect'"
                self._context.doubt(
                    piece, Doubt(piece.place, message, f"mend the request; if it is meant, {remedy}")
                )

    def _in_logs(self) -> Iterator[Reply]:
        for output in self._servers.logs:
            new = output.size - self._read.get(output, 0)
            self._read[output] = output.size
            for path, code in _LOGGED.findall(output.tail(min(new, _READ_BYTES)) if new > 0 else ""):
                yield Reply(path, int(code))

    def _to_curl(self, ports: Collection[int], judged: set[str]) -> Iterator[Reply]:
        """`judged` gains the paths for which curl was told to fail, so that its exit status decides."""
        for note in sorted(self._notes.glob("*.asked")) if self._notes else ():
            head = note.with_suffix(".head")
            asked = note.read_text(errors="replace")
            codes = _STATUS_LINE.findall(head.read_text(errors="replace")) if head.exists() else []
            note.unlink()
            head.unlink(missing_ok=True)
            paths = [path for port, path in _ADDRESS.findall(asked) if self._any_port or int(port) in ports]
            if "--fail" in asked.split("\n"):
                judged.update(paths)
            if paths and codes:
                yield Reply(paths[-1], int(codes[-1]))


def _starts_a_job(step: Step) -> bool:
    return step.kind == "run" and "&" in step.source and bool(STARTS_A_JOB.search(bare(step.source)))


def _is_shown(code: int, piece: Step) -> bool:
    """Whether it is held to this error: to its code or its name, or to the output of its one command."""
    shown = "\n".join([piece.prints, *(piece.expect.contains if piece.expect else ())]).lower()
    if re.search(rf"\b{code}\b", shown) or responses.get(code, "\0").lower() in shown:
        return True
    is_one = not re.search(r"[\n;]|&&", bare(piece.commands).strip()) and piece.kind != "python"
    return is_one and bool(re.search(r"\w", shown))
