"""A plan as one standalone bash script."""

import re
import shlex
from collections.abc import Iterator

from guidegen.bash import jobs, watch
from guidegen.plan.model import File, Part, Plan, Step
from guidegen.plan.wrappers import here_document, pid_variable

STRICT = "set -eo pipefail"
_SOURCES = re.compile(r"(?:^|[\s;&|({])(?:source|\.)\s")
_LOADS_SETTINGS = re.compile(
    r"(?:^|[\n;&|({])\s*(?:source|\.|eval)\s+(?!\S*/bin/activate\b)|\bexport\s+\"?\$\("
)
_RELAXES = re.compile(r"\bset\s[^\n;]*\+[a-zA-Z]*(?:e|o\s+(?:errexit|pipefail))")
# Bash runs it as a sourced file ends. The depth tells the step's own `source` from one in that file.
_AFTER_SOURCE = f'trap "((\\${{#BASH_SOURCE[@]}} > ${{#BASH_SOURCE[@]}})) || {STRICT}" RETURN'

# Each part has a bash of its own, so that the script keeps its trap whatever traps the steps set.
_OPENING = """\
#!/usr/bin/env bash
# {name}
# Written by guidegen; fingerprint {fingerprint}. Run it in an empty folder.
{summary}guidegen_state=$(mktemp -d) || exit
guidegen_end() {{
  local status=$? group
  for group in $(cat "$guidegen_state"/*.server 2>/dev/null); do
    kill -- -"$group" && sleep 2 && kill -KILL -- -"$group"
  done 2>/dev/null
  [ -e "$guidegen_state/finished" ] || {{ echo 'Stopped before the last step.' >&2; ((status)) || status=1; }}
  rm -rf "$guidegen_state"
  exit "$status"
}}
trap guidegen_end EXIT
"""
_PART_OPENING = """\
guidegen_folder=$PWD
guidegen_clean() { :; }
guidegen_check() { local status=$?; ((status == 0)) || exit "$status"; }"""


def relaxes(commands: str) -> bool:
    """Whether the author turns off a part of `STRICT`."""
    return bool(_RELAXES.search(commands))


def guards(commands: str) -> tuple[str, str]:
    """What goes before and after a step's commands, so that a failure stops them whatever they source."""
    if _SOURCES.search(commands) and not relaxes(commands):
        return f"{STRICT}; {_AFTER_SOURCE}", "trap - RETURN"
    return STRICT, ""


def watch_over(step: Step) -> str:
    """What prepares the watch for the failures that bash would pass over in this step, if it needs one."""
    if step.kind not in ("run", "session") or step.may_fail:
        return ""
    return watch.watch_for(step.source if step.retries else step.commands)


def settling(part: Part) -> str:
    """What goes after the last step, to look at the jobs that nothing waited for."""
    started = (step for step in part.steps if step.kind in ("run", "session") and step.runs)
    return watch.SETTLE if any(watch.has_jobs(step.source) for step in started) else ""


def save_file(file: File) -> str:
    """Commands that put a reader's download into the current folder."""
    return f"cat >| {shlex.quote(file.name)} {here_document(file.text, 'END_OF_FILE')}"


def script(plan: Plan) -> str:
    """It runs the plan's commands. Hardware, `expect` and time limits are the runner's to check."""
    name = f"A rehearsal of {plan.name}. {' '.join(plan.notes)}" if plan.rehearses else plan.name
    summary = "".join(f"# {line}".rstrip() + "\n" for line in _summary(plan))
    lines = [_OPENING.format(name=_one_line(name), fingerprint=plan.fingerprint[:12], summary=summary)]
    lines += _check_needs(plan)
    for part in plan.parts:
        lines += _part(part, plan)
    return "\n".join([*lines, ': >"$guidegen_state/finished"', ""])


def _check_needs(plan: Plan) -> Iterator[str]:
    """So that nobody waits through an install to learn of a missing token."""
    for index, step in enumerate(plan.steps):
        if not step.needs or not (step.needs.env or step.needs.commands):
            continue
        earlier = "\n".join(each.commands for each in plan.steps[:index])
        for name in step.needs.env:
            if _LOADS_SETTINGS.search(earlier) or re.search(rf"(?<![\w${{]){name}\b", earlier):
                continue  # an earlier step may set it
            words = shlex.quote(f"Set the variable {name} first: the step {step.label} needs it.")
            yield f'[ -n "${{{name}-}}" ] || {{ echo {words} >&2; exit 1; }}'
        for name in step.needs.commands:  # any install may bring it, so this is no reason to stop
            words = shlex.quote(f"The step {step.label} will need {name}, which is not on PATH yet.")
            yield f"command -v -- {shlex.quote(name)} >/dev/null || echo {words} >&2"


