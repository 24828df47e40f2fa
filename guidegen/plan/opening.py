"""The bash that a plan's shell runs before its first step. It is no part of the fingerprint."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from guidegen.plan.kinds import PYTHON
from guidegen.plan.model import Checkout, Step
from guidegen.recipe.commands import GUARDED
from guidegen.recipe.schema import Recipe

# The runner sets the first variable, and the standalone script the second.
_FOLDER = """\
guidegen_own=$(mktemp -d "${GUIDEGEN_RUN:-${guidegen_state:-/tmp}}/own.XXXXXX")"""

# Installers write under $HOME. Caches and the settings of package sources stay the user's.
_HOME = """\
mkdir -p "$guidegen_own/home/.config" "$guidegen_own/bin"
for name in .gitconfig .npmrc .condarc .pip .config/{git,pip,uv}; do
  if [ -e ~/"$name" ]; then cp -RL ~/"$name" "$guidegen_own/home/$name"; fi
done
if [ -d ~/.rustup ]; then export RUSTUP_HOME=${RUSTUP_HOME:-~/.rustup}; fi
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-~/.cache} HOME=$guidegen_own/home
: >>~/.bashrc
unset XDG_{CONFIG,DATA,STATE,BIN}_HOME CARGO_HOME GOPATH GOBIN PIPX_{HOME,BIN_DIR} PYTHONUSERBASE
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
