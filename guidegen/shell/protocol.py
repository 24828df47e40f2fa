"""What is said to a live bash, and the state that it reports.

Commands go in on the shell's standard input, each step's text unchanged inside an `eval`. Bash answers on a
pipe of its own, so no output can pass for the end of a step. It reads that input a byte at a time, which is
why what is the same for every step is in functions.

A message is fields that end in NUL, the last of which is the end mark. A long one takes several writes, so
what another process says opens with the mark and a colon: it is an aside, and may come in the middle of one.
"""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from guidegen.bash.watch import END, LAST, LOOK, STOP
from guidegen.plan.script import guards
from guidegen.shell.reaper import REPORT_FD
from guidegen.shell.secrets import hidden

# Bash's own variables are left out by noting, as the shell starts, those that are set and not exported.
STATE_FUNCTION = r"""
__guidegen_own=" FUNCNAME PIPESTATUS IFS _ SHLVL PWD OLDPWD "
for __guidegen_name in $(compgen -v); do
  [[ ${!__guidegen_name@a} == *x* ]] || __guidegen_own+="$__guidegen_name "
done
__guidegen_state() {
  local - IFS=$'\n' __guidegen_name
  set +eux
  builtin printf '%s\0' state "$PWD"
  for __guidegen_name in $(compgen -A function -X '__guidegen*'); do
    [[ $__guidegen_name == @(kill|wait) && ${__guidegen_hidden-} ]] || declare -f "$__guidegen_name"
  done
  builtin printf '\0'
  for __guidegen_name in $(compgen -v); do
    [[ $__guidegen_own == *" $__guidegen_name "* || $__guidegen_name == @(__guidegen|BASH)* ]] && continue
    builtin printf '%s\0' "$__guidegen_name" "${!__guidegen_name}"
    declare -p "$__guidegen_name"
    builtin printf '\0'
  done
}"""


@dataclass(frozen=True)
class State:
    folder: str
    functions: str
    values: Mapping[str, str]
    declarations: Mapping[str, str]

    @classmethod
    def parse(cls, fields: Sequence[str]) -> "State":
        folder, functions, *rest = (*fields, "", "")
        names = rest[:-2:3]
        return cls(
            folder,
            functions,
            dict(zip(names, rest[1::3], strict=False)),
            dict(zip(names, rest[2::3], strict=False)),
        )

    @property
    def exported(self) -> dict[str, str]:
        return {
            name: self.values[name]
            for name, text in self.declarations.items()
            if "x" in "".join(text.split()[1:2])
        }

    def rcfile(self, inherited: Mapping[str, str], secrets: Collection[bytes] | None) -> str:
        """Only what the steps changed, so the caller's variables stay off the disk; and no secret.

        With None for `secrets` it has them all, and is for no file.
        """

        def safe(text: str) -> bool:
            return secrets is None or hidden(text, secrets) == text

        changed = [
            declaration
            for name, declaration in self.declarations.items()
            if inherited.get(name) != self.values[name] and safe(self.values[name] + declaration)
        ]
        return "".join(
            [*changed, self.functions if safe(self.functions) else "", f"cd {shlex.quote(self.folder)}\n"]
        )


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
  set -- {end_mark}:secret{values}
  [[ $* == "${{__guidegen_told-}}" ]] || {{ __guidegen_told=$*; __guidegen_say "$@"; }}
}}
{STATE_FUNCTION}
trap '{REPORT_STATE}' EXIT"""


def reported(
    text: str, redirection: str, *, subshell: bool, secrets: bool, traced: bool, watching: str
) -> str:
    """It reports `done`, and then `back` if it is in a subshell.

    With `secrets` they are reported before each command, since the shell or a subshell may not live to the
    step's end. `traced` shows one that is set for a single command, and so never is the shell's.
    """
    before, after = guards(text)
    text += f"\n\n{LAST}" if watching else ""
    line = f"eval {shlex.quote(text)} </dev/null {_XTRACE_FD}>&{_TRACE_FD}{redirection};__guidegen done"
    if traced:
        line = f"__guidegen_flags=$-; set -x; {line}; [[ $__guidegen_flags == *x* ]] || set +x"
    before_each = []
    if watching:
        before_each.append(f"{{ {LOOK}; }} {_XTRACE_FD}>/dev/null || {STOP}")
    if secrets:  # the argument keeps `$_` as it was
        before_each.append(f'{{ __guidegen_secrets "$_"; }} {_XTRACE_FD}>/dev/null')
    if before_each:
        line = f"{watching}\nset -T; trap '{'; '.join(before_each)}' DEBUG; {line}; {END}"
    return f"{before};({line});__guidegen back;{after}" if subshell else f"{before};{line};{after}"
