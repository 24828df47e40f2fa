"""The reuse key of each step: all that could make its result another."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from guidegen.checks.failure import StepFailed
from guidegen.evidence.record import WheelSource
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step, digest
from guidegen.run.environment import deciding, step_text
from guidegen.shell.shell import Shell
from guidegen.workspace.files import content_digest
from guidegen.workspace.runs import RUN_NAME


class Keys:
    def __init__(
        self, plan: Plan, part: Part, host: Host, wheels: WheelSource, environment: Mapping[str, str]
    ) -> None:
        self._ports = plan.ports
        self._to_come = sum(bool(step.outputs) for step in part.steps)
        self._environment = environment
        python = shutil.which("python3", path=environment.get("PATH"))
        python = python and os.path.realpath(python)
        earlier = [step.action for step in plan.parts[0].steps] if part.steps[0].carry else []
        self._chain = digest(
            [host.architecture, host.processor, wheels.digest, wheels.candidate, python, earlier]
        )
        self.setting = ""
        """The last key, less its own step and the folder: all that a step with other pins has in common."""

    def next(self, step: Step, shell: Shell, folder: Path) -> str:
        """Take in the step that is about to run, and give its key if it has `outputs`.

        What lies in the folder is the caller's to add.
        """
        inputs = {}
        for name in (*map(shell.expand, step.inputs), *step.carry):
            path = folder / os.path.expanduser(name)  # noqa: PTH111 - never raises
            try:
                path.stat()
                inputs[name] = content_digest(path) if self._to_come else ""
            except OSError as error:
                raise StepFailed(
                    "missing-input", f"the input '{name}' can't be read: {error.strerror}"
                ) from None
        if not self._to_come:
            return ""
        earlier, self._chain = self._chain, digest([self._chain, step.action, inputs])
        if not step.outputs:
            return ""
        self._to_come -= 1
        state = shell.snapshot()
        # Bash hands on variables that it can't hold, such as a name with a dot.
        variables = {**self._environment, **state.declarations}
        held = [
            state.folder,
            state.functions,
            sorted(deciding(variables, self._ports, step_text(step)).items()),
        ]
        shell_holds = re.sub(RUN_NAME, "", repr(held))
        self.setting = digest([earlier, inputs, shell_holds])
        measure = {name: measure.matches for name, measure in step.measure.items()}
        return digest([self._chain, shell_holds, step.checks, measure])[:32]
