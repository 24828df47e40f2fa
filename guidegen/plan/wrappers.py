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

from guidegen.bash.scan import GUARDED, Terminal
from guidegen.errors import BadInput, Fault
from guidegen.plan.excuses import may_be_meant_to_fail, reports_a_failure, with_status_kept
from guidegen.plan.model import NOTHING_PRINTED, Checkout, Exchange, Kind, Step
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


def here_document(text: str, end: str) -> str:
    while end in text:
        end += "_"
    return f"<<'{end}'\n{text}{end}"


def _python_commands(step: Step, code: str, mode: str, row: int) -> str:
    """`code` starts at that `row` of the step's source. A traceback names its place in the guide."""
    lines = step.reading.lines
    place = (
        f" {shlex.quote(posixpath.basename(lines[row].file))} {lines[row].line}" if row < len(lines) else ""
    )
    return f"{PYTHON} {mode}{place} " + here_document(code + "\n", "END_OF_PYTHON")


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


def _last_may_fail(step: Step) -> Step:
    """If the output that a block shows is an error, that is its last command's."""
    lines, terminal, start = step.source.split("\n"), Terminal(), 0
    for number, line in enumerate(lines[:-1], 1):
        if not terminal.wants_more(line):
            start = number
    last = "\n".join(lines[start:])
    if not may_be_meant_to_fail(last, step.prints):
        return step
    commands = "\n".join([*lines[:start], with_status_kept(last)])
    return replace(step, commands=commands, exchanges=(Exchange(commands, step.prints, last),))


def _run(step: Step) -> Step:
    if not (step.retries or step.may_fail):  # as a rule; a copy would double what a small step costs
        return _last_may_fail(step) if step.prints and not step.outputs else step
    commands = _retried(step.source, step.retries) if step.retries else step.source
    return replace(step, commands=_tolerated(commands) if step.may_fail else commands)


def _serve(step: Step) -> Step:
    assert step.ready
    return replace(step, commands=start(step.id, step.source, step.ready, step.timeout), language="bash")


def _stop(step: Step) -> Step:
    return replace(step, commands=stop(step.stop or ""), language="bash")


def _python(step: Step) -> Step:
    commands = _python_commands(step, step.source, "exec", 0)
    if step.may_fail:
        commands = _tolerated(commands)
    elif reports_a_failure("", step.prints):
        commands = with_status_kept(commands)
    return replace(step, commands=commands, language="python")


def _exchange(step: Step, typed: Typed, entry: int, *, shows_values: bool) -> Exchange:
    """As doctest has it, a Python prompt with no answer prints nothing; if the session shows any at all."""
    commands = _python_commands(step, typed.text, "single", typed.line) if typed.python else typed.text
    if step.may_fail:
        commands = _tolerated(commands)
    elif may_be_meant_to_fail(typed.text, typed.answer):
        commands = with_status_kept(commands)
    is_silent = typed.python and shows_values and not typed.answer
    return Exchange(commands, NOTHING_PRINTED if is_silent else typed.answer, typed.text, entry)


def _session(step: Step) -> Step:
    entries = read_session(step.source) if is_session(step.source) else []
    if not entries:
        raise BadInput(Fault("a session starts with a command after '$ ' or '>>> '", step.place))
    shows_values = any(typed.python and typed.answer for typed in entries)
    exchanges: list[Exchange] = []
    for entry, typed in enumerate(entries):
        if re.fullmatch(r"i?python3?\s*", typed.text) and not typed.python:
            continue  # it starts the interpreter that the next prompts are typed into
        if exchanges and re.match(r'echo "?\$\?', typed.text):  # it shows the status of the command before
            before = exchanges.pop()
            commands = f"{before.commands if entries[entry - 1].python else before.typed}\n{typed.text}"
            commands = _tolerated(commands) if typed.answer or step.may_fail else commands
            answer = f"{before.prints or '...'}\n{typed.answer or '...'}"
            exchanges.append(Exchange(commands, answer, f"{before.typed}\n{typed.text}"))
        else:
            exchanges.append(_exchange(step, typed, entry, shows_values=shows_values))
    language = "pycon" if entries[0].python else "console"
    commands = "\n".join(exchange.commands for exchange in exchanges)
    return replace(step, commands=commands, exchanges=tuple(exchanges), language=language)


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
  export HOME=$guidegen_own/home
  if [ -f "${GIT_CONFIG_GLOBAL-}" ]; then cat "$GIT_CONFIG_GLOBAL" >~/.gitconfig; fi
  : >>~/.bashrc
  unset XDG_{CACHE,CONFIG,DATA,STATE,BIN}_HOME CARGO_HOME GOPATH GOBIN PIPX_{HOME,BIN_DIR} PYTHONUSERBASE
  unset GIT_CONFIG_GLOBAL HF_HOME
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
  guidegen_pip+='; exec "$v/bin/python3" -m pip "$@"'
  for name in pip pip3; do guidegen_put $name "$guidegen_venv; $guidegen_pip"; done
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
    printf '%s\\n' "$BASHPID" "$@" >|"$guidegen_talk/ask"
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
    if recipe.scratch and re.search(r"\balias \w", commands):
        pieces.append("shopt -s expand_aliases  # as in a terminal")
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
        # In a project, uv would warn of this variable at each command.
        has_own = re.search(r"\buv (?:init|add|sync|run)\b", commands)
        active = "" if has_own else "; export VIRTUAL_ENV=$guidegen_own/venv"
        yield f"if [[ $guidegen_real ]]; then {first}; hash -r{active}; fi"
