"""Keep `rm -rf "$STAGE"/*` from running with STAGE empty. It would clear all that a run may write to."""

import re

from guidegen.checks.failure import StepFailed
from guidegen.checks.transcript import Mismatch
from guidegen.plan.model import Step
from guidegen.run.environment import declaration
from guidegen.shell.shell import Shell

_DESTROYS = re.compile(
    r"(?<![\w.-])(?:rm|mv|shred|chmod|chown|rsync(?=.*--delete)|find(?=.*(?:-delete|\brm ))) [^\n;&|]*"
)
_FROM_THE_ROOT = re.compile(r""" "?\$\{?([A-Za-z_]\w*)(?::?-)?\}?"?/""")
_LOADS_VARIABLES = re.compile(r"(?m)(?:^|[;&|({])\s*(?:source|\.|eval) ")


def require_safe_removals(step: Step, shell: Shell) -> None:
    """Unless the step itself may set or test the variable first."""
    if not step.has_bash or "$" not in step.commands:
        return
    text = re.sub(r"(?m)^[ \t]*#.*", "", step.commands).replace("\\\n", " ")
    for command in _DESTROYS.finditer(text):
        before = text[: command.start()]
        for name in _FROM_THE_ROOT.findall(command[0]):
            is_seen_to = re.search(rf'(?<![\w${{]){name}\b|-[nzde] +"?\$\{{?{name}\b|{name}:[?=]', before)
            if is_seen_to or _LOADS_VARIABLES.search(before) or shell.expand(f"${{{name}:+set}}"):
                continue
            message = f"it was not run: {name} is empty, so '{command[0].strip()}' would start at /"
            failure = StepFailed("missing-input", message)
            failure.doubt = Mismatch(message, declaration(name, step))
            raise failure
