"""The bash that each kind of step is run as. One row for each kind."""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import replace

from guidegen.errors import BadInput, Fault
from guidegen.plan import serving
from guidegen.plan.model import Exchange, Kind, Step
from guidegen.recipe.session import Typed, is_session, read_session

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
    return replace(
        step, commands=serving.start(step.id, step.source, step.ready, step.timeout), language="bash"
    )


def _stop(step: Step) -> Step:
    return replace(step, commands=serving.stop(step.stop or ""), language="bash")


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
