"""The watch: a `DEBUG` trap that stops a step at a failure which bash would pass over.

The step's text stays as it is. The runner and the standalone script set the same watch, and only for a
step that needs one.
"""

import re
import shlex

_MAY_NEED = re.compile(
    r"&|\$\(|[`!]|<\(|\b(?:wait|kill)\b|\|\s*(?:head|sed|awk|grep)\b|\byes\b",
)
STARTS_A_JOB = re.compile(r"(?<![&|<>])&(?![&>])")
_JOBS = re.compile(rf"{STARTS_A_JOB.pattern}|\b(?:wait|kill)\b")

LOOK = '__guidegen_look "$?" "${PIPESTATUS[*]}" "$_"'
"""The trap's command. Its last argument keeps `$_` as it was."""
STOP = "__guidegen_stop"
"""What the trap does if that fails."""
LAST = "__guidegen_last"
"""A command to follow the step's last, so that there is a look after that too."""
JOBS = "__guidegen_jobs"
"""An array whose keys are the ids of the jobs that no step has waited for."""

# Each level of subshell remembers the role of its last command, whose status the next look is given.
# A substitution has no next look, but its EXIT trap; and no way to stop its parent, but a file.
_FUNCTIONS = f"""\
__guidegen_look() {{
  local status=$1 role=${{__guidegen_roles[BASH_SUBSHELL]-}} stage
  [[ ${{!-}} == "${{__guidegen_job-}}" ]] || {{ __guidegen_job=$!; {JOBS}[$!]=1; }}
  ((${{#BASH_SOURCE[@]}} == __guidegen_depth + 1)) || return 0
  # The RETURN trap at the end of a sourced file comes under the name of the `source`.
  [[ $BASH_COMMAND != @(source|.)" "* || $BASH_COMMAND != "${{__guidegen_before-}}" ]] || return 0
  __guidegen_roles[BASH_SUBSHELL]= __guidegen_before=$BASH_COMMAND
  [[ $role == *status* || $role == *inner* ]] || status=0
  if [[ $role == *cut* ]]; then
    set -o pipefail
    for stage in ${{2% *}}; do ((stage == 0 || stage == 141)) || status=$stage; done
  fi
  __guidegen_status=1 __guidegen_failure=
  if ((status && status != 147)) && [[ $role != *inner* || $status != 141 ]]; then
    __guidegen_status=$status
    __guidegen_failure="Status $status, which bash would pass over: ${{__guidegen_said[BASH_SUBSHELL]}}"
    [[ $role != *inner* ]] || {{ echo "$__guidegen_failure" >>"$__guidegen_hidden"; __guidegen_failure=; }}
    return 1
  fi
  if [[ -e $__guidegen_hidden ]]; then
    __guidegen_failure=$(<"$__guidegen_hidden"); : >|"$__guidegen_hidden"; return 1
  fi
  role=; __guidegen_role "$BASH_COMMAND"; __guidegen_roles[BASH_SUBSHELL]=$role
  [[ $role != *cut* ]] || set +o pipefail
  if ((BASH_SUBSHELL)) && [[ $role == *inner* || $role == *cut* ]]; then
    trap '{{ {LOOK}; }} 2>/dev/null || {STOP}' EXIT
  fi
}}
{LAST}() {{ return $?; }}
# Bash would become the one command of a substitution, and run no trap after it, unless it has an ERR trap.
[[ $(trap -p ERR) ]] || trap ': {LAST}' ERR; set -E
{STOP}() {{
  trap - DEBUG; [[ ! $__guidegen_failure ]] || echo "$__guidegen_failure" >&2
  exit "$__guidegen_status"
}}"""

# Bash's own `wait` gives the status of the last job that it is given, and 0 if it is given none.
# A job that was told to stop has not failed, and neither has what is no child of this shell.
_JOB_FUNCTIONS = f"""\
__guidegen_await() {{
  local status=0 said=$__guidegen_hidden.$BASHPID
  builtin wait "$1" 2>|"$said" || status=$?
  unset "{JOBS}[$1]"
  [[ $status == 127 && -s $said || " 0 129 130 141 143 147 " == *" $status "* ]] && return
  echo "A job that was started with & failed with status $status." >&2; return $status
}}
__guidegen_forget() {{
  local job; for job; do [[ ! ${{job#-}} =~ ^[0-9]+$ ]] || unset "{JOBS}[${{job#-}}]"; done
}}
kill() {{ [[ ${{1-}} == -0 ]] || __guidegen_forget "$@"; builtin kill "$@"; }}
wait() {{
  local job failed=0
  [[ ${{1-}} != -* ]] || {{ builtin wait "$@"; return; }}
  (($#)) || {{ for job in "${{!{JOBS}[@]}}"; do __guidegen_await "$job" || failed=$?; done; builtin wait; }}
  for job; do __guidegen_forget "$job"; builtin wait "$job" || failed=$?; done
  return $failed
}}"""

END = (
    "trap - DEBUG; set +T; unset -f kill wait; "
    "[[ ! ${__guidegen_hidden-} || $(trap -p ERR) != *__guidegen_last* ]] || { trap - ERR; set +E; }"
)
SETTLE = f"""\
for __guidegen_job in "${{!{JOBS}[@]}}"; do
  kill -0 "$__guidegen_job" 2>/dev/null || __guidegen_await "$__guidegen_job"
done"""
"""After the last step: fail for a job that has failed, and that nothing waited for."""


def takes_the_trap(commands: str) -> bool:
    return bool(re.search(r"\btrap\b.*\bDEBUG\b", commands))


def has_jobs(commands: str) -> bool:
    return bool(_JOBS.search(commands))


def watch_for(commands: str) -> str:
    """What prepares the watch over these commands, all but the trap itself; or nothing, if they need none."""
    if not _MAY_NEED.search(commands) or takes_the_trap(commands):
        return ""
    from guidegen.bash.suspects import suspects_in  # the grammar is slow to import

    suspects = suspects_in(commands)
    if not (suspects or has_jobs(commands)):
        return ""
    lines = [_FUNCTIONS, *([_JOB_FUNCTIONS] if has_jobs(commands) else [])]
    lines.append("__guidegen_role() { case $1 in")
    for suspect in suspects:
        start = shlex.quote(suspect.start)
        pattern = (
            f'{start} | {start}" "[\\<\\>\\&]* | {start}" "[0-9][\\<\\>]*'
            if suspect.is_whole
            else f"{start}*"
        )
        said = f"__guidegen_said[BASH_SUBSHELL]={shlex.quote(suspect.said)}"
        lines.append(f"  {pattern}) role+={suspect.role} {said} ;;&")
    lines += [
        "esac; }",
        "__guidegen_roles=() __guidegen_depth=${#BASH_SOURCE[@]} __guidegen_job=${!-}",
        "__guidegen_hidden=${guidegen_state:-$GUIDEGEN_RUN}/hidden.$$.${EPOCHREALTIME-$RANDOM}",
    ]
    return "\n".join(lines)
