"""Have bash parse each step, running none."""

import re
import subprocess
from collections.abc import Iterable

from guidegen.bash.names import is_plain
from guidegen.errors import Fault
from guidegen.plan.model import Plan, Step

# `set -n` makes the subshell read the rest without running it. A step may turn on extglob for later ones.
_PARSER = r"""
shopt -s extglob
while IFS= read -rd '' text; do (eval $'set -n\n'"$text") </dev/null 2>&1; printf '\0'; done
"""


def written_steps(plan: Plan) -> list[Step]:
    """The steps that have an author's commands, a rehearsal's included."""
    replaced = (step.rehearse for step in plan.steps if step.rehearse and step.rehearse.replaced)
    return [step for step in (*plan.steps, *replaced) if step.kind in ("run", "serve")]


def syntax_faults(plans: Iterable[Plan]) -> list[Fault]:
    steps = {(s.source, s.place): s for plan in plans for s in written_steps(plan) if not is_plain(s.source)}
    if not (texts := list(dict.fromkeys(text for text, _ in steps))):
        return []
    parsed = subprocess.run(
        ["bash", "--noprofile", "--norc", "-p", "-c", _PARSER],
        input="".join(f"{text}\0" for text in texts),
        capture_output=True,
        check=True,
        encoding="utf-8",
        errors="replace",
    )
    complaints = dict(zip(texts, parsed.stdout.split("\0"), strict=False))
    faults = []
    for (text, place), step in steps.items():
        if complaint := complaints[text].strip():
            message = re.sub(r"^.*?line \d+: | at line \d+", "", complaint.splitlines()[0])
            faults.append(Fault(f"bash can't parse the step '{step.label}': {message}", place))
    return list(dict.fromkeys(faults))
