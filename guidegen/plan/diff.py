"""How a plan's steps differ from those of the same plan in another release."""

import difflib
import json
from collections.abc import Iterator

from guidegen.plan.model import Plan, Step
from guidegen.plan.packages import LOCK_NAME


def step_diffs(old: Plan, new: Plan, *, pins: bool = True) -> Iterator[tuple[Step, str]]:
    """Each step that was added, removed or changed, with a diff of its commands, files and checks.

    Without `pins`, a step that differs only in its requirements and its lock is left out.
    """
    was, now = ({step.id: step for step in plan.steps} for plan in (old, new))
    for name, step in (was | now).items():
        before, after = was.get(name), now.get(name)
        # The first three lines would name files and a place.
        diff = list(difflib.unified_diff(_lines(before), _lines(after), n=2, lineterm=""))[3:]
        lines = [" ..." if line.startswith("@@") else line.rstrip() for line in diff]
        if not pins and _less_pins(before) == _less_pins(after):
            lines = []
        if before and after:
            texts = {file.name: file.text for file in before.files}
            files = (file for file in after.files if pins or not (after.lock and file.name == LOCK_NAME))
            lines += [
                f"! the file {f.name} has changed" for f in files if texts.get(f.name, f.text) != f.text
            ]
        if lines:
            yield step, "\n".join(lines)


def _lines(step: Step | None) -> list[str]:
    if not step:
        return []
    return [
        *(f"# download {file.name}" for file in step.files),
        *(step.source or step.commands).splitlines(),
        *(f"# expect {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in step.checks.items()),
    ]


def _less_pins(step: Step | None) -> list[str]:
    left_out = {"\\", *" ".join(step.wheels if step else ()).split()}
    return [word for line in _lines(step) for word in line.split() if word not in left_out]
