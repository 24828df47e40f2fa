"""The bash that the runner puts around a step's text, so that the shell reports on it.

Commands go in on the shell's standard input, each step's text unchanged inside an `eval`. Bash answers on a
pipe of its own, so no output can pass for the end of a step. It reads that input a byte at a time, which is
why what is the same for every step is in functions.
"""

import shlex
from collections.abc import Sequence

from guidegen.plan.script import guards
from guidegen.run.keeper import REPORT_FD
from guidegen.run.state import STATE_FUNCTION

# Bash traces to the first, which leads to the second only while a step's own text runs.
_XTRACE_FD, _TRACE_FD = REPORT_FD + 1, REPORT_FD + 2
REPORT_STATE = f"{{ __guidegen_state >&{REPORT_FD}; __guidegen_say; }} 2>/dev/null"


def prelude(end_mark: str, trace: int, secret_names: Sequence[str]) -> str:
    """`trace` is the descriptor that the shell was given for its trace."""
    values = "".join(f' "${{{name}-}}"' for name in secret_names)
    return f"""\
exec {_TRACE_FD}>&{trace}- {_XTRACE_FD}>/dev/null; BASH_XTRACEFD={_XTRACE_FD}
__guidegen_say() {{ builtin printf '%s\\0' "$@" {end_mark} >&{REPORT_FD}; }}
__guidegen() {{ builtin printf '%s\\0' "$1" "$?" "$SHELLOPTS"{values} {end_mark} >&{REPORT_FD}; }}
__guidegen_secrets() {{
  set -- secret{values}
  [[ $* == "${{__guidegen_told-}}" ]] || {{ __guidegen_told=$*; __guidegen_say "$@"; }}
}}
{STATE_FUNCTION}
trap '{REPORT_STATE}' EXIT"""


def step(text: str, redirection: str, *, subshell: bool, secrets: bool, traced: bool) -> str:
    """It reports `done`, and then `back` if it is in a subshell.

    With `secrets` they are reported before each command, since the shell or a subshell may not live to the
    step's end. `traced` shows one that is set for a single command, and so never is the shell's.
    """
    before, after = guards(text)
    line = f"eval {shlex.quote(text)} </dev/null {_XTRACE_FD}>&{_TRACE_FD}{redirection};__guidegen done"
    if traced:
        line = f"__guidegen_flags=$-; set -x; {line}; [[ $__guidegen_flags == *x* ]] || set +x"
    if secrets:  # the argument keeps `$_` as it was
        watch = f'{{ __guidegen_secrets "$_"; }} {_XTRACE_FD}>/dev/null'
        line = f"set -T; trap '{watch}' DEBUG; {line}; trap - DEBUG; set +T"
    return f"{before};({line});__guidegen back;{after}" if subshell else f"{before};{line};{after}"