def _summary(plan: Plan) -> Iterator[str]:
    """Someone who reads a guide's script wants to know first what it would run."""
    blocks = [step for step in plan.steps if step.in_guide and step.kind != "prose"]
    for step in blocks:
        does = f"saves {step.path}" if step.kind == "file" else f"runs {step.language}"
        does = f"runs as set-up, unseen by readers ({step.language})" if step.reading.setup else does
        yield ""
        yield _one_line(f"{step.label}: {does if step.runs else 'not run: ' + step.reason}")
        prompts = [piece.typed for piece in step.exchanges if step.kind == "session"]
        yield from (f"    {line}" for line in "\n".join(prompts or [step.source]).split("\n") if step.runs)
    if blocks:
        yield from ("", "The same again, with the set-up and the guards that a run needs:")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _part(part: Part, plan: Plan) -> Iterator[str]:
    carry, opening, detects = part.steps[0].carry, plan.opening, plan.detects_servers
    if carry:
        yield "# The second part: a new shell, and a folder that holds these files alone."
        yield f"mkdir carried && cp -RL --parents -- {shlex.join(carry)} carried && cd carried || exit"
    lines = [_PART_OPENING]
    lines += [jobs.server_watch("\n".join(step.commands for step in part.steps))] if detects else []
    lines += [STRICT, opening, "guidegen_check"] if opening else []
    lines += [jobs.JOB_CONTROL] if detects else []
    always = [step for step in part.steps if step.always and step.runs]
    lines += _clean_up(always)
    for step in part.steps:
        if step.always and step.runs:
            lines.append(f"guidegen_cleaned={always.index(step) + 1}")
        lines += _step(step, detects=detects) if step.runs else _shown(step)
    lines += filter(None, [settling(part), jobs.SERVERS_HELD if detects else ""])
    if part.closing:
        lines += [
            "\n# Stop the servers",
            STRICT,
            *map(_still_running, part.left_running),
            part.closing,
            'guidegen_check; rm "$guidegen_state"/*.server',
        ]
    body = here_document("\n".join([*lines, ': >"$guidegen_state/part"\n']), "END_OF_PART")
    yield f"guidegen_state=$guidegen_state bash /dev/fd/9 </dev/null 9{body}"
    yield '(exit $?) && rm "$guidegen_state/part" 2>/dev/null || exit\n'


def _clean_up(always: list[Step]) -> Iterator[str]:
    if always:
        yield "\n# The steps that run even if the script stops short of them"
        yield "guidegen_clean() {\nset +e"
        for number, step in enumerate(always, 1):
            text = "\n".join([*map(save_file, step.files), step.commands])
            yield f"((guidegen_cleaned >= {number})) || ( {STRICT}\n{text}\n\n)"
        yield "}\nguidegen_cleaned=0; trap guidegen_clean EXIT"


def _still_running(server: str) -> str:
    """A reader may stop a server that has died, but it fails the plan."""
    return f'kill -0 "${pid_variable(server)}" || {{ echo "The server {server} has died." >&2; exit 1; }}'


def _shown(step: Step) -> Iterator[str]:
    if step.source:
        yield f"\n# {_one_line(step.label)}: not run: {_one_line(step.reason)}"
        yield from (f"#   {line}".rstrip() for line in step.source.split("\n"))


def _step(step: Step, *, detects: bool) -> Iterator[str]:
    yield f"\n# {_one_line(step.label)}: {_one_line(step.title or step.stage)}"
    before, after = guards(step.commands)
    yield before
    if step.stop:
        yield _still_running(step.stop)
    yield from map(save_file, step.files)
    # The blank line ends a command whose last line ends in a backslash.
    commands = step.commands + "\n" if step.commands.endswith("\\") else step.commands
    commands += "\n__guidegen_on" if detects else ""
    if step.serve:  # a server that is never ready, or is interrupted, must be stopped too
        pid = pid_variable(step.id)
        yield f'guidegen_note() {{ echo "${{{pid}-}}" >|"$guidegen_state/{step.id}.server"; }}'
        yield "guidegen_trap=$(trap -p EXIT); trap 'guidegen_note; guidegen_clean' EXIT"
    if watching := watch_over(step):
        yield f"{watching}\nset -T; trap '{{ {watch.LOOK}; }} 2>/dev/null || {watch.STOP}' DEBUG"
    if step.outputs:
        yield f"( :\n{commands}\nguidegen_check\n)"
        outputs = " ".join(f'"$guidegen_folder"/{shlex.quote(name)}' for name in step.outputs)
        yield f"guidegen_check; ls -dL {outputs} >/dev/null"
    else:
        yield f"{commands}\nguidegen_check"
    if watching:
        yield watch.END
    if after:
        yield after
    if step.serve:
        yield 'guidegen_note; trap - EXIT; eval "$guidegen_trap"'
    if step.stop:
        yield f'rm "$guidegen_state/{step.stop}.server"'
