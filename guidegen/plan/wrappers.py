"""The bash that a plan puts around an author's text: servers, files, sessions, and a shell's opening.

It is pasted into a terminal, so it calls `exit` only in a subshell, and leaves no file, and no variable but
the server's pid and `guidegen_log`. It is no part of the fingerprint.
"""

import math
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from guidegen.bash.scan import GUARDED
from guidegen.errors import BadInput, Fault
from guidegen.plan.model import Checkout, Exchange, Kind, Step
from guidegen.plan.ready import LOG_VARIABLE, ready_test
from guidegen.recipe.checks import Ready
from guidegen.recipe.schema import Recipe
from guidegen.recipe.session import Typed, is_session, read_session

_LOG = f'"${LOG_VARIABLE}"'


def pid_variable(step_id: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", step_id, flags=re.ASCII) + "_pid"


def start(step_id: str, command: str, ready: Ready, timeout: float) -> str:
    pid = pid_variable(step_id)
    probe = ready_test(ready)
    refusals = [f'kill -0 "${{{pid}-}}" 2>/dev/null']
    if not ready.log:
        refusals.append(probe)
    endings = [f'! kill -0 "${pid}" 2>/dev/null', f"((SECONDS > {math.ceil(timeout)}))"]
    if ready.give_up:
        endings.append(f"grep -qF -- {shlex.quote(ready.give_up)} {_LOG}")
    make = tee = remove = ""
    if ready.log or ready.give_up:  # tee outlives a stop, so that the server can still say goodbye
        make, tee = f"{LOG_VARIABLE}=$(mktemp); ", f" > >(trap '' TERM; tee {_LOG}) 2>&1"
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


PYTHON = "guidegen_python"
"""The function of the plan's opening that hands code to the shared interpreter."""

_ERROR = re.compile(
    r"error|exception|traceback|fatal|\bfail|not found|no such|denied|refused|invalid|usage:"
    r"|can(?:no|')t|unknown",
    re.IGNORECASE,
)
_NO_ERROR = re.compile(
    r"\b(?:0|no|without) (?:error|fail)\w*|(?:error|fail)\w*\W+(?:0|null|none|false)\b", re.I
)


def here_document(text: str, end: str) -> str:
    while end in text:
        end += "_"
    return f"<<'{end}'\n{text}{end}"


def _python_commands(code: str, mode: str = "") -> str:
    return f"{PYTHON}{mode} " + here_document(code + "\n", "END_OF_PYTHON")


def _tolerated(commands: str) -> str:
    return f"{{ :\n{commands}\n}} || true"


def _retried(commands: str, retries: int) -> str:
    # Bash ignores `set -e` in a subshell whose status is tested, so the status is read afterwards.
    return f"""\
for attempt in {{1..{retries + 1}}}; do
  set +e; ( set -e
{commands}
  ); outcome=$?; set -e
  ((outcome && attempt <= {retries})) || break
  echo "Attempt $attempt of {retries + 1} failed." >&2; sleep "$attempt"
done
(exit "$outcome")"""


def _run(step: Step) -> Step:
    if not (step.retries or step.may_fail):  # as a rule; a copy would double what a small step costs
        return step
    commands = _retried(step.source, step.retries) if step.retries else step.source
    return replace(step, commands=_tolerated(commands) if step.may_fail else commands)


def _serve(step: Step) -> Step:
    assert step.ready
    return replace(step, commands=start(step.id, step.source, step.ready, step.timeout), language="bash")


def _stop(step: Step) -> Step:
    return replace(step, commands=stop(step.stop or ""), language="bash")


def _python(step: Step) -> Step:
    commands = _python_commands(step.source)
    return replace(step, commands=_tolerated(commands) if step.may_fail else commands, language="python")


def _shows_a_failure(typed: Typed) -> bool:
    compares = typed.answer and re.match(r"(diff|cmp) ", typed.text)
    return bool(compares or _ERROR.search(_NO_ERROR.sub("", typed.answer)))


def _session(step: Step) -> Step:
    entries = read_session(step.source) if is_session(step.source) else []
    if not entries:
        raise BadInput(Fault("a session starts with a command after '$ ' or '>>> '", step.place))
    merged: list[tuple[str, str, bool]] = []
    for typed in entries:
        if re.fullmatch(r"i?python3?\s*", typed.text) and not typed.python:
            continue  # it starts the interpreter that the next prompts are typed into
        commands = _python_commands(typed.text, " single") if typed.python else typed.text
        if merged and re.match(r'echo "?\$\?', commands):  # it shows the status of the command before
            before, answer, _ = merged.pop()
            merged.append((f"{before}\n{commands}", f"{answer}\n{typed.answer}", bool(typed.answer)))
        else:
            merged.append((commands, typed.answer, _shows_a_failure(typed)))
    exchanges = tuple(
        Exchange(_tolerated(commands) if fails or step.may_fail else commands, answer)
        for commands, answer, fails in merged
    )
    language = "pycon" if entries[0].python else "console"
    return replace(
        step, commands="\n".join(e.commands for e in exchanges), exchanges=exchanges, language=language
    )


def _file(step: Step) -> Step:
    folder = posixpath.dirname(step.path)
    make = f"mkdir -p -- {shlex.quote(folder)}\n" if folder else ""
    text = here_document(step.source + "\n" if step.source else "", "END_OF_FILE")
    return replace(step, commands=f"{make}cat >| {shlex.quote(step.path)} {text}")


_ROWS: dict[Kind, Callable[[Step], Step]] = {
    "run": _run,
    "serve": _serve,
    "stop": _stop,
    "python": _python,
    "session": _session,
    "file": _file,
    "show": lambda step: step,
    "prose": lambda step: step,
}


def with_commands(step: Step) -> Step:
    """A step that has its `source`, given the `commands` that carry it out."""
    return _ROWS[step.kind](step)


# The runner sets the first variable, and the standalone script the second.
_FOLDER = """\
guidegen_own=$(mktemp -d "${GUIDEGEN_RUN:-${guidegen_state:-/tmp}}/own.XXXXXX")"""

# Installers write under $HOME. The runner has seen to that. A reader who runs the script keeps their caches,
# and their settings of package sources.
_HOME = """\
if [[ ! ${GUIDEGEN_RUN-} ]]; then
  mkdir -p "$guidegen_own/home/.config"
  for name in .gitconfig .npmrc .condarc .pip .config/{git,pip,uv}; do
    if [ -e ~/"$name" ]; then cp -RL ~/"$name" "$guidegen_own/home/$name"; fi
  done
  if [ -d ~/.rustup ]; then export RUSTUP_HOME=${RUSTUP_HOME:-~/.rustup}; fi
  export XDG_CACHE_HOME=${XDG_CACHE_HOME:-~/.cache} HOME=$guidegen_own/home
  : >>~/.bashrc
  unset XDG_{CONFIG,DATA,STATE,BIN}_HOME CARGO_HOME GOPATH GOBIN PIPX_{HOME,BIN_DIR} PYTHONUSERBASE
fi
mkdir "$guidegen_own/bin"
unset PIP_{TARGET,PREFIX,USER} UV_{SYSTEM_PYTHON,PROJECT_ENVIRONMENT} VIRTUAL_ENV
export npm_config_prefix=$HOME/.local PIP_REQUIRE_VIRTUALENV=1"""

# Making the environment takes a while, and giving it pip takes seconds, so each waits until it is called.
# A block that names a guarded program is left out; the refusals are for the scripts that a block calls.
_STAND_INS = """\
guidegen_put() {{ printf '#!/usr/bin/env bash\\n%s\\n' "$2" >"$guidegen_own/bin/$1"; }}
if guidegen_real=$(command -v python3); then
  printf -v guidegen_real 'PATH=%q %q' "$PATH" "$guidegen_real"
  printf -v guidegen_venv 'v=%q' "$guidegen_own/venv"
  guidegen_venv+="; [ -e \\"\\$v\\" ] || $guidegen_real -m venv --without-pip{flags} \\"\\$v\\" || exit"
  guidegen_pip='[ -e "$v/bin/pip" ] || "$v/bin/python3" -m ensurepip --default-pip >/dev/null || exit'
  for name in python python3; do guidegen_put $name "$guidegen_venv"'; exec "$v/bin/python3" "$@"'; done
  for name in pip pip3; do guidegen_put $name "$guidegen_venv; $guidegen_pip"'; exec "$v/bin/pip" "$@"'; done
fi
for name in {refused}; do
  hash $name 2>/dev/null || continue
  guidegen_put $name "echo guidegen does not run $name unless it is allowed. >&2; exit 126"
done
chmod -R +x "$guidegen_own/bin"; unset name
export PATH=$guidegen_own/venv/bin:$guidegen_own/bin:$HOME/.local/bin:$PATH"""

# The interpreter outlives the step that starts it. Another takes over when the shell finds another python3,
# or while this one is busy being a server.
_INTERPRETER = """\
{name}() {{
  local found idle=none
  found="$$ $(command -v python3)" || {{ echo 'python3: command not found' >&2; return 127; }}
  [[ ! -s ${{guidegen_talk-}}/free ]] || idle=$(<"$guidegen_talk/free")
  if [[ ${{guidegen_python3-}} != "$found" || ! -e /proc/$idle/cwd ]]; then
    guidegen_python3=$found
    guidegen_talk=$(mktemp -d "$guidegen_own/python.XXXXXX")
    mkfifo "$guidegen_talk/ask" "$guidegen_talk/answer"
    (python3 -uc {program} "$guidegen_talk" $$ </dev/null &)
  fi
  (
    cat >|"$guidegen_talk/code"
    env -0 >|"$guidegen_talk/env"
    echo "$BASHPID ${{1:-exec}}" >|"$guidegen_talk/ask"
    read -r status <"$guidegen_talk/answer" || echo 'The Python interpreter has died.' >&2
    exit "${{status:-1}}"
  )
}}"""


def opening(steps: Sequence[Step], recipe: Recipe, checkout: Checkout | None) -> str:
    commands = "\n".join(step.commands for step in steps)
    pieces: list[str] = []
    if recipe.scratch:
        pieces += _scratch(commands, recipe.allow)
    if any(step.language in ("python", "pycon", "console") and PYTHON in step.commands for step in steps):
        program = Path(__file__).with_name("interpreter.py").read_text(encoding="utf-8")
        pieces.append(_INTERPRETER.format(name=PYTHON, program=shlex.quote(program)))
    if recipe.servers == "detected" and not re.search(r"\| *(?:head|grep -\w*[qm])", commands):
        pieces.append("export PYTHONUNBUFFERED=1  # lines come in the order that a terminal shows")
    if checkout and checkout.start != ".":
        pieces.append(f"cd -- {shlex.quote(checkout.start)}")
    return "\n".join([_FOLDER, *pieces]) if pieces else ""


def _scratch(commands: str, allowed: Sequence[str]) -> Iterator[str]:
    yield _HOME
    # pip refuses `--user` in an environment that hides the system's packages.
    flags = " --system-site-packages" if re.search(r"pip.* --user\b", commands) else ""
    yield _STAND_INS.format(flags=flags, refused=" ".join(name for name in GUARDED if name not in allowed))
    if re.search(r"python|pip|\b(?:uv|poetry)\b", commands):
        first = (
            "pip --version >/dev/null"
            if re.search(r"-m +pip\b|\bpip3\.\d", commands)
            else "python3 -V >/dev/null"
        )
        yield f"if [[ $guidegen_real ]]; then {first}; hash -r; export VIRTUAL_ENV=$guidegen_own/venv; fi"
