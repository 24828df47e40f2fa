"""The bash that a plan's shell runs before its first step. It is no part of the fingerprint."""

import re
import shlex
from collections.abc import Sequence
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
export npm_config_prefix=$HOME/.local PIP_REQUIRE_VIRTUALENV=1
export PATH=$guidegen_own/venv/bin:$guidegen_own/bin:$HOME/.local/bin:$PATH"""

# A block that names one of these is left out. This is for the scripts that a block calls.
_REFUSALS = """\
guidegen_refused=()
for name in {names}; do
  if hash "$name" 2>/dev/null; then
    printf '#!/bin/sh\\necho guidegen does not run %s unless it is allowed. >&2; exit 126\\n' \\
      "$name" >"$guidegen_own/bin/$name"
    guidegen_refused+=("$guidegen_own/bin/$name")
  fi
done
chmod +x "$guidegen_own" "${{guidegen_refused[@]}}"; hash -r; unset name"""

# Installing pip takes seconds, so it waits until something calls it.
_PYTHON_ENVIRONMENT = """\
if command -v python3 >/dev/null; then
  python3 -m venv {flags} "$guidegen_own/venv"
  export VIRTUAL_ENV=$guidegen_own/venv
  printf '#!/bin/sh\\n%q -m ensurepip --default-pip >/dev/null && exec %q -m pip "$@"\\n' \\
    "$VIRTUAL_ENV/bin/python3"{{,}} | tee "$VIRTUAL_ENV/bin/pip3" >"$VIRTUAL_ENV/bin/pip"
  chmod +x "$VIRTUAL_ENV"/bin/pip{{,3}}
fi"""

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
    pieces = []
    if recipe.scratch:
        refused = " ".join(name for name in GUARDED if name not in recipe.allow)
        pieces += [
            _HOME,
            _REFUSALS.format(names=refused),
            _PYTHON_ENVIRONMENT.format(flags=_venv_flags(commands)),
        ]
        if re.search(r"-m +pip\b|\bpip3\.\d", commands):
            pieces.append("pip --version >/dev/null")
    if any(step.language in ("python", "pycon", "console") and PYTHON in step.commands for step in steps):
        program = Path(__file__).with_name("interpreter.py").read_text(encoding="utf-8")
        pieces.append(_INTERPRETER.format(name=PYTHON, program=shlex.quote(program)))
    if recipe.servers == "detected" and not re.search(r"\| *(?:head|grep -\w*[qm])", commands):
        pieces.append("export PYTHONUNBUFFERED=1  # lines come in the order that a terminal shows")
    if checkout and checkout.start != ".":
        pieces.append(f"cd -- {shlex.quote(checkout.start)}")
    return "\n".join([_FOLDER, *pieces]) if pieces else ""


def _venv_flags(commands: str) -> str:
    """pip refuses `--user` in an environment that hides the system's packages."""
    return "--without-pip" + (" --system-site-packages" if re.search(r"pip.* --user\b", commands) else "")
