"""Bash that goes on past a server in the foreground, as a reader does with Ctrl-Z and `bg`."""

import re
import signal

# A job that was stopped, or cut short by `| head`, has not failed for a reader. After one, the trap does the
# work of `set -e` for the rest of the step.
JOB_CONTROL = f"""
set -mE
__guidegen_failed() {{
  if (($1 == {128 + signal.SIGSTOP} || $1 == {128 + signal.SIGPIPE})); then
    [[ $- != *e* ]] || {{ set +e; __guidegen_eased=1; }}
  elif [[ ${{__guidegen_eased-}} ]]; then exit "$1"; fi
}}
__guidegen_on() {{
  local status=$?; set -m
  ((status != {128 + signal.SIGSTOP})) || status=0
  if [[ ${{__guidegen_eased-}} ]]; then
    ((status != {128 + signal.SIGPIPE})) || status=0; __guidegen_eased=; set -e
  fi
  return $status
}}
trap '__guidegen_failed $?' ERR"""

# What the runner's detector does, for a script that stands alone. A job is a server once it has listened and
# been idle for five seconds; or for thirty on a port that the kernel chose, as a test suite's is.
_WATCH = r"""guidegen_watch() {
  local -A ticks=() idle=() used=() members=() jobs=() ports=()
  local file line field pid group link port forks
  while sleep 1 && kill -0 $$; do
    used=() members=() jobs=() ports=() forks=
    while read -ra field; do
      [[ ${field[3]} != 0A ]] || ports[socket:${field[9]}]=$((16#${field[1]#*:}))
    done < <(cat /proc/net/tcp{,6})
    ((${#ports[@]})) || continue
    for file in /proc/[0-9]*/stat; do
      read -r line <"$file" || continue
      pid=${line%% *} field=(${line##*) }) group=${field[2]}
      members[$group]+=" $pid" used[$group]=$((${used[$group]-0} + field[11] + field[12]))
      [[ ${field[0]} != R && $line != *"(sleep)"* ]] || idle[$group]=0
      if ((field[1] == $$)); then
        jobs[$group]=job; [[ $pid != "$group" || $line != *"(bash)"* ]] || forks+=" -$group"
      elif [[ $line == *"(python"* ]] && grep -qzF "$guidegen_state/own." "/proc/$pid/cmdline"; then
        ! grep -qzF guidegen_interpreter "/proc/$pid/cmdline" || : "${jobs[$group]:=python}"
      fi
    done
    for group in "${!jobs[@]}"; do
      [[ ${members[$group]} != *" $$"* && ! -e $guidegen_state/$group.sent ]] || continue
      port=
      for link in $(for pid in ${members[$group]}; do readlink /proc/$pid/fd/*; done | tr -d '[]'); do
        port=${ports[$link]-$port}
      done
      [[ $port ]] && ((${used[$group]} - ${ticks[$group]-0} < 4)) || idle[$group]=0
      ticks[$group]=${used[$group]} idle[$group]=$((${idle[$group]-0} + 1))
      [[ $port ]] && echo "$group" >"$guidegen_state/$group.server" || continue
      [[ $port -lt 32768 || " $* " == *" $port "* ]] || ((${idle[$group]} > 30)) || continue
      ((${idle[$group]} > 5)) || continue
      : >"$guidegen_state/$group.sent"
      [[ ${jobs[$group]} == python ]] || forks=-$group
      kill -STOP -- $forks; sleep 1; kill -CONT -- $forks
    done
  done
}"""

SERVERS_HELD = """\
for guidegen_job in "$guidegen_state"/*.sent; do
  [ -e "$guidegen_job" ] || continue
  guidegen_job=$(basename "$guidegen_job" .sent)
  kill -0 -- -"$guidegen_job" 2>/dev/null || wait "$guidegen_job" 2>/dev/null || case $? in
    127 | 129 | 130 | 137 | 143 | 147) ;;
    *) echo 'A server has died.' >&2; exit 1 ;;
  esac
done"""
"""After the last step. A server may have been told to stop."""


def server_watch(commands: str) -> str:
    """Start the watch, and tell it the ports that these commands may name."""
    ports = " ".join(sorted(set(re.findall(r"\b[3-6]\d{4}\b", commands))))
    return f"{_WATCH}\n(cd /; guidegen_watch {ports} </dev/null &>/dev/null 9<&- &)"
